"""The file formats of an export. Each writes the declared columns, and nothing else of a row."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from annotation.errors import Refusal
from annotation.export.columns import ExportColumn, Row
from annotation.export.spreadsheets import csv_lines, write_workbook

NESTED = {list, dict}
LINES_AT_ONCE = 1000
BYTES_AT_ONCE = 1 << 20
WORKBOOK_ROWS = 100_000
"""A workbook is built before its first byte is sent, which must not outlast a proxy's patience."""


def as_csv(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[bytes]:
    return _blocks(csv_lines(headers(columns), flattened(columns, rows)))


def as_json_lines(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[bytes]:
    names = [column.header for column in columns]
    return _blocks(json.dumps({name: row[name] for name in names}) + "\n" for row in rows)


def as_workbook(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as file:
        write_workbook(file, headers(columns), flattened(columns, rows))
        file.seek(0)
        yield from iter(partial(file.read, BYTES_AT_ONCE), b"")


class ExportFormat(NamedTuple):
    name: str
    content_type: str
    write: Callable[[Sequence[ExportColumn], Iterable[Row]], Iterator[bytes]]


FORMATS = {
    "csv": ExportFormat("CSV", "text/csv; charset=utf-8", as_csv),
    "xlsx": ExportFormat(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", as_workbook
    ),
    "jsonl": ExportFormat("JSON Lines", "application/jsonl", as_json_lines),
}


def check_fits(most_rows: Callable[[], int], format: str) -> None:
    if format == "xlsx" and most_rows() > WORKBOOK_ROWS:
        raise Refusal(
            f"An Excel export takes at most {WORKBOOK_ROWS:,} photographs or grades. "
            "Choose a camera or a split, or take CSV."
        )


def headers(columns: Sequence[ExportColumn]) -> list[str]:
    """Those of a format that has only flat cells."""
    *others, last = columns
    ending = [last.spread.prefix + n for n in last.spread.names()] if last.spread else [last.header]
    return [*(column.header for column in others), *ending]


def flattened(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[list[object]]:
    """Each row's values in the order of the columns, with lists and mappings as text."""
    last = columns[-1]
    names = last.spread.names() if last.spread else None
    values_of = itemgetter(*(column.header for column in columns))
    writers = columns if names is None else [*columns[:-1], *[last] * len(names)]
    for values in map(values_of, rows):
        if names is not None:
            values = (*values[:-1], *map((values[-1] or {}).get, names))
        yield [
            column.as_text(value) if type(value) in NESTED else value
            for column, value in zip(writers, values, strict=True)
        ]


def _blocks(lines: Iterator[str]) -> Iterator[bytes]:
    """A server writes each piece to its socket, so a line at a time would be slow."""
    while block := "".join(islice(lines, LINES_AT_ONCE)):
        yield block.encode()
