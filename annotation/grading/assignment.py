"""Giving each person their next photograph, or saying why there is none."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from annotation import bulk
from annotation.blinding.amending import undisclosed_to
from annotation.blinding.exposure import last_download, seen_by
from annotation.compiled import compiled_once
from annotation.grading.consensus import HALF_READ, locked, release, settle
from annotation.grading.eyes import gather_fields
from annotation.grading.gold_and_repeats import mix_in_check
from annotation.grading.policies import Stage
from annotation.grading.requests import next_visits, request_readings
from annotation.models import (
    Assignment,
    Exposure,
    Membership,
    Photograph,
    Project,
    Purpose,
    Reading,
    Supply,
    User,
)
from annotation.models.photographs import PhotographQuerySet
from annotation.models.readings import NOT_OVERTAKEN, TRAINEES_CASES
from annotation.photographs.eyes import intact


def next_assignment(
    member: Membership,
    *,
    stage: Stage | None = None,
    after: UUID | None = None,
    same_visit: bool = False,
) -> Assignment | None:
    """The assignment that this person holds, or else a new one.

    With `after`, the id of the one on their screen, it is the one ahead. So nobody holds more
    than two of a stage.
    """
    stages = [Stage.GRADING, Stage.ADJUDICATION] if member.adjudicator else [Stage.GRADING]
    stages = [each for each in stages if stage in (None, each)]
    if not stages:
        return None
    with locked(member.project_id) as project:
        held = [each for each in _renew_leases(project, member.user) if each.stage in stages]
        if waiting := [each for each in held if each.pk != after]:
            return waiting[0]
        reading = _next_reading(project, member, stages)
        if reading is None:
            return None
        if reading.rank >= HALF_READ and not member.trainee:  # Nothing goes before an urgent one.
            if same_visit and held and (rest := _rest_of_visit(project, member, held[0])):
                reading = rest  # A check in the middle of a visit would give itself away.
            elif reading.stage == Stage.GRADING and member.grader:
                visit = reading.request.photograph if same_visit else None
                reading = mix_in_check(project, member.user, before_visit_of=visit) or reading
        gather_fields(project, reading)
        return lease(project, reading, member.user)


def lease(project: Project, reading: Reading, user: User) -> Assignment:
    request, now = reading.request, timezone.now()
    lapsed = None
    if request.protocol_version_id is None:
        request.protocol_version = project.protocol_version
        bulk.save(request, "protocol_version")
    else:
        # Taking a lapsed assignment up again keeps its id, so a page that is still open stays good.
        lapsed = next(iter(_earlier_assignment(request.pk, user.pk, reading.stage)), None)
    assignment = lapsed or Assignment(
        project=project, request=request, user=user, stage=reading.stage
    )
    assignment.state = Assignment.State.HELD
    assignment.claimed_at, assignment.ends_at = now, now + settings.LEASE
    if lapsed:
        lapsed.request, lapsed.user = request, user
        lapsed.save()
    else:
        bulk.add(assignment)
    reading.state, reading.reader, reading.assignment = Reading.State.HELD, user, assignment
    bulk.save(reading, "state", "reader", "assignment")
    if reading.stage == Stage.ADJUDICATION:
        Exposure.objects.get_or_create(user=user, photograph=request.photograph)
    settle(project, request)
    return assignment


@compiled_once
def _earlier_assignment(request: int, user: int, stage: str) -> QuerySet[Assignment]:
    return Assignment.objects.filter(NOT_OVERTAKEN, request=request, user=user, stage=stage)


def readable_by(project: Project, user: User) -> QuerySet[Reading]:
    """The readings that this person could grade blind, in passes that are new to them."""
    had = user.assignments.filter(request=OuterRef("request"))
    blind = ~seen_by(user, project, "request__photograph")
    # An import that contradicts a consensus brings it along, into a pass of its own.
    graded = user.assignments.filter(
        request__photograph=OuterRef("request__photograph"),
        stage=Stage.GRADING,
        state=Assignment.State.GRADED,
    )
    impartial = ~Q(Exists(graded), request__purpose=Purpose.IMPORTED)
    return Reading.objects.filter(
        ~Exists(had.filter(state__in=Assignment.BARRING)),
        Q(blind, stage=Stage.GRADING) | Q(impartial, stage=Stage.ADJUDICATION),
        intact(project, "request__photograph"),
    ).order_by("rank", "pk")


def drawable_by(project: Project, user: User, supply: str) -> PhotographQuerySet:
    """The photographs that this person may be given from the pool, once the queue is empty."""
    unseen = project.photographs.filter(intact(project)).exclude(seen_by(user, project))
    return unseen if supply == Supply.EVERYTHING else unseen.in_study()


def _renew_leases(project: Project, user: User) -> list[Assignment]:
    """Extend this person's leases and return them, oldest first. Release others' overdue ones."""
    now, own = timezone.now(), []
    for assignment in _own_and_overdue(project.pk, user.pk, now):
        if assignment.user_id == user.pk:
            assignment.ends_at = now + settings.LEASE
            own.append(assignment)
        else:
            release(project, assignment)
    bulk.update(Assignment, ["ends_at"], [vars(assignment) for assignment in own])
    return sorted(own, key=lambda assignment: assignment.claimed_at)


@compiled_once
def _own_and_overdue(project: int, user: int, now: datetime) -> QuerySet[Assignment]:
    held = Assignment.objects.filter(project=project, state=Assignment.State.HELD)
    held = held.select_related("request__photograph", "request__protocol_version")
    return held.filter(Q(user=user) | Q(ends_at__lte=now))


def _next_reading(project: Project, member: Membership, stages: list[Stage]) -> Reading | None:
    if member.trainee:
        own = readable_by(project, member.user).filter(project=project, reader=member.user)
        cases = own.filter(request__purpose__in=TRAINEES_CASES, stage__in=stages)
        return cases.filter(state=Reading.State.OPEN).first()
    downloaded_at = last_download(member.user, project)
    asker = _Asker(project, member.user, member.grader, project.grades_eyes, downloaded_at)
    first = _head_of_queue(asker=asker, stages=tuple(stages))
    may_draw = member.grader and Stage.GRADING in stages and project.supply != Supply.BATCH
    if not first and may_draw and (visit := _next_visit(asker=asker, supply=project.supply)):
        request_readings(project, [(pk, Purpose.RANDOM) for pk in visit])
        first = _head_of_queue(asker=asker, stages=tuple(stages))
    return next(iter(first), None)


class _Asker(NamedTuple):
    """All that shapes a person's queries of the queue. Models count as equal by their ids."""

    project: Project
    user: User
    grader: bool
    grades_eyes: bool
    downloaded_at: datetime | None
    """`seen_by` writes it into the SQL, which must therefore be compiled anew after a download."""


