import importlib
import os
import signal
import threading
import warnings
from functools import partial
from typing import Any

from celery import current_app, signals
from celery.exceptions import SecurityWarning
from django.core.management.base import CommandParser

from annotation.management.base import RetiloopCommand
from jobs.broker import prepare_queue
from jobs.dispatch import take_back
from jobs.heartbeat import beating, report_alive
from jobs.models import Queue
from learning.screening.worker import keep_warm

FOR_PICKING = ["learning.tasks", "learning.rounds.selection", "faiss"]
"""Imported before the first job, so that graders do not wait for them at the end of a batch."""


class Command(RetiloopCommand):
    help = "Run only a worker, for one queue. Start as many as you like, on any machines."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", choices=Queue.values)

    def handle(self, *, queue: str, **options: Any) -> None:
        # Celery warns root because a message could be a pickle. Ours are a job's id in JSON.
        warnings.simplefilter("ignore", SecurityWarning)
        os.environ["CELERY_SKIP_CHECKS"] = "true"  # They would load every page.
        signals.worker_shutting_down.connect(_leave_at_once)
        signals.worker_ready.connect(_take_over_termination)
        prepare_queue(queue)
        if queue == Queue.SCREENING:
            keep_warm()
        if queue == Queue.SHORT:
            for module in FOR_PICKING:
                importlib.import_module(module)
        report_alive(queue)
        with beating(partial(report_alive, queue)):
            current_app.worker_main(
                ["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}@%h"]
            )


def _take_over_termination(**details: Any) -> None:
    """Celery's own handler would print a line whenever `serve` lets an idle worker go."""
    signal.signal(signal.SIGTERM, lambda *_: _leave_at_once())


def _leave_at_once(**details: Any) -> None:
    """Celery would first finish the job, which can take hours. It is handed back instead."""

    def leave() -> None:
        try:
            take_back([os.getpid()])
        finally:
            os._exit(0)

    # From a thread, since the signal may have come in the middle of the job's transaction.
    threading.Thread(target=leave).start()
