from collections.abc import Iterator
from functools import partial
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from annotation.errors import Refusal
from annotation.export.spreadsheets import csv_lines
from annotation.importing.report import counted
from annotation.management.importing import ImportCommand, options_from
from annotation.protocols import files as protocols
from learning.screening.placing import place_files
from methods.decisions.places import Level
from methods.decisions.recommendations import (
    NOTICE,
    URGENCY_NOTICE,
    URGENCY_WORDS,
    Lack,
    Point,
    urgency,
)
from methods.decisions.results import Result, Results
from methods.learners.examples import REFERABLE, URGENT

if TYPE_CHECKING:
    from inference.bundle import Bundle


class Command(ImportCommand):
    help = f"Screen photographs with a bundle, as CSV on standard output. {NOTICE}"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("bundle", type=Path)
        parser.add_argument("paths", type=Path, nargs="+", metavar="path", help="file or folder")
        parser.add_argument(
            "--sheet", type=Path, help="a sheet with file, patient, visit, eye or field"
        )
        parser.add_argument(
            "--pattern",
            default="",
            help="read details from file names, as in '{patient}_{eye}{field}'",
        )
        parser.add_argument(
            "--level", choices=list(map(str, Level)), default="image", help="what one row describes"
        )
        parser.add_argument(
            "--point", choices=list(map(str, Point)), default="sensitive", help="operating point"
        )
        parser.add_argument(
            "--override-tags",
            action="store_true",
            help="let the sheet or pattern overrule DICOM tags",
        )
        self.add_sheet_arguments(parser)

    def handle(self, *, bundle: Path, paths: list[Path], sheet: Path | None, **flags: Any) -> None:
        # These load torch, which `--help` should not wait for.
        from inference.bundle import BadBundle, Bundle
        from inference.screening import Picture, screen

        try:
            model = Bundle.open(bundle)
        except BadBundle as error:
            raise Refusal(str(error)) from error
        options = options_from(flags)
        # Grades in the sheet are not read, so any protocol will do.
        protocol = protocols.load(protocols.built_in_source("icdr"))
        table = self.open_sheet(sheet, protocol, options) if sheet else None
        places, notes = place_files(paths, table, options, camera=model.about["camera"])
        for line in (NOTICE, *_standing(model), *notes):
            self.stderr.write(line, style_func=str)

        pictures = [Picture(partial(FileIO, file), at, file.name) for file, at in places.items()]
        with tqdm(total=len(pictures), disable=None, leave=False) as progress:
            results = screen(model, pictures, Point(flags["point"]), on_each=progress.update)
        others = sorted(model.screener.thresholds[Point.SENSITIVE].keys() - {REFERABLE, URGENT})
        rows = list(_rows(results, Level(flags["level"]), list(map(str, places)), others))
        for line in csv_lines(list(rows[0]), (row.values() for row in rows)):
            self.stdout.write(line)
        # Some cameras export these with every visit, so they are no failure.
        if set_aside := sum(image.lack == Lack.OTHER_MODALITY for image in results.images):
            note = f"Set aside, as not colour photographs: {counted(set_aside, 'file')}."
            self.stderr.write(note, style_func=str)
        if failures := sum(image.error is not None for image in results.images) - set_aside:
            raise CommandError(
                f"{failures} of {counted(len(places), 'file')} could not be screened."
            )


def _standing(bundle: "Bundle") -> Iterator[str]:
    about, screener = bundle.about, bundle.screener
    # The bundles of release 0.1.0 have no date, and say `passed` in spite of an erased patient.
    passed = "passed" if about["passed"] and not about.get("holds_erased") else "has not passed"
    yield (
        f"As of {about.get('as_of', 'its export')}, this bundle's "
        f"model {about['version']} of the camera {about['camera']} {passed} its project's gate."
    )
    if about.get("holds_erased"):
        yield "It learned from a patient who has been erased."
    if about.get("stale"):
        yield "It is stale: the split or the camera's photographs changed after it was trained."
    if not screener.thresholds[Point.SENSITIVE][REFERABLE]:
        yield "It refers everyone: it had too few positive labels."
    elif not screener.guard.limit:
        yield "It clears nobody: it had too few labels to know the camera's photographs by."
    if URGENT in screener.thresholds[Point.SENSITIVE]:
        yield URGENCY_NOTICE


def _rows(
    results: Results, level: Level, files: list[str], others: list[str]
) -> Iterator[dict[str, object]]:
    """Each row also carries the recommendations of the eye and visit that it is part of."""
    levels = dict(zip(Level, (results.images, results.eyes, results.visits), strict=True))
    above: dict[Level, dict[int, Result]] = {
        each: {picture: result for result in levels[each] for picture in result.pictures}
        for each in list(Level)[list(Level).index(level) + 1 :]
    }
    for result in levels[level]:
        row: dict[str, object] = {
            "file" if level == Level.IMAGE else "files": ";".join(
                files[n] for n in result.pictures
            ),
            f"{REFERABLE}_probability": result.probabilities.get(REFERABLE),
            **_decision(result),
            **dict(list(result.place._asdict().items())[: 2 + len(above)]),
        }
        for name, wholes in above.items():
            row |= _decision(wholes[result.pictures[0]], f"{name}_")
        row |= {f"{target}_probability": result.probabilities.get(target) for target in others}
        if level == Level.IMAGE:
            row |= {"unfamiliarity": result.unfamiliarity, "error": result.error}
        yield row


def _decision(result: Result, prefix: str = "") -> dict[str, object]:
    urgent = urgency(result.urgent, result.lack, result.probabilities)
    return {
        f"{prefix}recommendation": result.recommendation,
        f"{prefix}urgent": URGENCY_WORDS[urgent],
        f"{prefix}lack": result.lack,
    }
