from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.export.selection import Selection
from annotation.management.base import RetiloopCommand, find_project
from annotation.management.exporting import add_split_and_pseudonyms
from annotation.photographs.storing import find_camera
from learning.exports.embeddings import EmbeddingsExport
from learning.management.exporting import run_export


class Command(RetiloopCommand):
    help = "Write the embedding of every photograph of a camera, as a NumPy archive."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path, help="such as embeddings.npz")
        parser.add_argument("--camera", required=True)
        add_split_and_pseudonyms(parser)

    def handle(self, *, project: str, file: Path, **options: Any) -> None:
        if file.suffix.lower() != ".npz":
            raise Refusal(f"Embeddings are a NumPy archive, so call the file {file.stem}.npz.")
        camera = find_camera(find_project(project), options["camera"])
        export = EmbeddingsExport(actor=None, camera=camera, selection=Selection.among(options))
        run_export(self, export, file, "embeddings")
