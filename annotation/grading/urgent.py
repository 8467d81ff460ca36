"""Urgent findings: listing them for managers, who may also be among the readers."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import F, QuerySet, TextChoices

from annotation.blinding.disclosure import Disclosure
from annotation.grading.policies import Resolution, Stage
from annotation.models import (
    Consensus,
    Grade,
    Membership,
    Purpose,
    Reading,
    ReadingRequest,
    UrgentFinding,
    WebhookEvent,
)
from annotation.models.readings import TRAINEES_CASES
from annotation.protocols.schema import Answers
from annotation.webhooks.events import announce


class FindingStanding(TextChoices):
    """What the grader who reported a finding says now."""

    STANDS = "stands", "The finding stands"
    CHANGED = "changed", "Another urgent finding"
    WITHDRAWN = "withdrawn", "Withdrawn"


class Confirmation(TextChoices):
    """What the photograph's consensus says of its urgency."""

    PENDING = "pending", "None yet"
    EXCLUDED = "excluded", "Excluded"
    URGENT = "urgent", "Urgent"
    DISPUTED = "disputed", "Graders differ"
    NOT_CONFIRMED = "not_confirmed", "Not confirmed"


@dataclass(frozen=True)
class ShownFinding:
    finding: UrgentFinding
    answers_now: Answers
    """The reporting grader's, after any amendment."""
    confirmation: Confirmation
    nameless: bool
    """Whether the grader's name is withheld, because the viewer may adjudicate."""

    @property
    def amended(self) -> bool:
        return self.answers_now != self.finding.grade.answers

    @property
    def standing(self) -> FindingStanding:
        protocol = self.finding.request.version.protocol
        urgent_now = protocol.urgent_answers(self.answers_now)
        if protocol.urgent_answers(self.finding.grade.answers) <= urgent_now:
            return FindingStanding.STANDS
        return FindingStanding.CHANGED if urgent_now else FindingStanding.WITHDRAWN


def visible_to(member: Membership) -> QuerySet[UrgentFinding]:
    """One list, so that paging never separates a manager from the findings that still wait."""
    return (
        member.project.urgent_findings.exclude(Disclosure(member).hidden("photograph"))
        .select_related(
            "acknowledged_by",
            "grade__reading__reader",
            "request__protocol_version",
            "photograph__patient",
            "photograph__consensus__request__protocol_version",
        )
        .order_by(F("acknowledged_at").desc(nulls_first=True), "pk")
    )


def show(member: Membership, findings: Sequence[UrgentFinding]) -> list[ShownFinding]:
    """These findings as they stand now. The member then counts as having seen their grades."""
    shown = Disclosure(member).show_findings(findings)
    amendments = Grade.objects.filter(reading__in=[each.grade.reading_id for each in findings])
    answers_now = dict(amendments.order_by("revision").values_list("reading", "answers"))
    grades = _graders_answers([c.request_id for f in findings if (c := f.photograph.consensus)])
    return [
        ShownFinding(
            finding,
            answers_now[finding.grade.reading_id],
            _confirmation(finding.photograph.consensus, grades),
            nameless,
        )
        for finding, nameless in shown
    ]


def waiting_unseen(member: Membership) -> QuerySet[UrgentFinding]:
    hidden = Disclosure(member).hidden("photograph")
    return member.project.urgent_findings.filter(hidden, acknowledged_at=None)


def reveal(member: Membership) -> None:
    """Give up grading the photographs whose findings wait unseen."""
    Disclosure(member).reveal(waiting_unseen(member).values_list("photograph", flat=True))


def _graders_answers(request_ids: Collection[int]) -> dict[int, dict[int, Answers]]:
    """By pass and then by reading, each grader's latest answers."""
    grades = Grade.objects.filter(
        reading__request__in=request_ids,
        reading__stage=Stage.GRADING,
        reading__state=Reading.State.DONE,
    )
    answers: dict[int, dict[int, Answers]] = defaultdict(dict)
    rows = grades.order_by("revision").values_list("reading__request", "reading", "answers")
    for request, reading, given in rows:
        answers[request][reading] = given
    return answers


def _confirmation(
    consensus: Consensus | None, grades: dict[int, dict[int, Answers]]
) -> Confirmation:
    if consensus is None:
        return Confirmation.PENDING
    if consensus.resolution == Resolution.EXCLUDED:
        return Confirmation.EXCLUDED
    # Without a ruling, a consensus omits every question on which the graders differ at all. They
    # may still share the urgent answer, so their own grades decide.
    ruled = consensus.resolution == Resolution.ADJUDICATED
    deciding = [consensus.answers] if ruled else grades[consensus.request_id].values()
    urgent = [consensus.request.version.protocol.is_urgent(answers) for answers in deciding]
    if not any(urgent):
        return Confirmation.NOT_CONFIRMED
    return Confirmation.URGENT if all(urgent) else Confirmation.DISPUTED


def report_if_urgent(request: ReadingRequest, grade: Grade) -> None:
    """Report the grade's urgent answers, except those whose earlier report still stands."""
    _report(request, grade)
    if grade.revision:
        # An amendment may withdraw the report that stood for a colleague's answer too.
        colleagues = Grade.objects.standing().filter(reading__request=request)
        for theirs in colleagues.exclude(reading=grade.reading_id).exclude(reading__reader=None):
            _report(request, theirs)


def _report(request: ReadingRequest, grade: Grade) -> None:
    news = request.version.protocol.urgent_answers(grade.answers)
    if not news or request.purpose in (Purpose.GOLD, *TRAINEES_CASES):
        return
    photograph = request.photograph
    earlier = photograph.urgent_findings.all()
    for finding in earlier.filter(request=request) if request.counts else earlier:
        news -= _upheld(finding)
    if news:
        finding = photograph.urgent_findings.create(
            project_id=photograph.project_id, request=request, grade=grade
        )
        ids = {"photograph": photograph.pk, "finding": finding.pk}
        announce(photograph.project, WebhookEvent.GRADING_URGENT, **ids)


def _upheld(finding: UrgentFinding) -> set[tuple[str, str]]:
    since = finding.grade.reading.grades.filter(revision__gte=finding.grade.revision)
    protocol = finding.request.version.protocol
    return set.intersection(*(protocol.urgent_answers(grade.answers) for grade in since))
