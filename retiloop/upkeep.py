"""The periodic sweep: what must happen though nobody asks. Several may run at once."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from django.conf import settings
from django.db import connection
from django.db.models import Max

from annotation.importing.background import discard_expired
from annotation.models import Grade
from annotation.photographs.originals import recheck_damaged_originals
from annotation.webhooks.log import prune_deliveries
from annotation.webhooks.sending import WebhookSender
from frontend.submissions import discard_old_submissions
from jobs.broker import forget_delivered
from jobs.dispatch import sweep
from jobs.heartbeat import beating, report_alive
from jobs.models import Worker
from jobs.outages import outage_behind
from learning.rounds.lifecycle import start_due_rounds
from learning.training.label_errors import restore_unreadable

logger = logging.getLogger(__name__)

Chore = Callable[[], object]

CHORES: list[Chore] = [
    sweep,
    discard_expired,
    start_due_rounds,
    restore_unreadable,
    discard_old_submissions,
    recheck_damaged_originals,
    forget_delivered,
    prune_deliveries,
]
PAUSE_SECONDS = min(2, settings.HEARTBEAT.total_seconds())
TICK_SECONDS = 0.2
"""Between sweeps, only what somebody is waiting for is looked at, in one query each."""


def keep_up(
    *,
    every_tick: Sequence[Chore] = (),
    every_sweep: Sequence[Chore] = (),
    on_new_grades: Sequence[Chore] = (),
) -> None:
    """Do the chores, and these too, until the process is told to stop."""
    watch, swept_at, failed = GradeWatch([start_due_rounds, *on_new_grades]), -float("inf"), False
    with WebhookSender() as send_webhooks:
        for _ in _ticks():
            if time.monotonic() - swept_at >= PAUSE_SECONDS:
                failed = not _do([watch, send_webhooks, *every_tick, *every_sweep, *CHORES])
                swept_at = time.monotonic()
            elif not failed:  # Or an outage would fill the log.
                failed = not _do([watch, send_webhooks, *every_tick])


class GradeWatch:
    """A chore that does these others if a grade has been stored since it last looked."""

    def __init__(self, chores: Sequence[Chore]) -> None:
        self._chores = chores
        self._newest: int | None = None

    def __call__(self) -> None:
        before, self._newest = self._newest, Grade.objects.aggregate(id=Max("pk", default=0))["id"]
        if before not in (None, self._newest):
            for chore in self._chores:
                chore()


def _ticks() -> Iterator[None]:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    alive = partial(report_alive, Worker.SWEEP)
    alive()
    with beating(alive):
        yield
        while not stopping.wait(TICK_SECONDS):
            yield


def _do(chores: Sequence[Chore]) -> bool:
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
                logger.exception("A chore of the sweep failed.")
    for outage in outages:
        logger.warning(outage)
    return well
