"""What erasing a patient must find among the arrivals, beyond those that hang on their row."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from annotation.files import files_in
from annotation.models import Patient, Project
from annotation.photographs.patient_ids import patient_key
from annotation.photographs.patients import could_be
from annotation.photographs.thumbnails import delete_with_thumbnail
from inference.copies import Signature
from learning.arrivals.receiving import FOLDER
from learning.models import Arrival, Feed

SHORTEST_ID_IN_NAME = 4
"""A shorter one could as well be the number in IMG_12.jpg."""
UNNAMED_FOR = timedelta(minutes=5)
"""A younger file may yet get its row."""


def arrived_pictures(project: Project, patients: Collection[Patient]) -> list[tuple[bytes, str]]:
    """The sketch and fingerprint of their pictures that the project knows only as arrivals."""
    theirs = Arrival.objects.filter(patient__in=patients).exclude(fingerprint="")
    return [
        (bytes(sketch), fingerprint)
        for sketch, fingerprint in theirs.values_list("sketch", "fingerprint")
        if not project.photographs.filter(fingerprint=fingerprint).exists()
        if not project.sightings.filter(fingerprint=fingerprint).exists()
    ]


def arrivals_of_patients(
    project: Project,
    patients: Collection[Patient],
    fingerprints: Collection[str],
    sketches: Collection[bytes],
) -> list[int]:
    """Those that have their id anywhere, or show one of their pictures."""
    named = [patient for patient in patients if patient.key]
    signatures = [Signature("", sketch) for sketch in sketches]

    def is_theirs(arrival: Arrival) -> bool:
        signature = arrival.signature
        return (
            arrival.patient in patients
            or any(_has_id(arrival, patient) for patient in named)
            or arrival.fingerprint in fingerprints
            or bool(signature and any(map(signature.matches, signatures)))
        )

    arrivals = Arrival.objects.filter(feed__project=project).select_related("feed", "patient")
    return [arrival.pk for arrival in arrivals.iterator() if is_theirs(arrival)]


def delete_unnamed_files() -> None:
    """Delete what a process left that died between a file and its row."""
    if Feed.objects.exists():
        for name in _old_files():
            delete_with_thumbnail(name)


def _old_files() -> Iterator[str]:
    for name in set(files_in(FOLDER)) - set(Arrival.objects.values_list("file", flat=True)):
        with suppress(FileNotFoundError):
            if default_storage.get_modified_time(name) < timezone.now() - UNNAMED_FOR:
                yield name


def _has_id(arrival: Arrival, patient: Patient) -> bool:
    if arrival.patient and arrival.patient.key == patient.key:
        return False  # It is a namesake's.
    ids = arrival.place.patient, arrival.tags.details.get("patient", "")
    if any(could_be(patient, identifier) for identifier in ids):
        return True
    if arrival.feed.kind != Feed.Kind.FOLDER or len(patient.key) < SHORTEST_ID_IN_NAME:
        return False
    as_word = rf"(?<![^\W_])0*{re.escape(patient.key)}(?![^\W_])"
    spellings = arrival.name.casefold(), patient_key(arrival.name)
    return not arrival.patient and any(re.search(as_word, name) for name in spellings)
