from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.management.base import RetiloopCommand
from annotation.protocols.definition import REFERABLE
from annotation.spreadsheets import csv_lines
from imaging.folders import find_pictures
from inference.bundle import BadBundle, Bundle
from inference.screening import Picture, screen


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
        try:
            model = Bundle.open(bundle)
        except BadBundle as error:
            raise CommandError(error) from error
        results = screen(model, [Picture(partial(FileIO, file)) for file in files]).images
        rows = (
            [str(file), each.probabilities.get(REFERABLE), each.recommendation, each.error]
            for file, each in zip(files, results, strict=True)
        )
        for line in csv_lines(["file", "referable_probability", "recommendation", "error"], rows):
            self.stdout.write(line)
