"""A sheet whose columns may hold the answers to a protocol's questions, and attributes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import IO

from annotation.errors import Refusal
from annotation.models import Eye
from annotation.protocols.schema import Protocol
from annotation.protocols.validation import EXPORT_ONLY
from imaging.details.columns import (
    ATTRIBUTE,
    HEADINGS,
    IGNORE,
    KNOWN,
    Column,
    DetailSheet,
    read_columns,
)
from imaging.details.options import Options
from imaging.details.tables import key

EXPORTED_ATTRIBUTE = f"{ATTRIBUTE}:"
"""It stands before an attribute's name in an export's heading."""
UNREAD_GRADE = "unread grade"
"""A column that looks like a grade or a target. It must not be stored as an attribute."""
UNSURE = "?"
"""In place of an answer: a tick in this column leaves the question unanswered."""

_MEANING = re.compile(
    r"(?P<subject>\w+)(:(?P<tick>\w+|\?))?(/(?P<eye>\w+))?(@(?P<grader>.{1,150}))?"
)


@dataclass(frozen=True)
class Sheet(DetailSheet):
    protocol: Protocol

    def refuse_repeats(self, *subjects: str) -> None:
        """Among the details and these subjects, which by default are the questions."""
        super().refuse_repeats(*subjects or self.protocol.question_names)


def read_sheet(
    file: IO[bytes], protocol: Protocol, options: Options, own: Mapping[str, str] | None = None
) -> Sheet:
    """A sheet that holds no grades has its `own` meanings, by the keys of their headings."""
    own = own or {}
    subjects = list(dict.fromkeys(own.values())) or protocol.question_names

    def guess(heading: str) -> str:
        if heading.startswith(EXPORTED_ATTRIBUTE):
            return ATTRIBUTE
        return own.get(key(heading)) or _by_heading(key(heading), protocol)

    parse = partial(_parse, protocol=protocol, own=subjects if own else [])
    sheet = read_columns(file, options, subjects, headings=own, guess=guess, parse=parse)
    return Sheet(sheet.columns, sheet.rows, options, sheet.size, sheet.notes, protocol)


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


def _by_heading(name: str, protocol: Protocol) -> str:
    for question in protocol.questions:
        # Words such as "Image quality" could head anything, but a scale's name could not.
        if name == question.name or (question.levels and name == key(question.text)):
            return question.name
    if name in KNOWN:
        return KNOWN[name]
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
