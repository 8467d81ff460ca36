"""Writing CSV that a spreadsheet will not run."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from types import SimpleNamespace

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 500


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The values must be flat: no lists and no mappings."""
    # `writerow` returns what `write` does, so this writer returns each line and keeps nothing.
    writer = csv.writer(SimpleNamespace(write=str))
    remaining = map(tuple, chain([header], rows))
    chunks = iter(lambda: list(islice(remaining, ROWS_AT_ONCE)), [])
    return map(writer.writerow, chain.from_iterable(map(_inert, chunks)))


def _inert(rows: list[tuple[object, ...]]) -> Iterable[Iterable[object]]:
    """Most values recur from row to row, so each distinct one is looked at once."""
    quoted: dict[object, object] = {
        value: f"'{value}"
        for value in set().union(*rows)
        if isinstance(value, str) and value.startswith(FORMULA_STARTS)
    }
    return (map(quoted.get, row, row) for row in rows) if quoted else rows
