"""Which photographs a person may still be asked to read. Only `disclosure` imports this."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.blinding.amending import amendable_since, undisclosed_to
from annotation.blinding.exposure import seen_by
from annotation.grading.policies import Stage
from annotation.models import Membership, Photograph, Reading
from annotation.models.readings import CHECKS
from annotation.photographs.eyes import of_any_field, photographs_of


def hidden_from(member: Membership) -> QuerySet[Photograph]:
    """The photographs that this person may still be asked to grade, or whose grade may change."""
    awaited = Q(pk__in=_awaited_from(member))
    if member.grader:
        awaited |= Q(consensus=None)
    photographs = member.project.photographs
    may_grade = photographs.filter(awaited & ~seen_by(member.user, member.project))
    return may_grade | photographs.filter(undisclosed_to(member))


def may_adjudicate(member: Membership) -> QuerySet[Photograph]:
    """The photographs whose grades this person may see, but with no name, purpose or score."""
    if not member.adjudicator:
        return member.project.photographs.none()
    own = Reading.objects.filter(
        request__superseded=False, reader=member.user, state=Reading.State.DONE
    ).exclude(request__purpose__in=CHECKS)
    graded = of_any_field(
        member.project, "pk", lambda pk: Q(Exists(own.filter(request__photograph=OuterRef(pk))))
    )
    return member.project.photographs.filter(~graded, consensus=None)


def may_read(member: Membership) -> QuerySet[Photograph]:
    """The photographs that this person may still be asked to grade or to adjudicate."""
    return hidden_from(member) | may_adjudicate(member)


def in_hand(member: Membership) -> Q:
    """A filter for the photographs that await this very person's grade, or that they may amend."""
    amendable = member.project.assignments.filter(
        amendable_since(timezone.now()), user=member.user, stage=Stage.GRADING
    )
    # From one list SQLite looks the photographs up. With two, it scans the project.
    amendable_ids = photographs_of(member.project, amendable, "request__photograph")
    return Q(pk__in=_awaited_from(member).union(amendable_ids))


def _awaited_from(member: Membership) -> QuerySet[Reading, Any]:
    readings = member.project.readings.filter(
        state__in=Reading.UNFILLED, stage=Stage.GRADING, reader=member.user
    )
    return photographs_of(member.project, readings, "request__photograph")


def one_of(photographs: QuerySet[Photograph], photograph: str = "pk") -> Exists:
    """A filter for the rows whose `photograph` is one of these. It never lists them all."""
    return Exists(photographs.filter(pk=OuterRef(photograph)))
