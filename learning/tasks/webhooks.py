"""The webhook events that the end of a job causes."""

from collections.abc import Collection

from annotation.models import WebhookEvent
from annotation.webhooks.events import announce
from jobs.registry import when_jobs_end
from learning.models import Round
from learning.screening.announcing import announce_failed_screenings

when_jobs_end(announce_failed_screenings)


@when_jobs_end
def announce_finished_rounds(ended_jobs: Collection[int]) -> None:
    """A round ends with its last step, which is cancelled if an earlier one fails."""
    rounds = Round.objects.filter(jobs__in=ended_jobs).select_related("camera__project")
    for round in set(rounds):
        if [*round.steps.values()][-1].pk in ended_jobs:
            ids: dict[str, int | str] = {"round": round.pk, "status": round.status.value}
            announce(round.camera.project, WebhookEvent.ROUND_FINISHED, **ids)
