"""Keeping a pass's readings and consensus in step with its grades.

Every change to the queue happens inside `locked`, and ends with `settle`.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation import bulk, clock
from annotation.bulk import among
from annotation.chunks import in_chunks
from annotation.compiled import compiled_once
from annotation.grading.passes import Pass, load_passes
from annotation.grading.policies import GradingRules, Need, Policy, PolicyVerdict, Resolution, Stage
from annotation.models import (
    Assignment,
    Consensus,
    Photograph,
    Project,
    Purpose,
    Reading,
    ReadingRequest,
    Split,
    WebhookEvent,
)
from annotation.protocols.schema import Finding
from annotation.webhooks.events import announce_each
from jobs.runner import Attempt

CHUNK = 1000
"""How many passes one transaction settles after a change of policy."""

# What a reading's rank gains on its request's priority.
HALF_READ = -100
URGENT = -200

NO_READING = Need(Stage.GRADING, 0)
"""What a field needs while its eye is being read in another field's pass."""


@contextmanager
def locked(project_id: int) -> Iterator[Project]:
    """A transaction with the project's queue to itself. Yields the project as it now stands.

    SQLite's transactions take turns anyway; the row lock makes PostgreSQL's do the same.
    """
    with transaction.atomic():
        if not (found := _lock(project_id)):
            raise Project.DoesNotExist
        yield found[0]


@compiled_once
def _lock(project: int) -> QuerySet[Project]:
    return Project.objects.select_for_update(no_key=True).filter(pk=project).order_by()


def settle(project: Project, request: ReadingRequest) -> None:
    """Open the readings that the policy still wants, or record its verdict."""
    if request.counts:
        settle_all(project, [request.pk])


def settle_all(project: Project, request_ids: Collection[int]) -> None:
    """Settle these current passes, with as many queries as one takes. Only changes are written."""
    changes = _Changes()
    passes = {each.pk: each for each in load_passes(request_ids)}
    for each in passes.values():
        read, rules = passes[each.eye_pass or each.pk], None
        if read.purpose != Purpose.IMPORTED:
            rules = _rules(project, read.photograph_id, read.split, read.model_findings)
        outcome, urgent = read.outcome(rules)
        if isinstance(outcome, PolicyVerdict):
            changes.conclude(each, outcome)
        else:
            changes.provide(each, outcome if each is read else NO_READING, urgent=urgent)
    changes.write(project)


def release(project: Project, assignment: Assignment) -> None:
    """End a lease without a grade, and put its reading back in the queue."""
    request = assignment.request
    _lapse(Assignment.objects.filter(pk=assignment.pk))
    # A check stays its reader's, so that it can be taken up again like any other photograph.
    reader = None if request.counts else assignment.user_id
    Reading.objects.filter(assignment=assignment).update(
        state=Reading.State.OPEN, assignment=None, reader=reader
    )
    settle(project, request)


def overtake_ruling(request: ReadingRequest, *, refer: bool) -> None:
    """Void the pass's ruling, or one that is being made. With `refer`, insist on a new one."""
    readings = request.readings.filter(stage=Stage.ADJUDICATION)
    drop(readings)
    readings.update(state=Reading.State.OVERTAKEN)
    # An open page shows the old grades, so its assignment must never be taken up again.
    assignments = request.assignments.filter(stage=Stage.ADJUDICATION)
    assignments.exclude(state=Assignment.State.SKIPPED).update(state=Assignment.State.OVERTAKEN)
    if refer:
        request.referred = True
        request.save(update_fields=["referred"])


def supersede(request: ReadingRequest) -> None:
    """Close a pass to make way for a new one. Its grades stay, as history."""
    supersede_all({request.photograph_id: request.pk})
    request.superseded = True


def supersede_all(requests: Mapping[int, int]) -> None:
    """Close these passes, whose ids are keyed by their photographs'.

    An eye's passes close together. Its other fields wait in the pool for the new one to be opened.
    """
    if requests:
        named = ReadingRequest.objects.filter(pk__in=requests.values())
        eyes = ReadingRequest.objects.current().filter(eye_pass__in=named.values("eye_pass"))
        closing = {**requests, **dict(eyes.values_list("photograph", "pk"))}
        drop(Reading.objects.filter(request__in=closing.values()))
        ReadingRequest.objects.filter(pk__in=closing.values()).update(superseded=True)
        _withdraw_consensus(closing.keys())
        others = Photograph.objects.filter(pk__in=closing.keys() - requests.keys())
        others.update(state=Photograph.State.POOL)


def drop(readings: QuerySet[Reading]) -> None:
    """Remove those of these readings that are unfilled, and end their leases."""
    unfilled = readings.filter(state__in=Reading.UNFILLED)
    _lapse(Assignment.objects.filter(pk__in=unfilled.values("assignment")))
    unfilled.delete()


def rules_for(
    project: Project, photograph: Photograph, model_findings: Mapping[str, Finding] | None = None
) -> GradingRules:
    """`model_findings` are those of its pass. They count only while it is in training."""
    return _rules(project, photograph.pk, photograph.patient.split, model_findings)


