"""Questions that are answered from a list of options: with one, one on a scale, or several."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

from pydantic import Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from annotation.errors import Refusal
from annotation.protocols.question_types.base import (
    Answer,
    Fault,
    Option,
    Question,
    Significance,
    chosen,
)

ANSWER_KEYS = "1234567890qwoijklpxzynu"
"""The keys that the viewer leaves free. An option without a key gets the first unused one.
Y, N and U come last: they answer the first question of most protocols."""

AnyOption = TypeVar("AnyOption", bound=Option)


def choice_type(*, multiple: bool, ordinal: bool) -> str:
    """The type of a question that names none, from its keys `multiple` and `ordinal`."""
    return "multiple" if multiple else "ordinal" if ordinal else "single"


def with_keys(options: list[AnyOption], keys: str) -> list[AnyOption]:
    taken = {option.key for option in options}
    free = (key for key in keys if key not in taken)
    return [option.model_copy(update={"key": option.key or next(free)}) for option in options]


def option_faults(options: Sequence[Option], listed_under: str, keys: str) -> Iterator[Fault]:
    for index, option in enumerate(options):
        earlier, place = options[:index], (listed_under, index)
        if option.value.lower() in {each.value.lower() for each in earlier}:
            yield Fault((*place, "value"), f"the value “{option.value}” is taken")
        others = (each for each in options if each is not option)
        taken = {code.lower() for each in others for code in (each.value, *each.aliases)}
        if clashes := [alias for alias in option.aliases if alias.lower() in taken]:
            yield Fault((*place, "aliases"), f"“{clashes[0]}” stands for another answer")
        if option.key not in set(keys) - {each.key for each in earlier}:
            yield Fault((*place, "key"), f"choose an unused key from {keys}")


class ChoiceQuestion(Question):
    widget = "choice.js"
    identifying = False

    options: list[Option] = Field(min_length=2, max_length=20)
    multiple: bool = False
    ordinal: bool = False
    """The options are in order of severity. A multiple choice can be ordinal too."""

    @model_validator(mode="before")
    @classmethod
    def _set_key_of_type(cls, fields: Any) -> Any:
        """`type: ordinal` and `ordinal: true` give equal questions, and so for `multiple`."""
        named = fields.get("type") if isinstance(fields, dict) else None
        return {named: True} | fields if named in ("multiple", "ordinal") else fields

    @model_validator(mode="after")
    def _refuse_contradiction(self) -> Self:
        if self.type != choice_type(multiple=self.multiple, ordinal=self.ordinal):
            raise PydanticCustomError("type", "its type contradicts “multiple” or “ordinal”")
        return self

    @field_validator("options")
    @classmethod
    def _give_keys(cls, options: list[Option]) -> list[Option]:
        return with_keys(options, ANSWER_KEYS)

    def faults(self) -> Iterator[Fault]:
        return option_faults(self.options, "options", ANSWER_KEYS)

    def without_aliases(self, answer: Answer) -> Answer:
        if isinstance(answer, str):
            return self._unaliased(answer)
        return list(dict.fromkeys(map(self._unaliased, answer))) if chosen(answer) else answer

    def label(self, answer: Answer) -> str:
        values = set(map(self._unaliased, chosen(answer)))
        return ", ".join(option.label for option in self.options if option.value in values)

    @property
    def hint(self) -> str:
        hints = {"one or more": self.multiple, "in order of severity": self.ordinal}
        return " · ".join(hint for hint, applies in hints.items() if applies)

    @property
    def levels(self) -> list[Option]:
        return self.options if self.ordinal else []

    @property
    def learned_values(self) -> list[str]:
        if self.levels:
            return []
        # Of two options that exclude each other, the second tells the first.
        return self.values[1:] if len(self.exclusive_options) == 2 else self.values

    def _unaliased(self, code: str) -> str:
        """The value that an alias stands for. Any other code is returned as it is."""
        return next((option.value for option in self.options if code in option.aliases), code)

    def _given_values(self, given: Any) -> list[str]:
        # A script may well send the grade 2 as a number.
        codes = given if isinstance(given, list) else [given]
        return [self._unaliased(str(code)) for code in codes]

    def _refusal(self, how_many: str) -> Refusal:
        return Refusal(f"“{self.name}” takes {how_many} of: {', '.join(self.values)}.")

    def _unreadable(self) -> ValueError:
        return ValueError(f"is none of {', '.join(self.values)}")


class SingleChoice(ChoiceQuestion):
    type: str = "single"

    def clean(self, given: Any) -> str:
        values = self._given_values(given)
        if len(values) != 1 or values[0] not in self.values:
            raise self._refusal("one")
        return values[0]

    def read_cell(self, text: str, value_of: Callable[[str], str | None]) -> str:
        if value := value_of(text):
            return value
        raise self._unreadable()

    def roll_up(
        self, answers: Sequence[Answer], significance: Significance, *, complete: bool
    ) -> str | None:
        """An urgent answer comes before a positive one. Any other needs all to give it."""
        codes = self._codes(answers)
        values = set(codes)
        standing = values & significance.urgent or values & significance.positive
        standing = standing or (values if complete else set())
        return codes[standing.pop()] if len(standing) == 1 else None

    @property
    def exclusive_options(self) -> list[Option]:
        return self.options

    def _codes(self, answers: Sequence[Answer]) -> dict[str, str]:
        """By value. An earlier version's code ranks as its value, but is exported as given."""
        return {self._unaliased(code): code for code in _all_chosen(answers)}


class OrdinalChoice(SingleChoice):
    type: str = "ordinal"

    def roll_up(
        self, answers: Sequence[Answer], significance: Significance, *, complete: bool
    ) -> str | None:
        """The worst grade. While a grade is missing, only the scale's highest is certain."""
        codes, values = self._codes(answers), self.values
        if not codes or not codes.keys() <= set(values):
            return super().roll_up(answers, significance, complete=complete)
        worst = max(codes, key=values.index)
        return codes[worst] if complete or worst == values[-1] else None


class MultipleChoice(ChoiceQuestion):
    type: str = "multiple"

    def clean(self, given: Any) -> list[str]:
        values = set(self._given_values(given))
        if not values or not values <= set(self.values):
            raise self._refusal("one or more")
        return [value for value in self.values if value in values]

    def read_cell(self, text: str, value_of: Callable[[str], str | None]) -> list[str | None]:
        values = [value_of(part) for part in re.split("[|;,]", text) if part.strip()]
        if not all(values):
            raise self._unreadable()
        return values

    def roll_up(
        self, answers: Sequence[Answer], significance: Significance, *, complete: bool
    ) -> list[str] | None:
        """Every option that any photograph has."""
        return _all_chosen(answers) or None

    @property
    def independent_options(self) -> list[Option]:
        return self.options


def _all_chosen(answers: Sequence[Answer]) -> list[str]:
    return sorted(set().union(*map(chosen, answers)))
