from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import find_project
from learning.corrections.projects import (
    archive_project,
    preview_archiving,
    preview_restoring,
    restore_project,
)
from learning.management.correcting import CorrectionCommand


class Command(CorrectionCommand):
    help = "Make a project read-only. Nothing is deleted."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--restore", action="store_true", help="take it out of the archive")

    def handle(self, *, project: str, restore: bool, **options: Any) -> None:
        found = find_project(project)
        preview = (preview_restoring if restore else preview_archiving)(project=found)
        if self.goes_ahead(preview, options):
            (restore_project if restore else archive_project)(actor=None, project=found)
            self.stdout.write("Done.")
