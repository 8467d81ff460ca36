"""The overview's two drawings: the bar of progress, and the readings of each day."""

from typing import NamedTuple

from django.template.defaultfilters import date, pluralize

from annotation.projects.progress import ProjectProgress
from frontend.charts.chart import Axis, Chart, Column, Series
from learning.overview.figures import WEEK, Pace

HALF_WIDTH = 0.38
SEGMENTS = {
    "labelled": "Labelled",
    "excluded": "Excluded",
    "in_dispute": "With the adjudicator",
    "amendable": "You can still amend",
    "queued": "In the queue",
    "not_queued": "Not queued",
}


class Segment(NamedTuple):
    css_class: str
    label: str
    photographs: int
    start: float
    share: float


def progress_segments(progress: ProjectProgress) -> list[Segment]:
    """Those that have any photographs, from left to right."""
    segments, start = [], 0.0
    for name, label in SEGMENTS.items():
        if count := getattr(progress, name):
            segments.append(Segment(name, label, count, start, count / progress.total))
            start += count / progress.total
    return segments


def pace_chart(pace: Pace) -> Chart:
    days, last = pace.days, len(pace.days) - 1
    told = [f"{date(d.date, 'j M')}: {d.readings:,} reading{pluralize(d.readings)}" for d in days]
    columns = [
        Column(x - HALF_WIDTH, x + HALF_WIDTH, day.readings, told[x]) for x, day in enumerate(days)
    ]
    ticks: dict[float, str] = {x: date(days[x].date, "j M") for x in (0, last + 1 - WEEK)}
    busiest = max(day.readings for day in days)
    return Chart(
        f"Readings on each day. {'. '.join(told)}.",
        Axis(-0.5, last + 0.5, ticks | {last: "Today"}),
        Axis.covering(0, busiest, spec=",.0f", unit=max(busiest / 3, 1)),
        [Series(columns=columns)],
    )
