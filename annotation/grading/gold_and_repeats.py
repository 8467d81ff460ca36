"""Gold photographs and a grader's own repeats, mixed in unseen. They never count as labels."""

import random

from django.db.models import Exists, QuerySet

from annotation.blinding.exposure import seen_by
from annotation.grading.eyes import suits_a_check
from annotation.grading.policies import Stage
from annotation.grading.requests import PRIORITY
from annotation.models import Assignment, Photograph, Project, Purpose, Reading, User
from annotation.models.readings import CHECKS
from annotation.photographs.eyes import graded_with, intact

REPEAT_GAP = 20
"""A repeat is at least this many of the grader's own grades old."""
REPEAT_CANDIDATES = 500


def mix_in_check(
    project: Project, user: User, *, before_visit_of: Photograph | None = None
) -> Reading | None:
    """At the project's rates, a new reading of a gold photograph or of one they have graded.

    Someone who takes whole visits meets checks only between them, so the odds grow with the visit.
    """
    if not project.gold_rate + project.repeat_rate:
        return None
    visit = 1
    if before_visit_of:
        visit += before_visit_of.same_visit().filter(state=Photograph.State.QUEUED).count()
    ordinary = (1 - project.gold_rate - project.repeat_rate) / visit
    [purpose] = random.choices(
        [Purpose.GOLD, Purpose.REPEAT, None], [project.gold_rate, project.repeat_rate, ordinary]
    )
    if purpose is None:
        return None
    candidates = _new_gold(project, user) if purpose == Purpose.GOLD else _unrepeated(project, user)
    awaited = Reading.objects.filter(
        graded_with(project, "request__photograph"), reader=user, state__in=Reading.UNFILLED
    )
    free = candidates.filter(~Exists(awaited), intact(project)).exclude(seen_by(user, project))
    if not (ids := list(free.values_list("pk", flat=True))):
        return None
    photograph = Photograph.objects.get(pk=random.choice(ids))
    if not suits_a_check(project, photograph):
        return None
    request = photograph.requests.create(purpose=purpose, priority=PRIORITY[purpose])
    return request.readings.create(project=project, reader=user, rank=request.priority)


def _new_gold(project: Project, user: User) -> QuerySet[Photograph]:
    had = user.assignments.filter(graded_with(project, "request__photograph"))
    return project.photographs.labelled().filter(~Exists(had), gold=True)


def _unrepeated(project: Project, user: User) -> QuerySet[Photograph]:
    """The photographs that this person graded a while ago, and has not had again as a check."""
    graded = project.assignments.filter(
        user=user, state=Assignment.State.GRADED, stage=Stage.GRADING, request__superseded=False
    )
    graded = graded.exclude(request__purpose__in=CHECKS).order_by("-ends_at")
    earlier = graded.values_list("request__photograph", flat=True)[REPEAT_GAP:REPEAT_CANDIDATES]
    checked = user.assignments.filter(
        graded_with(project, "request__photograph"), request__purpose__in=CHECKS
    )
    return Photograph.objects.admitted().filter(~Exists(checked), pk__in=list(earlier))
