"""What goes stale when a correction withdraws labels.

Only what was made while the labels stood goes stale. So undoing today's import leaves last month's
model as it was.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.db.models import Q, QuerySet

from annotation import clock
from annotation.models import Consensus, LabelWithdrawal, Project
from annotation.models.photographs import PhotographQuerySet
from learning.erasure.dependants import Label, labels_in, versions_resting_on
from learning.models import ModelVersion
from learning.versions.lookup import versions_of


@dataclass(frozen=True)
class Staleness:
    labels: list[Label]
    since: dict[tuple[int, bool], datetime]
    """When each camera first relied on one of them, and apart from that on one of a cohort."""
    versions: list[ModelVersion]

    @classmethod
    def without(cls, project: Project, consensuses: Iterable[QuerySet[Consensus]]) -> Self:
        labels = [label for each in consensuses for label in labels_in(each)]
        uses = [((each.camera, each.of_cohort), each.created_at) for each in labels]
        # A model of another camera may have borrowed them.
        uses += [((v.camera_id, False), v.created_at) for v in versions_resting_on(project, labels)]
        since = dict(sorted(uses, reverse=True))
        versions = [
            version
            for version in versions_of(project).order_by("camera", "number")
            if (first := since.get((version.camera_id, False)))
            if first <= max(version.created_at, version.judged_at or version.created_at)
        ]
        return cls(labels, since, versions)

    def record(self) -> None:
        """Call this in each transaction that withdraws some, since a round may end between two."""
        for (camera, of_cohort), since in self.since.items():
            LabelWithdrawal.objects.update_or_create(
                camera_id=camera,
                of_cohort=of_cohort,
                labelled_at=since,
                defaults={"withdrawn_at": clock.now()},
            )
            if not of_cohort:
                stale = Q(created_at__gte=since) | Q(pk__in=[each.pk for each in self.versions])
                # Without its digest, the next round trains anew even on the same labels.
                ModelVersion.objects.filter(stale, camera=camera).exclude(digest="").update(
                    digest=""
                )


def labels_of(photographs: PhotographQuerySet) -> QuerySet[Consensus]:
    """All that they have had. Those of a picture that is set aside are withdrawn already."""
    return Consensus.objects.filter(request__photograph__in=photographs.admitted())
