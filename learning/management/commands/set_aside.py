from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import find_project
from annotation.photographs.set_aside import bring_back
from learning.corrections.setting_aside import (
    preview_bringing_back,
    preview_setting_aside,
    set_photographs_aside,
)
from learning.management.correcting import (
    CorrectionCommand,
    add_choice_of_photographs,
    chosen_photographs,
)


class Command(CorrectionCommand):
    help = "Keep photographs out of the queue, training and all figures. Their grades stay."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_choice_of_photographs(parser)
        parser.add_argument("--bring-back", action="store_true", help="do the opposite")

    def handle(self, *, project: str, **options: Any) -> None:
        found, back = find_project(project), options["bring_back"]
        preview_of = preview_bringing_back if back else preview_setting_aside
        preview = preview_of(project=found, ids=chosen_photographs(found, options))
        if self.goes_ahead(preview, options):
            act = bring_back if back else set_photographs_aside
            act(actor=None, project=found, ids=preview.ids)
            self.stdout.write("Done.")
