"""The pictures of an eye's earlier visits, which a protocol may let its readers see."""

from typing import NamedTuple

from django.utils import timezone

from annotation.grading.submission import amendable_until
from annotation.models import Assignment, Photograph
from annotation.photographs.eyes import MACULA_FIRST
from methods.decisions.places import day_of

MOST_PICTURES = 16
DAYS_IN_MONTH = 365.25 / 12


class EarlierPicture(NamedTuple):
    photograph: Photograph
    months_before: int
    """Rounded, since an interval in days could be matched to a patient's appointments."""


def earlier_pictures(assignment: Assignment) -> list[EarlierPicture]:
    """From any camera, the latest visit first. Only dates say which visits were earlier."""
    request = assignment.request
    if not (request.version.protocol.earlier_visits and _is_in_hand(assignment)):
        return []
    photograph = request.photograph
    if not (photograph.eye and (today := day_of(photograph.visit))):
        return []
    of_eye = Photograph.objects.admitted().filter(
        patient=photograph.patient_id, eye=photograph.eye, damage=None
    )
    dated = [(each, day) for each in of_eye.order_by(*MACULA_FIRST) if (day := day_of(each.visit))]
    return [
        EarlierPicture(each, round((today - day).days / DAYS_IN_MONTH))
        for each, day in sorted(dated, key=lambda pair: pair[1], reverse=True)
        if day < today
    ][:MOST_PICTURES]


def _is_in_hand(assignment: Assignment) -> bool:
    if until := amendable_until(assignment):
        return until > timezone.now() and not assignment.request.superseded
    return assignment.state == Assignment.State.HELD
