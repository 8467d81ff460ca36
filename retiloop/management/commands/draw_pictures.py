from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand
from retiloop.demo_study import LEFT_TO_GRADE, WIDTH, first_cameras_cases, write_for_import

NARROWEST, WIDEST = 128, 4000


class Command(RetiloopCommand):
    help = (
        "Write drawn pictures and their sheets, to try importing. They are those of the demo's "
        "first camera, and their grades are the ones that the program drew."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="a new or empty folder")
        parser.add_argument("--width", type=int, default=WIDTH, help="of each picture, in pixels")

    def handle(self, *, folder: Path, width: int, **options: Any) -> None:
        if not NARROWEST <= width <= WIDEST:
            raise Refusal(f"--width must be from {NARROWEST} to {WIDEST:,} pixels.")
        cases = first_cameras_cases()
        try:
            if folder.exists() and any(folder.iterdir()):
                raise Refusal(f"{folder} is not empty. Name a new folder.")
            write_for_import(cases, folder, width)
        except OSError as error:
            raise Refusal(f"{folder} could not be written: {error.strerror}.") from error
        self.stdout.write(
            f"Drew {len(cases)} synthetic pictures in {folder / 'photographs'}\n"
            f"All but {LEFT_TO_GRADE} have their grades in {folder / 'grades.csv'}"
        )
