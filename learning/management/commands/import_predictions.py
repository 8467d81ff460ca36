from argparse import ArgumentTypeError
from pathlib import Path
from typing import IO, Any

from django.core.management.base import CommandParser

from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.legend import Legend
from annotation.management.base import find_project
from annotation.management.importing import ImportCommand, progress_bar
from annotation.protocols.schema import Protocol
from imaging.details.flags import options_from
from imaging.details.options import Options
from learning.outside.importing import import_predictions
from learning.outside.sheets import prediction_legends, read_predictions


class Command(ImportCommand):
    help = "Import an outside model's scores or calls, to judge it. They never become labels."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, help="a sheet with file, and a column per target")
        parser.add_argument("--name", required=True, help="what to call the model")
        parser.add_argument(
            "--threshold",
            action="append",
            default=[],
            metavar="[TARGET=]SCORE",
            help="the score from which its maker calls a photograph positive",
        )
        parser.add_argument(
            "--out-of", type=_positive, metavar="N", help="the highest score, if it is not 1"
        )
        parser.add_argument(
            "--test-only",
            action="store_true",
            help="it may have learned from this project, so judge it on test patients alone",
        )
        parser.add_argument(
            "--camera", default="", help="match the photographs of this camera only"
        )
        parser.add_argument(
            "--replace", action="store_true", help="take the place of all that has this name"
        )

    def read(self, file: IO[bytes], protocol: Protocol, options: Options) -> Sheet:
        return read_predictions(file, protocol, options)

    def explain(self, sheet: Sheet) -> list[Legend]:
        return prediction_legends(sheet)

    def handle(self, *, file: Path, threshold: list[str], **flags: Any) -> None:
        project = find_project(flags["project"])
        options = options_from(flags | {"threshold": " ".join(threshold)})
        sheet = self.open_sheet(file, project.protocol, options)
        with progress_bar() as progress:
            report = import_predictions(actor=None, project=project, sheet=sheet, progress=progress)
        self.tell(report, options)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"“{text}” is not a whole number above 0")
    return int(text)
