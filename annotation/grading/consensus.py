"""Keeping a pass's readings and consensus in step with its grades.

Every change to the queue happens inside `locked`, and ends with `settle`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from annotation import clock
from annotation.grading.policies import (
    GradingRules,
    Need,
    Policy,
    PolicyVerdict,
    Resolution,
    Stage,
    decide,
    decide_imported,
)
from annotation.models import (
    Assignment,
    Consensus,
    Grade,
    Photograph,
    Project,
    Purpose,
    Reading,
    ReadingRequest,
    Split,
)
from annotation.models.readings import NOT_OVERTAKEN
from annotation.protocols.schema import Finding
from jobs.runner import Attempt

# What a reading's rank gains on its request's priority.
HALF_READ = -100
URGENT = -200


@contextmanager
def locked(project_id: int) -> Iterator[Project]:
    """A transaction with the project's queue to itself. Yields the project as it now stands.

    SQLite's transactions take turns anyway; the row lock makes PostgreSQL's do the same.
    """
    with transaction.atomic():
        yield Project.objects.select_for_update(no_key=True).get(pk=project_id)


def settle(project: Project, request: ReadingRequest) -> None:
    """Open the readings that the policy still wants, or record its verdict."""
    if not request.counts or request.photograph.set_aside_reason:
        return
    readings = list(request.readings.filter(NOT_OVERTAKEN).order_by("slot"))
    grades = _standing_grades(readings)
    outcome = _outcome(project, request, grades)
    if isinstance(outcome, PolicyVerdict):
        drop(_unfilled(readings))
        _conclude(request, outcome)
    else:
        urgent = any(request.version.protocol.is_urgent(grade.answers) for grade in grades.values())
        _provide(request, readings, outcome, urgent=urgent)
        withdraw_consensus(request.photograph)


def release(project: Project, assignment: Assignment) -> None:
    """End a lease without a grade, and put its reading back in the queue."""
    request = assignment.request
    _lapse([assignment.pk])
    # A check stays its reader's, so that it can be taken up again like any other photograph.
    reader = None if request.counts else assignment.user_id
    Reading.objects.filter(assignment=assignment).update(
        state=Reading.State.OPEN, assignment=None, reader=reader
    )
    settle(project, request)


def overtake_ruling(request: ReadingRequest, *, refer: bool) -> None:
    """Void the pass's ruling, or one that is being made. With `refer`, insist on a new one."""
    readings = request.readings.filter(stage=Stage.ADJUDICATION)
    drop(_unfilled(list(readings)))
    readings.update(state=Reading.State.OVERTAKEN)
    # An open page shows the old grades, so its assignment must never be taken up again.
    assignments = request.assignments.filter(stage=Stage.ADJUDICATION)
    assignments.exclude(state=Assignment.State.SKIPPED).update(state=Assignment.State.OVERTAKEN)
    if refer:
        request.referred = True
        request.save(update_fields=["referred"])


def supersede(request: ReadingRequest) -> None:
    """Close a pass to make way for a new one. Its grades stay, as history."""
    drop(_unfilled(list(request.readings.all())))
    request.superseded = True
    request.save(update_fields=["superseded"])
    withdraw_consensus(request.photograph)


def drop(readings: Sequence[Reading]) -> None:
    """Remove unfilled readings that are no longer wanted, and end their leases."""
    if readings:
        _lapse([reading.assignment_id for reading in readings if reading.assignment_id])
        Reading.objects.filter(pk__in=[reading.pk for reading in readings]).delete()


def withdraw_consensus(photograph: Photograph) -> None:
    if photograph.state != Photograph.State.QUEUED and not photograph.set_aside_reason:
        Consensus.objects.filter(pk=photograph.consensus_id or 0).update(changed_at=clock.now())
        photograph.state, photograph.consensus = Photograph.State.QUEUED, None
        photograph.save(update_fields=["state", "consensus"])


def rules_for(
    project: Project, photograph: Photograph, model_findings: Mapping[str, Finding] | None = None
) -> GradingRules:
    """`model_findings` are those of its pass. They count only while it is in training."""
    stricter = project.held_out_policy and photograph.patient.split != Split.TRAIN
    findings = (model_findings or {}) if project.policy == Policy.DISAGREEMENTS else {}
    if findings and photograph.patient.split != Split.TRAIN:
        findings = {}
    return GradingRules(
        policy=Policy(project.held_out_policy if stricter else project.policy),
        sampled=project.chance("second read", photograph.pk) < project.second_read_share,
        spare_adjudicator=project.spare_adjudicator,
        model_findings=frozenset(findings.items()),
    )


