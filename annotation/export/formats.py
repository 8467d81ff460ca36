"""The file formats of an export. Each writes the declared columns, and nothing else of a row."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from annotation.chunks import in_chunks
from annotation.errors import Refusal
from annotation.export.columns import ExportColumn, Row
from annotation.export.spreadsheets import ROWS_AT_ONCE, csv_lines, workbook_blocks

NESTED = {list, dict}
WORKBOOK_ROWS = 100_000
"""With a wide protocol, many more would outgrow the 2 GB that a plain zip gives its sheet."""


def as_csv(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[bytes]:
    return _blocks(csv_lines(headers(columns), flattened(columns, rows)))


def as_json_lines(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[bytes]:
    names = [column.header for column in columns]
    return _blocks(json.dumps({name: row[name] for name in names}) + "\n" for row in rows)


def as_workbook(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[bytes]:
    return workbook_blocks(headers(columns), flattened(columns, rows))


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


def flattened(columns: Sequence[ExportColumn], rows: Iterable[Row]) -> Iterator[tuple[Any, ...]]:
    """Each row's values in the order of the columns, with lists and mappings as text."""
    names = columns[-1].spread.names() if columns[-1].spread else []

    def flat_columns(chunk: list[Row]) -> Iterator[list[Any]]:
        for column in columns:
            values = list(map(itemgetter(column.header), chunk))
            if column.spread:
                yield from (_flat(column, [(v or {}).get(name) for v in values]) for name in names)
            else:
                yield _flat(column, values)

    chunks = in_chunks(rows, ROWS_AT_ONCE)
    return chain.from_iterable(zip(*flat_columns(chunk), strict=True) for chunk in chunks)


def _flat(column: ExportColumn, values: list[Any]) -> list[Any]:
    """Rows with the same label share its lists, so each is written once."""
    if NESTED.isdisjoint(map(type, values)):
        return values
    distinct = dict(zip(map(id, values), values, strict=True))
    texts = {key: column.as_text(v) if type(v) in NESTED else v for key, v in distinct.items()}
    return [texts[id(value)] for value in values]


def _blocks(lines: Iterator[str]) -> Iterator[bytes]:
    """A server writes each piece to its socket, so a line at a time would be slow."""
    while block := "".join(islice(lines, ROWS_AT_ONCE)):
        yield block.encode()
