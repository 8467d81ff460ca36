from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.storing import find_camera
from learning.sources.moving import move_photographs, preview_move


class Command(RetiloopCommand):
    help = "Move photographs to another camera, with their grades and their place in the queue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--to", required=True, help="a new or an existing camera")
        parser.add_argument("--camera", help="those of this camera")
        parser.add_argument("--named", metavar="TEXT", help="those with this in their file name")
        parser.add_argument(
            "--photograph", type=int, nargs="+", metavar="NUMBER", help="those with these numbers"
        )
        parser.add_argument("--dry-run", action="store_true", help="only say what it would touch")

    def handle(self, *, project: str, to: str, dry_run: bool, **options: Any) -> None:
        found = find_project(project)
        conditions = {
            "camera": options["camera"] and find_camera(found, options["camera"]),
            "file_names__name__icontains": options["named"],
            "pk__in": options["photograph"],
        }
        if not (conditions := {name: value for name, value in conditions.items() if value}):
            raise CommandError("Say which photographs: --camera, --named or --photograph.")
        if not (ids := set(found.photographs.filter(**conditions).values_list("pk", flat=True))):
            raise CommandError("No photograph of the project matches.")
        if dry_run:
            move = preview_move(project=found, ids=ids, to=to)
        else:
            move = move_photographs(actor=None, project=found, ids=ids, to=to)
        self.stdout.write(move.account(dry_run=dry_run))
