import sys
from typing import Any

from django.core.management.base import BaseCommand

from jobs.runner import run_job


class Command(BaseCommand):
    help = "Run the jobs whose ids come on standard input, except those that a worker already has."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        for line in sys.stdin:
            run_job(int(line))
