"""What the export commands share."""

from collections.abc import Iterable
from pathlib import Path

from django.core.management.base import CommandParser, OutputWrapper

from annotation.errors import Refusal
from annotation.export.formats import FORMATS
from annotation.export.selection import RESOLUTIONS, RowLevel
from annotation.files import whole_file
from annotation.models import Split


def add_selection(parser: CommandParser) -> None:
    parser.add_argument(
        "--level", choices=RowLevel.values, help="what one row describes; by default, an image"
    )
    parser.add_argument("--camera", help="take this camera only")
    parser.add_argument(
        "--resolution",
        choices=RESOLUTIONS,
        action="append",
        help="which labels to take; by default, final",
    )
    add_split_and_pseudonyms(parser)
    add_attributes(parser)


def add_attributes(parser: CommandParser) -> None:
    parser.add_argument(
        "--attributes",
        metavar="NAMES",
        help="take only these attributes, as in age,sex, or none; by default all, or none with "
        "--pseudonyms",
    )


def add_split_and_pseudonyms(parser: CommandParser) -> None:
    parser.add_argument("--split", choices=Split.values, help="take this split only")
    parser.add_argument(
        "--pseudonyms",
        action="store_true",
        help="replace patient ids, file names, visits and graders with pseudonyms",
    )


def add_output(parser: CommandParser) -> None:
    parser.add_argument(
        "--format", choices=list(FORMATS), help="by default, the output's extension or csv"
    )
    parser.add_argument("--output", type=Path, help="write this file instead of standard output")


def format_for(output: Path | None, given: str | None) -> str:
    suffix = output.suffix[1:].lower() if output else ""
    format = given or (suffix if suffix in FORMATS else "csv")
    if format == "xlsx" and not output:
        raise Refusal("Say where the workbook goes (--output labels.xlsx).")
    return format


def write_output(output: Path | None, stdout: OutputWrapper, blocks: Iterable[bytes]) -> None:
    if output:
        write_file(output, blocks)
    else:
        for block in blocks:
            stdout.write(block.decode())


def write_file(path: Path, blocks: Iterable[bytes]) -> None:
    """Write the file whole or not at all, so that only its owner can read it."""
    try:
        with whole_file(path) as file:
            file.writelines(blocks)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None
