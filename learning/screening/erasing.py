"""What erasing a patient must find in screenings, beyond the visits that bear their id."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Q, QuerySet

from annotation.models import Patient, Photograph, Project
from inference.copies import Signature
from learning.erasure.deleting import delete_rows
from learning.models import ScreenedImage, ScreenedVisit, Screening, SignOff
from learning.screening.conflicts import screened_copies
from learning.screening.results import update_results
from learning.screening.visits import delete_empty


def screened_sketches(patients: Collection[Patient]) -> list[tuple[bytes, str]]:
    """The perceptual hashes of these patients' screened pictures, each with its fingerprint."""
    theirs = ScreenedImage.objects.scored().filter(eye__visit__patient__in=patients)
    return [(bytes(image.sketch), image.fingerprint) for image in theirs.exclude(sketch=b"")]


def erase_screened_copies(
    project: Project,
    photographs: QuerySet[Photograph],
    fingerprints: Collection[str],
    sketches: Collection[bytes],
) -> Iterator[str]:
    """Delete these pictures where they were screened without an id, or under somebody else's.

    Yields the names of their files.
    """
    for rows in _stray_copies(project, fingerprints, sketches):
        yield from delete_rows(rows)
    # A picture may have counted for another patient, who must not stay cleared by it.
    counted = ScreenedImage.objects.filter(sighting__photograph__in=photographs)
    screenings = list(Screening.objects.filter(images__in=counted).distinct())
    yield from delete_rows(counted)
    for screening in screenings:
        delete_empty(screening)
        update_results(screening)


def erase_sign_offs(project: Project) -> None:
    """Once a patient's screened pictures are gone, delete the sign-offs that were of no others."""
    SignOff.objects.filter(screening__camera__project=project, images=None).delete()


def _stray_copies(
    project: Project, fingerprints: Collection[str], sketches: Collection[bytes]
) -> list[QuerySet[Any]]:
    """The rows to delete where these pictures were screened without an id, or under a wrong one."""
    stray = ScreenedImage.objects.of(project).filter(Q(eye__visit__patient=None) | ~Q(error=""))
    copies = [*stray.filter(fingerprint__in=fingerprints)]
    for sketch in sketches:
        copies += screened_copies(stray, Signature("", sketch))
    ids = [copy.pk for copy in copies]
    seen_as = {*fingerprints, *(copy.fingerprint for copy in copies)}
    return [
        ScreenedVisit.objects.filter(patient=None, eyes__images__in=ids),
        ScreenedImage.objects.filter(pk__in=ids),
        project.sightings.filter(patient=None, fingerprint__in=seen_as),
    ]
