"""The webhook events of a screening."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from annotation.models import Project, WebhookEvent
from annotation.webhooks.events import announce, announce_each, has_webhooks
from jobs.models import STOPPED
from learning.models import ScreenedEye, Screening

_SAID = ("pk", "recommendation", "urgent", "lack", "probabilities")


class _Results(NamedTuple):
    images: list[Any]
    eyes: list[Any]
    visits: list[Any]

    @classmethod
    def of(cls, screening: Screening) -> "_Results":
        eyes = ScreenedEye.objects.filter(visit__screening=screening)
        kinds = screening.images.all(), eyes, screening.visits.all()
        return cls(*(list(rows.values_list(*_SAID, named=True)) for rows in kinds))

    @property
    def urgent_visits(self) -> set[int]:
        return {visit.pk for visit in self.visits if visit.urgent}


@contextmanager
def announcing_results(project: Project, screening: Screening) -> Iterator[None]:
    """Announce whatever the block changes in the screening's results. It runs under the lock."""
    if not has_webhooks(project):
        yield
        return
    before = _Results.of(screening)
    yield
    if (after := _Results.of(screening)) == before:
        return
    had_results = any(image.recommendation for image in before.images)
    event = WebhookEvent.SCREENING_UPDATED if had_results else WebhookEvent.SCREENING_FINISHED
    ids = {"screening": screening.pk}
    urgent = [ids | {"visit": pk} for pk in sorted(after.urgent_visits - before.urgent_visits)]
    # The API gives no results until the job has ended, and a receiver will ask at once.
    announce_each(project, event, [ids], after_job=screening.job_id)
    announce_each(project, WebhookEvent.SCREENING_URGENT, urgent, after_job=screening.job_id)


def announce_failed_screenings(ended_jobs: Collection[int]) -> None:
    failed = Screening.objects.filter(job__in=ended_jobs, job__status__in=STOPPED)
    for screening in failed.select_related("camera__project"):
        announce(screening.camera.project, WebhookEvent.SCREENING_FAILED, screening=screening.pk)
