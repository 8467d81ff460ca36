"""Reader studies: a fixed set of photographs for named readers, beside the consensus."""

import random
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from annotation import audit
from annotation.blinding.disclosure import Disclosure
from annotation.blinding.exposure import seen_by
from annotation.errors import Refusal
from annotation.export.spreadsheets import csv_lines
from annotation.grading.assignment import readable_by
from annotation.grading.consensus import drop, locked
from annotation.grading.requests import PRIORITY
from annotation.models import (
    Assignment,
    Grade,
    Photograph,
    Project,
    Purpose,
    ReaderStudy,
    Reading,
    ReadingRequest,
    User,
)
from annotation.photographs.eyes import first_fields
from annotation.photographs.gallery import PhotographFilter

MOST_PHOTOGRAPHS = 1000
MOST_READERS = 20


@dataclass(frozen=True)
class Progress:
    name: str
    read: int
    waiting: int
    skipped: int
    sighted: int
    """Unread photographs whose grades the reader has since been shown."""

    @property
    def total(self) -> int:
        return self.read + self.waiting + self.skipped + self.sighted


def possible_readers(project: Project) -> QuerySet[User]:
    members = project.memberships.in_study().filter(trainee=False).values("user")
    return User.objects.filter(pk__in=members, is_active=True).order_by("username")


def start_study(
    *,
    name: str,
    readers: Collection[User],
    choice: PhotographFilter,
    sample: int | None = None,
) -> tuple[ReaderStudy, dict[User, int]]:
    """Start a reader study.

    Also count, for each reader, the photographs that they cannot read blind.

    The manager who makes it is the choice's member.
    """
    actor, project = choice.member.user, choice.member.project
    if not 1 <= len(readers) <= MOST_READERS:
        raise Refusal(f"A study takes from 1 to {MOST_READERS} readers.")
    if strangers := set(readers) - set(possible_readers(project)):
        raise Refusal(f"{strangers.pop()} is not a member of this project, or is a trainee.")
    ids = _choose(choice.qs.admitted(), sample)
    with locked(project.pk) as project:
        if choice.tells_labels:
            choice.show(ids)  # Choosing them by their labels has told the manager those labels.
        if project.protocol.grades_eyes:
            ids = first_fields(ids)
        chosen = project.photographs.filter(pk__in=ids)
        blind = {
            reader: list(chosen.exclude(seen_by(reader, project)).values_list("pk", flat=True))
            for reader in readers
        }
        if not any(blind.values()):
            raise Refusal("These readers have seen the grades of every one of these photographs.")
        study = project.reader_studies.create(name=name)
        audit.record(actor, "study.started", project, study=study.pk, photographs=len(ids))
    for reader, theirs in blind.items():
        with locked(project.pk):  # One reader at a time, so that graders never wait for long.
            # An order of their own, so that tiredness does not fall on the same photographs.
            _send(study, project, reader, random.sample(theirs, len(theirs)))
    return study, {r: spared for r, theirs in blind.items() if (spared := len(ids) - len(theirs))}


def close_study(*, actor: User, study: ReaderStudy) -> int:
    """Withdraw what has not been read, and count it."""
    with locked(study.project_id) as project:
        unread = _readings(study).filter(state__in=Reading.UNFILLED)
        if count := unread.count():
            drop(unread)
            audit.record(actor, "study.closed", project, study=study.pk, withdrawn=count)
    return count


def with_counts(studies: QuerySet[ReaderStudy]) -> QuerySet[ReaderStudy]:
    """Add each study's counts of readings. A pass that has no reading was withdrawn."""
    return studies.annotate(
        photographs=Count("requests__photograph", distinct=True),
        sent=Count("requests"),
        read=Count("requests", Q(requests__readings__state=Reading.State.DONE)),
        withdrawn=Count("requests", Q(requests__readings=None)),
    )


