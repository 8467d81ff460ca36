import os
from typing import Any

from annotation.management.base import RetiloopCommand
from jobs.dispatch import take_back
from retiloop.upkeep import keep_up


class Command(RetiloopCommand):
    help = "Run only the sweep, which recovers lost jobs and starts rounds that are due."

    def handle(self, **options: Any) -> None:
        keep_up()
        take_back([os.getpid()])
