"""Sheets as people save them give the clean sheet's result, or a message that names the cause."""

import io
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from imaging.details import tables, workbooks

CLEAN = "file,patient,visit,eye,dr,dme\na.jpg,007,2024-03-25,right,2,yes\nb.jpg,007,2024-02-01,left,0,no\n"  # noqa: E501
READ = {
    "a.jpg": ("007", "2024-03-25", "right", {"gradable": "yes", "dr": "2", "dme": "yes"}),
    "b.jpg": ("007", "2024-02-01", "left", {"gradable": "yes", "dr": "0", "dme": "no"}),
}


def changed(*pairs):
    text = CLEAN
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def workbook(*more_tabs):
    book = openpyxl.Workbook()
    for row in [
        ["Spring clinic"],
        [],
        ["File", "Patient", "Visit", "Eye", "DR", "DME"],
        ["a", 7, date(2024, 3, 25), "OD", 2, True],
        ["b", None, date(2024, 2, 1), "OS", 0, False],
    ]:
        book.active.append(row)
    book.active["B4"].number_format = "000"
    book.active.merge_cells("B4:B5")
    for title in more_tabs:
        book.copy_worksheet(book.active).title = title
    return book


def with_notes(book):
    notes = book.create_sheet("Read me", 0)
    for row in [["Column", "Meaning"], ["file", "Its name"], ["patient", "MRN"], ["dr", "0 to 4"]]:
        notes.append(row)
    return book


FORMS = {
    "clean": CLEAN,
    "semicolons": changed(",", ";"),
    "tabs": changed(",", "\t"),
    "byte-order mark": "\ufeff" + changed("\n", "\r\n"),
    "title": "Grades, by patient, eye and date\n\nFile;grades.csv\n" + changed(",", ";"),
    "empty rows and columns": changed("\n", ",,\n,,,\n\n"),
    "capitals and spaces": changed(",", " , ").upper(),
    "other headings": changed("file", "Image name", "patient", "Patient ID", "eye", "Laterality"),
    "a hospital number": changed("patient", "Hospital No."),
    "OD and OS": changed("right", "OD", "left", "os"),
    "decimals": changed(",2,", ",2.0,", ",0,", ",0.000000e+00,", "yes", "1.0", "no", "0"),
    "labels": changed(",2,", ",Moderate,", ",0,", ",None,", "yes", "present", "no", "Absent"),
    "day first": changed("2024-03-25", "25/03/2024", "2024-02-01", "1/2/24"),
    "month first": changed("2024-03-25", "3/25/2024 9:30", "2024-02-01", "2/1/2024 14:02"),
    "named months": changed("2024-03-25", "25-Mar-24", "2024-02-01", '"February 1, 2024"'),
    "compact dates": changed("2024-03-25", "20240325", "2024-02-01", "20240201"),
    "day numbers": changed("visit", "Visit date", "2024-03-25", "45376", "2024-02-01", "45323.5"),
    "pasted together": changed("b.jpg", "file,patient,visit,eye,dr,dme\nb.jpg"),
    "workbook": saved(workbook()),
    "workbook with notes": saved(with_notes(workbook())),
    "Excel 97 workbook": (Path(__file__).parent / "sheets" / "grades.xls").read_bytes(),
}


def take_in(desk, sheet, *flags):
    done = desk.photographs(desk.folder("a.jpg", "b.jpg"), *flags, sheet=sheet)
    return done if done.failed else desk.grades(sheet, *flags)


def read(desk):
    return desk.stored("patient__identifier", "visit", "eye", "consensus__answers")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_sheets_result(desk, form):
    done = take_in(desk, FORMS[form])
    assert read(desk) == READ, done.said


@pytest.mark.parametrize(
    ("sheet", "cause", "flags"),
    [
        (
            changed("2024-02-01", "01/02/2024"),
            "Row 3: the visit “01/02/2024” could",
            "--dates=day-first",
        ),
        (changed("left", "2"), "Row 3: the eye “2” is none of", "--value=eye:2=left"),
        (changed(",2,", ",R2,"), "Row 2: “R2” under “dr” is none of", "--value=dr:r2=2"),
        (changed(",0,", ",None,"), "Row 3: “None” under “dr”", "--value=dr:None=0"),
        (changed("yes", "2", "no", "1"), "Row 3: “1” under “dme”", "--value dme:1=no dme:2=yes"),
        (changed("file", "Foto"), "No column is known to hold the file", "--column=foto=file"),
        (saved(workbook("Autumn")), "It has: “Sheet”, “Autumn”", "--tab=sheet"),
    ],
    ids=["date", "eye", "grade", "None among codes", "coded yes", "heading", "tab"],
)
def test_what_is_ambiguous_stores_no_grade_until_the_user_settles_it(desk, sheet, cause, flags):
    assert cause in take_in(desk, sheet).said
    assert desk.answers() == {}
    take_in(desk, sheet, *flags.split())
    assert read(desk) == READ


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (changed("007", "Zoë").encode("cp1252"), "Line 2 of the sheet is not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (changed("a.jpg", '"a.jpg'), "Row 2 has a stray or unclosed quotation mark"),
        (changed("right", "right,"), "Row 2 has more cells than the header"),
        (changed("007", "1.23457E+11"), "Row 2 (and 1 more): the patient “1.23457E+11” was spoilt"),
        (changed("2024-02-01", "2024-02-30"), "Row 3: the visit “2024-02-30” is no date"),
        (changed("visit", "Patient"), "“patient” and “Patient” both stand for patient"),
        (changed(".jpg", ".gif"), "No row of the sheet names a photograph"),
        ("file,patient\n", "no rows below its header"),
        ("\n", "The sheet is empty"),
        (b"\xd0\xcf\x11\xe0 an old workbook", "Save it as .xlsx"),
        ('[{"image": "a.jpg"}]', "not Label Studio's JSON export"),
    ],
)
def test_a_faulty_sheet_stores_nothing_and_names_the_cause(desk, sheet, cause):
    done = take_in(desk, sheet)
    assert done.failed
    assert cause in done.said
    assert not read(desk)


def test_sheets_past_a_limit_are_refused(desk, monkeypatch):
    sprawling = workbook()
    sprawling.active["XFD1048576"] = "stray"
    assert "limit of 2,000,000 cells" in desk.grades(saved(sprawling)).said

    bomb = io.BytesIO(saved(workbook()))
    with zipfile.ZipFile(bomb, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(workbooks.MAX_UNPACKED))
    assert "50 megabytes unpacked" in desk.grades(bomb.getvalue()).said

    assert "limit of 500 columns" in desk.grades("file" + ",x" * 500).said
    monkeypatch.setattr(tables, "MAX_ROWS", 100)
    assert "limit of 100 rows" in desk.grades("file,dr\n" + "a,1\n" * 101).said
    monkeypatch.setattr(tables, "MAX_BYTES", 1_000_000)
    assert "limit of 1 megabytes" in desk.grades("x" * 1_000_001).said
