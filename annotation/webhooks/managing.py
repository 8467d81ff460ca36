"""What an admin can do about webhooks. They belong to the site, not to a project."""

import secrets
from base64 import b64encode
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

import requests
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation import audit
from annotation.errors import Refusal
from annotation.models import Delivery, Project, User, Webhook, WebhookEvent
from annotation.models.webhooks import FAILING

SUBSCRIBABLE = [event for event in WebhookEvent if event != WebhookEvent.TEST]


def access_webhooks(user: User) -> QuerySet[Webhook]:
    if not user.is_superuser:
        raise PermissionDenied("Only an admin can manage webhooks.")
    return Webhook.objects.select_related("project")


@transaction.atomic
def add_webhook(
    *, actor: User | None, url: str, events: Collection[str], project: Project | None = None
) -> Webhook:
    webhook = Webhook.objects.create(
        url=_checked(url), events=_in_order(events), project=project, secret=_new_secret()
    )
    audit.record(actor, "webhook.added", webhook=webhook.pk, **_described(webhook))
    return webhook


@transaction.atomic
def change_webhook(*, actor: User | None, webhook: Webhook, **settings: Any) -> None:
    """Change its `url`, `events`, `project` or `paused`. Waiting events go to the new address."""
    if "url" in settings:
        settings["url"] = _checked(settings["url"])
    if "events" in settings:
        settings["events"] = _in_order(settings["events"])
    if changed := [name for name, value in settings.items() if getattr(webhook, name) != value]:
        was = _described(webhook)
        for name in changed:
            setattr(webhook, name, settings[name])
        webhook.save(update_fields=changed)
        _end_rest(webhook)
        now = _described(webhook)
        was = {name: value for name, value in was.items() if value != now[name]}
        audit.record(actor, "webhook.changed", webhook=webhook.pk, was=was, **now)


@transaction.atomic
def renew_secret(*, actor: User | None, webhook: Webhook) -> None:
    webhook.old_secret, webhook.secret = webhook.secret, _new_secret()
    webhook.secret_made_at = timezone.now()
    webhook.save(update_fields=["old_secret", "secret", "secret_made_at"])
    audit.record(actor, "webhook.secret_renewed", webhook=webhook.pk)


@transaction.atomic
def delete_webhook(*, actor: User | None, webhook: Webhook) -> None:
    audit.record(actor, "webhook.deleted", webhook=webhook.pk, host=webhook.host)
    webhook.delete()


@transaction.atomic
def send_test(*, actor: User | None, webhook: Webhook) -> Delivery:
    if webhook.paused:
        raise Refusal("This webhook is paused, so nothing is sent. Resume it first.")
    audit.record(actor, "webhook.tested", webhook=webhook.pk)
    _end_rest(webhook)
    return webhook.deliveries.create(
        event=WebhookEvent.TEST, data={"webhook": webhook.pk}, rank=Delivery.Rank.URGENT
    )


@transaction.atomic
def resend(*, actor: User | None, webhook: Webhook, delivery: Delivery | None = None) -> None:
    """Queue this delivery again under the same id, or else all that have failed."""
    chosen = {"pk": delivery.pk} if delivery else {"status": Delivery.Status.FAILED}
    now = timezone.now()
    if webhook.deliveries.filter(**chosen).update(
        status=Delivery.Status.WAITING, queued_at=now, due_at=now
    ):
        _end_rest(webhook)
        which = str(delivery.key) if delivery else "all that had failed"
        audit.record(actor, "webhook.resent", webhook=webhook.pk, delivery=which)


@transaction.atomic
def pause_after_restore() -> None:
    """The restored server may be a trial copy, which must not speak to the clinic's systems."""
    for webhook in Webhook.objects.filter(paused=False):
        change_webhook(actor=None, webhook=webhook, paused=True)


def _end_rest(webhook: Webhook) -> None:
    """The admin has probably mended something, and is waiting to see."""
    Webhook.objects.filter(pk=webhook.pk, failures__gte=FAILING).update(busy_until=timezone.now())


def _new_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


def _in_order(events: Collection[str]) -> list[str]:
    return [event.value for event in SUBSCRIBABLE if event in events]


def _checked(url: str) -> str:
    """Django's validator would refuse a host of one word, as hospitals and Compose have them."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        requests.Request("POST", url).prepare()
        (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise Refusal("Give a whole address, such as https://records.example.org/retiloop.")
    if "@" in parts.netloc:
        raise Refusal("Leave the name and password out. The signature shows who is sending.")
    return url


def _described(webhook: Webhook) -> dict[str, Any]:
    return {
        "host": webhook.host,
        "events": webhook.events,
        "for_project": webhook.project.slug if webhook.project else "all",
        "paused": webhook.paused,
    }
