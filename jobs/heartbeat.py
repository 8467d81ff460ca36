"""Workers saying that they are alive, and what it means when they do not."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery import current_app
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import Error, connection
from django.utils import timezone
from django.utils.text import get_text_list

from jobs.dispatch import worker_name
from jobs.models import Queue, Worker

logger = logging.getLogger(__name__)


@contextmanager
def beating(beat: Callable[[], object]) -> Iterator[None]:
    """Call `beat` every few seconds, from a thread, while the block runs."""
    finished = threading.Event()

    def keep_beating() -> None:
        while not finished.wait(settings.HEARTBEAT.total_seconds()):
            try:
                beat()
            except Error as error:
                logger.warning("Missed a heartbeat: %s", error)
                connection.close()
        connection.close()

    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def report_alive(role: str, name: str = "") -> None:
    """For this process, unless another is named."""
    name = name or worker_name(os.getpid())
    worker = Worker(name=name, role=role, hears_broker=broker_answers(), seen_at=timezone.now())
    Worker.objects.bulk_create(
        [worker],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["role", "hears_broker", "seen_at"],
    )


def broker_answers() -> bool:
    try:
        with current_app.connection_for_write() as broker:
            return bool(broker.default_channel)  # Opening it pings Redis.
    except Exception:  # Each transport has errors of its own.
        return False


def hindrance() -> str:
    """Why background work is held up, if it is."""
    if getattr(default_storage, "spare_bytes", 1) <= 0:  # A bucket has no such limit.
        return "The server's disk is nearly full, so no file can be stored."
    alive = list(Worker.objects.alive())
    roles = {worker.role for worker in alive}
    unserved = [queue.value for queue in Queue if queue not in roles]
    if len(unserved) == len(Queue):
        return "No worker is alive, so background work waits."
    if not any(worker.hears_broker for worker in alive):
        return "The workers cannot reach the broker, so background work waits."
    if unserved:
        return f"No worker is alive for {get_text_list(list(unserved), 'or')} jobs, so those wait."
    if Worker.SWEEP not in roles:
        return "The sweep is not running, so no round starts by itself and no lost job is found."
    return ""
