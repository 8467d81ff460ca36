from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import find_project
from annotation.photographs.storing import find_camera
from annotation.projects.cameras import rename_camera
from learning.corrections.renaming import preview_renaming
from learning.management.correcting import CorrectionCommand


class Command(CorrectionCommand):
    help = "Rename a camera. Imports, commands and scripts must then use the new name."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("camera")
        parser.add_argument("name", help="the new one")

    def handle(self, *, project: str, camera: str, name: str, **options: Any) -> None:
        found = find_camera(find_project(project), camera)
        if self.goes_ahead(preview_renaming(camera=found, name=name), options):
            rename_camera(actor=None, camera=found, name=name)
            self.stdout.write("Done.")
