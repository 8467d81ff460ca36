"""Sorting a screening's files into patients, visits and eyes."""

from collections.abc import Sequence

from annotation.errors import Refusal
from annotation.models import Patient, Project
from annotation.projects.splits import patient_for
from learning.models import ScreenedEye, ScreenedVisit, Screening
from learning.screening.uploads import UploadDescription
from methods.decisions.places import Level, Place, Places


def patient_of(project: Project, name: str, description: UploadDescription) -> Patient | None:
    """The patient of the file with this name, made on first sight. None without an id."""
    if not (identifier := description.place.patient):
        return None
    try:
        return patient_for(
            project, identifier, fingerprint="", demographics=description.demographics
        )
    except Refusal as refusal:
        raise type(refusal)(f"{name} {refusal}.") from None


def place_of(patient: Patient | None, details: Place) -> Place:
    """The details, with a patient that is the same for every spelling of one person's id."""
    return details._replace(patient=str(patient.person) if patient else "")


def create_eyes(
    screening: Screening,
    patients: Sequence[Patient | None],
    details: Sequence[Place],
    former: Sequence[tuple[int, ScreenedVisit]] = (),
) -> list[ScreenedEye]:
    """The eye of each file, in its visit.

    `former` pairs files' positions with the visits that they were in. Each of those visits keeps
    its id, and goes with the first of its files that can take it.
    """
    places = Places.of(map(place_of, patients, details))
    visits: dict[int, ScreenedVisit] = {}
    eyes: dict[int, ScreenedEye] = {}
    visit_units, eye_units = places.units(Level.VISIT), places.units(Level.EYE)
    for row, kept in former:
        if visit_units[row] not in visits and kept not in visits.values():
            kept.patient, kept.label = patients[row], details[row].visit
            kept.save(update_fields=["patient", "label"])
            visits[visit_units[row]] = kept
    for patient, place, visit, eye in zip(patients, details, visit_units, eye_units, strict=True):
        if visit not in visits:
            visits[visit] = screening.visits.create(patient=patient, label=place.visit)
        if eye not in eyes:
            eyes[eye] = visits[visit].eyes.create(side=place.eye)
    return [eyes[eye] for eye in eye_units]


def delete_empty(screening: Screening) -> None:
    """Delete the eyes and visits that have no image left."""
    ScreenedEye.objects.filter(visit__screening=screening, images=None).delete()
    screening.visits.filter(eyes=None).delete()
