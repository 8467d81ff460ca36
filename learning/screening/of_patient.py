"""The screenings that one patient has had."""

from dataclasses import dataclass

from annotation.models import Membership, Patient
from annotation.photographs.patients import spellings_of
from learning.models import ScreenedVisit, Screening
from learning.screening.showing import history


@dataclass(frozen=True)
class PatientScreening:
    screening: Screening
    visit: str
    result: ScreenedVisit | None
    """None until the model has answered, or a viewer who also reads has opened the screening."""


def show_screenings_of(viewer: Membership, patient: Patient) -> list[PatientScreening]:
    """The first comes first."""
    spellings = set(spellings_of(patient).values_list("pk", flat=True))
    ids = ScreenedVisit.objects.filter(patient__in=spellings).values_list("screening", flat=True)
    screenings = Screening.objects.filter(pk__in=list(ids)).order_by("pk")
    screenings = screenings.select_related("job", "promotion__version__camera").defer(
        *(f"promotion__version__{name}" for name in ("trained_on", "borrowed", "doubts"))
    )
    return [
        PatientScreening(entry.screening, visit.label, visit if entry.recommendations else None)
        for entry in history(viewer, list(screenings))
        for visit in entry.screening.visits.all()
        if visit.patient_id in spellings
    ]