def progress(study: ReaderStudy) -> list[Progress]:
    readers = User.objects.filter(pk__in=_readings(study).values("reader")).order_by("username")
    return [_progress(study, reader) for reader in readers]


def still_reading(study: ReaderStudy, user: User) -> bool:
    return _waiting(study, user).exists()


def export_answers(*, actor: User, study: ReaderStudy) -> Iterator[str]:
    """CSV with a row for each reader and photograph. The actor can grade none of them again."""
    if still_reading(study, actor):
        raise Refusal("You are a reader in this study. Finish your own readings first.")
    grades = list(
        Grade.objects.standing()
        .filter(reading__request__study=study)
        .select_related("reading__reader", "reading__request__photograph__consensus")
        .order_by("reading__request__photograph", "reading__reader__username")
    )
    Disclosure.to(actor, study.project).reveal({g.reading.request.photograph_id for g in grades})
    audit.record(actor, "study.exported", study.project, study=study.pk)

    protocol = study.requests.earliest("pk").version.protocol
    names = [*protocol.question_names, *(target.name for target in protocol.targets)]
    questions = {question.name: question for question in protocol.questions}

    def row(grade: Grade) -> Iterator[object]:
        photograph = grade.reading.request.photograph
        final = photograph.consensus
        yield from (photograph.pk, photograph.name, str(grade.reading.reader))
        own = grade.answers | protocol.findings(grade.answers)
        for said in own, final.answers | final.targets if final else {}:
            for name, answer in zip(names, map(said.get, names), strict=True):
                yield questions[name].as_text(answer) if isinstance(answer, list) else answer
        yield from (final and final.resolution, grade.seconds, grade.comment)

    shown = [*map(protocol.target_name, names)]
    header = ["photograph", "file", "reader", *shown, *(f"consensus_{name}" for name in shown)]
    return csv_lines([*header, "resolution", "seconds", "comment"], map(row, grades))


def _choose(photographs: QuerySet[Photograph], sample: int | None) -> list[int]:
    found = photographs.count()
    if not found:
        raise Refusal("No photograph matches. Choose others in the gallery.")
    if sample and sample > found:
        raise Refusal(f"A sample of {sample:,} needs more than the {found:,} that match.")
    if (sample or found) > MOST_PHOTOGRAPHS:
        raise Refusal(
            f"A study takes at most {MOST_PHOTOGRAPHS:,} photographs, and {found:,} match. "
            "Ask for a random sample, or choose fewer in the gallery."
        )
    return random.sample(list(photographs.values_list("pk", flat=True)), sample or found)


def _send(study: ReaderStudy, project: Project, reader: User, ids: list[int]) -> None:
    requests = ReadingRequest.objects.bulk_create(
        ReadingRequest(
            photograph_id=pk,
            purpose=Purpose.STUDY,
            priority=PRIORITY[Purpose.STUDY],
            protocol_version=project.protocol_version,
            study=study,
        )
        for pk in ids
    )
    Reading.objects.bulk_create(
        Reading(project=project, request=request, reader=reader, rank=request.priority)
        for request in requests
    )


def _readings(study: ReaderStudy) -> QuerySet[Reading]:
    return Reading.objects.filter(request__study=study)


def _waiting(study: ReaderStudy, reader: User) -> QuerySet[Reading]:
    readable = readable_by(study.project, reader).filter(state=Reading.State.OPEN)
    readings = readable | Reading.objects.filter(state=Reading.State.HELD)
    return readings.filter(request__study=study, reader=reader)


def _progress(study: ReaderStudy, reader: User) -> Progress:
    theirs = _readings(study).filter(reader=reader)
    read, waiting = theirs.filter(state=Reading.State.DONE).count(), _waiting(study, reader).count()
    skipped = theirs.filter(request__assignments__state=Assignment.State.SKIPPED).count()
    sighted = theirs.count() - read - waiting - skipped
    return Progress(reader.username, read, waiting, skipped, sighted)
