"""Screened pictures that the project already holds, as another patient's, eye's or visit's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from annotation.models import Patient, Project
from annotation.photographs.near_copies import MOST_COMPARED, find_near_copies
from inference.copies import Signature, contradicted_detail
from learning.models import ScreenedImage
from methods.decisions.places import Place


@dataclass(frozen=True)
class StoredCopy:
    """A photograph of the project, or an image of another screening."""

    patient: Patient | None
    visit: str
    eye: str
    photograph_id: int | None = None
    screening_id: int | None = None

    @property
    def identifier(self) -> str:
        return self.patient.identifier if self.patient else ""

    @property
    def whereabouts(self) -> str:
        if self.photograph_id:
            return f"as photograph {self.photograph_id}"
        return f"in screening {self.screening_id}"

    def contradicts(self, image: ScreenedImage) -> str:
        """The detail that differs: `patient`, `eye` or `visit`, or else nothing."""
        visit = image.eye.visit
        ours, theirs = visit.patient, self.patient
        if ours and theirs and ours.key and theirs.key and ours.person != theirs.person:
            return "patient"
        return contradicted_detail(
            Place(visit=self.visit, eye=self.eye), Place(visit=visit.label, eye=image.eye.side)
        )


def conflicting_copies(project: Project, image: ScreenedImage) -> list[StoredCopy]:
    """The project's photographs come first, and then other screenings, oldest first."""
    if image.signature is None:
        return []
    return [copy for copy in _stored_copies(project, image) if copy.contradicts(image)]


def describe_conflict(project: Project, image: ScreenedImage) -> str:
    """The conflict, in words that complete a sentence that begins with the file's name, or nothing.

    It is stored with the image and may outlive the other patient's erasure, so it names no id.
    """
    for copy in conflicting_copies(project, image):
        return f"was already stored under another {copy.contradicts(image)}, {copy.whereabouts}"
    return ""


def without_whereabouts(error: str) -> str:
    """An image's error, less the photograph or screening that `describe_conflict` names."""
    return re.sub(r", (as photograph|in screening) \d+$", "", error)


def screened_copies(images: QuerySet[ScreenedImage], signature: Signature) -> list[ScreenedImage]:
    """Those of `images` that are this picture, as it is or re-saved."""
    filed = Q(fingerprint=signature.fingerprint) | Q(sketch_key__in=signature.likely_keys())
    candidates = images.filter(filed).select_related("eye__visit__patient")[:MOST_COMPARED]
    return [each for each in candidates if each.signature and each.signature.matches(signature)]


def _stored_copies(project: Project, image: ScreenedImage) -> Iterator[StoredCopy]:
    assert image.signature is not None
    same = project.photographs.filter(fingerprint=image.fingerprint).select_related("patient")
    resaved = find_near_copies(project, bytes(image.sketch)) if image.sketch else []
    for photograph in dict.fromkeys([*same, *resaved]):
        yield StoredCopy(photograph.patient, photograph.visit, photograph.eye, photograph.pk)
    # A picture that is itself in conflict says nothing about whose it is.
    others = ScreenedImage.objects.of(project).scored().exclude(screening=image.screening_id)
    for other in screened_copies(others, image.signature):
        visit = other.eye.visit
        yield StoredCopy(visit.patient, visit.label, other.eye.side, None, other.screening_id)
