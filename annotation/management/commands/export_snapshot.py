from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.export.snapshots import open_snapshot, snapshots_of
from annotation.management.base import RetiloopCommand, find_project
from annotation.management.exporting import write_file


class Command(RetiloopCommand):
    help = "Write a snapshot to a file. Its bytes are the same every time."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("name")
        parser.add_argument("file", type=Path)

    def handle(self, *, project: str, name: str, file: Path, **options: Any) -> None:
        snapshots = snapshots_of(find_project(project))
        if not (snapshot := snapshots.filter(name=name).first()):
            known = ", ".join(f"“{each}”" for each in snapshots) or "none yet"
            raise Refusal(f"The project has no snapshot “{name}”. Its snapshots: {known}.")
        with open_snapshot(actor=None, snapshot=snapshot) as stored:
            write_file(file, File(stored).chunks())
