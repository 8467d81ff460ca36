"""Existing labels enter as a pass of their own, so that conflicts reach the adjudicator."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from annotation import bulk
from annotation.bulk import among
from annotation.grading.consensus import locked, settle_all, supersede_all
from annotation.grading.requests import PRIORITY
from annotation.lesions.shapes import is_drawing
from annotation.models import Grade, Photograph, Project, Purpose, Reading, ReadingRequest
from annotation.models.readings import deciding_pass
from annotation.protocols.schema import Answers, Protocol


class ImportedLabel(NamedTuple):
    answers: Answers
    covers: list[str]
    grader: str = ""
    """Who gave it in an earlier study. Nobody, for a final grade."""


class LabelOutcome(Enum):
    STORED = auto()
    UNCHANGED = auto()
    CONFLICT = auto()
    BEING_READ = auto()
    SHAPES_IN_HISTORY = auto()
    GRADED_AS_EYE = auto()


def deciding(labels: Sequence[ImportedLabel]) -> list[ImportedLabel]:
    """The labels that decide. A final grade overrules earlier graders' answers to its questions."""
    settled = {name for label in labels if not label.grader for name in label.covers}
    return [label for label in labels if not label.grader or label.answers.keys() - settled]


def record_labels(
    project: Project, photograph_id: int, labels: Sequence[ImportedLabel]
) -> LabelOutcome:
    return record_all_labels(project, {photograph_id: labels})[photograph_id]


def record_all_labels(
    project: Project, labels: Mapping[int, Sequence[ImportedLabel]]
) -> dict[int, LabelOutcome]:
    """Add a sheet's labels for each of these photographs, cleaned by the project's protocol.

    Nothing is overwritten: one that contradicts another, or the consensus, goes to adjudication.
    """
    with locked(project.pk):
        stored = _stored(project, labels.keys())
        plans = {pk: _plan(project.protocol, labels[pk], stored[pk]) for pk in labels}
        standing = {pk: plan.standing for pk, plan in plans.items() if plan.standing}
        history = {pk: plan.history for pk, plan in plans.items() if plan.history}
        supersede_all({pk: request for pk in standing if (request := stored[pk].request_id)})
        _add_passes(project, history, superseded=True)
        settle_all(project, _add_passes(project, standing, superseded=False))
        conflicts = in_conflict(standing.keys())
    return {pk: LabelOutcome.CONFLICT if pk in conflicts else plans[pk].outcome for pk in plans}


def in_conflict(photograph_ids: Collection[int]) -> set[int]:
    """Of photographs whose labels have been imported, those that wait for the adjudicator."""
    waiting = Photograph.objects.filter(pk__in=among(photograph_ids), state=Photograph.State.QUEUED)
    return set(waiting.values_list("pk", flat=True))


def labels_of(project: Project, grades: QuerySet[Grade]) -> list[ImportedLabel]:
    """These grades as labels in the current protocol's values, so an old R3 agrees with R3A."""
    rows = grades.order_by("pk").values_list("answers", "covers", "earlier_grader")
    current = project.protocol.without_aliases
    return [ImportedLabel(current(answers), covers, grader) for answers, covers, grader in rows]


@dataclass
class _Stored:
    """What a photograph has before the sheet's labels."""

    imported: list[ImportedLabel] = field(default_factory=list)
    request_id: int | None = None
    """Its current pass."""
    read_here: bool = False
    """Whether one of the project's readers has filled a reading of that pass."""
    being_read: bool = False
    graded_as_eye: bool = False
    in_force: list[ImportedLabel] = field(default_factory=list)
    """That pass's imported labels or, if it was read here, its consensus."""


class _Plan(NamedTuple):
    outcome: LabelOutcome
    history: Sequence[ImportedLabel] = ()
    """The labels that are kept, but decide nothing."""
    standing: Sequence[ImportedLabel] = ()
    """The labels of the pass that replaces the current one."""


