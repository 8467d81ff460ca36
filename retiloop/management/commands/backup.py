from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand
from retiloop.backups.backing_up import back_up


class Command(RetiloopCommand):
    help = "Write the database and all files to one backup. The server can go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, or a folder for a dated one")

    def handle(self, *, file: Path, **options: Any) -> None:
        if file.is_dir():
            file /= f"retiloop-{timezone.now():%Y-%m-%d-%H%M%S}.tar"
        try:
            lost = back_up(file)
        except OSError as error:
            raise Refusal(f"{file} was not written: {error}") from error
        self.stdout.write(f"Wrote {file} ({filesizeformat(file.stat().st_size)}).")
        if lost:
            lines = "".join(f"\n{each}" for each in lost)
            raise Refusal(f"It lacks these files, which are missing from storage:{lines}")
