"""What each column of a sheet means: as the user says, or else as its heading does."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO

from imaging.details.errors import Refusal
from imaging.details.faults import Faults
from imaging.details.options import Options
from imaging.details.tables import Row, key, read_table
from imaging.details.workbooks import UNCALCULATED

HEADINGS = {
    "file": "file_name filename file_path path image image_name image_file image_id image_path",
    "patient": "patient_id patientid patient_number patient_no hospital_number hospital_no mrn",
    "visit": "visit_id visit_date",
    "eye": "laterality",
    "field": "",
    "camera": "",
    "split": "",
    "cohort": "",
    "grader": "grader_id",
    "covers": "",
}
"""The meanings that are not questions, each with the other headings that stand for it."""

ATTRIBUTE, IGNORE = "attribute", "ignore"

KNOWN = {name: meaning for meaning, more in HEADINGS.items() for name in [meaning, *more.split()]}
_IDENTIFYING = {"file", "patient"}


@dataclass(frozen=True)
class Column:
    """One column of a sheet. Its meaning is written `subject[:tick][/eye][@grader]`."""

    index: int
    heading: str
    meaning: str
    subject: str
    tick: str = ""
    """The answer that a yes in this column gives, to a question that takes several."""
    eye: str = ""
    grader: str = ""


@dataclass(frozen=True)
class DetailSheet:
    columns: list[Column]
    rows: list[Row]
    options: Options
    size: int
    """Of its file, in bytes."""
    notes: list[str]

    def about(self, *subjects: str) -> list[Column]:
        return [column for column in self.columns if column.subject in subjects]

    @cached_property
    def single(self) -> dict[str, Column]:
        """The column of each meaning in HEADINGS that the sheet has."""
        return {column.subject: column for column in self.about(*HEADINGS)}

    def cell(self, row: Row, subject: str) -> str:
        return row.cells[self.single[subject].index] if subject in self.single else ""

    def texts(self, subject: str) -> list[str]:
        """The distinct cells under this subject, in order of appearance."""
        columns = self.about(subject)
        return list(dict.fromkeys(row.cells[c.index] for row in self.rows for c in columns))

    def lacks(self, what: str, meaning: str) -> Refusal:
        headings = ", ".join(f"“{column.heading}”" for column in self.columns if column.heading)
        return Refusal(
            f"No column is known to hold {what}. Say which does (--column 'HEADING={meaning}'). "
            f"The sheet has: {headings}."
        )

    def refuse_repeats(self, *subjects: str) -> None:
        """Among the details and these subjects."""
        first: dict[str, Column] = {}
        for column in self.about(*HEADINGS, *subjects):
            if not column.tick and first.setdefault(column.meaning, column) is not column:
                raise Refusal(
                    f"“{first[column.meaning].heading}” and “{column.heading}” both stand for "
                    f"{column.meaning}. Keep one, and mark the other (--column 'HEADING=ignore')."
                )


def read_detail_sheet(file: IO[bytes], options: Options) -> DetailSheet:
    """Read the details alone. The options of an import, which also explain grades, will do."""
    named = {meaning.strip() for meaning in options.columns.values()} | options.values.keys()
    others = sorted(named - {*HEADINGS, ATTRIBUTE, IGNORE})
    sheet = read_columns(
        file,
        options,
        others,
        guess=lambda heading: KNOWN.get(key(heading), IGNORE),
        parse=lambda index, heading, meaning: Column(
            index, heading, meaning, subject=meaning if meaning in HEADINGS else IGNORE
        ),
    )
    notes = [f"“{name}” is not read, as it is none of: {', '.join(HEADINGS)}." for name in others]
    return replace(sheet, notes=[*sheet.notes, *notes])


def read_columns(
    file: IO[bytes],
    options: Options,
    subjects: Collection[str],
    *,
    headings: Collection[str] = (),
    guess: Callable[[str], str],
    parse: Callable[[int, str, str], Column],
) -> DetailSheet:
    """Besides details, columns may be about the `subjects`, under those names or the `headings`.

    `guess` gives a heading's meaning. `parse` takes an index, a heading, and what the user says.
    """
    told = {key(heading): meaning.strip() for heading, meaning in options.columns.items()}
    table = read_table(
        file,
        headings={*KNOWN, *told, *headings, *subjects},
        identifying=[name for name, meaning in (KNOWN | told).items() if meaning in _IDENTIFYING],
        tab=options.tab,
    )
    keys = [key(heading) for heading in table.header]
    if missing := [heading for heading in options.columns if key(heading) not in keys]:
        found = ", ".join(f"“{heading}”" for heading in table.header if heading)
        raise Refusal(f"The sheet has no column “{missing[0]}”. It has: {found}.")
    if unknown := sorted(options.values.keys() - {*HEADINGS, *subjects}):
        raise Refusal(f"Values are given for “{unknown[0]}”, which is no question or detail.")

    columns = []
    for index, (heading, name) in enumerate(zip(table.header, keys, strict=True)):
        if name in told:
            columns.append(parse(index, heading, told[name]))
            continue
        meaning = guess(heading)
        # What the user says, and then a meaning's own name, come before its other headings.
        if meaning in told.values() or (name != meaning and meaning in keys):
            meaning = meaning if meaning == ATTRIBUTE else IGNORE
        columns.append(Column(index, heading, meaning, subject=meaning))
    _refuse_uncalculated(columns, table.rows)
    return DetailSheet(columns, table.rows, options, file.tell(), table.notes)


def _refuse_uncalculated(columns: list[Column], rows: list[Row]) -> None:
    faults = Faults()
    for column in (each for each in columns if each.subject != IGNORE):
        for row in rows:
            if row.cells[column.index] == UNCALCULATED:
                faults.add(
                    row.place,
                    f"the formula under “{column.heading}” has no stored value. "
                    "Open the workbook in Excel and save it, so that it is calculated.",
                )
    faults.refuse_if_any()
