from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.management.importing import ImportCommand
from annotation.protocols import files
from imaging.details.flags import add_sheet_arguments, options_from
from learning.rounds.presets import PATCHES
from learning.simulation.folder import read_folder
from learning.starters.drawn_examples import with_drawn_examples
from learning.starters.training import train_starter
from learning.versions.schemas import StarterSource
from methods.learners.examples import Examples


class Command(ImportCommand):
    help = (
        "Train a starter on folders of labelled photographs, one for each camera. "
        "No project is read or changed."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("folders", nargs="+", type=Path, metavar="FOLDER", help="each has a labels.csv")
        add("--out", type=Path, required=True, metavar="FILE", help="the starter's file")
        add("--protocol", default="icdr", help=f"{', '.join(files.BUILT_IN)}, or a protocol file")
        add("--title", help="what pages and reports call it; by default, after its folders")
        add("--credits", default="", help="whose photographs and grades it learned from")
        add("--terms", default="", help="the terms on which others may use it")
        add(
            "--draw-lesions",
            action="store_true",
            help="also learn from healthy photographs with lesions drawn on them; for icdr only",
        )
        add_sheet_arguments(parser)

    def handle(self, *, folders: list[Path], out: Path, **flags: Any) -> None:
        # Whatever can be refused is refused before the embedding, which can take an hour.
        if out.is_dir() or not out.parent.is_dir():
            raise Refusal(f"“{out}” must be a file in a folder that exists.")
        if flags["draw_lesions"] and flags["protocol"] != "icdr":
            raise Refusal("Lesions can be drawn only for the protocol icdr.")
        protocol = files.validate(files.source_named(flags["protocol"]))
        options = options_from(flags)
        sheets = {
            folder.resolve(): self.open_sheet(folder / "labels.csv", protocol, options)
            for folder in folders
        }
        cameras, cache = [], settings.HOME / "simulation-cache"
        for folder, sheet in sheets.items():
            examples, notes = read_folder(folder, sheet, [PATCHES], cache)
            patients = len(set(examples.groups))
            counts = f"{folder.name}: {len(examples):,} photographs of {patients:,} patients."
            self.stdout.write(" ".join([counts, *notes]))
            cameras.append(examples)

        source = StarterSource(
            title=flags["title"] or f"a starter of {', '.join(folder.name for folder in sheets)}",
            photographs=sum(map(len, cameras)),
            credits=flags["credits"],
            terms=flags["terms"],
        )
        taught: Sequence[Examples] = cameras
        if flags["draw_lesions"]:
            taught = [with_drawn_examples(each, protocol, PATCHES, cache) for each in cameras]
        starter = train_starter(taught, protocol, PATCHES, source)
        try:
            out.write_bytes(starter.to_bytes())
        except OSError as error:
            raise Refusal(f"“{out}” was not written: {error.strerror}.") from None
        heads = ", ".join(sorted(starter.model.heads))
        self.stdout.write(
            f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB), with heads for {heads}."
        )
