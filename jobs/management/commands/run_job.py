from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from jobs.models import Job
from jobs.runner import run_job


class Command(BaseCommand):
    help = "Run one queued job and its parts in this process, except what a worker already has."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job_id", type=int)

    def handle(self, *, job_id: int, **options: Any) -> None:
        while job := Job.objects.with_parts(job_id).ready().first():
            run_job(job.pk)