def resolve_anew(attempt: Attempt, *, project_id: int) -> None:
    """Settle every pass that graders have begun, under the policy as it now stands."""
    graded_here = ReadingRequest.objects.current().exclude(purpose=Purpose.IMPORTED)
    begun = graded_here.exclude(protocol_version=None).values_list("pk", flat=True)
    ids = sorted(begun.filter(photograph__project=project_id))
    for number, chunk in enumerate(in_chunks(ids, CHUNK)):
        with attempt.writing(), locked(project_id) as project:
            attempt.progress(number * CHUNK, len(ids))
            settle_all(project, list(begun.filter(pk__in=among(chunk))))


def _rules(
    project: Project, photograph_id: int, split: str, model_findings: Mapping[str, Finding] | None
) -> GradingRules:
    training = split == Split.TRAIN
    policy = project.policy if training else project.held_out_policy or project.policy
    findings = model_findings if training and policy == Policy.DISAGREEMENTS else None
    return GradingRules(
        policy=Policy(policy),
        sampled=project.chance("second read", photograph_id) < project.second_read_share,
        spare_adjudicator=project.spare_adjudicator,
        model_findings=frozenset((findings or {}).items()),
    )


@dataclass
class _Changes:
    """What has to be written, to bring some passes in step with their grades."""

    dropped: list[int] = field(default_factory=list)
    reranked: list[bulk.Row] = field(default_factory=list)
    opened: list[bulk.Row] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)
    """The photographs that lose their consensus."""
    concluded: list[tuple[Pass, PolicyVerdict]] = field(default_factory=list)

    def conclude(self, settled: Pass, verdict: PolicyVerdict) -> None:
        self.dropped += [each.pk for each in settled.readings if each.state in Reading.UNFILLED]
        if verdict != settled.verdict:
            self.concluded.append((settled, verdict))

    def provide(self, settled: Pass, need: Need, *, urgent: bool) -> None:
        """Open or remove unfilled readings until the pass has exactly those that it needs."""
        unfilled = [reading for reading in settled.readings if reading.state in Reading.UNFILLED]
        held_first = sorted(unfilled, key=lambda reading: reading.state == Reading.State.OPEN)
        kept = [reading for reading in held_first if reading.stage == need.stage][: need.count]
        self.dropped += [reading.pk for reading in unfilled if reading not in kept]

        remaining = [reading for reading in settled.readings if reading not in unfilled] + kept
        begun = [reading for reading in remaining if reading.state != Reading.State.OPEN]
        rank = settled.priority + (URGENT if urgent else HALF_READ if begun else 0)
        follows = begun[-1].reader_id if begun and need.stage == Stage.GRADING else None
        place = {"rank": rank, "follows_id": follows}
        for reading in kept:
            if reading not in begun and (reading.rank, reading.follows_id) != (rank, follows):
                self.reranked.append({"id": reading.pk, **place})

        taken = {reading.slot for reading in remaining}
        first = 1 if need.stage == Stage.GRADING else Reading.ADJUDICATION_SLOT
        free_slots = (slot for slot in count(first) if slot not in taken)
        for _ in range(need.count - len(kept)):
            slot = {"request_id": settled.pk, "stage": need.stage, "slot": next(free_slots)}
            self.opened.append(slot | place)
        if settled.photograph_state != Photograph.State.QUEUED:
            self.withdrawn.append(settled.photograph_id)

    def write(self, project: Project) -> None:
        if self.dropped:
            drop(Reading.objects.filter(pk__in=among(self.dropped)))
        bulk.update(Reading, ["rank", "follows_id"], self.reranked)
        bulk.insert(Reading(project=project), self.opened)
        if self.withdrawn:
            _withdraw_consensus(self.withdrawn)
        if self.concluded:
            _record_consensus(self.concluded)
            decided = [{"photograph": settled.photograph_id} for settled, _ in self.concluded]
            announce_each(project, WebhookEvent.CONSENSUS_REACHED, decided)


def _record_consensus(concluded: list[tuple[Pass, PolicyVerdict]]) -> None:
    now = clock.now()
    ids = bulk.insert(
        Consensus(created_at=now, changed_at=now),
        [{"request_id": settled.pk, **vars(verdict)} for settled, verdict in concluded],
    )
    photographs = []
    for (settled, verdict), pk in zip(concluded, ids, strict=True):
        excluded = verdict.resolution == Resolution.EXCLUDED
        state = Photograph.State.EXCLUDED if excluded else Photograph.State.FINAL
        photographs.append({"id": settled.photograph_id, "state": state, "consensus_id": pk})
    bulk.update(Photograph, ["state", "consensus_id"], photographs)


def _withdraw_consensus(photograph_ids: Collection[int]) -> None:
    photographs = Photograph.objects.admitted().filter(pk__in=among(photograph_ids))
    Consensus.objects.filter(pk__in=photographs.values("consensus")).update(changed_at=clock.now())
    photographs.update(state=Photograph.State.QUEUED, consensus=None)


def _lapse(assignments: QuerySet[Assignment]) -> None:
    assignments.update(state=Assignment.State.LAPSED, ends_at=timezone.now())
