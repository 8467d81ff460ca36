"""The flags with which a command is told how to read a sheet."""

from argparse import ArgumentParser, ArgumentTypeError
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from imaging.details.errors import Refusal
from imaging.details.options import DATE_ORDERS, Options


def add_sheet_arguments(parser: ArgumentParser) -> None:
    sheet = parser.add_argument_group("reading the sheet")
    pairs: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "type": _pair}
    sheet.add_argument(
        "--column",
        metavar="HEADING=MEANING",
        help="say what a column means, as in 'Image name=file'",
        **pairs,
    )
    sheet.add_argument(
        "--value",
        metavar="MEANING:TEXT=VALUE",
        help="say what a value means, as in dme:2=yes or eye:1=left",
        **pairs,
    )
    sheet.add_argument("--folder", default="", help="match the files in this folder only")
    sheet.add_argument(
        "--prefix", default="", help="the start of each file name, if the sheet leaves it out"
    )
    sheet.add_argument("--tab", default="", help="the workbook tab to read")
    sheet.add_argument("--dates", choices=DATE_ORDERS, default="", help="how to read 01/02/24")
    sheet.add_argument(
        "--loose-paths",
        action="store_true",
        help="match files even if the sheet names other folders",
    )


def options_from(flags: dict[str, Any]) -> Options:
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for written, meant in flags["value"]:
        subject, _, text = written.partition(":")
        values[subject][text] = meant
    plain = {each.name: flags[each.name] for each in fields(Options) if each.name in flags}
    return Options(columns=dict(flags["column"]), values=dict(values), **plain)


@contextmanager
def opened_sheet(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise Refusal(f"The sheet “{path}” cannot be read: {error.strerror}.") from None


def _pair(text: str) -> tuple[str, str]:
    left, equals, right = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"“{text}” needs an equals sign")
    return left, right
