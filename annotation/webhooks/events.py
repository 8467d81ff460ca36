"""Storing an event in the transaction of its cause, so that the two commit or roll back together.

An event holds the project's slug and Retiloop's own ids. Receivers fetch the rest through the API,
which checks their rights and records what they have seen.
"""

from collections.abc import Mapping, Sequence
from uuid import uuid4

from django.db.models import Q, QuerySet

from annotation import bulk
from annotation.compiled import compiled_once
from annotation.models import Delivery, Project, Webhook, WebhookEvent

URGENT = [WebhookEvent.GRADING_URGENT, WebhookEvent.SCREENING_URGENT]
# An import can give 100,000 labels at once, and nothing else should wait behind them.
RANKS = dict.fromkeys(URGENT, Delivery.Rank.URGENT) | {
    WebhookEvent.CONSENSUS_REACHED: Delivery.Rank.BULK
}


def announce(project: Project, event: WebhookEvent, **ids: int | str) -> None:
    announce_each(project, event, [ids])


def announce_each(
    project: Project,
    event: WebhookEvent,
    subjects: Sequence[Mapping[str, int | str]],
    *,
    after_job: int | None = None,
) -> None:
    """Store an event for each of these sets of ids. Without a webhook, this costs one query."""
    if not subjects:
        return
    rank = int(RANKS.get(event, Delivery.Rank.ORDINARY))
    for webhook_id, events in _webhooks_of(project.pk):
        if event in events:
            prototype = Delivery(
                webhook_id=webhook_id, project=project, event=event, rank=rank, after_id=after_job
            )
            rows = [
                {
                    "key": uuid4(),
                    "photograph_id": ids.get("photograph"),
                    "data": {"project": project.slug, **ids},
                }
                for ids in subjects
            ]
            bulk.insert(prototype, rows)


def has_webhooks(project: Project) -> bool:
    return bool(_webhooks_of(project.pk))


@compiled_once
def _webhooks_of(project: int) -> QuerySet[Webhook, tuple[int, list[str]]]:
    theirs = Webhook.objects.filter(Q(project=None) | Q(project=project))
    return theirs.order_by().values_list("pk", "events")
