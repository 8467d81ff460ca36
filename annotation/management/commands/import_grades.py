from pathlib import Path
from typing import IO, Any

from django.core.management.base import CommandParser

from annotation.importing.grades import import_grades
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.legend import Legend
from annotation.lesions.coco import Exif
from annotation.lesions.coco_import import explain_grades, read_grades
from annotation.management.base import find_project
from annotation.management.importing import ImportCommand, progress_bar
from annotation.protocols.schema import Protocol
from imaging.details.flags import options_from
from imaging.details.options import Options


class Command(ImportCommand):
    help = "Import existing grades from CSV, Excel, Label Studio's JSON or COCO, as consensus."

    def read(self, file: IO[bytes], protocol: Protocol, options: Options) -> Sheet:
        return read_grades(file, protocol, options)

    def explain(self, sheet: Sheet) -> list[Legend]:
        return explain_grades(sheet)

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--camera", default="", help="match the photographs of this camera only"
        )
        parser.add_argument(
            "--exif",
            choices=Exif.values,
            default="",
            help="whether a COCO file's maker turned the pictures by their EXIF orientations",
        )

    def handle(self, *, file: Path, **flags: Any) -> None:
        project, options = find_project(flags["project"]), options_from(flags)
        sheet = self.open_sheet(file, project.protocol, options)
        with progress_bar() as progress:
            report = import_grades(actor=None, project=project, sheet=sheet, progress=progress)
        self.tell(report, options)
