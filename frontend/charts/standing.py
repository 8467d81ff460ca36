"""A grader's sensitivity and specificity, period by period."""

from django.utils import dateformat

from annotation.quality.standing import Period, Standing
from frontend.charts.chart import Axis, Chart, Dot, Series
from frontend.charts.drift import time_axis
from frontend.templatetags.quality import ENOUGH

SHIFTS = {"everyday": 0, "gold": 0.02}
"""Each series stands aside by this share of the axis, so that their intervals never overlap."""


def standing_charts(standing: Standing) -> dict[str, Chart]:
    """By title, those that have a figure with enough photographs."""
    charts = {
        name.title(): _chart(standing.periods, name) for name in ("sensitivity", "specificity")
    }
    return {title: chart for title, chart in charts.items() if any(s.dots for s in chart.series)}


def _chart(periods: list[Period], name: str) -> Chart:
    x, series = time_axis([period.start for period in periods]), []
    for source, shift in SHIFTS.items():
        dots = [
            Dot(
                period.start.toordinal() + shift * (x.high - x.low),
                figure,
                tooltip=f"From {dateformat.format(period.start, 'j M Y')}: {figure.value:.0%} "
                f"({figure.low:.0%}–{figure.high:.0%}), n = {figure.n:,}",
            )
            for period in periods
            if (figure := getattr(getattr(period, source), name)) and figure.n >= ENOUGH
        ]
        series.append(Series([(dot.x, dot.y.value) for dot in dots], dots, source))
    lowest = min([0.5, *(dot.y.low for each in series for dot in each.dots)])
    y = Axis.covering(lowest, 1, spec=".0%", unit=0.01)
    return Chart(f"{name.title()} over time. The table below has the figures.", x, y, series)
