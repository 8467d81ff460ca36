import os
from typing import Any

from django.conf import settings

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand
from jobs.dispatch import take_back
from jobs.models import Worker
from learning.arrivals.watching import PAUSE_SECONDS, Watcher
from retiloop.ticking import do_chores, ticks


class Command(RetiloopCommand):
    help = "Run only the watcher of folders, within RETILOOP_WATCH_ROOT."

    def handle(self, **options: Any) -> None:
        if not settings.WATCH_ROOT:
            raise Refusal("RETILOOP_WATCH_ROOT is not set, so there is nothing to watch.")
        self.stdout.write(f"Watching the feeds' folders in {settings.WATCH_ROOT}.")
        self.stdout.flush()
        watcher = Watcher()
        for _ in ticks(Worker.WATCHER, PAUSE_SECONDS):
            do_chores([watcher])
        take_back([os.getpid()])
