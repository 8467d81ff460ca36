import logging
import os
import signal
import socket
import sys
import threading
from typing import Any

from celery import current_app
from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import DatabaseError, connection
from filelock import FileLock, Timeout

from annotation.importing.background import discard_expired
from annotation.management.base import RetiloopCommand
from frontend.first_admin import first_admin_path
from jobs.dispatch import sweep, take_back
from jobs.models import Job, Queue, Status
from learning.automatic import start_due_rounds
from learning.doubts import restore_unreadable
from retiloop.supervisor import Supervisor

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2


class Command(RetiloopCommand):
    help = "Run the web server and the workers, until Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        try:
            with FileLock(settings.HOME / "serve.lock", timeout=0), _listen(host, port) as listener:
                self.prepare()
                self.serve(listener)
        except Timeout:
            raise CommandError(f"Retiloop is already serving {settings.HOME}.") from None

    def prepare(self) -> None:
        # The jobs' rows are the truth, so old messages can go. Opening the broker here also
        # creates its tables before two workers can race to.
        if settings.CELERY_BROKER_URL.startswith("sqla"):
            with current_app.connection_for_write() as broker:
                for queue in Queue:
                    broker.default_channel.queue_purge(queue.value)
        Job.objects.filter(status=Status.QUEUED).update(sent_at=None)

    def serve(self, listener: socket.socket) -> None:
        address = _address(listener)
        os.environ["RETILOOP_URL"] = address
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: stopping.set())
        with Supervisor(_commands(listener), inherit=[listener.fileno()]) as supervisor:
            self.announce(address)
            self.stdout.flush()
            while not stopping.wait(SWEEP_SECONDS):
                supervisor.restart_dead()
                try:
                    sweep()
                    discard_expired()
                    start_due_rounds()
                    restore_unreadable()
                except DatabaseError as error:
                    logger.warning("The database cannot be reached: %s", error)
                    connection.close()
        take_back(supervisor.pids)

    def announce(self, address: str) -> None:
        self.stdout.write(f"Retiloop is at {address}/ and keeps its data in {settings.HOME}")
        if path := first_admin_path():
            self.stdout.write(f"Make the first admin with this one-time link: {address}{path}")


def _listen(host: str, port: int) -> socket.socket:
    """Bound here and handed to gunicorn, so the address works from the moment it is printed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}") from None


def _address(listener: socket.socket) -> str:
    if settings.PUBLIC_URL and not settings.DEMO:
        return settings.PUBLIC_URL.geturl()
    host, port, *_ = listener.getsockname()
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _commands(listener: socket.socket) -> dict[str, list[str]]:
    web = [
        *(sys.executable, "-m", "gunicorn", "retiloop.wsgi", f"--bind=fd://{listener.fileno()}"),
        *("--workers=2", "--threads=8", "--graceful-timeout=3", "--log-level=warning"),
        "--no-control-socket",
    ]
    celery = [sys.executable, "-m", "celery", "--quiet", "--app=retiloop.celery", "worker"]
    workers = {
        f"{queue} worker": [*celery, f"--queues={queue}", f"--hostname={queue}@%h"]
        for queue in Queue
    }
    return {"web server": web, **workers}
