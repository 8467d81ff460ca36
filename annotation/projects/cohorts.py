"""Cohorts: a fourth side of the split, with a name. Nothing is fitted to them or picked from them.

A patient who is found to be in the study too leaves the cohort's side, as `splits` decides. They
keep `Patient.cohort`, so that a report can count who was left out.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery, TextChoices
from django.utils.text import slugify

from annotation.blinding.amending import AMENDABLE, count_by_state, undisclosed_to_a_manager
from annotation.bulk import as_text
from annotation.errors import Refusal
from annotation.grading.managing import queue_photographs
from annotation.models import Camera, Cohort, Examination, Patient, Photograph, Project, Split, User
from annotation.models.photographs import PhotographQuerySet
from annotation.protocols.schema import Answers, Finding


class Reference(TextChoices):
    """What a model is judged against, with the stronger reference first."""

    EXAMINATION = "examination", "Clinical examination"
    CONSENSUS = "consensus", "Graders' consensus"


class Truth(NamedTuple):
    answers: Answers
    covers: list[str]
    targets: dict[str, Finding]


@dataclass(frozen=True)
class Census:
    """A cohort's counts. They are of photographs, unless the name says otherwise."""

    cohort: Cohort
    patients: int
    cameras: dict[str, int]
    photographs: int
    not_queued: int
    being_read: int
    graded: int
    examined: int
    patients_left_out: int


def cohort_named(project: Project, name: str) -> Cohort:
    """The cohort with this name in any letter case, made on first use."""
    cohort = unsaved_cohort(project, name)
    return project.cohorts.get_or_create(slug=cohort.slug, defaults={"name": cohort.name})[0]


def unsaved_cohort(project: Project, name: str) -> Cohort:
    cohort = Cohort(project=project, slug=slugify(name, allow_unicode=True), name=name.strip())
    try:
        cohort.clean_fields()
    except ValidationError:
        raise Refusal(
            "A cohort's name needs a letter or digit, and at most 50 characters."
        ) from None
    return cohort


def photographs_of(cohort: Cohort, camera: Camera | None = None) -> PhotographQuerySet:
    photographs = Photograph.objects.admitted().filter(
        patient__cohort=cohort, patient__split=Split.COHORT
    )
    return photographs.filter(camera=camera) if camera else photographs


def cohorts_of(camera: Camera) -> QuerySet[Cohort]:
    """The cohorts that this camera has photographed."""
    photographed = Exists(camera.photographs.filter(patient=OuterRef("pk")))
    theirs = Patient.objects.filter(photographed, cohort=OuterRef("pk"), split=Split.COHORT)
    return camera.project.cohorts.filter(Exists(theirs))


def judged(cohort: Cohort, camera: Camera, reference: Reference) -> PhotographQuerySet:
    """The camera's photographs of the cohort that have this reference, and count.

    As in the test set, a consensus counts once the random order has reached it: one that was
    graded out of turn may have been chosen for what it shows.
    """
    photographs = photographs_of(cohort, camera)
    if reference == Reference.EXAMINATION:
        return photographs.filter(Exists(_examination())).exclude(state=Photograph.State.EXCLUDED)
    waiting = photographs.in_pool().order_by("draw").first()
    return (photographs.filter(draw__lt=waiting.draw) if waiting else photographs).labelled()


def references_of(cohort: Cohort, camera: Camera) -> list[Reference]:
    return [reference for reference in Reference if judged(cohort, camera, reference).exists()]


def truths(photographs: PhotographQuerySet, reference: Reference) -> dict[int, Truth]:
    """The reference for each photograph that `judged` gives.

    An examination does not say if gradable.
    """
    columns = [
        Subquery(_examination().values_list(as_text(name)))
        if reference == Reference.EXAMINATION
        else as_text(f"consensus__{name}")
        for name in Truth._fields
    ]
    parsed = cache(lambda *texts: Truth(*map(json.loads, texts)))  # Most are alike.
    return {pk: parsed(*texts) for pk, *texts in photographs.values_list("pk", *columns)}


def census(cohort: Cohort) -> Census:
    photographs = photographs_of(cohort)
    states = count_by_state(photographs, undisclosed_to_a_manager(cohort.project))
    return Census(
        cohort=cohort,
        patients=photographs.values("patient__group").distinct().count(),
        cameras=dict(photographs.values_list("camera__name").annotate(Count("pk"))),
        photographs=states.total(),
        not_queued=states[Photograph.State.POOL],
        being_read=states[Photograph.State.QUEUED] + states[AMENDABLE],
        graded=states[Photograph.State.FINAL],
        examined=photographs.filter(Exists(_examination())).count(),
        patients_left_out=cohort.patients.exclude(split=Split.COHORT).count(),
    )


def grade_cohort(*, actor: User | None, cohort: Cohort) -> int:
    """Queue all that is not yet queued, and count it. In the random order, any part is a sample."""
    pool = photographs_of(cohort).in_pool().order_by("draw", "-eye", "field", "pk")
    ids = list(pool.values_list("pk", flat=True))
    return queue_photographs(actor=actor, project=cohort.project, ids=ids)


def _examination() -> QuerySet[Examination]:
    return Examination.objects.filter(
        patient=OuterRef("patient"), visit=OuterRef("visit"), eye=OuterRef("eye")
    )
