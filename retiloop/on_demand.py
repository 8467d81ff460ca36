"""The workers of `serve`. Each runs while it has work, and leaves after a while without any.

Only the end of a process gives back what torch and a round have taken.
"""

import os
import sys
import time
from collections.abc import Iterable

from django.conf import settings

from jobs.dispatch import take_back, worker_name
from jobs.heartbeat import report_alive
from jobs.models import UNFINISHED, Job, Queue, Status, Worker
from learning.screening.worker import latest_promoted
from retiloop.supervisor import Supervisor


class OnDemandWorkers:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._needed_at: dict[str, float] = {}
        """For each queue whose worker is running."""
        self._reported_at = -float("inf")

    def tend(self) -> None:
        """Start the workers that have jobs, and stop those that have long had none."""
        take_back(self._supervisor.restart_dead(), died=True)
        self.wake(self._queues_with_work())
        now = time.monotonic()
        for queue, needed_at in list(self._needed_at.items()):
            if now - needed_at > settings.WORKER_IDLE.total_seconds():
                self._stop(queue)
        if now - self._reported_at > settings.HEARTBEAT.total_seconds():
            self.report_standby()

    def wake(self, queues: Iterable[str]) -> None:
        """Have these queues' workers running, and count their idle time from now."""
        for queue in queues:
            if queue in self._needed_at:
                self._needed_at[queue] = time.monotonic()
            else:
                self._start(queue)

    def keep_screening_warm(self) -> None:
        """Somebody may be waiting at the camera, so a promoted model stays in memory."""
        if latest_promoted():
            self.wake([Queue.SCREENING])

    def report_standby(self) -> None:
        """A queue whose worker would start at once counts as served."""
        self._reported_at = time.monotonic()
        for queue in Queue.values:
            if queue not in self._needed_at:
                report_alive(queue, _standby_name(queue))

    def _queues_with_work(self) -> set[str]:
        if not (unfinished := Job.objects.filter(status__in=UNFINISHED)).exists():
            return set()
        ours = [worker_name(pid) for pid in self._supervisor.pids.values()]
        jobs = (
            unfinished.ready()
            | unfinished.filter(status=Status.RUNNING, worker__in=ours)
            # It is small, and can start while a round's earlier steps run.
            | unfinished.filter(status=Status.QUEUED, queue=Queue.SHORT)
        )
        return set(jobs.values_list("queue", flat=True).distinct())

    def _start(self, queue: str) -> None:
        pid = self._supervisor.start(queue, [sys.executable, "-m", "retiloop", "worker", queue])
        self._needed_at[queue] = time.monotonic()
        report_alive(queue, worker_name(pid))
        # Work is shared out by the number of workers, so this one must not count twice.
        Worker.objects.filter(name=_standby_name(queue)).delete()

    def _stop(self, queue: str) -> None:
        report_alive(queue, _standby_name(queue))  # First, so that no page finds it unserved.
        del self._needed_at[queue]
        take_back([self._supervisor.stop(queue)])
        # It may have left with a message that came at the last moment.
        Job.objects.filter(queue=queue, status=Status.QUEUED).update(sent_at=None)


def end_standby() -> None:
    Worker.objects.filter(name__in=[_standby_name(queue) for queue in Queue.values]).delete()


def _standby_name(queue: str) -> str:
    return f"{worker_name(os.getpid())} ({queue}, on standby)"
