"""What each column of a sheet means: as the user says, or else as its heading does."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from annotation.errors import Refusal
from annotation.importing.options import Options
from annotation.importing.sheets.faults import Faults
from annotation.importing.sheets.tables import Row, key, read_table
from annotation.importing.sheets.workbooks import UNCALCULATED
from annotation.models import Eye
from annotation.protocols.schema import Protocol
from annotation.protocols.validation import EXPORT_ONLY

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
EXPORTED_ATTRIBUTE = f"{ATTRIBUTE}:"
"""It stands before an attribute's name in an export's heading."""
UNREAD_GRADE = "unread grade"
"""A column that looks like a grade or a target. It must not be stored as an attribute."""
UNSURE = "?"
"""In place of an answer: a tick in this column leaves the question unanswered."""

_KNOWN = {name: meaning for meaning, more in HEADINGS.items() for name in [meaning, *more.split()]}
_IDENTIFYING = {"file", "patient"}
_MEANING = re.compile(
    r"(?P<subject>\w+)(:(?P<tick>\w+|\?))?(/(?P<eye>\w+))?(@(?P<grader>.{1,150}))?"
)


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
class Sheet:
    columns: list[Column]
    rows: list[Row]
    protocol: Protocol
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
        """Among the details and these subjects, which by default are the questions."""
        first: dict[str, Column] = {}
        for column in self.about(*HEADINGS, *(subjects or self.protocol.question_names)):
            if not column.tick and first.setdefault(column.meaning, column) is not column:
                raise Refusal(
                    f"“{first[column.meaning].heading}” and “{column.heading}” both stand for "
                    f"{column.meaning}. Keep one, and mark the other (--column 'HEADING=ignore')."
                )


def read_sheet(
    file: IO[bytes], protocol: Protocol, options: Options, own: Mapping[str, str] | None = None
) -> Sheet:
    """A sheet that holds no grades has its `own` meanings, by the keys of their headings."""
    own = own or {}
    subjects = list(dict.fromkeys(own.values())) or protocol.question_names
    told = {key(heading): meaning.strip() for heading, meaning in options.columns.items()}
    table = read_table(
        file,
        headings={*_KNOWN, *told, *own, *subjects},
        identifying=[name for name, meaning in (_KNOWN | told).items() if meaning in _IDENTIFYING],
        tab=options.tab,
    )
    keys = [key(heading) for heading in table.header]
    if missing := [heading for heading in options.columns if key(heading) not in keys]:
        headings = ", ".join(f"“{heading}”" for heading in table.header if heading)
        raise Refusal(f"The sheet has no column “{missing[0]}”. It has: {headings}.")
    if unknown := sorted(options.values.keys() - {*HEADINGS, *subjects}):
        raise Refusal(f"Values are given for “{unknown[0]}”, which is no question or detail.")

    columns = []
    for index, (heading, name) in enumerate(zip(table.header, keys, strict=True)):
        if name in told:
            columns.append(_parse(index, heading, told[name], protocol, subjects if own else []))
            continue
        exported = heading.startswith(EXPORTED_ATTRIBUTE)
        meaning = ATTRIBUTE if exported else own.get(name) or _by_heading(name, protocol)
        # What the user says, and then a meaning's own name, come before its other headings.
        if meaning in told.values() or (name != meaning and meaning in keys):
            meaning = meaning if meaning == ATTRIBUTE else IGNORE
        columns.append(Column(index, heading, meaning, subject=meaning))
    _refuse_uncalculated(columns, table.rows)
    return Sheet(columns, table.rows, protocol, options, file.tell(), table.notes)


def meanings(protocol: Protocol) -> Iterator[tuple[str, str]]:
    """Each meaning that a column of grades can have, and its name for people."""
    for question in protocol.questions:
        yield question.name, question.text
        for eye in Eye.values:
            yield f"{question.name}/{eye}", f"{question.text}, {eye} eye"
        if options := question.independent_options:
            for option in options:
                yield f"{question.name}:{option.value}", f"{question.text}: {option.label}"
            yield f"{question.name}:{UNSURE}", f"{question.text}: cannot tell which"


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


def _by_heading(name: str, protocol: Protocol) -> str:
    for question in protocol.questions:
        # Words such as "Image quality" could head anything, but a scale's name could not.
        if name == question.name or (question.levels and name == key(question.text)):
            return question.name
    if name in _KNOWN:
        return _KNOWN[name]
    if not name or name in EXPORT_ONLY:
        return IGNORE
    scales = {scale.name for scale in protocol.scales}
    is_target = any(protocol.target_key(name) == target.name for target in protocol.targets)
    return UNREAD_GRADE if is_target or {"grade", *scales} & set(name.split("_")) else ATTRIBUTE


def _parse(index: int, heading: str, meaning: str, protocol: Protocol, own: list[str]) -> Column:
    if meaning in (*HEADINGS, *own, ATTRIBUTE, IGNORE):
        return Column(index, heading, meaning, subject=meaning)
    if own:
        known = ", ".join([*HEADINGS, *own, IGNORE])
        raise Refusal(f"“{heading}” cannot mean “{meaning}”. The meanings are: {known}.")
    parts = _MEANING.fullmatch(meaning)
    if parts:
        column = Column(index, heading, meaning, **parts.groupdict(""))
        plain = f"{column.subject}:{column.tick}" if column.tick else column.subject
        if plain in dict(meanings(protocol)) and column.eye in ("", *Eye.values):
            return column
    known = ", ".join([*HEADINGS, *protocol.question_names, ATTRIBUTE, IGNORE])
    raise Refusal(
        f"“{heading}” cannot mean “{meaning}”. The meanings are: {known}. A question may be "
        "followed by :ANSWER if it takes several, by /left or /right, and by @GRADER."
    )
