"""Gold photographs and a grader's own repeats, mixed in unseen. They never count as labels."""

import random

from django.db.models import Exists, OuterRef, QuerySet

from annotation.blinding import seen_by
from annotation.models import Assignment, Photograph, Project, Purpose, Reading, User
from annotation.policies import Stage
from annotation.queue.requests import PRIORITY

REPEAT_GAP = 20
"""A repeat is at least this many of the grader's own grades old."""
REPEAT_CANDIDATES = 500


def mix_in_check(project: Project, user: User) -> Reading | None:
    """At the project's rates, a new reading of a gold photograph or of one they have graded."""
    roll = random.random()
    if roll < project.gold_rate:
        purpose, candidates = Purpose.GOLD, _new_gold(project, user)
    elif roll < project.gold_rate + project.repeat_rate:
        purpose, candidates = Purpose.REPEAT, _unrepeated(project, user)
    else:
        return None
    blind = list(candidates.exclude(seen_by(user, project)).values_list("pk", flat=True))
    if not blind:
        return None
    photograph = Photograph.objects.get(pk=random.choice(blind))
    request = photograph.requests.create(purpose=purpose, priority=PRIORITY[purpose])
    return request.readings.create(project=project, reader=user, rank=request.priority)


def _new_gold(project: Project, user: User) -> QuerySet[Photograph]:
    had = user.assignments.filter(request__photograph=OuterRef("pk"))
    return project.photographs.labelled().filter(~Exists(had), gold=True)


def _unrepeated(project: Project, user: User) -> QuerySet[Photograph]:
    graded = project.assignments.filter(
        user=user, state=Assignment.State.GRADED, stage=Stage.GRADING
    ).order_by("-ends_at")
    earlier = graded.values_list("request__photograph", flat=True)[REPEAT_GAP:REPEAT_CANDIDATES]
    checked = user.assignments.filter(
        request__photograph=OuterRef("pk"), request__purpose__in=[Purpose.REPEAT, Purpose.GOLD]
    )
    return Photograph.objects.filter(~Exists(checked), pk__in=list(earlier))
