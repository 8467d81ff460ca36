from typing import Any

from django import template
from django.template.context import Context

from frontend.navigation import Navigation, unacknowledged

register = template.Library()
register.filter(unacknowledged)


@register.simple_tag(takes_context=True)
def navigation(context: Context) -> Navigation | None:
    """A server error's page has none, since it is drawn without the request."""
    request = context.get("request")
    return Navigation(request, context.get("member")) if request else None


@register.inclusion_tag("frontend/parts/thumbnail.html", takes_context=True)
def thumbnail(context: Context, photograph_id: int, alt: str = "") -> dict[str, Any]:
    """Leave `alt` out where the photograph's name stands beside it."""
    return {"project": context["project"], "photograph_id": photograph_id, "alt": alt}


@register.inclusion_tag("frontend/parts/estimate.html")
def estimate(value: Any, style: str = "decimal") -> dict[str, Any]:
    """A figure with its interval and n, from an `Estimate` or its dict. Or as a "percent"."""
    return {"estimate": value, "percent": style == "percent"}


@register.inclusion_tag("frontend/parts/bar.html")
def bar(figure: Any, of: float = 1, needed: float | None = None) -> dict[str, Any]:
    """A number or an `Estimate` as a share of `of`, with its interval and a mark at `needed`."""
    if figure is None or figure == "":
        return {}
    parts = {name: getattr(figure, name, None) for name in ("low", "high")}
    value = getattr(figure, "value", figure)
    places = {
        name: f"{min(max(number / (of or 1), 0), 1):.1%}"
        for name, number in (parts | {"value": value, "needed": needed}).items()
        if number is not None
    }
    return places | {"tone": "short" if needed and value < needed else ""}


@register.inclusion_tag("frontend/parts/gauge.html")
def gauge(
    name: str, figure: Any, style: str = "decimal", of: str = "", pass_mark: float | None = None
) -> dict[str, Any]:
    """An `Estimate` under its name, in large type and as a bar."""
    context = {"name": name, "figure": figure, "of": of, "pass_mark": pass_mark}
    return context | {"as_percent": style == "percent" or pass_mark is not None}


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"
