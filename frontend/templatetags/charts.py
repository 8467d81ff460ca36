"""Filters that turn a chart's values into percentages of its plotting area, and a gauge."""

from django import template

from frontend.charts.chart import Axis
from methods.stats.estimates import Estimate

register = template.Library()

ZERO_TO_ONE = Axis(0, 1, ticks={})


@register.filter
def from_left(value: float, axis: Axis = ZERO_TO_ONE) -> str:
    return f"{100 * axis.share(value):.2f}"


@register.filter
def from_top(value: float, axis: Axis = ZERO_TO_ONE) -> str:
    return f"{100 * (1 - axis.share(value)):.2f}"


@register.inclusion_tag("frontend/parts/gauge.html")
def gauge(
    name: str,
    figure: Estimate | None,
    style: str = "decimal",
    of: str = "",
    pass_mark: float | None = None,
) -> dict[str, object]:
    """An estimate on a scale from 0 to 1, with its interval. A negative κ is drawn at 0."""
    drawn = figure and {part: max(getattr(figure, part), 0) for part in ("low", "value", "high")}
    context = {"name": name, "figure": figure, "drawn": drawn, "of": of, "pass_mark": pass_mark}
    return {**context, "as_percent": style == "percent" or pass_mark is not None}
