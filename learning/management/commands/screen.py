from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.management.base import RetiloopCommand
from annotation.protocols.definition import REFERABLE
from annotation.spreadsheets import csv_lines
from imaging.folders import find_pictures
from inference.bundle import BadBundle, Bundle
from inference.screening import screen


class Command(RetiloopCommand):
    help = (
        "Say of each photograph whether a bundle would refer it, as CSV on standard output. "
        "This is a research tool, not an approved medical device."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("bundle", type=Path)
        parser.add_argument("paths", type=Path, nargs="+", metavar="path", help="file or folder")

    def handle(self, *, bundle: Path, paths: list[Path], **options: Any) -> None:
        files = [file for path in paths for file in find_pictures(path)]
        if not files:
            raise CommandError("There is no JPEG or PNG file there.")
        failures = 0

        def rows(model: Bundle, others: list[str]) -> Iterator[list[object]]:
            nonlocal failures
            for result in screen(model, files):
                failures += result.error is not None
                first, *rest = map(result.probabilities.get, [REFERABLE, *others])
                yield [str(result.path), first, result.recommendation, *rest, result.error]

        try:
            model = Bundle.open(bundle)
            if not model.thresholds.get(REFERABLE):
                self.stderr.write("This model refers everyone: it had too few referable labels.")
            others = [target for target in model.thresholds if target != REFERABLE]
            first, *rest = (f"{target}_probability" for target in [REFERABLE, *others])
            columns = ["file", first, "recommendation", *rest, "error"]
            for line in csv_lines(columns, rows(model, others)):
                self.stdout.write(line)
        except BadBundle as error:
            raise CommandError(error) from error
        if failures:
            raise CommandError(f"{failures} of {len(files)} files could not be screened.")
