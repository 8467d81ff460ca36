"""Filters that turn a chart's values into percentages of its plotting area."""

from django import template

from frontend.charts.chart import Axis

register = template.Library()

ZERO_TO_ONE = Axis(0, 1, ticks={})


@register.filter
def from_left(value: float, axis: Axis = ZERO_TO_ONE) -> str:
    return f"{100 * axis.share(value):.2f}"


@register.filter
def from_top(value: float, axis: Axis = ZERO_TO_ONE) -> str:
    return f"{100 * (1 - axis.share(value)):.2f}"
