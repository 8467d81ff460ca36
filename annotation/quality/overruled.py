"""A grader's own grades that an adjudicator overruled, for them to learn from afterwards."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from annotation.blinding.disclosure import Disclosure
from annotation.bulk import as_text
from annotation.grading.eyes import fields_read
from annotation.grading.policies import Resolution, Stage
from annotation.lesions.placing import Crop, crop_of
from annotation.lesions.shapes import drawings_in
from annotation.models import Assignment, Grade, Membership, Reading
from annotation.photographs.field_masks import shown_marks
from annotation.protocols.schema import Answers, Protocol

REQUEST = "reading__request"
CONSENSUS = f"{REQUEST}__photograph__consensus"


@dataclass(frozen=True)
class ComparedAnswer:
    """One question in words. An answer is empty where the question was not asked."""

    question: str
    own: str
    final: str
    differs: bool


@dataclass(frozen=True)
class Note:
    comment: str
    marks: list[dict[str, float]]
    shapes: Answers


@dataclass(frozen=True)
class Review:
    """A grade beside the final answers, for its grader. It names no photograph or other reader."""

    assignment: UUID
    graded_at: datetime
    lines: list[ComparedAnswer]
    own: Note
    adjudicator: Note
    protocol: Protocol
    crop: Crop
    other_fields: list[str]
    """The addresses of the other pictures that the grade of an eye covers."""


def overruled_grades(member: Membership) -> list[int]:
    """The ids of the grades that this person may now review, newest first."""
    project = member.project
    rulings = project.readings.filter(state=Reading.State.DONE, stage=Stage.ADJUDICATION)
    # Rulings are few beside a grader's grades. With the project in this filter, SQLite would
    # start from the grades.
    grades = Grade.objects.standing().filter(
        reading__request__in=rulings.values("request"),
        reading__reader=member.user,
        reading__stage=Stage.GRADING,
        reading__request=F(f"{CONSENSUS}__request"),
        reading__request__photograph__consensus__resolution=Resolution.ADJUDICATED,
    )
    recent = project.assignments.filter(
        user=member.user,
        state=Assignment.State.GRADED,
        ends_at__gt=timezone.now() - settings.AMEND_WINDOW,
    )
    records = grades.exclude(reading__assignment__in=recent).values_list(
        *("pk", f"{REQUEST}__photograph", f"{REQUEST}__protocol_version"),
        *(as_text("answers"), as_text(f"{CONSENSUS}__answers")),
    )
    protocols = {version.pk: version.protocol for version in project.protocol_versions.all()}

    @cache
    def differ(case: tuple[int, str, str]) -> bool:
        version, *answers = case
        return bool(protocols[version].differences([json.loads(each) for each in answers]))

    if not (overruled := [record[:2] for record in records if differ(record[2:])]):
        return []
    # These all have a consensus, so the person can be asked to read only those that await them.
    withheld = Disclosure(member).withheld(project.photographs.all())
    return sorted((pk for pk, photograph in overruled if photograph not in withheld), reverse=True)


def show_overruled(member: Membership, ids: Sequence[int]) -> list[Review]:
    """Some of `overruled_grades`. The person can never again grade their photographs."""
    related = (
        *("reading__assignment", f"{REQUEST}__protocol_version"),
        f"{REQUEST}__photograph__camera",
    )
    grades = Grade.objects.select_related(*related).in_bulk(ids)
    shown = Disclosure(member).show_opinions(
        (grades[pk] for pk in ids), lambda grade: grade.reading.request.photograph_id
    )
    rulings = rulings_in([grade.reading.request_id for grade in shown])
    pairs = ((grade, rulings[grade.reading.request_id]) for grade in shown)
    return [review(grade, ruling.answers, ruling) for grade, ruling in pairs]


def rulings_in(passes: Collection[int]) -> dict[int, Grade]:
    """By pass, the ruling that stands."""
    rulings = Grade.objects.standing().filter(
        reading__request__in=passes, reading__slot=Reading.ADJUDICATION_SLOT
    )
    return {each.reading.request_id: each for each in rulings.select_related("reading")}


def review(grade: Grade, final: Answers, ruling: Grade | None) -> Review:
    assignment, protocol = grade.reading.assignment, grade.reading.request.version.protocol
    assert assignment is not None
    own = grade.answers
    differences = protocol.differences([own, final])
    lines = [
        ComparedAnswer(
            question.text,
            question.label(own[question.name]) if question.name in own else "",
            question.label(final[question.name]) if question.name in final else "",
            question.name in differences,
        )
        for question in protocol.questions
        if question.name in own | final
    ]
    crop = crop_of(grade.reading.request.photograph)
    notes = _note(grade), _note(ruling) if ruling else Note("", [], drawings_in(final))
    fields = [
        reverse("api:assignment-companion", args=[assignment.pk, number])
        for number, _ in enumerate(fields_read(grade.reading.request), 1)
    ]
    return Review(assignment.pk, assignment.ends_at, lines, *notes, protocol, crop, fields)


def _note(grade: Grade) -> Note:
    return Note(grade.comment, shown_marks(grade), drawings_in(grade.answers))