def _standing_grades(readings: Sequence[Reading]) -> dict[int, Grade]:
    """Each reader's latest grade, keyed by their slot in the pass."""
    slots = {each.pk: each.slot for each in readings if each.state == Reading.State.DONE}
    revisions = Grade.objects.filter(reading__in=slots).order_by("revision") if slots else []
    return {slots[grade.reading_id]: grade for grade in revisions}


def _outcome(
    project: Project, request: ReadingRequest, grades: dict[int, Grade]
) -> Need | PolicyVerdict:
    protocol = request.version.protocol
    answers = {slot: grade.answers for slot, grade in grades.items()}
    ruling = answers.pop(Reading.ADJUDICATION_SLOT, None)
    if request.referred and ruling is None:
        return Need(Stage.ADJUDICATION, 1)
    if request.purpose == Purpose.IMPORTED:
        covered = {name for grade in grades.values() for name in grade.covers}
        return decide_imported(protocol, list(answers.values()), covered, ruling)
    rules = rules_for(project, request.photograph, request.model_findings)
    return decide(rules, protocol, list(answers.values()), ruling)


def _provide(
    request: ReadingRequest, readings: Sequence[Reading], need: Need, *, urgent: bool
) -> None:
    """Open or remove unfilled readings until the pass has exactly those that it needs."""
    unfilled = _unfilled(readings)
    held_first = sorted(unfilled, key=lambda reading: reading.state == Reading.State.OPEN)
    kept = [reading for reading in held_first if reading.stage == need.stage][: need.count]
    drop([reading for reading in unfilled if reading not in kept])

    remaining = [reading for reading in readings if reading not in unfilled] + kept
    begun = [reading for reading in remaining if reading.state != Reading.State.OPEN]
    rank = request.priority + (URGENT if urgent else HALF_READ if begun else 0)
    follows = begun[-1].reader_id if begun and need.stage == Stage.GRADING else None
    for reading in kept:
        if reading not in begun and (reading.rank, reading.follows_id) != (rank, follows):
            reading.rank, reading.follows_id = rank, follows
            reading.save(update_fields=["rank", "follows"])

    taken = {reading.slot for reading in remaining}
    first = 1 if need.stage == Stage.GRADING else Reading.ADJUDICATION_SLOT
    free_slots = (slot for slot in count(first) if slot not in taken)
    for _ in range(need.count - len(kept)):
        request.readings.create(
            project_id=request.photograph.project_id,
            stage=need.stage,
            slot=next(free_slots),
            rank=rank,
            follows_id=follows,
        )


def _conclude(request: ReadingRequest, verdict: PolicyVerdict) -> None:
    photograph, fields = request.photograph, asdict(verdict)
    standing = photograph.consensus
    if standing and all(getattr(standing, name) == value for name, value in fields.items()):
        return
    excluded = verdict.resolution == Resolution.EXCLUDED
    photograph.consensus = Consensus.objects.create(request=request, **fields)
    photograph.state = Photograph.State.EXCLUDED if excluded else Photograph.State.FINAL
    photograph.save(update_fields=["state", "consensus"])


def _unfilled(readings: Sequence[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.state in Reading.UNFILLED]


def _lapse(assignment_ids: Sequence[UUID]) -> None:
    Assignment.objects.filter(pk__in=assignment_ids).update(
        state=Assignment.State.LAPSED, ends_at=timezone.now()
    )


CHUNK = 25


def resolve_anew(attempt: Attempt, *, project_id: int) -> None:
    begun = (
        ReadingRequest.objects.current()
        .exclude(protocol_version=None)
        .exclude(purpose=Purpose.IMPORTED)
        .select_related("protocol_version", "photograph__patient", "photograph__consensus")
    )
    ids = list(begun.filter(photograph__project=project_id).values_list("pk", flat=True))
    for start in range(0, len(ids), CHUNK):
        attempt.progress(start, len(ids))
        with attempt.writing(), locked(project_id) as project:
            for request in begun.filter(pk__in=ids[start : start + CHUNK]):
                settle(project, request)
