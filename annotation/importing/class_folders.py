"""Grades that come with the pictures, as in folders named by class, read as a sheet's would be."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from annotation.errors import Refusal
from annotation.export.dataset import classes_of
from annotation.grading.imported import ImportedLabel
from annotation.importing.sheets.answers import AnswerReader
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.legend import read_as
from annotation.protocols.question_types.base import Question
from annotation.protocols.schema import Protocol
from imaging.details.columns import Column
from imaging.details.options import Options
from imaging.details.patterns import Pattern, subjects_of
from imaging.details.tables import Row

_NUMBERED = re.compile(r"(\d+)[ _.-]+(\D.*)")


class FileGrade(NamedTuple):
    label: ImportedLabel
    texts: dict[str, str]
    """By question, in a form that gives the same label with no value explained."""


def graded_pattern(options: Options, protocol: Protocol) -> Pattern:
    """A pattern whose parts may be the protocol's questions too."""
    _refuse_targets(subjects_of(options.pattern), protocol)
    return Pattern(options, protocol.question_names)


def _refuse_targets(subjects: list[str], protocol: Protocol) -> None:
    for target in protocol.targets:
        if (name := protocol.target_name(target.name)) in subjects:
            questions = " or ".join(f"{{{question}}}" for question in target.yes_if)
            raise Refusal(
                f"“{name}” follows from the answers, and a folder does not say which were given. "
                f"Name the question that the folders answer, as in {questions}. A data set from "
                "Retiloop has every answer in labels.csv: give that as the sheet (--sheet), and "
                "then import it as grades."
            )


def as_sheet(parts: Sequence[Mapping[str, str]], protocol: Protocol, options: Options) -> Sheet:
    """A row for each file, of the texts that it has for each detail or question."""
    columns = [Column(index, f"{{{name}}}", name, name) for index, name in enumerate(parts[0])]
    rows = [Row("", list(texts.values())) for texts in parts]
    sheet = Sheet(columns, rows, options, size=0, notes=[], protocol=protocol)
    values = dict(options.values)
    for question in protocol.questions:
        if sheet.about(question.name):
            values[question.name] = dict(_numbered(sheet, question)) | values.get(question.name, {})
    return replace(sheet, options=replace(options, values=values))


def grade_in(row: Row, reader: AnswerReader) -> FileGrade | None:
    if not (answers := reader.answers(row, reader.columns)):
        return None
    texts = {c.subject: read_as(reader, c, row.cells[c.index]) for c in reader.columns}
    return FileGrade(ImportedLabel(answers, reader.covered(row, reader.columns, answers)), texts)


def grade_given(texts: Mapping[str, str], protocol: Protocol) -> FileGrade | None:
    """The grade that was sent with one file."""
    if unknown := sorted(texts.keys() - set(protocol.question_names)):
        raise Refusal(f"the protocol has no question “{unknown[0]}”.")
    sheet = as_sheet([texts], protocol, Options())
    return grade_in(sheet.rows[0], AnswerReader(sheet))


def _numbered(sheet: Sheet, question: Question) -> Iterator[tuple[str, str]]:
    """What folders such as `2_moderate` mean. Their number is often just their place in a list."""
    [column], reader = sheet.about(question.name), AnswerReader(sheet)
    for text in sheet.texts(question.name):
        if (parts := _NUMBERED.fullmatch(text)) and text not in question.values:
            with suppress(Refusal):
                meant = read_as(reader, column, parts[2].replace("-", " "))
                if question.options and parts[1] not in set(question.values) - {meant}:
                    yield text, meant
    if question.exclusive_options:
        exported = classes_of(sheet.protocol, question.name)
        yield from ((folder, value or "") for value, folder in exported.items())
