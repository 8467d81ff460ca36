"""Whether a project has the people that its policy needs."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Assignment, Exposure, Photograph, Project, Reading, Role
from annotation.policies import MOST_GRADERS, Policy, Stage


def shortages(project: Project) -> Iterator[str]:
    """Each reason why some photographs could never reach a consensus."""
    graders = set(project.memberships.holding(Role.GRADER).values_list("user", flat=True))
    adjudicators = set(project.memberships.holding(Role.ADJUDICATOR).values_list("user", flat=True))
    wanted = MOST_GRADERS[Policy(project.held_out_policy or project.policy)]
    if len(graders) < wanted:
        people = "a grader" if wanted == 1 else f"{wanted} graders"
        yield f"The policy needs {people}, and the project has {len(graders) or 'none'}."
    disputes = project.readings.filter(state=Reading.State.OPEN, stage=Stage.ADJUDICATION)
    if not adjudicators and (wanted > 1 or disputes.exists()):
        yield "Grades that differ need an adjudicator, and the project has none."
    elif wanted > 1 and adjudicators <= graders and len(adjudicators) <= wanted:
        yield "Every adjudicator also grades, and nobody adjudicates what they have graded."


def stranded(project: Project) -> QuerySet[Photograph]:
    """Photographs that each remaining reader has skipped, or may no longer read blind."""
    skips = project.assignments.filter(state=Assignment.State.SKIPPED)
    sighted = Exposure.objects.filter(user__memberships__project=project)
    at_risk = Reading.objects.filter(
        Q(request__in=skips.values("request"))
        | Q(request__photograph__in=sighted.values("photograph"), stage=Stage.GRADING),
        project=project,
        state=Reading.State.OPEN,
        reader=None,
    )
    had = Assignment.objects.filter(user=OuterRef("user"), request=OuterRef(OuterRef("request")))
    seen = Exposure.objects.filter(
        user=OuterRef("user"), photograph=OuterRef(OuterRef("request__photograph"))
    )
    fresh = project.memberships.filter(~Exists(had.filter(state__in=Assignment.BARRING)))
    unreadable = at_risk.filter(
        Q(~Exists(fresh.holding(Role.GRADER).filter(~Exists(seen))), stage=Stage.GRADING)
        | Q(~Exists(fresh.holding(Role.ADJUDICATOR)), stage=Stage.ADJUDICATION)
    )
    return project.photographs.filter(pk__in=unreadable.values("request__photograph"))