def _stored(project: Project, ids: Collection[int]) -> dict[int, _Stored]:
    stored: dict[int, _Stored] = defaultdict(_Stored)
    current = project.protocol.without_aliases
    done = Reading.objects.filter(request=deciding_pass(ref=OuterRef), state=Reading.State.DONE)
    passes = ReadingRequest.objects.current().filter(photograph__in=among(ids))
    for pk, request_id, eye_pass, read_here, answers, covers in passes.values_list(
        *("photograph", "pk", "eye_pass", Exists(done.exclude(reader=None))),
        *("photograph__consensus__answers", "photograph__consensus__covers"),
    ):
        being_read = bool(read_here or eye_pass) and answers is None
        in_force = [ImportedLabel(current(answers), covers)] if read_here and answers else []
        stored[pk] = _Stored([], request_id, read_here, being_read, bool(eye_pass), in_force)
    grades = Grade.objects.filter(reading__request__photograph__in=among(ids), reading__reader=None)
    for pk, request_id, answers, covers, grader in grades.order_by("pk").values_list(
        "reading__request__photograph", "reading__request", "answers", "covers", "earlier_grader"
    ):
        theirs, label = stored[pk], ImportedLabel(current(answers), covers, grader)
        theirs.imported.append(label)
        if request_id == theirs.request_id and not theirs.read_here:
            theirs.in_force.append(label)
    return stored


def _plan(protocol: Protocol, labels: Sequence[ImportedLabel], stored: _Stored) -> _Plan:
    if not (fresh := _unseen(labels, stored.imported)):
        return _Plan(LabelOutcome.UNCHANGED)
    if stored.being_read:
        return _Plan(LabelOutcome.BEING_READ)
    standing = deciding([*stored.in_force, *fresh])
    confirms = (
        stored.read_here
        and stored.in_force
        and not protocol.differences([label.answers for label in standing])
    )
    if standing == stored.in_force or confirms:
        if any(_has_other_shapes(label, stored.in_force) for label in fresh if not label.grader):
            return _Plan(LabelOutcome.SHAPES_IN_HISTORY, fresh)
        history = [label for label in fresh if label.grader]
        return _Plan(LabelOutcome.STORED if history else LabelOutcome.UNCHANGED, history)
    if stored.graded_as_eye:  # No ruling on one field could speak for the eye.
        return _Plan(LabelOutcome.GRADED_AS_EYE, fresh)
    return _Plan(LabelOutcome.STORED, [label for label in fresh if label not in standing], standing)


def _has_other_shapes(label: ImportedLabel, in_force: Sequence[ImportedLabel]) -> bool:
    return any(
        is_drawing(answer) and all(answer != each.answers.get(name) for each in in_force)
        for name, answer in label.answers.items()
    )


def _unseen(labels: Sequence[ImportedLabel], known: Sequence[ImportedLabel]) -> list[ImportedLabel]:
    seen = list(known)
    for label in labels:
        if not any((label.answers, label.grader) == (s.answers, s.grader) for s in seen):
            seen.append(label)
    return seen[len(known) :]


def _add_passes(
    project: Project, labels: Mapping[int, Sequence[ImportedLabel]], *, superseded: bool
) -> list[int]:
    """Give each photograph a pass that is filled with its labels, and return the passes' ids."""
    if not labels:
        return []
    priority = PRIORITY[Purpose.IMPORTED]
    request = ReadingRequest(
        purpose=Purpose.IMPORTED,
        priority=priority,
        protocol_version=project.protocol_version,
        superseded=superseded,
    )
    request_ids = bulk.insert(request, [{"photograph_id": pk} for pk in labels])
    slots = [
        (request_id, slot, label)
        for request_id, theirs in zip(request_ids, labels.values(), strict=True)
        for slot, label in enumerate(theirs, 1)
    ]
    reading_ids = bulk.insert(
        Reading(project=project, state=Reading.State.DONE, rank=priority),
        [{"request_id": request_id, "slot": slot} for request_id, slot, _ in slots],
    )
    grades = [
        {"reading_id": pk, "answers": answers, "covers": covers, "earlier_grader": grader}
        for pk, (_, _, (answers, covers, grader)) in zip(reading_ids, slots, strict=True)
    ]
    bulk.insert(Grade(), grades)
    return request_ids
