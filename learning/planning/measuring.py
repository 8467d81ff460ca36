"""What a project's grading has shown so far, from samples of a bounded size.

Every manager gets the same figures, so they leave out the grades that one of them can still amend.
"""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.bulk import among
from annotation.grading.policies import Stage
from annotation.models import (
    Camera,
    Grade,
    Photograph,
    Project,
    Purpose,
    Reading,
    ReadingRequest,
    Split,
)
from annotation.photographs.eyes import eye_keys
from learning.training.dataset import FINDING, counted, drawn_at_random
from methods.stats.estimates import FEW_PATIENTS, Estimate, Z, proportion

SAMPLE = 2000
FEWEST = 30
"""Readings or photographs, for a figure that is better than an assumption."""
FEWEST_VISITS = 100
"""For a prevalence, unless `FEW_PATIENTS` of them are referable."""
LONGEST_READING = 300
"""In seconds. A picture that was on screen for longer was left there."""
RECENT, SHORTEST_SPAN = timedelta(weeks=4), timedelta(weeks=1)
OUT_OF_STUDY = [Photograph.State.SET_ASIDE, Photograph.State.EXCLUDED]


def prevalence(camera: Camera) -> Estimate | None:
    """The share that are referable, of the visits that were drawn at random and wholly graded."""
    # A sheet that names the training patients may have chosen them for their disease.
    random = counted(camera).exclude(patient__split=Split.TRAIN, patient__split_given=True)
    random = random.exclude(~drawn_at_random(camera), patient__split=Split.TRAIN)
    rows = (
        _with_visit_size(camera, random)
        .order_by("draw")
        .values_list("patient", "visit", "size", FINDING)
    )
    visits = defaultdict(list)
    for patient, visit, size, finding in rows[:SAMPLE]:
        visits[patient, visit, size].append(finding)
    referable = ["yes" in found for (*_, size), found in visits.items() if len(found) == size]
    enough = len(referable) >= FEWEST_VISITS or sum(referable) >= FEW_PATIENTS
    return proportion(sum(referable), len(referable)) if enough else None


def photographs_per_visit(camera: Camera) -> Estimate | None:
    """Among the visits that come first in the random order."""
    states = [state for state in Photograph.State if state != Photograph.State.SET_ASIDE]
    photographs = camera.photographs.in_study().filter(state__in=states)
    # The index has an order for each state, and the sample ends where the first of them is full.
    draws = camera.photographs.order_by("draw").values_list("draw", flat=True)
    if ends := [end for state in states for end in draws.filter(state=state)[SAMPLE : SAMPLE + 1]]:
        photographs = photographs.filter(draw__lte=min(ends))
    sizes = photographs.values("draw").annotate(size=Count("pk")).order_by("draw")
    return _mean(np.array(sizes.values_list("size", flat=True)[:SAMPLE]), fewest=1)


def eyes_per_photograph(camera: Camera) -> float | None:
    """Among the patients of its first photographs."""
    graded = camera.photographs.exclude(state=Photograph.State.SET_ASIDE)
    patients = set(graded.values_list("patient", flat=True)[:SAMPLE])
    keys = eye_keys(graded.filter(patient__in=among(patients)))
    return len(set(keys.values())) / len(keys) if keys else None


def seconds_per_reading(project: Project) -> Estimate | None:
    """The mean of the latest, since hours add up and a median would leave out the hard cases."""
    timed = _grades(project).exclude(seconds=None).order_by("-pk").values_list("seconds", flat=True)
    return _mean(np.array(timed[:SAMPLE], float).clip(max=LONGEST_READING))


def hours_per_week(project: Project, seconds: float) -> Estimate | None:
    """Over the last four weeks, once grading has gone on for one. It is a count, not a sample."""
    grades, now = _grades(project), timezone.now()
    first = grades.order_by("pk").values_list("created_at", flat=True).first()
    span = min(timedelta((now - first).days + 1), RECENT) if first else timedelta()
    if (
        span < SHORTEST_SPAN
        or (count := grades.filter(created_at__gte=now - span).count()) < FEWEST
    ):
        return None
    hours = count * seconds / 3600 / (span / timedelta(weeks=1))
    return Estimate(hours, hours, hours, count)


class Pass(NamedTuple):
    in_training: bool
    graders: int
    disputed: bool
    model_consulted: bool


def latest_passes(project: Project) -> list[Pass]:
    """Those that all their graders have read, whether or not an adjudicator has."""
    readings = Reading.objects.filter(request=OuterRef("pk")).order_by().values("request")

    def count(**conditions: object) -> Subquery:
        return Subquery(readings.filter(**conditions).annotate(count=Count("pk")).values("count"))

    passes = (
        ReadingRequest.objects.current()
        .filter(pk__in=_grades(project).order_by("-pk").values("reading__request")[:SAMPLE])
        .exclude(purpose=Purpose.IMPORTED)
        .alias(awaited=count(stage=Stage.GRADING, state__in=Reading.UNFILLED))
        .filter(awaited__isnull=True)
        .values_list(
            "photograph__patient__split",
            *(count(stage=Stage.GRADING), count(stage=Stage.ADJUDICATION), "model_number"),
        )
    )
    return [
        Pass(split == Split.TRAIN, graders or 0, bool(rulings), model is not None)
        for split, graders, rulings, model in passes
    ]


def adjudication_rate(passes: list[Pass]) -> Estimate | None:
    """Among photographs with several graders, less the hard ones that a model singled out."""
    disputes = [each.disputed for each in passes if each.graders > 1 and not each.model_consulted]
    return proportion(sum(disputes), len(disputes)) if len(disputes) >= FEWEST else None


def graders_per_photograph(passes: list[Pass], *, in_training: bool) -> Estimate | None:
    return _mean(np.array([each.graders for each in passes if each.in_training == in_training]))


def _grades(project: Project) -> QuerySet[Grade]:
    """One for each reading that a person has made."""
    # The double negative hides the project's index, from which SQLite would sort all its grades
    # to find the first or the latest few.
    grades = Grade.objects.live().filter(
        ~Q(~Q(reading__project=project)), reading__reader__isnull=False, revision=0
    )
    return grades.exclude(undisclosed_to_a_manager(project, "reading__request__photograph"))


def _with_visit_size(camera: Camera, photographs: QuerySet[Photograph]) -> QuerySet[Photograph]:
    same = {name: OuterRef(name) for name in ("patient", "visit")}
    visit = Photograph.objects.filter(**same).exclude(state__in=OUT_OF_STUDY).values("patient")
    # With the camera among the conditions, SQLite would scan the whole camera for each row.
    sizes = visit.annotate(size=Count("pk", filter=Q(camera=camera)))
    return photographs.annotate(size=Subquery(sizes.values("size")))


def _mean(values: np.ndarray, fewest: int = FEWEST) -> Estimate | None:
    if len(values) < fewest:
        return None
    mean, margin = float(values.mean()), float(Z * values.std() / np.sqrt(len(values)))
    return Estimate(mean, mean - margin, mean + margin, len(values))
