"""The tabs of an Excel workbook, as rows of the text that Excel shows.

openpyxl reads .xlsx, and xlrd the older .xls. Both tell a cell's format, which alone holds the
zeros of a patient id such as 007.
"""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import partial
from typing import NamedTuple
from zipfile import ZipFile

import openpyxl
import xlrd
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet

from imaging.details.errors import Refusal

_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SIGNATURES = (_XLSX, _XLS)
MAX_UNPACKED = 50_000_000
MAX_CELLS = 2_000_000

UNCALCULATED = "#UNCALCULATED!"
"""In place of a formula whose value the workbook does not hold."""

_RANGE = re.compile(rb"""(?:mergeCell|hyperlink)\s[^<>]{0,2000}?ref=["']([^"']+)""")
_TOO_LARGE = "The workbook is over the limit of {}. Save the sheet as “CSV UTF-8”."
_SAVE_AGAIN = "Save it as .xlsx or as “CSV UTF-8”."

Grid = list[list[str]]


class Tab(NamedTuple):
    title: str
    visible: bool
    rows: Callable[[], Grid]


def tabs(data: bytes) -> list[Tab]:
    with _reading():
        return _xlsx_tabs(data) if data.startswith(_XLSX) else _xls_tabs(data)


def _xlsx_tabs(data: bytes) -> list[Tab]:
    archive = ZipFile(io.BytesIO(data))
    if {"content.xml", "xl/workbook.bin"} & set(archive.namelist()):
        raise Refusal(f"Workbooks in the formats .ods and .xlsb are not read. {_SAVE_AGAIN}")
    _check_size(archive)
    # A program that cannot calculate stores nothing for a formula, or else 0 and this request.
    zero_is_stored = not re.search(rb'fullCalcOnLoad="(1|true)', archive.read("xl/workbook.xml"))
    values = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True)

    def rows(sheet: Worksheet) -> Grid:
        _check_cells(sheet.max_row * sheet.max_column)
        grid = [[_text(cell.value, cell.number_format) for cell in row] for row in sheet.rows]
        with _reading():
            written = formulas[sheet.title]
            written.reset_dimensions()
            for row, cells in enumerate(written.rows):
                for column in (at for at, each in enumerate(cells) if each.data_type == "f"):
                    cell = sheet.cell(row + 1, column + 1)
                    absent = cell.value is None and cell.data_type != "str"
                    if absent or not (cell.value or zero_is_stored):
                        grid[row][column] = UNCALCULATED
        merged = ((m.min_row - 1, m.max_row, m.min_col - 1) for m in sheet.merged_cells.ranges)
        return _filled_down(grid, merged)

    return [
        Tab(sheet.title, sheet.sheet_state == "visible", partial(rows, sheet))
        for sheet in values.worksheets
    ]


def _xls_tabs(data: bytes) -> list[Tab]:
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def text(cell: xlrd.sheet.Cell) -> str:
        match cell.ctype:
            case xlrd.XL_CELL_DATE:
                return _text(xlrd.xldate_as_datetime(float(cell.value), book.datemode))
            case xlrd.XL_CELL_BOOLEAN:
                return str(bool(cell.value))
            case xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code[int(cell.value)]
        style = book.xf_list[cell.xf_index or 0]
        return _text(cell.value, book.format_map[style.format_key].format_str or "")

    def rows(sheet: xlrd.sheet.Sheet) -> Grid:
        _check_cells(sheet.nrows * sheet.ncols)
        with _reading():
            grid = [[*map(text, row), *[""] * (sheet.ncols - len(row))] for row in sheet.get_rows()]
            return _filled_down(grid, (merged[:3] for merged in sheet.merged_cells))

    return [Tab(sheet.name, not sheet.visibility, partial(rows, sheet)) for sheet in book.sheets()]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and drop-down lists.
            yield
    except Refusal:
        raise
    except Exception as error:  # The ZIP, the XML and both libraries have errors of their own.
        raise Refusal(f"The workbook is damaged or has a password. {_SAVE_AGAIN}") from error


def _check_size(archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise Refusal(_TOO_LARGE.format(f"{MAX_UNPACKED // 10**6} megabytes unpacked"))
    cells = 0
    for xml in map(archive.read, archive.infolist()):
        cells += xml.count(b"<c ") + xml.count(b"<c/>")
        # openpyxl makes an object for every cell that a merge or a link covers.
        for covered in (CellRange(text.decode()) for text in _RANGE.findall(xml)):
            cells += math.prod(covered.size.values())
    _check_cells(cells)


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Refusal(_TOO_LARGE.format(f"{MAX_CELLS:,} cells"))


def _filled_down(grid: Grid, merged: Iterable[tuple[int, int, int]]) -> Grid:
    """A patient's id is often written once, in a cell merged down their rows."""
    for top, end, column in merged:
        for row in grid[top + 1 : end]:
            row[column] = grid[top][column]
    return grid


def _text(value: object, number_format: str = "") -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 10**15:
        value = int(value)
    if type(value) is int and re.fullmatch("0+", number_format):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
