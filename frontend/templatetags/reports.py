"""A report's figures as table cells and plots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django import template
from django.contrib.staticfiles import finders
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from annotation.typed_json import as_json
from frontend.charts.flow_diagram import flow_diagram
from frontend.charts.report import plots_of
from frontend.reports.answer import answer_of
from frontend.reports.files import files_of
from frontend.reports.reference import reference_in_words
from frontend.reports.tables import flow_table, missing_data_table, participants_table
from learning.reports.schemas import (
    CallFigures,
    LevelFigures,
    ModelCard,
    SetSummary,
    TargetFigures,
)
from methods.stats.accuracy import Accuracy
from methods.stats.differences import Difference
from methods.stats.estimates import Estimate, Figure, IntervalMethod

register = template.Library()
register.simple_tag(answer_of)
register.simple_tag(files_of)
register.simple_tag(flow_diagram)
register.simple_tag(flow_table)
register.simple_tag(missing_data_table)
register.simple_tag(participants_table)
register.filter(reference_in_words)

Json = Mapping[str, Any]
"""Tallies of mistakes give their figures as plain JSON."""
SIGNS = {
    IntervalMethod.BOOTSTRAP: "b",
    IntervalMethod.CLOPPER_PEARSON: "c",
    IntervalMethod.DELONG: "d",
    IntervalMethod.EXACT: "e",
}
RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
}
NOTHING = mark_safe('<span class="muted">–</span>')


@register.filter
def at_points(levels: Mapping[str, CallFigures | LevelFigures]) -> list[Accuracy]:
    """The six columns of a table: both operating points of each level."""
    return [point for level in levels.values() for point in level.points.values()]


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def as_percent(share: float) -> str:
    return f"{100 * share:.4g}%"


@register.simple_tag
def rate_rows(points: list[Accuracy]) -> list[tuple[str, list[Figure | None]]]:
    return [(label, [getattr(each, name) for each in points]) for name, label in RATES.items()]


@register.filter
def count_or_text(cell: str | int) -> str:
    return f"{cell:,}" if isinstance(cell, int) else cell


@register.simple_tag
def cell(figure: Estimate | Json | None, style: str = "percent") -> str:
    """An estimate with its interval, the sign of the interval's method, and its n."""
    if not (estimate := as_json(figure)):
        return NOTHING
    value, low, high = _numbers(estimate, style, "")
    return format_html(
        '<span class="estimate"><b>{}</b> <small>{}<sup>{}</sup>, <i>n = {}</i></small></span>',
        value + "%" * (style == "percent"),
        f"{low} to {high}" if estimate["low"] < 0 else f"{low}–{high}",
        *(SIGNS.get(estimate.get("method", ""), ""), f"{estimate['n']:,}"),
    )


@register.simple_tag
def change(figure: Difference | None, style: str = "percent") -> str:
    """A difference with its interval and p. That of two percentages is in points."""
    if not (difference := as_json(figure)):
        return NOTHING
    p = difference["p"]
    return format_html(
        '<span class="estimate change{}"><b>{}</b> <small>{} to {} <i>p {}</i></small></span>',
        " found" * (p < 0.05),
        *_numbers(difference, style, "+"),
        "< 0.001" if p < 0.001 else f"= {p:.3f}" if p < 0.1 else f"= {p:.2f}",
    )


@register.inclusion_tag("frontend/learning/report/plots.html")
def plots(target: TargetFigures) -> dict[str, Any]:
    return {"label": target.label, "plots": plots_of(target.levels)}


@register.filter
def unlike_training(judged: SetSummary, card: ModelCard) -> bool:
    """Whether `referable` rests on other questions in this set than in the model's own labels."""
    differ = set(map(frozenset, judged.definitions)) != set(map(frozenset, card.definitions))
    return differ and not card.outside


@register.filter
def card_template(card: ModelCard) -> str:
    return f"frontend/learning/{'outside/report_card' if card.outside else 'report/model'}.html"


@register.simple_tag
def inline_styles(*names: str) -> str:
    """Our own stylesheets, for a file that is read away from the server."""
    return mark_safe("".join(Path(str(finders.find(name))).read_text("utf-8") for name in names))


def _numbers(estimate: Json, style: str, sign: str) -> list[str]:
    scale, places = (100, 1) if style == "percent" else (1, 3)
    texts = (f"{scale * estimate[end]:{sign}z.{places}f}" for end in ("value", "low", "high"))
    return [text.replace("-", "−") for text in texts]
