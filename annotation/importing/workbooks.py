"""The rows of an Excel workbook, as the text that Excel shows."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from zipfile import ZipFile

import openpyxl
from openpyxl.cell import Cell, MergedCell
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet

from annotation.errors import Refusal

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_UNPACKED = 50_000_000
MAX_CELLS = 2_000_000

_RANGE = re.compile(rb"""(?:mergeCell|hyperlink)\s[^<>]{0,2000}?ref=["']([^"']+)""")
_TOO_LARGE = "The workbook is over the limit of {}. Save the sheet as “CSV UTF-8”."


def rows(data: bytes, tab: str) -> Iterator[list[str]]:
    sheet = _choose(_open(data), tab)
    if sheet.max_row * sheet.max_column > MAX_CELLS:
        raise Refusal(_TOO_LARGE.format(f"{MAX_CELLS:,} cells"))
    grid = [list(map(_text, row)) for row in sheet.iter_rows()]
    # A patient's id is often written once, in a cell merged down their rows.
    for merged in sheet.merged_cells.ranges:
        column = merged.min_col - 1
        for row in grid[merged.min_row : merged.max_row]:
            row[column] = grid[merged.min_row - 1][column]
    return iter(grid)


def _open(data: bytes) -> list[Worksheet]:
    try:
        _check_size(ZipFile(io.BytesIO(data)))
        with warnings.catch_warnings(action="ignore"):  # About styles and drop-down lists.
            book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Refusal:
        raise
    except Exception as error:  # The ZIP, the XML and openpyxl each have errors of their own.
        raise Refusal(
            "The workbook is damaged, has a password or is not in Excel's current format. "
            "Save it as .xlsx or as “CSV UTF-8”."
        ) from error
    return [sheet for sheet in book if isinstance(sheet, Worksheet)]


def _check_size(archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise Refusal(_TOO_LARGE.format(f"{MAX_UNPACKED // 10**6} megabytes unpacked"))
    cells = 0
    for xml in map(archive.read, archive.infolist()):
        cells += xml.count(b"<c ") + xml.count(b"<c/>")
        # openpyxl makes an object for every cell that a merge or a link covers.
        for covered in (CellRange(text.decode()) for text in _RANGE.findall(xml)):
            cells += math.prod(covered.size.values())
    if cells > MAX_CELLS:
        raise Refusal(_TOO_LARGE.format(f"{MAX_CELLS:,} cells"))


def _choose(sheets: list[Worksheet], tab: str) -> Worksheet:
    if tab:
        wanted = [sheet for sheet in sheets if sheet.title.casefold() == tab.casefold()]
    else:
        wanted = [s for s in sheets if s.sheet_state == "visible" and s.max_row > 1] or sheets[:1]
    if len(wanted) != 1:
        titles = ", ".join(f"“{sheet.title}”" for sheet in sheets)
        raise Refusal(f"Say which tab of the workbook to read (--tab). It has: {titles}.")
    return wanted[0]


def _text(cell: Cell | MergedCell) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
