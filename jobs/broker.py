"""Looking after the SQLite broker. Redis needs none of this."""

import sqlite3
from contextlib import closing, suppress

from celery import current_app
from django.conf import settings
from filelock import FileLock
from kombu.transport.sqlalchemy import Transport

from jobs.models import Queue

POLL_SECONDS = 0.04


def prepare_queue(queue: str) -> None:
    """Before a worker listens to it."""
    if _is_sqlite():
        # As a transport option, the interval would be passed on to SQLAlchemy, which refuses it.
        Transport.polling_interval = POLL_SECONDS
        # Its first user creates the broker's tables, and two must not race to.
        with FileLock(settings.HOME / "broker.lock"), current_app.connection_for_write() as broker:
            broker.default_channel.queue_declare(queue)


def forget_all() -> None:
    if _is_sqlite():
        with current_app.connection_for_write() as broker:
            for queue in Queue:
                broker.default_channel.queue_purge(queue.value)


def forget_delivered() -> None:
    """The SQLite broker keeps every message, and each poll reads them all: 50 ms at 100,000."""
    if _is_sqlite():
        address = f"{settings.BROKER_FILE.resolve().as_uri()}?mode=rw"
        # The workers report a broker that is busy or gone.
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE visible = 0")


def _is_sqlite() -> bool:
    return bool(settings.CELERY_BROKER_URL.startswith("sqla"))
