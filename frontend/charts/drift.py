"""The drift page's charts: one for each measure, by period, against the test photographs."""

from datetime import date
from typing import NamedTuple

from django.utils import dateformat

from frontend.charts.chart import Axis, Chart, Dot, Series
from learning.screening.drift import Drift
from methods.stats.estimates import Estimate


class DriftMeasure(NamedTuple):
    name: str
    title: str
    meaning: str
    style: str = "decimal"


MEASURES = [
    DriftMeasure("referred", "Referred", "The share of photographs.", "percent"),
    DriftMeasure(
        "turned_away", "Turned away", "The share found ungradable or unfamiliar.", "percent"
    ),
    DriftMeasure("unfamiliarity", "Unfamiliarity", "The median patient's. Above 1 is turned away."),
    DriftMeasure("brightness", "Brightness", "The median patient's, from 0 to 1."),
    DriftMeasure("megapixels", "Megapixels", "The size of the median patient's files."),
]


def drift_chart(measure: DriftMeasure, drift: Drift) -> Chart:
    baseline = drift.baseline[measure.name] if drift.baseline else None
    dots = [
        Dot(period.start.toordinal(), figure, "shifted" if measure.name in period.shifted else "")
        for period in drift.periods
        if (figure := period.figures[measure.name])
    ]
    figures = [dot.y for dot in dots] + ([baseline] if baseline else [])
    return Chart(
        f"{measure.title} over time. The table below has the figures.",
        time_axis([period.start for period in drift.periods]),
        _value_axis(measure, figures),
        [Series(dots=dots)],
        baseline,
    )


def time_axis(starts: list[date]) -> Axis:
    """Only the first and the last period are labelled, since a phone has room for no more."""
    ends = starts[:1] + starts[-1:]
    ticks: dict[float, str] = {day.toordinal(): dateformat.format(day, "j M y") for day in ends}
    first, last = min(ticks, default=0), max(ticks, default=0)
    margin = (last - first) / 10 or 1
    return Axis(first - margin, last + margin, ticks)


def _value_axis(measure: DriftMeasure, figures: list[Estimate]) -> Axis:
    """The axis has room to spare, so that a slight difference does not fill the chart."""
    low = min((figure.low for figure in figures), default=0)
    high = max((figure.high for figure in figures), default=0.9)
    if measure.style == "percent":
        return Axis.covering(0, max(high, 0.1), spec=".0%", unit=0.01)
    margin = high / 20
    return Axis.covering(max(0, low - margin), high + margin, spec=".2f", unit=0.01)
