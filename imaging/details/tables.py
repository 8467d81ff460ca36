"""From a CSV file, a workbook or a Label Studio export to a header and rows of text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO

from imaging.details import label_studio, workbooks
from imaging.details.csv_text import FORMULA_STARTS
from imaging.details.errors import Refusal

SUFFIXES = [".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".json"]
MAX_BYTES = 100_000_000
MAX_ROWS = 500_000
MAX_COLUMNS = 500
MAX_CELLS = 20_000_000
HEADER_WITHIN = 30

_TOO_MANY_CELLS = f"The sheet is over the limit of {MAX_CELLS:,} cells. Split it."

Line = tuple[str, list[str]]


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    place: str
    """Where its author will find it, such as "Row 12"."""
    cells: list[str]


@dataclass(frozen=True)
class RawSheet:
    header: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    """What the file holds besides, that its author may think is being read."""


def key(heading: str) -> str:
    """One spelling for `Patient ID`, `patient_id` and `patient-id`."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def read_table(
    file: IO[bytes], *, headings: Collection[str], identifying: Collection[str], tab: str = ""
) -> RawSheet:
    """Read a sheet. `headings` are keys that its header is likely to have, and a title is not.

    Those that are `identifying` name a file or a patient, and so tell a tab of data from notes.
    """
    check_size(file.seek(0, io.SEEK_END))
    file.seek(0)
    data = file.read()
    if data.startswith(workbooks.SIGNATURES):
        rows, notes = _one_tab(workbooks.tabs(data), tab, headings, identifying)
        return replace(_table(_numbered(rows), headings), notes=notes)
    text = decode(data)
    # Counting separators is quick, and bounds the memory that parsing can take.
    if max(map(text.count, ",;\t\n")) > MAX_CELLS:
        raise Refusal(_TOO_MANY_CELLS)
    if re.match(r"\s*\[\s*[{\]]", text):
        lines, notes = label_studio.read(text)
        return replace(_table(lines, headings), notes=notes)
    return _table(_numbered(_csv_rows(text, headings)), headings)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(f"The sheet is over the limit of {MAX_BYTES // 10**6} megabytes. Split it.")


def decode(data: bytes) -> str:
    advice = "Save it as “CSV UTF-8” or as an Excel workbook."
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"Line {line} of the sheet is not UTF-8 text. {advice}") from None
    if "\0" in text:
        raise Refusal(f"The sheet is not UTF-8 text. {advice}")
    return text


def _one_tab(
    tabs: list[workbooks.Tab], wanted: str, headings: Collection[str], identifying: Collection[str]
) -> tuple[workbooks.Grid, list[str]]:
    """The rows of the tab that was asked for, or else of the only one with data, and a note."""
    if wanted:
        filled = {
            tab.title: tab.rows() for tab in tabs if tab.title.casefold() == wanted.casefold()
        }
    else:
        grids = {tab.title: tab.rows() for tab in tabs if tab.visible}
        filled = {title: rows for title, rows in grids.items() if any(map(any, rows[1:]))}
        filled = filled or dict(islice(grids.items(), 1))
    of_data = [title for title, rows in filled.items() if _has_data(rows, headings, identifying)]
    if len(chosen := of_data or list(filled)) != 1:
        titles = ", ".join(f"“{tab.title}”" for tab in tabs)
        raise Refusal(f"Say which tab of the workbook to read (--tab). It has: {titles}.")
    rows = filled.pop(chosen[0])
    others = ", ".join(f"“{title}”" for title in filled)
    return rows, [f"Read the tab “{chosen[0]}”, and not {others}."] if others else []


def _has_data(
    rows: workbooks.Grid, headings: Collection[str], identifying: Collection[str]
) -> bool:
    top = [[key(cell) for cell in row] for row in rows[:HEADER_WITHIN]]
    # A tab that explains the columns lists their headings downwards.
    if any(len(set(column).intersection(headings)) > 2 for column in zip(*top, strict=True)):
        return False
    return any(len(set(row) - {""}) > 1 and set(row).intersection(identifying) for row in top)


def _csv_rows(text: str, headings: Collection[str]) -> Iterator[list[str]]:
    def reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
        source = io.StringIO(text, newline="")
        return csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def best_header(delimiter: str) -> tuple[int, int]:
        top = islice(reader(text[: csv.field_size_limit()], delimiter, False), HEADER_WITHIN)
        return max((_header_score(cells, headings) for cells in top), default=(0, 0))

    read = 0
    try:
        for cells in reader(text, max(",;\t", key=best_header), True):
            read += 1
            yield cells
    except csv.Error as error:
        raise Refusal(f"Row {read + 1} has a stray or unclosed quotation mark ({error}).") from None


def _numbered(rows: Iterable[list[str]]) -> Iterator[Line]:
    return ((f"Row {number}", cells) for number, cells in enumerate(rows, 1))


def _header_score(cells: list[str], headings: Collection[str]) -> tuple[int, int]:
    """How much a row looks like the header."""
    keys = {key(cell) for cell in cells if any(map(str.isalpha, cell))}
    return len(keys.intersection(headings)), len(keys)


def _table(lines: Iterable[Line], headings: Collection[str]) -> RawSheet:
    filled = (_row(place, cells) for place, cells in lines if "".join(cells).strip())
    rows = list(islice(filled, HEADER_WITHIN + MAX_ROWS + 1))
    if not rows:
        raise Refusal("The sheet is empty.")
    top = max(rows[:HEADER_WITHIN], key=lambda row: _header_score(row.cells, headings))
    header = top.cells
    # Sheets that were pasted together repeat their header.
    rows = [row for row in rows[rows.index(top) :] if row.cells != header]
    if not rows:
        raise Refusal("The sheet has no rows below its header.")
    if len(rows) > MAX_ROWS:
        raise Refusal(f"The sheet is over the limit of {MAX_ROWS:,} rows. Split it.")
    if len(rows) * len(header) > MAX_CELLS:
        raise Refusal(_TOO_MANY_CELLS)
    for row in rows:
        if any(row.cells[len(header) :]):
            raise Refusal(f"{row.place} has more cells than the header has columns.")
        row.cells.extend([""] * (len(header) - len(row.cells)))
    return RawSheet(header, rows)


def _row(place: str, cells: list[str]) -> Row:
    if any(cells[MAX_COLUMNS:]):
        raise Refusal(f"{place} is over the limit of {MAX_COLUMNS} columns.")
    return Row(place, [_unguarded(cell).strip() for cell in cells[:MAX_COLUMNS]])


def _unguarded(cell: str) -> str:
    """The cell without the apostrophe that our exports put before what looks like a formula."""
    return cell[1:] if cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1) else cell
