from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import find_project
from annotation.management.importing import ImportCommand, progress_bar
from annotation.projects.examinations import import_examinations
from imaging.details.flags import options_from


class Command(ImportCommand):
    help = "Import clinical examinations of a cohort's eyes, as a reference for models."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, help="a sheet with patient, visit, eye and answers")
        parser.add_argument("--replace", action="store_true", help="overwrite stored examinations")

    def handle(self, *, file: Path, **flags: Any) -> None:
        project, options = find_project(flags["project"]), options_from(flags)
        sheet = self.open_sheet(file, project.protocol, options)
        with progress_bar() as progress:
            report = import_examinations(
                actor=None, project=project, sheet=sheet, progress=progress
            )
        self.tell(report, options)
