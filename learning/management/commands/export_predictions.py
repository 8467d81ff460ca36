from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.export.selection import Selection
from annotation.management.base import RetiloopCommand, find_project
from annotation.management.exporting import (
    add_attributes,
    add_output,
    add_split_and_pseudonyms,
    format_for,
)
from annotation.photographs.storing import find_camera
from learning.exports.predictions import PredictionsExport
from learning.management.exporting import run_export


class Command(RetiloopCommand):
    help = (
        "Write a model's probabilities for every photograph of its camera to standard output, "
        "and say which are in-sample."
    )

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # `--version N` takes the place of Django's own `--version`.
        return super().create_parser(prog_name, subcommand, conflict_handler="resolve", **kwargs)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--camera", required=True)
        parser.add_argument(
            "--version", type=int, metavar="N", help="the model's number; by default, the newest"
        )
        add_output(parser)
        add_split_and_pseudonyms(parser)
        add_attributes(parser)

    def handle(self, *, project: str, output: Path | None, **options: Any) -> None:
        export = PredictionsExport(
            actor=None,
            camera=find_camera(find_project(project), options["camera"]),
            selection=Selection.among(options),
            number=options["version"],
            format=format_for(output, options["format"]),
        )
        run_export(self, export, output, f"model {export.version.number}'s predictions")
