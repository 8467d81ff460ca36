"""Reading again: a photograph whose label is doubted, or all of one person's work."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import QuerySet

from annotation import audit, clock
from annotation.blinding.amending import let_stand
from annotation.blinding.exposure import seen_by
from annotation.bulk import among, by_id
from annotation.export.changes import GRADE_WITHDRAWN
from annotation.grading.assignment import readable_by
from annotation.grading.consensus import drop, settle, settle_all, supersede
from annotation.grading.eyes import photographs_in
from annotation.grading.policies import MOST_GRADERS, Policy, Stage
from annotation.grading.requests import open_passes
from annotation.models import (
    Assignment,
    Consensus,
    Photograph,
    Project,
    Purpose,
    Reading,
    ReadingRequest,
    Role,
    User,
)
from annotation.models.readings import CHECKS


def with_blind_readers(project: Project, ids: Collection[int]) -> set[int]:
    """The training photographs for which there are enough blind readers to satisfy the policy."""
    wanted = MOST_GRADERS[Policy(project.policy)]
    adjudicators = project.memberships.holding(Role.ADJUDICATOR).values_list("user", flat=True)
    chosen = project.photographs.filter(pk__in=ids).values_list("pk", flat=True)
    blind = {
        member.user_id: set(chosen.exclude(seen_by(member.user, project)))
        for member in project.memberships.holding(Role.GRADER).select_related("user")
    }

    def staffed(pk: int) -> bool:
        graders = {user for user, theirs in blind.items() if pk in theirs}
        if wanted == 1:
            return bool(graders)
        return any(len(graders - {adjudicator}) >= wanted for adjudicator in adjudicators)

    return set(filter(staffed, ids))


def read_again(project: Project, photograph: Photograph) -> ReadingRequest:
    """Withdraw the consensus and return the new pass. The caller holds the project's lock."""
    current = ReadingRequest.objects.current().filter(photograph=photograph)
    supersede(current.get())
    open_passes(project, [(photograph.pk, Purpose.DOUBTED)])
    return current.get()


def unreadable(project: Project, passes: Collection[int]) -> set[int]:
    """The ids of those passes that nobody is reading, and that nobody is left to read."""
    readings = Reading.objects.filter(request__in=passes)
    held = readings.filter(state=Reading.State.HELD).values("request")
    waiting = readings.filter(state=Reading.State.OPEN).exclude(request__in=held)
    stuck = set(waiting.values_list("request", flat=True))
    for role, stage in (Role.GRADER, Stage.GRADING), (Role.ADJUDICATOR, Stage.ADJUDICATION):
        for member in project.memberships.holding(role).select_related("user"):
            if not stuck:
                return stuck
            theirs = readable_by(project, member.user).filter(request__in=stuck, stage=stage)
            stuck -= set(theirs.filter(state=Reading.State.OPEN).values_list("request", flat=True))
    return stuck


def restore(project: Project, request: ReadingRequest, consensus: Consensus) -> None:
    """Give up a pass, and put the consensus before it back. The caller holds the project's lock."""
    supersede(request)
    ReadingRequest.objects.filter(pk=consensus.request_id).update(superseded=False)
    Consensus.objects.filter(pk=consensus.pk).update(changed_at=clock.now())
    photograph = request.photograph
    photograph.state, photograph.consensus = Photograph.State.FINAL, consensus
    photograph.save(update_fields=["state", "consensus"])
    audit.record(None, "label.restored", project, photograph_id=photograph.pk)
    if consensus.request.readings.filter(state=Reading.State.OVERTAKEN).exists():
        settle(project, consensus.request)  # It may rest on a grade that no longer counts.


def work_of(project: Project, user: User, since: datetime | None = None) -> QuerySet[Reading]:
    """The grades and rulings of this person that count towards a label, or could again."""
    done = project.readings.filter(state=Reading.State.DONE, stage__in=Stage.values, reader=user)
    done = done.exclude(request__purpose__in=CHECKS)
    return done.filter(assignment__ends_at__gte=since) if since else done


def withdraw_readings(
    *, actor: User | None, project: Project, user: User, ids: Collection[int]
) -> int:
    """Let these readings of theirs count no more, and count them. The caller holds the lock.

    The colleagues' grades stay, so each pass asks only for what it now lacks. The person keeps
    their assignment, which bars them from it.
    """
    readings = by_id(work_of(project, user), ids)
    rows = list(readings.values_list("pk", "assignment", "request"))
    if not rows:
        return 0
    withdrawn, assignments, passes = zip(*rows, strict=True)
    Reading.objects.filter(pk__in=among(withdrawn)).update(state=Reading.State.OVERTAKEN)
    let_stand(Assignment.objects.filter(pk__in=assignments))
    # An adjudicator who has opened one of them is looking at the grade.
    opened = Assignment.objects.filter(request__in=among(passes), stage=Stage.ADJUDICATION)
    opened = opened.filter(state__in=[Assignment.State.HELD, Assignment.State.LAPSED])
    drop(Reading.objects.filter(request__in=among(passes), stage=Stage.ADJUDICATION))
    opened.update(state=Assignment.State.OVERTAKEN)
    current = ReadingRequest.objects.current().filter(pk__in=among(passes))
    settle_all(project, list(current.values_list("pk", flat=True)))
    audit.record_each(actor, GRADE_WITHDRAWN, project, photographs_in(passes), person=user.username)
    return len(rows)


def without_successor(project: Project, ids: Collection[int], stage: Stage) -> int:
    """On how many photographs nobody could do these readings, all of this stage, again."""
    stuck = set(ids)
    role = Role.GRADER if stage == Stage.GRADING else Role.ADJUDICATOR
    for member in project.memberships.holding(role).select_related("user"):
        if stuck:
            theirs = readable_by(project, member.user).filter(pk__in=among(stuck))
            stuck -= set(theirs.values_list("pk", flat=True))
    passes = Reading.objects.filter(pk__in=among(stuck)).values_list("request", flat=True)
    return len(photographs_in(list(passes)))
