"""How a sheet's columns and values are being read, for the user to check and correct."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from annotation.errors import Refusal
from annotation.importing.sheets.answers import AnswerReader, closing_answers
from annotation.importing.sheets.columns import Sheet
from imaging.details.cells import WORDS, DetailReader
from imaging.details.columns import Column

MOST_VALUES = 24
EXAMPLES = 3


@dataclass(frozen=True)
class LegendValue:
    text: str
    rows: int
    read_as: str | None
    """Empty for no answer, and None when it is not understood."""


@dataclass(frozen=True)
class Legend:
    heading: str
    meaning: str
    subject: str
    examples: list[str]
    choices: dict[str, str]
    """What its values can mean, if it is not free text, with their names for people."""
    values: list[LegendValue]
    in_names: bool = False
    """Whether it is a part of the file-name pattern, and no column."""
    fixed: bool = False
    """Whether the file's format gives it its meaning, so that only its values can be mapped."""


class UnreadNames(Refusal):
    """A refusal of file names, with the means to correct how they are read."""

    def __init__(self, message: str, legends: list[Legend]) -> None:
        super().__init__(message)
        self.legends = legends


def legends(sheet: Sheet) -> list[Legend]:
    answers, details = AnswerReader(sheet), DetailReader(sheet.options)
    found = []
    for column in sheet.columns:
        texts = Counter(row.cells[column.index] for row in sheet.rows)
        examples = [text for text in texts if text][:EXAMPLES]
        choices, values = _choices(sheet, column), []
        is_measured = any(
            not q.options for q in sheet.protocol.questions if q.name == column.subject
        )
        if choices or is_measured:
            read = partial(read_as, answers, column)
            read = partial(details.read, column.subject) if column.subject in WORDS else read
            values = [LegendValue(text, rows, _attempt(read, text)) for text, rows in texts.items()]
            if is_measured:  # Only what stands in place of a number has a meaning to choose.
                values = [v for v in values if v.read_as is None or v.read_as in ("", *choices)]
            values.sort(key=lambda value: (value.read_as is not None, value.text))
        if column.heading:
            about = (column.heading, column.meaning, column.subject)
            found.append(Legend(*about, examples, choices, values[:MOST_VALUES]))
    return found


def _choices(sheet: Sheet, column: Column) -> dict[str, str]:
    if column.subject in WORDS:
        return {value: value.capitalize() for value in WORDS[column.subject].values()}
    if column.tick:
        return {"yes": "Yes", "no": "No"}
    for question in sheet.protocol.questions:
        if question.name == column.subject:
            return {option.value: option.label for option in question.options} | {
                f"{name}:{option.value}": option.label
                for name, option in closing_answers(sheet.protocol, question)
            }
    return {}


def read_as(reader: AnswerReader, column: Column, text: str) -> str:
    """A cell's answer, as `--value` would give it."""
    for name, answer in reader.meaning(column, text).items():
        written = reader.questions[name].as_text(answer)
        return written if name == column.subject else f"{name}:{written}"
    return ""


def _attempt(read: Callable[[str], str], text: str) -> str | None:
    try:
        return read(text)
    except Refusal:
        return None
