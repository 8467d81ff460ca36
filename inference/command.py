"""The command that screens files with a bundle: `screen`, and `python -m inference`."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from io import FileIO
from pathlib import Path
from typing import Any

from tqdm import tqdm

from imaging.details.columns import read_detail_sheet
from imaging.details.csv_text import csv_lines
from imaging.details.errors import Refusal
from imaging.details.flags import add_sheet_arguments, opened_sheet, options_from
from imaging.details.text import counted
from inference.model_file import BadBundle, is_safetensors
from inference.onnx_bundle import OnnxBundle, rounding_notice
from inference.placing import place_files
from inference.screening import AnyBundle, Picture, screen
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

Write = Callable[[str], object]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, help="a .safetensors or .onnx file")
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
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write the CSV there, for Excel too",
    )
    add_sheet_arguments(parser)


def run(flags: dict[str, Any], *, write: Write, tell: Write) -> None:
    """`write` takes each line of the CSV, and `tell` each note. A failure raises `Refusal`."""
    bundle, options, sheet = _open_bundle(flags["bundle"]), options_from(flags), None
    if flags["sheet"]:
        with opened_sheet(flags["sheet"]) as file:
            sheet = read_detail_sheet(file, options)
    places, notes = place_files(flags["paths"], sheet, options, camera=bundle.about["camera"])
    for line in (NOTICE, *_standing(bundle), *(sheet.notes if sheet else ()), *notes):
        tell(line)

    pictures = [Picture(partial(FileIO, file), at, file.name) for file, at in places.items()]
    others = sorted(bundle.screener.thresholds[Point.SENSITIVE].keys() - {REFERABLE, URGENT})
    with _destination(flags, write) as write_line:
        with tqdm(total=len(pictures), disable=None, leave=False) as progress:
            results = screen(bundle, pictures, Point(flags["point"]), on_each=progress.update)
        rows = list(_rows(results, Level(flags["level"]), list(map(str, places)), others))
        for line in csv_lines(list(rows[0]), (row.values() for row in rows)):
            write_line(line)
    # Some cameras export these with every visit, so they are no failure.
    if set_aside := sum(image.lack == Lack.OTHER_MODALITY for image in results.images):
        tell(f"Set aside, as not colour photographs: {counted(set_aside, 'file')}.")
    if failures := sum(image.error is not None for image in results.images) - set_aside:
        raise Refusal(f"{failures} of {counted(len(places), 'file')} could not be screened.")


def _open_bundle(path: Path) -> AnyBundle:
    """By what the file holds, whatever its name."""
    try:
        if not is_safetensors(path):
            return OnnxBundle.open(path)
        if not (find_spec("torch") and find_spec("timm")):
            raise Refusal(
                f"{path} is in the safetensors format, which needs PyTorch. "
                "Download the model as ONNX, or use export_model --format onnx."
            )
        from inference.bundle import Bundle

        return Bundle.open(path)
    except BadBundle as error:
        raise Refusal(str(error)) from error


@contextmanager
def _destination(flags: dict[str, Any], otherwise: Write) -> Iterator[Write]:
    """It is opened before the work, since Windows refuses a file that Excel has open."""
    if not (path := flags["output"]):
        yield otherwise
        return
    is_sheet = flags["sheet"] and path.exists() and path.samefile(flags["sheet"])
    if is_sheet or path.suffix.lower() != ".csv":  # A slip must not cost a photograph or the model.
        raise Refusal(f"--output takes a .csv file that is not the sheet, and not “{path}”.")
    try:
        with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
            yield file.write
    except OSError as error:
        raise Refusal(f"“{path}” cannot be written: {error.strerror}.") from error


def _standing(bundle: AnyBundle) -> Iterator[str]:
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
    if isinstance(bundle, OnnxBundle) and (notice := rounding_notice(bundle.recipes)):
        yield notice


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
