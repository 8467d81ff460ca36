"""All that has happened to one photograph."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from annotation.models import Assignment, AuditEntry, Consensus, Grade, Photograph
from annotation.models.grades import GradeQuerySet
from annotation.models.readings import deciding_pass

MANAGERS_ACTIONS = [
    "grade.withdrawn",
    "grades.undone",
    "label.restored",
    "photograph.added",
    "photograph.described",
    "photograph.reopened",
    "photograph.referred",
    "photograph.offered_again",
    "photograph.gold_set",
    "photograph.set_aside",
    "photograph.brought_back",
    "photograph.mask_set",
    "urgent.acknowledged",
]


@dataclass(frozen=True)
class Event:
    at: datetime
    kind: str
    row: Any


def grades_of(photograph: Photograph) -> GradeQuerySet:
    """Every revision in every pass, its eye's among them, oldest first."""
    passes = photograph.requests.values(read_in=deciding_pass())
    grades = Grade.objects.filter(reading__request__in=passes).order_by("pk")
    return grades.select_related("reading__reader", "reading__request__protocol_version")


def events_of(photograph: Photograph) -> Iterator[Event]:
    """Its passes, grades, skips and consensuses, and what managers did. Not in order."""
    for request in photograph.requests.select_related("protocol_version", "study"):
        yield Event(request.created_at, "pass", request)
    for grade in grades_of(photograph):
        yield Event(grade.created_at, "grade", grade)
    consensuses = Consensus.objects.filter(request__photograph=photograph)
    for consensus in consensuses.select_related("request__protocol_version"):
        yield Event(consensus.created_at, "consensus", consensus)

    entries = AuditEntry.objects.filter(photograph_id=photograph.pk).order_by("pk")
    for entry in entries.filter(action__in=MANAGERS_ACTIONS):
        yield Event(entry.created_at, "action", entry)
    # An assignment that was offered again keeps the reason for its skip, but not the time.
    skipped_at = dict(entries.filter(action="reading.skipped").values_list("actor", "created_at"))
    passes = photograph.requests.values(read_in=deciding_pass())
    skips = Assignment.objects.filter(request__in=passes).exclude(skip_reason="")
    for skip in skips.select_related("user"):
        yield Event(
            min(skipped_at.get(skip.user.username, skip.ends_at), skip.ends_at), "skip", skip
        )
