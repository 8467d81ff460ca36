"""Getting jobs to workers, and back from dead ones."""

import logging
import socket
from collections.abc import Iterable
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from jobs.models import UNFINISHED, Job, Queue, Status, Worker
from jobs.registry import find_task, report_ended

logger = logging.getLogger(__name__)

SILENCE = settings.SILENCE
MAX_DEATHS = 3
DIED = f"Its worker died {MAX_DEATHS} times. It may have run out of memory."


def enqueue(
    task: str,
    *,
    after: Job | None = None,
    lock: str = "",
    queue: Queue | None = None,
    **arguments: Any,
) -> Job:
    """Store a job, and tell a worker once the caller's transaction has committed.

    It goes to the task's own queue unless another is given.
    """
    queue = queue or find_task(task).queue
    job = Job.objects.create(task=task, queue=queue, after=after, lock=lock, arguments=arguments)
    transaction.on_commit(send_ready, robust=True)
    return job


def send_ready() -> None:
    """Announce ready jobs, and again those that nobody took: a broker can lose a message."""
    now = timezone.now()
    unsent = Q(sent_at=None) | Q(sent_at__lt=now - SILENCE)
    for job in Job.objects.ready().filter(unsent).order_by("pk"):
        try:
            current_app.send_task("jobs.run", [job.pk], queue=job.queue, retry=False)
        except Exception as error:  # Each transport has errors of its own.
            logger.warning("%s waits, because the broker cannot be reached: %s", job, error)
            return
        Job.objects.filter(pk=job.pk, attempt=job.attempt).update(sent_at=now)


def sweep() -> None:
    """Take jobs back from workers that fell silent, and announce whatever is ready."""
    _follow_clock_back()
    long_ago = timezone.now() - SILENCE
    interrupt(Job.objects.filter(status=Status.RUNNING, heartbeat_at__lt=long_ago), DIED)
    if (gone := Worker.objects.filter(seen_at__lt=long_ago)).exists():
        gone.delete()
    gather_parts()
    send_ready()


def _follow_clock_back() -> None:
    """After the clock is set back, a dead worker or a lost message would long pass for recent."""
    now, unfinished = timezone.now(), Job.objects.filter(status__in=UNFINISHED)
    for rows, field in [
        (unfinished, "heartbeat_at"),
        (unfinished, "sent_at"),
        (Worker.objects.all(), "seen_at"),
    ]:
        if (ahead := rows.filter(**{f"{field}__gt": now + SILENCE})).exists():
            ahead.update(**{field: now})


def gather_parts() -> None:
    """Give a split job its parts' progress. It fails if any does, and goes on after the last."""
    waiting = Job.objects.filter(status=Status.RUNNING, heartbeat_at=None)
    for whole in waiting.exclude(parts=None):
        row = waiting.filter(pk=whole.pk, attempt=whole.attempt)
        parts = whole.parts.only("whole", "status", "error", "done")
        if lost := next((p for p in parts if p.finished and p.status != Status.DONE), None):
            stop(row, Status.FAILED, lost.error)
        elif all(part.finished for part in parts):
            row.update(status=Status.QUEUED, sent_at=None, done=F("total"))
        elif (done := sum(part.done for part in parts)) != whole.done:
            row.update(done=done)


def interrupt(running: QuerySet[Job], reason: str) -> None:
    """Queue these again. One that keeps being interrupted fails, with the reason."""
    if running.exists():
        stop(running.filter(deaths__gte=MAX_DEATHS - 1), Status.FAILED, reason)
        running.update(status=Status.QUEUED, sent_at=None, deaths=F("deaths") + 1)


def worker_name(pid: int | str) -> str:
    return f"{socket.gethostname()}:{pid}"


def take_back(pids: Iterable[int], *, died: bool = False) -> None:
    """Queue again the jobs of this machine's processes that have ended, on purpose or not."""
    if not (names := list(map(worker_name, pids))):
        return
    theirs = Job.objects.filter(status=Status.RUNNING, worker__in=names)
    if died:
        interrupt(theirs, DIED)
    else:
        theirs.update(status=Status.QUEUED, sent_at=None)
    Worker.objects.filter(name__in=names).delete()


@transaction.atomic
def stop(jobs: QuerySet[Job], status: Status, error: str = "") -> None:
    """End these jobs, and cancel their parts and the jobs that wait for them."""
    unfinished = jobs.filter(status__in=UNFINISHED).order_by("pk").select_for_update()
    if ids := list(unfinished.values_list("pk", flat=True)):
        Job.objects.filter(pk__in=ids).update(
            status=status, error=error, finished_at=timezone.now()
        )
        stop(Job.objects.filter(Q(after__in=ids) | Q(whole__in=ids)), Status.CANCELLED)
        report_ended(ids)
