from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.lesions.coco import Exif
from annotation.lesions.coco_export import LEVELS, export_coco
from annotation.management.base import RetiloopCommand, find_project
from annotation.management.exporting import add_split_and_pseudonyms, write_output


class Command(RetiloopCommand):
    help = "Write a project's shapes to standard output as COCO, in the imported files' pixels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument(
            "--output", type=Path, help="write this file instead of standard output"
        )
        parser.add_argument(
            "--level",
            choices=list(LEVELS),
            help="take each image's label, which is the default, or each grade with its marks",
        )
        parser.add_argument("--camera", help="take this camera only")
        add_split_and_pseudonyms(parser)
        parser.add_argument(
            "--exif",
            choices=Exif.values,
            help="whether EXIF orientations turn the pictures upright; by default, applied",
        )

    def handle(self, *, project: str, output: Path | None, **options: Any) -> None:
        blocks = export_coco(actor=None, project=find_project(project), given=options)
        write_output(output, self.stdout, blocks)
