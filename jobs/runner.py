"""The one wrapper that runs a job."""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from jobs.dispatch import gather_parts, interrupt, send_ready, stop, worker_name
from jobs.heartbeat import beating
from jobs.models import Job, Status
from jobs.outages import DATABASE_DOWN, outage_behind
from jobs.registry import find_task, report_ended

logger = logging.getLogger(__name__)


class Superseded(Exception):
    """The job was cancelled, or given to another worker."""


class Prerequisite(Exception):
    """Other work must come first. A job that raises this waits for that work, and starts again."""

    def __init__(self, message: str, *, task: str, parts: Sequence[dict[str, Any]]) -> None:
        super().__init__(message)
        self.task, self.parts = task, parts


@dataclass(frozen=True)
class Attempt:
    """One worker's hold on a job. A task reports and writes through it."""

    job_id: int
    number: int

    @property
    def row(self) -> QuerySet[Job]:
        """The job, for as long as it is still this attempt's."""
        return Job.objects.filter(pk=self.job_id, attempt=self.number, status=Status.RUNNING)

    def progress(self, done: int, total: int) -> None:
        if not self.row.update(done=done, total=total):
            raise Superseded

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that only the job's current attempt can open."""
        with transaction.atomic():
            # The update locks the row, so nobody can take the job over before the commit.
            if not self.row.update(heartbeat_at=timezone.now()):
                raise Superseded
            yield

    def split(self, task: str, parts: Sequence[dict[str, Any]], *, total: int) -> None:
        """Hand these arguments to a job each, for all workers to share, and end this attempt.

        The task returns after this. Once the parts are done it runs again, and finds them in
        `parts`. Their progress adds up to `total`.
        """
        queue = find_task(task).queue
        with self.writing():
            Job.objects.bulk_create(
                Job(task=task, queue=queue, whole_id=self.job_id, arguments=each) for each in parts
            )
            self.row.update(attempt=F("attempt") + 1, heartbeat_at=None, worker="", total=total)

    @property
    def parts(self) -> list[dict[str, Any]]:
        parts = Job.objects.filter(whole=self.job_id).order_by("pk")
        return list(parts.values_list("arguments", flat=True))


def run_job(job_id: int) -> None:
    """Run the job if it is ready and nobody else has it. Otherwise do nothing."""
    job = Job.objects.ready().filter(pk=job_id).first()
    if job is None:
        return
    attempt = Attempt(job.pk, job.attempt + 1)
    unclaimed = Job.objects.filter(pk=job.pk, attempt=job.attempt, status=Status.QUEUED)
    if not unclaimed.update(
        status=Status.RUNNING,
        attempt=attempt.number,
        heartbeat_at=timezone.now(),
        worker=worker_name(os.getpid()),
    ):
        return
    try:
        with beating(lambda: attempt.row.update(heartbeat_at=timezone.now())):
            _work(attempt, job)
    except Superseded:
        logger.info("%s was cancelled or taken over.", job)
    except Exception as error:
        if (outage := outage_behind(error)) == DATABASE_DOWN:
            logger.warning("%s lost the database, and will start again.", job)
            _record(partial(interrupt, attempt.row, "It kept losing its database connection."))
        else:
            logger.exception("%s failed.", job)
            reason = outage or str(error) or type(error).__name__
            _record(partial(stop, attempt.row, Status.FAILED, reason))
    else:
        _record(partial(_finish, attempt))
    gather_parts()
    send_ready()


def _work(attempt: Attempt, job: Job) -> None:
    try:
        find_task(job.task).work(attempt, **job.arguments)
    except Prerequisite as needed:
        done, wanted = attempt.parts, json.loads(json.dumps(needed.parts))  # Tuples become lists.
        if all(part in done for part in wanted):  # It did not help, so the job fails.
            raise
        attempt.split(needed.task, needed.parts, total=0)


@transaction.atomic
def _finish(attempt: Attempt) -> None:
    if attempt.row.update(status=Status.DONE, finished_at=timezone.now()):
        report_ended([attempt.job_id])


def _record(outcome: Callable[[], object]) -> None:
    """Wait for the database, if need be. Otherwise its outage would pass for a worker's death."""
    while True:
        try:
            outcome()
        except (OperationalError, InterfaceError) as error:
            if not outage_behind(error):
                raise
            connection.close()
            time.sleep(min(1, settings.HEARTBEAT.total_seconds()))
        else:
            return
