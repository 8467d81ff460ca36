"""The log of deliveries: who may see what of it, and how long it is kept."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.bulk import among
from annotation.models import Delivery, Membership, User, Webhook, WebhookEvent
from annotation.webhooks.events import URGENT

logger = logging.getLogger(__name__)

TRIED_FOR = timedelta(days=3)
KEPT_FOR = timedelta(days=30)
CHUNK = 2000


def deliveries_for(viewer: User, webhook: Webhook) -> QuerySet[Delivery]:
    """Newest first, without those that would end the blindness of an admin who also grades.

    An urgent event tells of a grade or a score. A consensus tells a grader who can still amend
    that their colleague agreed.
    """
    fresh = Q(created_at__gt=timezone.now() - settings.AMEND_WINDOW)
    telling = Q(event__in=URGENT) | Q(fresh, event=WebhookEvent.CONSENSUS_REACHED)
    return webhook.deliveries.exclude(telling, project__in=projects_read_by(viewer)).order_by("-pk")


def projects_read_by(user: User) -> list[int]:
    reading = Membership.objects.filter(Q(grader=True) | Q(adjudicator=True), user=user)
    return list(reading.values_list("project", flat=True))


def prune_deliveries() -> None:
    """The periodic sweep. It takes a chunk at a time, and no write lock unless there is work."""
    waiting = Delivery.objects.filter(status=Delivery.Status.WAITING)
    if ids := _older_than(TRIED_FOR, waiting):
        count = waiting.filter(pk__in=among(ids)).update(status=Delivery.Status.FAILED)
        logger.warning("Gave up on %d events that no webhook's receiver had accepted.", count)
    ended = Delivery.objects.filter(status__in=[Delivery.Status.DELIVERED, Delivery.Status.FAILED])
    if ids := _older_than(KEPT_FOR, ended):
        ended.filter(pk__in=among(ids)).delete()


def _older_than(age: timedelta, deliveries: QuerySet[Delivery]) -> list[int]:
    old = deliveries.filter(queued_at__lt=timezone.now() - age)
    return list(old.values_list("pk", flat=True)[:CHUNK])
