"""What every type of question provides, and the conditions under which a question is asked."""

import json
import operator
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Answer = Any
"""Any JSON but null, in the form that the question's `clean` returns. It may be 0 or empty."""

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=40)]
Value = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_]*$", max_length=40)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Condition = dict[str, list[str]]
"""It holds when any of the named questions has any of the listed options, or is within any of
the listed limits."""
Place = tuple[str | int, ...]
"""The keys and indexes that lead to a part of a protocol file."""

LONGEST_CELL = 32_767
"""How many characters Excel allows in the cell that holds an answer, or any other."""


def chosen(answer: Answer | None) -> set[str]:
    """The values of the options in an answer. A number or a drawing has none."""
    if isinstance(answer, list):
        return {each for each in answer if isinstance(each, str)}
    return {answer} if isinstance(answer, str) else set()


def is_number(answer: Answer | None) -> bool:
    return type(answer) in (int, float)


RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "at least": operator.ge,
    "at most": operator.le,
    "above": operator.gt,
    "below": operator.lt,
}
_BOUND = re.compile(rf"({'|'.join(RELATIONS)}) (-?[0-9]*\.?[0-9]+)")


class Bound(NamedTuple):
    """What a condition lists for a number, such as `at least 0.7`."""

    relation: str
    limit: float

    @classmethod
    def read(cls, text: str) -> Self | None:
        return cls(parts[1], float(parts[2])) if (parts := _BOUND.fullmatch(text)) else None

    def admits(self, number: float) -> bool:
        return RELATIONS[self.relation](number, self.limit)

    @property
    def is_upper(self) -> bool:
        return self.admits(self.limit - 1)


def meeting(answer: Any, listed: Iterable[str]) -> set[str]:
    """Those of a condition's options or limits that an answer meets."""
    if is_number(answer):
        return {text for text in listed if (bound := Bound.read(text)) and bound.admits(answer)}
    return chosen(answer).intersection(listed)


def holds(condition: Condition, answers: Mapping[str, Answer]) -> bool:
    return any(meeting(answers.get(name), listed) for name, listed in condition.items())


class Fault(NamedTuple):
    place: Place
    problem: str


class Significance(NamedTuple):
    """A question's options or limits that make a target yes, and those that are urgent."""

    positive: set[str]
    urgent: set[str]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Option(Part):
    value: Value
    label: Text
    key: str = ""
    definition: str = ""
    aliases: list[Text] = Field(default=[], max_length=20)
    """Other codes for this answer, as sheets, programs and earlier versions give them."""


class Question(Part):
    """A question of a protocol. Each type is a subclass, whose fields are its keys in the file.

    The defaults suit a type without options, which graders must answer exactly alike and which
    models do not learn. Labels are joined across protocol versions by name, so `without_aliases`,
    `as_text` and `roll_up` may be given answers to an earlier question of another type.
    """

    widget: ClassVar[str]
    """The script in `frontend/static/frontend/workstation/widgets/` that graders answer with."""
    identifying: ClassVar[bool]
    """Whether an answer could identify a patient, as free text could."""
    has_normal: ClassVar[bool] = True
    """Whether the protocol's normal answers include it. No key can stand in for a measurement."""

    type: str
    """Each subclass gives its own name as the default."""
    name: Name
    text: Text
    options: list[Option] = Field(default=[], max_length=0)
    """The answers that conditions, gallery filters and a sheet's cells can name."""
    when: Condition = {}
    compared: bool = True

    @property
    def values(self) -> list[str]:
        return [option.value for option in self.options]

    def applies(self, answers: Mapping[str, Answer]) -> bool:
        return not self.when or holds(self.when, answers)

    # Validation

    def faults(self) -> Iterator[Fault]:
        """What is wrong with the question, beyond what its fields check. Places start from it."""
        yield from ()

    def condition_fault(self, listed: Sequence[str]) -> str:
        """What is wrong, if anything, with a condition that lists these for this question."""
        unknown = sorted(set(listed) - set(self.values))
        return f"“{self.name}” has no answer “{unknown[0]}”" if unknown else ""

    @abstractmethod
    def clean(self, given: Any) -> Answer:
        """Return the stored form of an answer, or raise a Refusal that names the question."""

    def without_aliases(self, answer: Answer) -> Answer:
        """An answer that was given under an earlier version, in this version's values."""
        return answer

    # Comparison

    def common_answer(self, answers: Sequence[Answer]) -> Answer | None:
        """The label that one or more graders' answers amount to, or None if they disagree."""
        return answers[0] if all(answer == answers[0] for answer in answers) else None

    # Wording

    @abstractmethod
    def label(self, answer: Answer) -> str:
        """An answer in the words that people read."""

    @property
    def hint(self) -> str:
        """A few words on how it is answered, for the protocol's page."""
        return ""

    # Sheets and exports

    @abstractmethod
    def read_cell(self, text: str, value_of: Callable[[str], str | None]) -> Answer:
        """The answer in a sheet's cell. `value_of` finds the option that some text stands for.

        A ValueError completes the sentence "“text” under “heading” …", as "is not a number" does.
        """

    def as_text(self, answer: Answer) -> str:
        """An answer as one cell of a sheet, which `read_cell` reads back."""
        parts = answer if isinstance(answer, list) else [answer]
        is_words = parts and all(isinstance(part, str) for part in parts)
        return "|".join(parts) if is_words else json.dumps(answer)

    @abstractmethod
    def roll_up(
        self, answers: Sequence[Answer], significance: Significance, *, complete: bool
    ) -> Answer | None:
        """The answer for an eye or a patient from its photographs', or None if it is not known.

        There is at least one answer. They are `complete` unless a photograph has none, or one of a
        patient's eyes was not photographed.
        """

    # Statistics and models

    @property
    def exclusive_options(self) -> list[Option]:
        """The options of which an answer is exactly one: the classes of κ and of a data set."""
        return []

    @property
    def independent_options(self) -> list[Option]:
        """The options that are each present or absent, with a κ and a sheet's column each."""
        return []

    @property
    def levels(self) -> list[Option]:
        """The options from mildest to most severe, if they are a scale. Models learn its grade."""
        return []

    @property
    def learned_values(self) -> list[str]:
        """The values of the options that models learn to detect one by one."""
        return []
