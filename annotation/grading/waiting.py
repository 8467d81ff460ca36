"""What waits for one reader. No count depends on anybody's answers to a grade they can amend."""

from dataclasses import dataclass

from django.db.models import Q

from annotation.blinding.amending import undisclosed_to
from annotation.blinding.exposure import seen_by
from annotation.grading.assignment import readable_by
from annotation.grading.policies import Stage
from annotation.models import Assignment, Membership, Reading, Supply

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


def waiting_for(member: Membership) -> Waiting:
    project, user = member.project, member.user
    if project.archived_at or member.trainee:
        return Waiting()
    held = project.assignments.filter(user=user, state=Assignment.State.HELD)
    offered = readable_by(project, user).filter(project=project, state=Reading.State.OPEN)
    offered = offered.order_by()

    theirs = Q(reader=user) | Q(reader=None) if member.grader else Q(reader=user)
    passes = offered.filter(theirs, stage=Stage.GRADING).values("request").distinct()
    grades = held.filter(stage=Stage.GRADING).count() + passes[:MOST_COUNTED].count()
    if member.grader and project.supply != Supply.BATCH:
        pool = project.photographs.in_pool().filter(damage=None).exclude(seen_by(user, project))
        pool = pool if project.supply == Supply.EVERYTHING else pool.in_study()
        grades += pool[:MOST_COUNTED].count()

    rulings = 0
    if member.adjudicator:
        disputes = offered.filter(stage=Stage.ADJUDICATION)
        rulings = disputes.exclude(undisclosed_to(member, "request__photograph")).count()
        rulings += held.filter(stage=Stage.ADJUDICATION).count()
    has_checks = member.grader and project.gold_rate + project.repeat_rate
    return Waiting(grades > 0, None if has_checks else min(grades, MOST_COUNTED), rulings)
