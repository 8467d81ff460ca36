from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation import audit
from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.storing import find_camera
from inference.model_file import BundleFormat


class Command(RetiloopCommand):
    help = "Write a camera's model as a bundle: one file that needs no database or network."

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        # `--version N` takes the place of Django's own `--version`.
        return super().create_parser(prog_name, subcommand, conflict_handler="resolve", **kwargs)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path)
        parser.add_argument("--camera", required=True)
        parser.add_argument("--version", type=int, metavar="N", help="by default, the newest")
        parser.add_argument(
            "--format",
            choices=list(map(str, BundleFormat)),
            help="onnx screens without PyTorch, and is the default for a file named .onnx",
        )

    def handle(self, *, project: str, file: Path, version: int | None, **options: Any) -> None:
        camera = find_camera(find_project(project), options["camera"])
        versions = camera.versions.all()
        model = (versions if version is None else versions.filter(number=version)).first()
        if model is None:
            which = "yet" if version is None else version
            raise Refusal(
                f"{camera} has no model {which}. A round trains one once there are labels."
            )
        # These load torch, which `--help` and a mistyped name should not wait for.
        from inference.bundle import write_then_rename
        from inference.encoders.network import BackboneUnavailable
        from inference.onnx_bundle import rounding_notice
        from learning.versions.bundles import bundle_of, file_of

        by_name = BundleFormat.ONNX if file.suffix.lower() == ".onnx" else BundleFormat.SAFETENSORS
        format = BundleFormat(options["format"] or by_name)
        try:
            write_then_rename(file, file_of(bundle_of(model), format))
        except (OSError, BackboneUnavailable, Refusal) as error:
            raise Refusal(f"{file} was not written: {error}") from error
        audit.record(
            None, "model.exported", camera.project, camera=camera.slug, number=model.number
        )
        self.stdout.write(f"Wrote model {model.number} of {camera} to {file}.")
        if format == BundleFormat.ONNX and (notice := rounding_notice(model.recipes)):
            self.stderr.write(notice, style_func=str)
