"""The loop of a background process that is no worker: the sweep, the receiver or the watcher."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from django.db import connection

from jobs.heartbeat import beating, report_alive
from jobs.outages import outage_behind

logger = logging.getLogger(__name__)

Chore = Callable[[], object]


def ticks(role: str, seconds: float) -> Iterator[None]:
    """Tick until the process is told to stop, and meanwhile report it alive in this role."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    alive = partial(report_alive, role)
    alive()
    with beating(alive):
        yield
        while not stopping.wait(seconds):
            yield


def do_chores(chores: Sequence[Chore]) -> bool:
    """Do each chore, and say whether all went well. One that fails holds up no other."""
    outages, well = set(), True
    for chore in chores:
        try:
            chore()
        except Exception as error:
            well = False
            connection.close()
            if outage := outage_behind(error):
                outages.add(outage)
            else:
                logger.exception("A chore failed.")
    for outage in outages:
        logger.warning(outage)
    return well
