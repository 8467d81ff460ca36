"""The periodic sweep: what must happen though nobody asks. Several may run at once."""

import time
from collections.abc import Sequence

from django.conf import settings
from django.db.models import Max

from annotation.importing.background import discard_expired
from annotation.models import Grade
from annotation.photographs.originals import recheck_damaged_originals
from annotation.webhooks.log import prune_deliveries
from annotation.webhooks.sending import WebhookSender
from frontend.submissions import discard_old_submissions
from jobs.broker import forget_delivered
from jobs.dispatch import sweep
from jobs.models import Worker
from learning.arrivals.erasing import delete_unnamed_files
from learning.arrivals.receiving import start_due_placing
from learning.rounds.lifecycle import start_due_rounds
from learning.training.label_errors import restore_unreadable
from retiloop.ticking import Chore, do_chores, ticks

CHORES: list[Chore] = [
    sweep,
    discard_expired,
    start_due_rounds,
    start_due_placing,
    restore_unreadable,
    discard_old_submissions,
    recheck_damaged_originals,
    forget_delivered,
    prune_deliveries,
]
PAUSE_SECONDS = min(2, settings.HEARTBEAT.total_seconds())
TIDY_SECONDS = 600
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
    tidy = Seldom(delete_unnamed_files, TIDY_SECONDS)
    with WebhookSender() as send_webhooks:
        each_tick: list[Chore] = [watch, send_webhooks, *every_tick]
        for _ in ticks(Worker.SWEEP, TICK_SECONDS):
            if time.monotonic() - swept_at >= PAUSE_SECONDS:
                failed = not do_chores([*each_tick, *every_sweep, *CHORES, tidy])
                swept_at = time.monotonic()
            elif not failed:  # Or an outage would fill the log.
                failed = not do_chores(each_tick)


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


class Seldom:
    """A chore that does this other at its first call, and then only every so many seconds."""

    def __init__(self, chore: Chore, seconds: float) -> None:
        self._chore, self._seconds = chore, seconds
        self._done_at = -float("inf")

    def __call__(self) -> None:
        if time.monotonic() - self._done_at >= self._seconds:
            self._done_at = time.monotonic()
            self._chore()
