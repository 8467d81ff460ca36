import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.importing.report import counted
from annotation.management.base import RetiloopCommand, find_project
from annotation.models import Erasure, Project
from jobs.foreground import finish
from learning.erasure.erasing import erase_patient, resume_erasure
from learning.erasure.subjects import LINKED, Subject, find_subject


class Command(RetiloopCommand):
    help = "Erase a patient who has withdrawn. It cannot be undone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("patient", nargs="?", default="", help="their id")
        parser.add_argument("--photograph", type=int, help="or any of their photographs' numbers")
        parser.add_argument(
            "--linked", choices=list(LINKED), default="", help="other ids with the same picture"
        )
        parser.add_argument("--yes", action="store_true", help="do not ask first")
        parser.add_argument(
            "--resume", action="store_true", help="only finish the erasures that were interrupted"
        )

    def handle(self, *, project: str, yes: bool, resume: bool, **options: Any) -> None:
        found = find_project(project)
        if not resume:
            who = {name: options[name] for name in ("patient", "photograph", "linked")}
            self.describe(find_subject(found, **who))
            if not (yes or self.is_confirmed()):
                raise CommandError("Nothing was erased.")
            erase_patient(actor=None, project=found, **who)
        try:
            self.complete(found)
        except KeyboardInterrupt:
            raise CommandError("Interrupted. A running server carries on, or --resume.") from None

    def describe(self, subject: Subject) -> None:
        self.stdout.write(f"This erases {counted(len(subject.photograph_ids), 'photograph')}.")
        touched: dict[str, list[Any]] = {
            "Other ids that share a picture": subject.other_ids,
            "Snapshots to withdraw": subject.snapshots,
            "Models to flag": subject.versions,
        }
        for heading, things in touched.items():
            if things:
                self.stdout.write(f"{heading}: {', '.join(map(str, things))}.")

    def is_confirmed(self) -> bool:
        self.stdout.write("It cannot be undone. Type erase to go on: ", ending="")
        self.stdout.flush()
        return sys.stdin.readline().strip().casefold() == "erase"

    def complete(self, project: Project) -> None:
        for erasure in project.erasures.filter(completed_at=None).reverse():
            if erasure.status == Erasure.Status.STOPPED:
                resume_erasure(erasure=erasure)
            assert erasure.job
            if error := finish(erasure.job, "Deleting files").error:
                raise CommandError(f"{erasure} has stopped. {error} Carry on with --resume.")
            self.stdout.write(f"{erasure} is complete. Older backups still hold the patient.")
