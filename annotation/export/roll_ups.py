"""The ways in which a column's values for several photographs become an eye's or a patient's."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from annotation.export.selection import PENDING
from annotation.protocols.question_types.base import Answer, Question, Significance
from annotation.protocols.schema import Protocol


class Coverage(NamedTuple):
    """What the photographs of one row show."""

    of_one_eye: bool
    """Whether the row is an eye's, and not a patient's."""
    complete: bool
    """Whether they show every eye that the row stands for."""


RollUp = Callable[[Sequence[Any], Coverage], Any]


def each(values: Sequence[Any], coverage: Coverage) -> list[Any]:
    return list(values)


def distinct(values: Sequence[Any], coverage: Coverage) -> list[Any]:
    return sorted(set(values) - {None, ""})


def distinct_by_name(values: Sequence[dict[str, str]], coverage: Coverage) -> dict[str, list[str]]:
    names = sorted({name for each in values for name in each})
    return {name: distinct([each.get(name) for each in values], coverage) for name in names}


def shared(values: Sequence[Any], coverage: Coverage) -> Any:
    """For a value that the photographs have in common. If it is hidden for one, it is hidden."""
    return None if None in values else values[0]


def eyes(values: Sequence[str], coverage: Coverage) -> str | list[str]:
    return values[0] if coverage.of_one_eye else distinct(values, coverage)


def resolutions(values: Sequence[str], coverage: Coverage) -> list[str]:
    return [PENDING] if PENDING in values else distinct(values, coverage)


def finding(values: Sequence[str | None], coverage: Coverage) -> str | None:
    """A yes in any photograph stands. A no needs a no in all of them, and every eye."""
    if "yes" in values:
        return "yes"
    if None in values:
        return None
    return "no" if coverage.complete and all(each == "no" for each in values) else "unknown"


def significance_of(question: Question, protocol: Protocol) -> Significance:
    name = question.name
    return Significance(
        positive={value for target in protocol.targets for value in target.yes_if.get(name, [])},
        urgent=set(protocol.urgent_if.get(name, [])),
    )


def answer_to(question: Question, significance: Significance) -> RollUp:
    def roll_up(values: Sequence[Answer | None], coverage: Coverage) -> Answer | None:
        given = [answer for answer in values if answer is not None]
        complete = coverage.complete and len(given) == len(values)
        return question.roll_up(given, significance, complete=complete) if given else None

    return roll_up


def covered_by_all(questions: Sequence[str]) -> RollUp:
    def roll_up(values: Sequence[list[str] | None], coverage: Coverage) -> list[str]:
        common = set(questions).intersection(*(covers or () for covers in values))
        return [name for name in questions if name in common]

    return roll_up
