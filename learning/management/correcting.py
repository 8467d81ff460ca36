"""What the commands that correct mistakes share: choosing photographs, and asking first."""

import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.management.base import RetiloopCommand
from annotation.models import Project, Removal
from annotation.photographs.storing import find_camera
from jobs.foreground import finish
from learning.corrections.preview import Preview


class CorrectionCommand(RetiloopCommand):
    deletes = False
    """If so, it asks first."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--dry-run", action="store_true", help="only say what it would touch")
        if self.deletes:
            parser.add_argument("--yes", action="store_true", help="do not ask first")

    def goes_ahead(self, preview: Preview, options: dict[str, Any], word: str = "yes") -> bool:
        """Print the preview, and say whether to act on it."""
        self.stdout.write("\n  ".join([f"{preview.action}:", *preview.sentences(None)]))
        if options["dry_run"]:
            self.stdout.write("This was a dry run: nothing was changed.")
        elif self.deletes and not options["yes"]:
            self.stdout.write(f"It cannot be undone. Type {word} to go on: ", ending="")
            self.stdout.flush()
            if sys.stdin.readline().strip() != word:
                raise CommandError("Nothing was changed.")
        return not options["dry_run"]

    def see_through(self, removal: Removal) -> None:
        assert removal.job
        try:
            error = finish(removal.job, "Deleting").error
        except KeyboardInterrupt:
            raise CommandError("Interrupted. A running server carries on.") from None
        if error:
            raise CommandError(f"It has stopped half way. {error} Run job {removal.job_id} again.")
        removal.refresh_from_db()


def add_choice_of_photographs(parser: CommandParser) -> None:
    parser.add_argument("--camera", help="those of this camera")
    parser.add_argument("--named", metavar="TEXT", help="those with this in their file name")
    parser.add_argument(
        "--photograph", type=int, nargs="+", metavar="NUMBER", help="those with these numbers"
    )


def chosen_photographs(project: Project, options: dict[str, Any]) -> set[int]:
    conditions = {
        "camera": options["camera"] and find_camera(project, options["camera"]),
        "file_names__name__icontains": options["named"],
        "pk__in": options["photograph"],
    }
    if not (conditions := {name: value for name, value in conditions.items() if value}):
        raise CommandError("Say which photographs: --camera, --named or --photograph.")
    if not (ids := set(project.photographs.filter(**conditions).values_list("pk", flat=True))):
        raise CommandError("No photograph of the project matches.")
    return ids
