"""Sending stored events, from threads of the sweep, so that none waits for a worker.

Each webhook has at most one thread in all the sweeps, so a dead receiver holds up only itself. An
event is recorded after it is sent, and so arrives at least once.
"""

import json
import logging
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from socket import gaierror
from typing import Self

import requests
import standardwebhooks
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation import bulk
from annotation.models import Delivery, Webhook
from annotation.models.webhooks import FAILING
from jobs.models import UNFINISHED
from jobs.outages import outage_behind

logger = logging.getLogger(__name__)

Send = Callable[[requests.PreparedRequest], requests.Response]

TIMEOUT_SECONDS = 10
TURN_SECONDS = 1
"""A turn's outcomes are written together, since each commit keeps SQLite's graders waiting."""
MOST_IN_A_TURN = 500
LEASE = timedelta(seconds=60)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(minutes=5)
FIRST_REST, LONGEST_REST = timedelta(seconds=1), timedelta(seconds=30)
OLD_SECRET_SIGNS = timedelta(days=1)
ATTEMPTS_KEPT = 10
SHORT_REPLY_BYTES = 10_000
GRACE_SECONDS = 2


class WebhookSender:
    """A chore that starts a turn for each webhook with something to send, and waits for none."""

    def __init__(self) -> None:
        self._turns: dict[int, threading.Thread] = {}

    def __enter__(self) -> Self:
        return self

    def __call__(self) -> None:
        self._turns = {pk: turn for pk, turn in self._turns.items() if turn.is_alive()}
        for pk in webhooks_with_work():
            if pk not in self._turns:
                self._turns[pk] = threading.Thread(target=_in_thread, args=[pk], daemon=True)
                self._turns[pk].start()

    def __exit__(self, *failure: object) -> None:
        """Let the turns record what they have sent, or it would be sent again."""
        deadline = time.monotonic() + GRACE_SECONDS
        for turn in self._turns.values():
            turn.join(max(0, deadline - time.monotonic()))


def webhooks_with_work() -> list[int]:
    return [pk for pk in _free().values_list("pk", flat=True) if _due(pk).exists()]


def take_turn(webhook_id: int) -> None:
    """Send what is due for a second or so, unless another sweep has claimed the webhook."""
    row, lease = Webhook.objects.filter(pk=webhook_id), timezone.now() + LEASE
    if not _free().filter(pk=webhook_id).update(busy_until=lease) or not (webhook := row.first()):
        return
    was_failing, tried = webhook.failing, list(_send_due(webhook))
    rest = timedelta()
    if webhook.failing:
        rest = _doubled(FIRST_REST, webhook.failures - FAILING, LONGEST_REST)
        if not was_failing:
            logger.warning("%s, at %s, is failing. Its events wait.", webhook, webhook.host)
    with transaction.atomic():
        changed = ["status", "attempts", "last_attempts", "due_at"]
        bulk.update(Delivery, changed, [vars(each) for each in tried])
        # The lease is gone if an admin has meanwhile asked for another try.
        row.filter(busy_until=lease).update(
            failures=webhook.failures, busy_until=timezone.now() + rest
        )


def _in_thread(webhook_id: int) -> None:
    try:
        take_turn(webhook_id)
    except Exception as error:
        outage = outage_behind(error)
        logger.error(outage or "Sending to a webhook failed.", exc_info=not outage)
    finally:
        connection.close()


def _free() -> QuerySet[Webhook]:
    return Webhook.objects.filter(_passed("busy_until", LEASE), paused=False)


def _due(webhook_id: int) -> QuerySet[Delivery]:
    waiting = Delivery.objects.filter(webhook=webhook_id, status=Delivery.Status.WAITING)
    return waiting.filter(_passed("due_at", LONGEST_RETRY)).exclude(after__status__in=UNFINISHED)


def _passed(field: str, longest_wait: timedelta) -> Q:
    """A time further ahead than the longest wait means that the clock has been set back."""
    now = timezone.now()
    return Q(**{f"{field}__lte": now}) | Q(**{f"{field}__gt": now + 2 * longest_wait})


