"""Photographs whose outcome is kept from a grader for as long as they can amend their grade.

Once all of its graders have read it, a photograph has a consensus or waits for an adjudicator.
A grader who could tell which would be able to amend until they agreed. So to that grader the
photograph is *undisclosed*. Nothing in the test for that depends on anybody's answers.

Where a model's agreement can spare a second read, the first grade already has such an outcome.
Under that policy every photograph is undisclosed from the moment of the grade, since doing so for
some would tell which are in training.

Live pages and exports leave out what is undisclosed to their viewer. Stored figures, such as a
model's or a report's, are the same for every manager, so making them ends the managers' amending.
"""

from collections import Counter
from datetime import datetime

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.grading.policies import Policy, Stage
from annotation.models import Assignment, Exposure, Membership, Project, Reading
from annotation.models.photographs import PhotographQuerySet
from annotation.photographs.eyes import graded_with, photographs_of

AMENDABLE = "amendable"
"""What an undisclosed photograph is counted as, in place of its state."""


def amendable_since(time: datetime) -> Q:
    """A filter for the assignments whose grade could be amended at this time, or later."""
    return Q(
        Q(closed_at=None) | Q(closed_at__gt=time),
        state=Assignment.State.GRADED,
        ends_at__gt=time - settings.AMEND_WINDOW,
    )


def undisclosed_to(member: Membership, photograph: str = "pk") -> Q:
    """A filter for the rows whose `photograph` is undisclosed to this person."""
    return _of_photographs(member.project, _grades_of(member), photograph)


def undisclosed_since(member: Membership, time: datetime) -> Q:
    """A filter for all photographs that may have been undisclosed at this time, or later."""
    grades = member.project.assignments.filter(
        Q() if _models_have_a_say(member.project) else _read_by_others(),
        user=member.user,
        stage=Stage.GRADING,
        reading__grades__created_at__gt=time - settings.AMEND_WINDOW,
    )
    return _of_photographs(member.project, grades, "pk")


def undisclosed_to_a_manager(project: Project, photograph: str = "pk") -> Q:
    """A filter for the rows that are undisclosed to any manager, for figures that all share."""
    return _of_photographs(project, _grades_of_managers(project), photograph)


def undisclosed_to_anybody(project: Project) -> Q:
    """A filter for the photographs that are undisclosed to any member of the project."""
    grades = _undisclosed_grades(project).filter(user__in=project.memberships.values("user"))
    return _of_photographs(project, grades, "pk")


def count_by_state(photographs: PhotographQuerySet, undisclosed: Q) -> Counter[str]:
    """How many there are in each state, with the undisclosed ones under `AMENDABLE`."""
    counts = photographs.exclude(undisclosed).by_state()
    return counts + Counter({AMENDABLE: photographs.filter(undisclosed).count()})


def let_stand(assignments: QuerySet[Assignment]) -> None:
    """End the time for amending these assignments' grades."""
    now = timezone.now()
    assignments.filter(amendable_since(now)).update(closed_at=now)


def end_amending(member: Membership) -> None:
    """Let this person's grades of undisclosed photographs stand."""
    _grades_of(member).update(closed_at=timezone.now())


def end_managers_amending(project: Project) -> None:
    """Let the managers' grades stand, so that figures which are stored next can count them."""
    _grades_of_managers(project).update(closed_at=timezone.now())


def _grades_of(member: Membership) -> QuerySet[Assignment]:
    return _undisclosed_grades(member.project).filter(user=member.user)


def _grades_of_managers(project: Project) -> QuerySet[Assignment]:
    managers = project.memberships.filter(Q(manager=True) | Q(user__is_superuser=True))
    return _undisclosed_grades(project).filter(user__in=managers.values("user"))


def _undisclosed_grades(project: Project) -> QuerySet[Assignment]:
    readings = Reading.objects.filter(request=OuterRef("request"))
    awaited = readings.filter(state__in=Reading.UNFILLED, stage=Stage.GRADING)
    # Whoever has been shown the grades can no longer amend.
    seen = Exposure.objects.filter(
        graded_with(project, "photograph", "request__photograph"), user=OuterRef("user")
    )
    return project.assignments.filter(
        amendable_since(timezone.now()),
        Q() if _models_have_a_say(project) else _read_by_others() & ~Exists(awaited),
        ~Exists(seen),
        stage=Stage.GRADING,
        request__superseded=False,
    )


def _models_have_a_say(project: Project) -> bool:
    return project.policy == Policy.DISAGREEMENTS


def _read_by_others() -> Exists:
    done = Reading.objects.filter(request=OuterRef("request"), state=Reading.State.DONE)
    return Exists(done.exclude(reader=OuterRef("user")))


def _of_photographs(project: Project, grades: QuerySet[Assignment], photograph: str) -> Q:
    return Q(**{f"{photograph}__in": photographs_of(project, grades, "request__photograph")})
