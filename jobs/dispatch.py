"""Getting jobs to workers, and back from dead ones."""

import logging
import socket
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from celery import current_app
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from jobs.models import UNFINISHED, Job, Status
from jobs.registry import find_task

logger = logging.getLogger(__name__)

SILENCE = timedelta(seconds=45)
RESEND = timedelta(seconds=60)
MAX_DEATHS = 3


def enqueue(task: str, *, after: Job | None = None, lock: str = "", **arguments: Any) -> Job:
    """Store a job, and tell a worker once the caller's transaction has committed."""
    job = Job.objects.create(
        task=task, queue=find_task(task).queue, after=after, lock=lock, arguments=arguments
    )
    transaction.on_commit(send_ready)
    return job


def send_ready() -> None:
    """Announce ready jobs, and again those that nobody took: a broker can lose a message."""
    now = timezone.now()
    for job in Job.objects.ready().filter(Q(sent_at=None) | Q(sent_at__lt=now - RESEND)):
        try:
            current_app.send_task("jobs.run", [job.pk], queue=job.queue, retry=False)
        except Exception as error:  # Each transport has errors of its own.
            logger.warning("%s waits, because the broker cannot be reached: %s", job, error)
            return
        Job.objects.filter(pk=job.pk).update(sent_at=now)


def sweep() -> None:
    """Take jobs back from workers that fell silent, and announce whatever is ready."""
    silent = Job.objects.filter(status=Status.RUNNING, heartbeat_at__lt=timezone.now() - SILENCE)
    if silent.exists():
        reason = f"Its worker died {MAX_DEATHS} times. It may have run out of memory."
        stop(silent.filter(deaths__gte=MAX_DEATHS - 1), Status.FAILED, reason)
        silent.update(status=Status.QUEUED, sent_at=None, deaths=F("deaths") + 1)
    send_ready()


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def take_back(pids: Iterable[int]) -> None:
    """Queue again the jobs of processes that were stopped on purpose. That is no death."""
    theirs = Job.objects.filter(status=Status.RUNNING, worker__in=[*map(worker_name, pids)])
    theirs.update(status=Status.QUEUED, sent_at=None)


@transaction.atomic
def stop(jobs: QuerySet[Job], status: Status, error: str = "") -> None:
    """End these jobs, and cancel the ones that wait for them."""
    if ids := list(
        jobs.filter(status__in=UNFINISHED).select_for_update().values_list("pk", flat=True)
    ):
        Job.objects.filter(pk__in=ids).update(
            status=status, error=error, finished_at=timezone.now()
        )
        stop(Job.objects.filter(after__in=ids), Status.CANCELLED)
