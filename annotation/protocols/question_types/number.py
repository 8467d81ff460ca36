"""Questions that are answered with a measurement, such as the cup-to-disc ratio."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from statistics import median
from typing import Any

from pydantic import Field, field_validator

from annotation.errors import Refusal
from annotation.protocols.question_types.base import (
    Answer,
    Bound,
    Fault,
    Question,
    Significance,
    is_number,
    meeting,
)

DECIMALS = 6
LARGEST = 1e9
_WRITTEN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Number(Question):
    widget = "number.js"
    identifying = False
    has_normal = False

    type: str = "number"
    minimum: float = Field(ge=-LARGEST, le=LARGEST)
    maximum: float = Field(ge=-LARGEST, le=LARGEST)
    unit: str = Field(default="", max_length=20)
    tolerance: float = Field(default=0, ge=0, le=LARGEST)
    """How far apart two answers may be, and still agree."""
    definition: str = ""

    @field_validator("minimum", "maximum", "tolerance", mode="before")
    @classmethod
    def _read_decimal_comma(cls, given: Any) -> Any:
        is_decimal = isinstance(given, str) and not _THOUSANDS.fullmatch(given)
        return given.replace(",", ".") if is_decimal else given

    def faults(self) -> Iterator[Fault]:
        if self.maximum <= self.minimum:
            yield Fault(("maximum",), "the maximum must be above the minimum")
        elif self.tolerance >= self.maximum - self.minimum:
            yield Fault(("tolerance",), "with this tolerance any two answers would agree")

    def condition_fault(self, listed: Sequence[str]) -> str:
        for text in listed:
            if not (bound := Bound.read(text)):
                example = _written((self.minimum + self.maximum) / 2)
                return f"“{text}” is no limit for a number. Write one as “at least {example}”"
            if not self.minimum <= bound.limit <= self.maximum:
                return f"“{text}” is outside the range of “{self.name}”, {self._range}"
        return ""

    def clean(self, given: Any) -> float:
        try:
            if isinstance(given, str):
                return self._read(given)
            if is_number(given):
                return self._within_range(given)
        except ValueError:
            pass
        raise Refusal(f"“{self.name}” takes a number from {self._range}.")

    def common_answer(self, answers: Sequence[Answer]) -> Answer | None:
        """The median, which for two graders is their mean."""
        if not all(map(is_number, answers)):
            return super().common_answer(answers)
        exact, slack = [_exact(answer) for answer in answers], _exact(self.tolerance)
        return _stored(float(median(exact))) if max(exact) - min(exact) <= slack else None

    def label(self, answer: Answer) -> str:
        if isinstance(answer, list):  # The limits of a condition.
            return " or ".join(map(self.label, answer))
        return f"{_written(answer) if is_number(answer) else answer} {self.unit}".rstrip()

    @property
    def hint(self) -> str:
        agreeing = f"within {self.label(self.tolerance)}" if self.tolerance else "only if equal"
        return f"a number from {self._range} · answers agree {agreeing}"

    def read_cell(self, text: str, value_of: Callable[[str], str | None]) -> float:
        return self._read(text)

    def roll_up(
        self, answers: Sequence[Answer], significance: Significance, *, complete: bool
    ) -> float | None:
        """The most abnormal: the highest, or the lowest where low numbers are the finding."""
        if not complete or not all(map(is_number, answers)):
            return None
        limits = significance.positive | significance.urgent
        for kind in significance.urgent, significance.positive:
            if met := {limit for answer in answers for limit in meeting(answer, kind)}:
                limits = met
                break
        bounds = list(filter(None, map(Bound.read, limits)))
        worst = min if bounds and all(bound.is_upper for bound in bounds) else max
        return _stored(worst(answers))

    @property
    def _range(self) -> str:
        return f"{_written(self.minimum)} to {self.label(self.maximum)}"

    def _read(self, text: str) -> float:
        digits = _plain(text).removesuffix(_plain(self.unit)).strip()
        if not _WRITTEN.fullmatch(digits):
            raise ValueError("is not a number")
        if _THOUSANDS.fullmatch(digits) and max(-self.minimum, self.maximum) >= 1000:
            raise ValueError("could have a decimal comma, or one between thousands")
        return self._within_range(float(digits.replace(",", ".")))

    def _within_range(self, number: float) -> float:
        if not self.minimum <= number <= self.maximum:
            raise ValueError(f"is outside the range {self._range}")
        return _stored(number)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-").strip()


def _stored(number: float) -> float:
    """One form for each number, so that 21.0 is 21 in every export."""
    rounded = round(number, DECIMALS)
    return int(rounded) if rounded == int(rounded) else rounded


def _exact(number: float) -> Decimal:
    """As it was typed: in binary, 0.8 is more than 0.1 above 0.7."""
    return Decimal(str(number))


def _written(number: float) -> str:
    return f"{_exact(_stored(number)):f}"
