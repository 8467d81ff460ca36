"""Which photographs a person's figures must leave out. With n = 1, a figure is a grade."""

from django.db.models import QuerySet

from annotation.blinding import seen_by
from annotation.models import Membership, Photograph
from annotation.policies import Stage
from annotation.queue.grading import recently_graded
from annotation.sight import may_read


def withheld_from(member: Membership, among: QuerySet[Photograph]) -> set[int]:
    """The ids of those, unseen, that this person may still read or whose grade they may amend."""
    amendable = recently_graded(member).filter(stage=Stage.GRADING).values("request__photograph")
    at_stake = (may_read(member) | among.filter(pk__in=amendable)) & among
    return set(at_stake.exclude(seen_by(member.user, member.project)).values_list("pk", flat=True))
