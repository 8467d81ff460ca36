import os
import socket
import sys
from functools import partial
from typing import Any

from celery import current_app
from django.conf import settings
from django.core.management.base import CommandError
from filelock import FileLock, Timeout

from jobs.dispatch import take_back
from jobs.heartbeat import report_alive
from jobs.models import Job, Queue, Status
from retiloop.management.commands import web
from retiloop.supervisor import Supervisor
from retiloop.upkeep import do_chores, ticks


class Command(web.Command):
    help = "Run the web server, the workers and the sweep, until Ctrl-C."

    def handle(self, *, host: str, port: int, processes: int, **options: Any) -> None:
        lock = FileLock(settings.HOME / "serve.lock", timeout=0)
        try:
            with lock, self.listen(host, port) as listener:
                self.prepare()
                self.serve(listener, processes)
        except Timeout:
            raise CommandError(f"Retiloop is already serving {settings.HOME}.") from None

    def prepare(self) -> None:
        # The jobs' rows are the truth, so old messages can go.
        if settings.CELERY_BROKER_URL.startswith("sqla"):
            with current_app.connection_for_write() as broker:
                for queue in Queue:
                    broker.default_channel.queue_purge(queue.value)
        Job.objects.filter(status=Status.QUEUED).update(sent_at=None)

    def serve(self, listener: socket.socket, processes: int) -> None:
        commands = {
            "web": web.gunicorn(listener, processes),
            **{q: [sys.executable, "-m", "retiloop", "worker", q] for q in Queue.values},
        }
        with Supervisor(commands, inherit=[listener.fileno()]) as supervisor:
            for queue in Queue.values:  # Or the first pages would say that there is no worker.
                report_alive(queue, supervisor.pids[queue])
            self.announce(os.environ["RETILOOP_URL"])
            self.stdout.flush()
            for _ in ticks():
                do_chores(partial(take_back, supervisor.restart_dead(), died=True))
        take_back([os.getpid(), *supervisor.pids.values()])
