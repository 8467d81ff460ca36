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
        parser.add_argument("place", help="a new file, or a folder for a dated one")

    def handle(self, *, place: str, **options: Any) -> None:
        if (file := Path(place)).is_dir():
            file /= f"retiloop-{timezone.now():%Y-%m-%d-%H%M%S}.tar"
        elif place.endswith("/") or not file.parent.is_dir():
            raise Refusal(f"The folder for {place} does not exist. Is its disk mounted?")
        try:
            faults = back_up(file)
        except OSError as error:
            raise Refusal(f"{file} was not written: {error}") from error
        self.stdout.write(f"Wrote {file} ({filesizeformat(file.stat().st_size)}).")
        if faults:
            lines = "".join(f"\n{fault}: {each}" for fault, each in faults)
            raise Refusal(f"Keep your older backups. This one has no sound copy of:{lines}")