def _send_due(webhook: Webhook) -> Iterator[Delivery]:
    """Yields those that were tried, unsaved, and keeps count in `webhook.failures`."""
    order = ["rank", "due_at", "pk"]
    if webhook.failing:
        # Events that the receiver always refuses must not keep the others from their first try.
        due = list(_due(webhook.pk).order_by("attempts", *order)[:1])
    else:
        due = list(_due(webhook.pk).order_by(*order)[:MOST_IN_A_TURN])
    deadline = time.monotonic() + TURN_SECONDS
    with _connection_to(webhook.url) as send:
        for delivery in due:
            accepted, outcome = _post(send, webhook, delivery)
            _note_attempt(delivery, accepted, outcome)
            webhook.failures = 0 if accepted else webhook.failures + 1
            yield delivery
            if webhook.failing or time.monotonic() > deadline:
                return


def _note_attempt(delivery: Delivery, accepted: bool, outcome: str) -> None:
    now = timezone.now()
    delivery.status = Delivery.Status.DELIVERED if accepted else Delivery.Status.WAITING
    delivery.due_at = now + _doubled(FIRST_RETRY, delivery.attempts, LONGEST_RETRY)
    delivery.attempts += 1
    attempt = {"at": now.isoformat(), "outcome": outcome}
    delivery.last_attempts = [*delivery.last_attempts, attempt][-ATTEMPTS_KEPT:]


def _doubled(first: timedelta, times: int, most: timedelta) -> timedelta:
    return min(first * (1 << min(times, 16)), most)


@contextmanager
def _connection_to(url: str) -> Iterator[Send]:
    """Sends through the adapter: a session reads all of a redirect, even one that it ignores."""
    with requests.Session() as session:
        settings = session.merge_environment_settings(
            url, proxies={}, stream=True, verify=None, cert=None
        )
        yield partial(session.get_adapter(url).send, timeout=TIMEOUT_SECONDS, **settings)


def _post(send: Send, webhook: Webhook, delivery: Delivery) -> tuple[bool, str]:
    """Whether the receiver accepted it, and what happened. Nothing that it says is kept."""
    body = json.dumps(delivery.payload, separators=(",", ":")).encode()
    request = requests.Request(
        "POST", webhook.url, _headers(webhook, str(delivery.key), body, timezone.now()), data=body
    )
    try:
        reply = send(request.prepare())
    except (OSError, ValueError) as error:
        return False, _in_words(error)
    with reply, suppress(OSError, ValueError):
        if int(reply.headers.get("Content-Length", "")) <= SHORT_REPLY_BYTES:
            reply.raw.drain_conn()  # So that the connection can be used again.
    outcome = str(reply.status_code)
    with suppress(ValueError):
        outcome += f" {HTTPStatus(reply.status_code).phrase}"
    if reply.is_redirect:
        outcome += ". Redirects are not followed"
    return 200 <= reply.status_code < 300, outcome


def _headers(webhook: Webhook, key: str, body: bytes, now: datetime) -> dict[str, str]:
    secrets = [webhook.secret]
    if webhook.old_secret and now < webhook.secret_made_at + OLD_SECRET_SIGNS:
        secrets.append(webhook.old_secret)
    signatures = (standardwebhooks.Webhook(secret).sign(key, now, body) for secret in secrets)
    return {
        "Content-Type": "application/json",
        "User-Agent": "Retiloop",
        "webhook-id": key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


_CAUSES: dict[type[BaseException], str] = {
    requests.exceptions.ProxyError: "The proxy failed",
    ssl.SSLCertVerificationError: "Its certificate is not trusted",
    ssl.SSLError: "TLS failed",
    gaierror: "Its host name is not known",
    ConnectionRefusedError: "The connection was refused",
    TimeoutError: f"No answer within {TIMEOUT_SECONDS} seconds",
}


def _in_words(error: BaseException | None) -> str:
    """An error's own message would quote the address."""
    while error:
        for kind, words in _CAUSES.items():
            if isinstance(error, kind):
                return words
        error = error.__cause__ or error.__context__
    return "The connection failed"