@compiled_once
def _next_visit(*, asker: _Asker, supply: str) -> QuerySet[Photograph, int]:
    return next_visits(drawable_by(asker.project, asker.user, supply), 1)


@compiled_once
def _head_of_queue(*, asker: _Asker, stages: tuple[Stage, ...]) -> QuerySet[Reading]:
    """The next reading: the best of a few ranges of the queue's index.

    Half-read photographs have a lane for each grader that they follow. Someone far ahead of their
    colleagues thus never scans the backlog that they made themselves.
    """
    project, user = asker.project, asker.user
    queue = readable_by(project, user).filter(project=project, state=Reading.State.OPEN)

    def head(stage: Stage, reader: User | None = None, follows: OuterRef | None = None) -> Subquery:
        lane = queue.filter(stage=stage, reader=reader, follows=follows)
        # PostgreSQL reads the index in order only if the columns that are null are named too.
        return Subquery(lane.order_by("reader", "follows", "rank", "pk").values("pk")[:1])

    once = Project.objects.filter(pk=project.pk).order_by()
    lanes: list[QuerySet[Any, Any]] = []
    if Stage.ADJUDICATION in stages:
        lanes.append(once.values(head=head(Stage.ADJUDICATION)))
    if Stage.GRADING in stages:
        lanes.append(once.values(head=head(Stage.GRADING, reader=user)))
        if asker.grader:
            colleagues = project.memberships.exclude(user=user)
            lanes.append(colleagues.values(head=head(Stage.GRADING, follows=OuterRef("user"))))
            lanes.append(once.values(head=head(Stage.GRADING)))
    heads = lanes[0].union(*lanes[1:], all=True)  # PostgreSQL would try an OR on every reading.
    best = Reading.objects.filter(pk__in=heads).order_by("rank", "pk")
    return best.select_related("request__photograph", "request__protocol_version")[:1]


def _rest_of_visit(project: Project, member: Membership, current: Assignment) -> Reading | None:
    if current.stage == Stage.GRADING and not member.grader:
        return None
    visit = list(current.request.photograph.same_visit().values_list("pk", flat=True))
    readings = readable_by(project, member.user).filter(request__photograph__in=visit)
    return readings.filter(state=Reading.State.OPEN, stage=current.stage, reader=None).first()


def why_nothing(member: Membership, stage: Stage | None = None) -> str:
    if member.trainee:
        return "You are a trainee, and no case waits for you. Go to “Practice and test”."
    if stage == Stage.ADJUDICATION and not member.adjudicator:
        return "You are not an adjudicator in this project."
    if not member.grader and (stage == Stage.GRADING or not member.adjudicator):
        return "You are not a grader in this project, and no reader study waits for you."
    photographs = member.project.photographs
    disclosed = photographs.exclude(undisclosed_to(member))
    if queued := disclosed.filter(intact(member.project), state=Photograph.State.QUEUED).count():
        return f"You have read all that you may; {_waiting(queued)} for someone else."
    unfinished = [Photograph.State.POOL, Photograph.State.QUEUED]
    if damaged := disclosed.filter(state__in=unfinished, damage__isnull=False).count():
        return f"You have read all that you may; {_waiting(damaged)} for a damaged file's repair."
    if not photographs.exists():
        return "This project has no photographs yet."
    if not photographs.in_pool().exists():
        return "Every photograph has been graded."
    if member.project.supply != Supply.EVERYTHING and not photographs.in_pool().in_study().exists():
        return "Only cohorts are left, which are graded when a manager asks."
    if member.project.supply == Supply.BATCH:
        return "The queue is empty until a manager runs the next round."
    if member.grader and stage != Stage.ADJUDICATION:
        return "You have seen the grades or scores of every photograph that is left."
    return "No grades differ on a photograph that you may rule on."


def _waiting(count: int) -> str:
    return "1 photograph waits" if count == 1 else f"{count:,} photographs wait"
