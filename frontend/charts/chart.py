"""A chart as a description of its data and axes, which `parts/chart.html` draws as SVG.

Positions are percentages of the plotting area, so a chart fits any width and its text keeps its
size. Colours come from the stylesheets, because the content security policy allows no inline style.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from methods.stats.estimates import Estimate

MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Mapping[float, str]
    """The label of each tick, by its value."""
    title: str = ""

    @classmethod
    def covering(cls, low: float, high: float, title: str = "", *, spec: str, unit: float) -> Self:
        """An axis from a round number at or below `low` to one at or above `high`.

        Ticks are labelled by the format `spec`. `unit` is the least difference that it can show.
        """
        least = max((high - low) / MOST_STEPS, unit)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        values = [step * count for count in range(first, last + 1)]
        return cls(values[0], values[-1], {value: format(value, spec) for value in values}, title)

    def share(self, value: float) -> float:
        """How far along the axis the value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Dot:
    """An estimate, drawn with a bar for its interval."""

    x: float
    y: Estimate
    css_class: str = ""
    tooltip: str = ""


@dataclass(frozen=True)
class Column:
    """A count, which stands on the x axis."""

    left: float
    right: float
    height: float
    tooltip: str = ""


@dataclass(frozen=True)
class Series:
    """A line through (x, y) points, dots or columns, in one colour."""

    line: Sequence[tuple[float, float]] = ()
    dots: Sequence[Dot] = ()
    css_class: str = ""
    columns: Sequence[Column] = ()


@dataclass(frozen=True)
class Chart:
    description: str
    """What a screen reader says in place of the drawing."""
    x: Axis
    y: Axis
    series: Sequence[Series]
    baseline: Estimate | None = None
    """A level to compare with, drawn as a dashed line with a band for its interval."""
