from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.importing.photographs import import_photographs
from annotation.importing.sources import from_path
from annotation.management.base import find_project
from annotation.management.importing import ImportCommand, progress_bar
from imaging.details.flags import options_from


class Command(ImportCommand):
    help = "Import a folder of photographs, a ZIP or one file. Running it again adds nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", type=Path)
        parser.add_argument(
            "--camera", default="", help="needed unless the sheet, pattern or DICOM tags give it"
        )
        parser.add_argument(
            "--cohort", default="", help="put them in this cohort, outside the study"
        )
        parser.add_argument(
            "--sheet", type=Path, help="a sheet with patient, visit, eye, field or split"
        )
        parser.add_argument(
            "--pattern",
            default="",
            help="read details and grades from file names, as in '{dr}/{patient}_{eye}{field}'",
        )
        parser.add_argument(
            "--unlisted",
            action="store_true",
            help="also import pictures that the sheet or pattern does not cover. With no patient "
            "id, they can leak across the split",
        )
        parser.add_argument(
            "--override-tags",
            action="store_true",
            help="let the sheet or pattern overrule DICOM tags",
        )

    def handle(self, *, path: Path, sheet: Path | None, **flags: Any) -> None:
        project, options = find_project(flags["project"]), options_from(flags)
        with progress_bar() as progress:
            report = import_photographs(
                actor=None,
                project=project,
                selection=from_path(path),
                sheet=self.open_sheet(sheet, project.protocol, options) if sheet else None,
                options=options,
                progress=progress,
            )
        self.tell(report, options)
