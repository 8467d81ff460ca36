from collections.abc import Sequence
from typing import Any

from django import template

from annotation.quality.figures import Agreement
from methods.stats.estimates import Estimate

register = template.Library()

ENOUGH = 10
"""Fewer photographs than this give an interval too wide to act on."""
SHADES = 4


@register.inclusion_tag("frontend/grading/quality/figure.html")
def figure(
    estimate: Estimate | None, style: str = "decimal", n: int = 0, with_bar: bool = False
) -> dict[str, Any]:
    """An estimate, as a "percent" or in "seconds", or else how many more photographs it needs.

    `n` is for figures that can be undefined although they have photographs.
    """
    n = estimate.n if estimate else n
    missing = max(0, ENOUGH - n)
    return {"value": estimate, "style": style, "n": n, "missing": missing, "with_bar": with_bar}


@register.inclusion_tag("frontend/grading/quality/matrix.html")
def matrix(agreement: Agreement) -> dict[str, Any]:
    caption = f"Rows: {agreement.rows}. Columns: {agreement.columns}."
    return {"agreement": agreement, "caption": caption}


@register.inclusion_tag("frontend/parts/confusion_matrix.html")
def confusion_matrix(
    counts: Sequence[Sequence[float]], categories: Sequence[str], caption: str
) -> dict[str, Any]:
    """A table in which each count is shaded by its share of its row."""
    rows = [
        (label, [(count, round(SHADES * count / (sum(row) or 1))) for count in row])
        for label, row in zip(categories, counts, strict=True)
    ]
    return {"rows": rows, "categories": categories, "caption": caption}


@register.filter
def as_length(share: float) -> str:
    """A mark's place in a picture, as SVG takes it."""
    return f"{share:.2%}"
