"""The list of urgent findings, for a manager who may also be one of the readers."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, QuerySet

from annotation.blinding import expose, hidden_from
from annotation.models import Grade, Membership, UrgentFinding
from annotation.sight import among, expose_consensus, may_adjudicate, one_of


def visible_to(member: Membership) -> QuerySet[UrgentFinding]:
    """One list, so that paging never separates a manager from the findings that still wait."""
    changed = Grade.objects.filter(reading=OuterRef("grade__reading"), pk__gt=OuterRef("grade"))
    return (
        member.project.urgent_findings.filter(~one_of(hidden_from(member), "photograph"))
        .select_related(
            "acknowledged_by",
            "grade__reading__reader",
            "request__protocol_version",
            "photograph__patient",
            "photograph__consensus__request__protocol_version",
        )
        .annotate(amended=Exists(changed.exclude(answers=OuterRef("grade__answers"))))
        .order_by(F("acknowledged_at").desc(nulls_first=True), "pk")
    )


def show(member: Membership, findings: Collection[UrgentFinding]) -> set[int]:
    """Call this before they are sent. It gives the photographs whose graders stay nameless."""
    others = [each for each in findings if each.grade.reading.reader_id != member.user.pk]
    expose(user=member.user, project=member.project, photographs=[f.photograph for f in others])
    ids = [finding.photograph_id for finding in findings]
    expose_consensus(member, ids)
    return among(may_adjudicate(member), ids)


def waiting_unseen(member: Membership) -> QuerySet[UrgentFinding]:
    hidden = one_of(hidden_from(member), "photograph")
    return member.project.urgent_findings.filter(hidden, acknowledged_at=None)


def reveal(member: Membership) -> None:
    """Give up grading the photographs whose findings wait unseen."""
    photographs = [each.photograph for each in waiting_unseen(member).select_related("photograph")]
    expose(user=member.user, project=member.project, photographs=photographs)
