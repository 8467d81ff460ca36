"""Whether a project has the people that its policy needs."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.grading.policies import MOST_GRADERS, Policy, Stage
from annotation.models import Assignment, Exposure, Photograph, Project, Reading, Role
from annotation.models.readings import CHECKS
from annotation.photographs.eyes import graded_with, photographs_of

NO_ADJUDICATOR = "Grades that differ need an adjudicator, and the project has none."


def shortages(project: Project) -> Iterator[str]:
    """Each reason why photographs that have no consensus yet could never reach one.

    A project whose photographs are all finished needs nobody, until more are imported.
    """
    photographs = project.photographs
    queued = project.readings.filter(state__in=Reading.UNFILLED, stage=Stage.GRADING)
    if (
        photographs.in_pool().in_study().exists()
        or queued.exclude(request__purpose__in=CHECKS).exists()
        or not photographs.exists()
    ):
        yield from missing_people(project)
    elif not project.memberships.holding(Role.ADJUDICATOR).exists() and _disputes(project).exists():
        yield NO_ADJUDICATOR


def missing_people(project: Project) -> Iterator[str]:
    """Each way in which the project's people are too few for its policy."""
    graders = set(project.memberships.holding(Role.GRADER).values_list("user", flat=True))
    adjudicators = set(project.memberships.holding(Role.ADJUDICATOR).values_list("user", flat=True))
    wanted = MOST_GRADERS[Policy(project.held_out_policy or project.policy)]
    if len(graders) < wanted:
        people = "a grader" if wanted == 1 else f"{wanted} graders"
        yield f"The policy needs {people}, and the project has {len(graders) or 'none'}."
    if not adjudicators and (wanted > 1 or _disputes(project).exists()):
        yield NO_ADJUDICATOR
    elif wanted > 1 and adjudicators <= graders and len(adjudicators) <= wanted:
        yield "Every adjudicator also grades, and nobody adjudicates what they have graded."


def stranded(project: Project) -> QuerySet[Photograph]:
    """Photographs that each remaining reader has had, or may no longer read blind."""
    skips = project.assignments.filter(state=Assignment.State.SKIPPED)
    withdrawn = project.readings.filter(state=Reading.State.OVERTAKEN)
    sighted = Exposure.objects.filter(user__memberships__project=project)
    at_risk = _open_readings(project).filter(
        Q(request__in=skips.values("request"))
        | Q(request__in=withdrawn.values("request"))
        | Q(
            request__photograph__in=photographs_of(project, sighted, "photograph"),
            stage=Stage.GRADING,
        ),
        reader=None,
    )
    had = Assignment.objects.filter(user=OuterRef("user"), request=OuterRef(OuterRef("request")))
    of_reading = graded_with(
        project, "photograph", "request__photograph", lambda name: OuterRef(OuterRef(name))
    )
    seen = Exposure.objects.filter(of_reading, user=OuterRef("user"))
    fresh = project.memberships.filter(~Exists(had.filter(state__in=Assignment.BARRING)))
    unreadable = at_risk.filter(
        Q(~Exists(fresh.holding(Role.GRADER).filter(~Exists(seen))), stage=Stage.GRADING)
        | Q(~Exists(fresh.holding(Role.ADJUDICATOR)), stage=Stage.ADJUDICATION)
    )
    return project.photographs.filter(pk__in=unreadable.values("request__photograph"))


def _disputes(project: Project) -> QuerySet[Reading]:
    return _open_readings(project).filter(stage=Stage.ADJUDICATION)


def _open_readings(project: Project) -> QuerySet[Reading]:
    undisclosed = undisclosed_to_a_manager(project, "request__photograph")
    return project.readings.filter(state=Reading.State.OPEN).exclude(undisclosed)
