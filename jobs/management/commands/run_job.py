from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from jobs.runner import run_job


class Command(BaseCommand):
    help = "Run one queued job in this process, unless a worker already has it."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job_id", type=int)

    def handle(self, *, job_id: int, **options: Any) -> None:
        run_job(job_id)
