from datetime import date
from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.management.base import find_project, find_user
from learning.corrections.rereading import Rereading
from learning.management.correcting import CorrectionCommand


class Command(CorrectionCommand):
    help = "Have one person's work read again by others. Their grades stay, and count no more."
    deletes = True

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name", help="a member, or somebody who has left")
        parser.add_argument(
            "--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only from this day on"
        )

    def handle(self, *, project: str, name: str, since: date | None, **options: Any) -> None:
        rereading = Rereading(find_project(project), find_user(name), since)
        if not (preview := rereading.preview()).ids:
            raise Refusal(f"{name} has no grade or ruling to read again.")
        if self.goes_ahead(preview, options):
            self.stdout.write(f"Grades and rulings withdrawn: {rereading.carry_out(actor=None):,}.")
