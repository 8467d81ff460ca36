"""CSV and workbooks, which are sent while they are written."""

import io
import math
from itertools import count, islice

import openpyxl

from annotation.export.spreadsheets import ROWS_AT_ONCE, csv_lines, workbook_blocks


def sheet_of(header, rows):
    return openpyxl.load_workbook(io.BytesIO(b"".join(workbook_blocks(header, rows)))).active


def test_a_workbook_keeps_the_type_and_the_place_of_every_value():
    values = [1, True, 1.5, "1", None, " padded ", "{0} & ]]></t>", "two\nlines", -2] * 4
    sheet = sheet_of([f"c{n}" for n in range(len(values))], [values] * (ROWS_AT_ONCE + 1))
    last = [cell.value for cell in sheet[ROWS_AT_ONCE + 2]]
    assert [(type(value), value) for value in last] == [(type(value), value) for value in values]
    assert (sheet.title, sheet.freeze_panes, sheet["AJ1"].value) == ("Labels", "A2", "c35")


def test_a_workbook_takes_what_no_cell_can_hold():
    sheet = sheet_of(["a", "b", "c"], [[math.nan, "x" * 40_000, "\uffff\ud800"]])
    assert [cell.value for cell in sheet[2]] == [None, "x" * 32_767, "\ufffd\ufffd"]


def test_a_formula_stays_text_when_its_cell_is_edited():
    sheet = sheet_of(["=heading", "b", "c"], [["=1+1", "#N/A", "1+1"]])
    cells = [sheet["A1"], *sheet[2]]
    assert [cell.quotePrefix for cell in cells] == [True, True, True, False]
    assert {cell.data_type for cell in cells} == {"s"}


def test_a_workbook_and_a_csv_begin_before_their_last_row():
    assert next(workbook_blocks(["n"], ([n] for n in count()))).startswith(b"PK")
    assert list(islice(csv_lines(["n"], ([n] for n in count())), 2)) == ["n\r\n", "0\r\n"]


def test_csv_quotes_a_formula_in_any_row_and_no_number():
    rows = [["a", 1]] * ROWS_AT_ONCE + [["-1", -1], ["=a", 1.0]]
    header, *_, negative, formula = csv_lines(["@a", "b"], rows)
    assert (header, negative, formula) == ("'@a,b\r\n", "'-1,-1\r\n", "'=a,1.0\r\n")
