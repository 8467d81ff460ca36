from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.importing.history import import_history, with_summaries
from annotation.management.base import find_project
from learning.corrections.imports import preview_undoing
from learning.corrections.removals import outcome_of, start_removal
from learning.management.correcting import CorrectionCommand


class Command(CorrectionCommand):
    help = "Take back an import of photographs, grades or details. Without a number, list them."
    deletes = True

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("number", type=int, nargs="?", help="the import's, as listed")

    def handle(self, *, project: str, number: int | None, **options: Any) -> None:
        history = import_history(find_project(project))
        if number is None:
            for each, summary in with_summaries(history):
                who = each.actor or "the command line"
                self.stdout.write(
                    f"{each.pk}: {each.kind}, {each.created_at:%Y-%m-%d %H:%M %Z}, by {who}. "
                    f"{summary or 'Undone.'}"
                )
            if not history:
                self.stdout.write("There is no import to undo.")
        elif not (record := history.filter(pk=number).first()):
            raise Refusal(f"The project has no import {number}. Leave the number out for a list.")
        elif self.goes_ahead(preview := preview_undoing(record=record), options):
            self.see_through(removal := start_removal(actor=None, preview=preview, record=record))
            self.stdout.write(outcome_of(removal))
