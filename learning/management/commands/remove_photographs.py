from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import find_project
from learning.corrections.photographs import preview_removal
from learning.corrections.removals import outcome_of, start_removal
from learning.management.correcting import (
    CorrectionCommand,
    add_choice_of_photographs,
    chosen_photographs,
)


class Command(CorrectionCommand):
    help = "Delete photographs, with their grades and files. They can be imported again."
    deletes = True

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_choice_of_photographs(parser)

    def handle(self, *, project: str, **options: Any) -> None:
        found = find_project(project)
        preview = preview_removal(project=found, ids=chosen_photographs(found, options))
        if self.goes_ahead(preview, options):
            self.see_through(removal := start_removal(actor=None, preview=preview))
            self.stdout.write(outcome_of(removal))
