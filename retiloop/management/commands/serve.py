import os
import socket
import sys
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from filelock import FileLock, Timeout

from jobs.broker import forget_all
from jobs.dispatch import take_back
from jobs.models import Job, Queue, Status
from jobs.registry import load_tasks
from retiloop.management.commands import web
from retiloop.on_demand import OnDemandWorkers, end_standby
from retiloop.supervisor import Supervisor
from retiloop.upkeep import keep_up


class Command(web.Command):
    help = "Run the web server, the workers, the sweep and any receiver or watcher, until Ctrl-C."

    def handle(self, *, host: str, port: int, processes: int, **options: Any) -> None:
        lock = FileLock(settings.HOME / "serve.lock", timeout=0)
        try:
            with lock, self.listen(host, port) as listener:
                self.prepare()
                self.serve(listener, processes)
        except Timeout:
            raise CommandError(f"Retiloop is already serving {settings.HOME}.") from None

    def prepare(self) -> None:
        if settings.DICOM_ADDRESS:
            from learning.arrivals.dicom import listen

            # A port that is taken, or a bad certificate, would only have it restarted for ever.
            listen().server_close()
        forget_all()  # The jobs' rows are the truth, so old messages can go.
        Job.objects.filter(status=Status.QUEUED).update(sent_at=None)

    def serve(self, listener: socket.socket, processes: int) -> None:
        with Supervisor() as supervisor:
            supervisor.start("web", web.gunicorn(listener, processes), [listener.fileno()])
            for name, wanted in ("receive", settings.DICOM_ADDRESS), ("watch", settings.WATCH_ROOT):
                if wanted:
                    supervisor.start(name, [sys.executable, "-m", "retiloop", name])
            workers = OnDemandWorkers(supervisor)
            workers.report_standby()  # Or the first pages would say that there is no worker.
            self.announce(os.environ["RETILOOP_URL"])
            self.stdout.flush()
            keep_up(
                every_tick=[workers.tend],
                every_sweep=[workers.keep_screening_warm],
                # So that nothing is left to import when a batch's last label comes.
                on_new_grades=[partial(workers.wake, [Queue.SHORT]), load_tasks],
            )
        take_back([os.getpid(), *supervisor.pids.values()])
        end_standby()
