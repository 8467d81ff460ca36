"""Seeing jobs to their end from the command line, whether or not workers are running."""

import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from typing import Self

from django.core.management.base import CommandError
from tqdm import tqdm

from jobs.dispatch import sweep, take_back, worker_name
from jobs.models import Job, Status, Worker

POLL_SECONDS = 0.1
POLLS_A_SWEEP = 10
PATIENCE_SECONDS = 5
"""How long a job is left to the workers, which are warm, if any is alive for its queue."""


class Foreground:
    """Runs what no worker takes, in one process for each queue, which serves all of its jobs.

    That keeps torch and FAISS apart, and imports each of them once.
    """

    def __init__(self) -> None:
        self._helpers: dict[str, subprocess.Popen[bytes]] = {}
        self._ready_since: dict[tuple[int, int], float] = {}
        self._offered: set[tuple[int, int]] = set()
        """Both by a job's id and attempt."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        for helper in self._helpers.values():
            helper.kill()
            helper.communicate()
        take_back(helper.pid for helper in self._helpers.values())

    def finish(self, job: Job, label: str) -> Job:
        """Wait for the job's end, and show the progress of whoever claims it."""
        family = Job.objects.with_parts(job.pk)
        job.refresh_from_db()
        with tqdm(desc=label, disable=None, leave=False) as bar:
            for poll in count():
                if job.finished:
                    break
                if poll % POLLS_A_SWEEP == 0:
                    sweep()
                self._bury_dead(job)
                if ready := family.ready().first():
                    self._offer(ready)
                bar.total = job.total
                bar.update(job.done - bar.n)
                time.sleep(POLL_SECONDS)
                job.refresh_from_db()
        return job

    def _offer(self, job: Job) -> None:
        attempt = (job.pk, job.attempt)
        if attempt in self._offered:
            return
        if job.queue not in self._helpers:
            waited = time.monotonic() - self._ready_since.setdefault(attempt, time.monotonic())
            if waited < PATIENCE_SECONDS and Worker.objects.alive().filter(role=job.queue).exists():
                return
            self._helpers[job.queue] = subprocess.Popen(
                [sys.executable, "-m", "retiloop", "run_jobs"],
                stdin=subprocess.PIPE,
                bufsize=0,
                process_group=0,
            )
        pipe = self._helpers[job.queue].stdin
        assert pipe
        with suppress(BrokenPipeError):  # The next poll finds it dead.
            pipe.write(b"%d\n" % job.pk)
        self._offered.add(attempt)

    def _bury_dead(self, job: Job) -> None:
        for queue, helper in list(self._helpers.items()):
            if helper.poll() is None:
                continue
            if not Job.objects.filter(status=Status.RUNNING, worker=worker_name(helper.pid)):
                raise CommandError(f"The process for {job} ended before it began the work.")
            self._helpers.pop(queue).communicate()
            self._offered.clear()
            take_back([helper.pid], died=True)


def finish(job: Job, label: str) -> Job:
    """`Foreground.finish`, for a command that has only one job."""
    with Foreground() as foreground:
        return foreground.finish(job, label)
