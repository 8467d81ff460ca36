"""The figures that a forecast rests on. Each is typed in, or else measured, or else assumed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from annotation.errors import Refusal
from methods.stats.estimates import Estimate


@dataclass(frozen=True)
class Input:
    """A figure that can be typed in. The page, the API and the command all list these."""

    name: str
    label: str
    default: float
    least: float
    most: float

    @property
    def is_share(self) -> bool:
        return self.most <= 1

    def text(self, value: float) -> str:
        return f"{value * 100:.3g}%" if self.is_share else f"{round(value, 1):,.10g}"


INPUTS = [
    Input("prevalence", "Patients who are referable", 0.08, 0.001, 1),
    Input("photographs_per_patient", "Photographs of each patient", 2, 1, 100),
    Input("adjudication_rate", "Photographs adjudicated", 0.10, 0, 1),
    Input("seconds_per_reading", "Seconds for each reading", 30, 1, 3600),
    Input("hours_per_week", "The team's hours each week", 10, 0.1, 10_000),
    Input("new_patients", "Patients yet to be imported", 0, 0, 10_000_000),
]


class Origin(StrEnum):
    TYPED = auto()
    MEASURED = auto()
    ASSUMED = auto()


@dataclass(frozen=True)
class Assumption:
    input: Input
    value: float
    origin: Origin
    measurement: Estimate | None = None
    """It is kept beside a typed value too, for comparison."""

    @property
    def text(self) -> str:
        return self.input.text(self.value)

    @property
    def source(self) -> str:
        if not (found := self.measurement):
            return self.origin
        basis = f"n = {found.n:,}"
        if found.low < found.high:
            basis = f"{self.input.text(found.low)}–{self.input.text(found.high)}, {basis}"
        if self.origin == Origin.TYPED:
            return f"typed; measured {self.input.text(found.value)} ({basis})"
        return f"measured ({basis})"


def assumptions_from(
    typed: Mapping[str, float | None], measured: Mapping[str, Estimate | None]
) -> dict[str, Assumption]:
    """One for each of `INPUTS`, by its name."""
    return {
        each.name: _settle(each, typed.get(each.name), measured.get(each.name)) for each in INPUTS
    }


def _settle(input: Input, typed: float | None, measured: Estimate | None) -> Assumption:
    if typed is None:
        value, origin = (
            (measured.value, Origin.MEASURED) if measured else (input.default, Origin.ASSUMED)
        )
        return Assumption(input, value, origin, measured)
    if not input.least <= typed <= input.most:
        hint = f" Write {input.default:.0%} as {input.default}." if input.is_share else ""
        raise Refusal(
            f"{input.name.replace('_', ' ').capitalize()} must be from {input.least:,} to "
            f"{input.most:,}.{hint}"
        )
    return Assumption(input, typed, Origin.TYPED, measured)
