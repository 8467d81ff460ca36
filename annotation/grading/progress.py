"""How much a reader has done today, and how much is left for them."""

from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from annotation.blinding.exposure import seen_by
from annotation.grading.assignment import readable_by
from annotation.grading.policies import Stage
from annotation.models import Assignment, Membership, Reading, Supply
from annotation.photographs.eyes import EYE_KEY, intact

MOST_COUNTED = 1000
"""Photographs. Counting stops here, so that a large pool is never read through."""


class Progress(NamedTuple):
    today: int
    left: int | None


def progress_of(member: Membership, stage: Stage) -> Progress:
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    own = member.project.assignments.filter(user=member.user, stage=stage)
    today = own.filter(state=Assignment.State.GRADED, ends_at__gte=midnight).count()
    unread = _unread(member, stage)
    held = own.filter(state=Assignment.State.HELD).count()
    return Progress(today, None if unread is None else unread + held)


def _unread(member: Membership, stage: Stage) -> int | None:
    """It falls by one with every assignment, whichever reading that is and whyever it was picked.

    Gold photographs and repeats come from nowhere, so a count would give them away.
    """
    project, user = member.project, member.user
    if stage == Stage.GRADING and project.gold_rate + project.repeat_rate:
        return None
    has_role = member.grader if stage == Stage.GRADING else member.adjudicator
    queue = readable_by(project, user).filter(
        Q(reader=user) | Q(reader=None) if has_role else Q(reader=user),
        project=project,
        state=Reading.State.OPEN,
        stage=stage,
    )
    columns = ("id", *EYE_KEY)
    queued = queue.order_by().values_list(*(f"request__photograph__{name}" for name in columns))
    rows = list(queued[: MOST_COUNTED + 1])
    if stage == Stage.GRADING and has_role and project.supply != Supply.BATCH:
        pool = project.photographs.in_pool().filter(intact(project)).exclude(seen_by(user, project))
        pool = pool if project.supply == Supply.EVERYTHING else pool.in_study()
        rows += pool.values_list(*columns)[: MOST_COUNTED + 1]
    if len(rows) > MOST_COUNTED:
        return None
    by_eye = stage == Stage.GRADING and project.protocol.grades_eyes
    return len({(*visit, eye) if by_eye and eye else pk for pk, *visit, eye in rows})
