"""The one wrapper that runs a job."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobs.dispatch import send_ready, stop, worker_name
from jobs.models import Job, Status
from jobs.registry import find_task

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5


class Superseded(Exception):
    """The job was cancelled, or given to another worker."""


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
        with _heartbeat(attempt):
            find_task(job.task).work(attempt, **job.arguments)
    except Superseded:
        logger.info("%s was cancelled or taken over.", job)
    except Exception as error:
        logger.exception("%s failed.", job)
        stop(attempt.row, Status.FAILED, str(error) or type(error).__name__)
    else:
        attempt.row.update(status=Status.DONE, finished_at=timezone.now())
        send_ready()


@contextmanager
def _heartbeat(attempt: Attempt) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            try:
                attempt.row.update(heartbeat_at=timezone.now())
            except DatabaseError as error:
                logger.warning("Job %s missed a heartbeat: %s", attempt.job_id, error)
            finally:
                connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
