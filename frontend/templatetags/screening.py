from collections.abc import Mapping
from typing import Any

from django import template

from learning.models.screenings import Screened
from learning.screening.explaining import chance
from methods.decisions.recommendations import RETAKE, ROUTINE, Lack

register = template.Library()
register.filter(chance)

CORRECTABLE = {
    Lack.MISSING_PATIENT,
    Lack.MISSING_EYE,
    Lack.MISSING_FIELD,
    Lack.DUPLICATE,
    Lack.CONFLICT,
}


@register.filter
def at(mapping: Mapping[Any, Any], key: object) -> Any:
    return mapping.get(key)


@register.filter
def tone(recommendation: str) -> str:
    """The colour of a recommendation. Whatever else a protocol names is a referral."""
    return {ROUTINE: "good", RETAKE: "warning"}.get(recommendation, "danger")


@register.filter
def why(unit: Screened) -> str:
    """Word what a result lacks. Beside a referral, it must not read as the referral's cause."""
    return unit.reason if unit.recommendation == RETAKE else f"Besides: {unit.reason.lower()}"


@register.filter
def is_correctable(unit: Screened) -> bool:
    """Whether what it lacks may be a slip in the details, and not in the photographs."""
    return unit.lack in CORRECTABLE
