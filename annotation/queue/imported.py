"""Existing labels enter as a pass of their own, so that conflicts reach the adjudicator."""

from collections.abc import Collection, Sequence
from enum import Enum, auto

from annotation.models import Grade, Photograph, Project, Purpose, Reading
from annotation.protocols.definition import Answers
from annotation.queue.passes import locked, settle, supersede
from annotation.queue.requests import PRIORITY

Label = tuple[Answers, list[str]]
"""Answers, and the questions that they cover."""


class Outcome(Enum):
    STORED = auto()
    UNCHANGED = auto()
    CONFLICT = auto()
    BEING_READ = auto()


def record_imported(
    project: Project, photograph_id: int, rows: Sequence[Answers], covers: Collection[str]
) -> Outcome:
    """Add a sheet's rows for one photograph, cleaned by the project's protocol.

    Nothing is overwritten: a row that contradicts another, or the consensus, goes to adjudication.
    """
    with locked(project.pk):
        photograph = project.photographs.get(pk=photograph_id)
        imported = Grade.objects.filter(
            reading__request__photograph=photograph, reading__reader=None
        )
        known = [grade.answers for grade in imported]
        fresh = [row for i, row in enumerate(rows) if row not in known and row not in rows[:i]]
        if not fresh:
            return Outcome.UNCHANGED

        earlier: list[Label] = []
        if request := photograph.requests.current().first():
            standing = photograph.consensus
            if not request.readings.filter(state=Reading.State.DONE, reader__isnull=False).exists():
                earlier = [(g.answers, g.covers) for g in imported.filter(reading__request=request)]
            elif standing is None:
                return Outcome.BEING_READ
            elif project.protocol.differences([standing.answers, *fresh]):
                earlier = [(standing.answers, standing.covers)]
            elif standing.answers:
                return Outcome.UNCHANGED
            supersede(request)

        _open_pass(project, photograph, [*earlier, *((row, list(covers)) for row in fresh)])
        return Outcome.STORED if photograph.consensus else Outcome.CONFLICT


def _open_pass(project: Project, photograph: Photograph, labels: Sequence[Label]) -> None:
    request = photograph.requests.create(
        purpose=Purpose.IMPORTED,
        priority=PRIORITY[Purpose.IMPORTED],
        protocol_version=project.protocol_version,
    )
    for slot, (answers, covers) in enumerate(labels, 1):
        reading = request.readings.create(
            project=project, slot=slot, state=Reading.State.DONE, rank=request.priority
        )
        reading.grades.create(answers=answers, covers=covers)
    settle(project, request)
