"""Writing CSV and workbooks that a spreadsheet will not run. Both are sent as they are written."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from annotation.chunks import in_chunks
from annotation.export.unsent import Unsent
from annotation.protocols.question_types.base import LONGEST_CELL
from imaging.details.csv_text import FORMULA_STARTS, ROWS_AT_ONCE, csv_lines

__all__ = ["ROWS_AT_ONCE", "csv_lines", "workbook_blocks"]

SHEET = "xl/worksheets/sheet1.xml"
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def workbook_blocks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """openpyxl makes the workbook, and the rows are written into its one sheet.

    It would make an object of every cell, and give out no byte before the last row.
    """
    parts, quoted_style = _empty_workbook()
    opening, closing = re.split(rb"<sheetData ?/>|<sheetData></sheetData>", parts.pop(SHEET))
    written = Unsent()
    with ZipFile(written, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in parts.items():
            book.writestr(name, content)
        with book.open(SHEET, "w") as sheet:
            sheet.write(opening + b"<sheetData>")
            for chunk in in_chunks(_sheet_rows(header, rows, quoted_style), ROWS_AT_ONCE):
                sheet.write("".join(chunk).encode())
                yield written.take()
            sheet.write(b"</sheetData>" + closing)
    yield written.take()


def _empty_workbook() -> tuple[dict[str, bytes], int]:
    """Its parts by name, and the style of text that stays text when somebody edits its cell."""
    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Labels")
    sheet.freeze_panes = "A2"
    quoted = WriteOnlyCell(sheet)
    quoted.quotePrefix = True
    style = quoted.style_id
    book.save(file)
    with ZipFile(file) as parts:
        return {name: parts.read(name) for name in parts.namelist()}, style


def _sheet_rows(
    header: Sequence[str], rows: Iterable[Iterable[object]], quoted_style: int
) -> Iterator[str]:
    cells = (f'<c r="{get_column_letter(n)}{{0}}"{{{n}}}' for n in range(1, len(header) + 1))
    row_of = f'<row r="{{0}}">{"".join(cells)}</row>'.format
    ending = lru_cache(4096, typed=True)(partial(_cell_ending, quoted_style))
    for number, row in enumerate(chain([header], rows), start=1):
        yield row_of(str(number), *map(ending, row))


def _cell_ending(quoted_style: int, value: Any) -> str:
    """A cell's XML, from after its address."""
    if value is None or value == "":
        return "/>"
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    if not isinstance(value, str):
        return f"><v>{value:.16g}</v></c>" if math.isfinite(value) else "/>"
    # "#" begins an error, such as #N/A.
    style = f' s="{quoted_style}"' if value.startswith((*FORMULA_STARTS, "#")) else ""
    text = NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", value[:LONGEST_CELL])
    space = ' xml:space="preserve"' if text != text.strip() else ""
    return f'{style} t="inlineStr"><is><t{space}>{escape(text)}</t></is></c>'
