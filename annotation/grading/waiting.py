"""What waits for one reader. No count depends on anybody's answers to a grade they can amend."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q, QuerySet

from annotation.blinding.amending import undisclosed_to
from annotation.clock import start_of_today
from annotation.grading.assignment import drawable_by, readable_by
from annotation.grading.policies import Stage
from annotation.models import Assignment, Membership, Reading, Supply
from annotation.photographs.eyes import EYE_KEY

MOST_COUNTED = 1000
"""Counting stops here, so that a large pool is never read through."""


@dataclass(frozen=True)
class Waiting:
    can_grade: bool = False
    to_grade: int | None = 0
    """None where checks are mixed in, since one that left the count as it was would stand out."""
    to_adjudicate: int = 0

    @property
    def more_to_grade(self) -> bool:
        return self.to_grade == MOST_COUNTED


class Progress(NamedTuple):
    today: int
    left: int | None
    """None above `MOST_COUNTED`, or where checks are mixed in."""


def waiting_for(member: Membership) -> Waiting:
    if member.project.archived_at or member.trainee:
        return Waiting()
    grades = _to_grade(member)
    shown = None if _meets_checks(member) else min(grades, MOST_COUNTED)
    return Waiting(grades > 0, shown, _to_adjudicate(member))


def progress_of(member: Membership, stage: Stage) -> Progress:
    done = _own(member, stage).filter(state=Assignment.State.GRADED, ends_at__gte=start_of_today())
    if stage == Stage.ADJUDICATION:
        return Progress(done.count(), _to_adjudicate(member))
    is_counted = not _meets_checks(member) and (left := _to_grade(member)) <= MOST_COUNTED
    return Progress(done.count(), left if is_counted else None)


def _meets_checks(member: Membership) -> bool:
    return member.grader and member.project.gold_rate + member.project.repeat_rate > 0


def _to_grade(member: Membership) -> int:
    """It falls by one with every assignment, whichever reading that is and whyever it was picked.

    Past `MOST_COUNTED`, it says only that there are more.
    """
    project, user = member.project, member.user
    theirs = Q(reader=user) | Q(reader=None) if member.grader else Q(reader=user)
    queue, columns = _offered(member, Stage.GRADING).filter(theirs), ("id", *EYE_KEY)
    queued = queue.values_list(*(f"request__photograph__{name}" for name in columns))
    rows = list(queued[: MOST_COUNTED + 1])
    if member.grader and project.supply != Supply.BATCH:
        pool = drawable_by(project, user, project.supply).in_pool()
        rows += pool.values_list(*columns)[: MOST_COUNTED + 1]
    if len(rows) > MOST_COUNTED:
        return len(rows)
    by_eye = project.protocol.grades_eyes
    unread = {(*visit, eye) if by_eye and eye else pk for pk, *visit, eye in rows}
    return len(unread) + _held(member, Stage.GRADING)


def _to_adjudicate(member: Membership) -> int:
    if not member.adjudicator:
        return 0
    disputes = _offered(member, Stage.ADJUDICATION)
    disclosed = disputes.exclude(undisclosed_to(member, "request__photograph"))
    return disclosed.count() + _held(member, Stage.ADJUDICATION)


def _offered(member: Membership, stage: Stage) -> QuerySet[Reading]:
    readable = readable_by(member.project, member.user).order_by()
    return readable.filter(project=member.project, state=Reading.State.OPEN, stage=stage)


def _held(member: Membership, stage: Stage) -> int:
    return _own(member, stage).filter(state=Assignment.State.HELD).count()


def _own(member: Membership, stage: Stage) -> QuerySet[Assignment]:
    return member.project.assignments.filter(user=member.user, stage=stage)
