from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.importing.details import import_details
from annotation.management.base import find_project
from annotation.management.importing import ImportCommand, progress_bar
from imaging.details.flags import options_from


class Command(ImportCommand):
    help = "Add patient ids and other details to photographs that are already imported."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, nargs="?", help="the sheet")
        parser.add_argument(
            "--camera", default="", help="match the photographs of this camera only"
        )
        parser.add_argument(
            "--pattern",
            default="",
            help="read details from file names, as in '{patient}_{eye}{field}'",
        )
        parser.add_argument("--replace", action="store_true", help="overwrite stored details")

    def handle(self, *, file: Path | None, **flags: Any) -> None:
        project, options = find_project(flags["project"]), options_from(flags)
        sheet = self.open_sheet(file, project.protocol, options) if file else None
        with progress_bar() as progress:
            report = import_details(
                actor=None, project=project, sheet=sheet, options=options, progress=progress
            )
        self.tell(report, options)
