from typing import Any

from django.core.management.base import CommandError

from annotation.management.base import RetiloopCommand
from jobs.dispatch import worker_name
from jobs.models import Worker


class Command(RetiloopCommand):
    help = "Fail unless a worker or sweep is alive on this machine. It is for health checks."

    def handle(self, **options: Any) -> None:
        if not Worker.objects.alive().filter(name__startswith=worker_name(pid="")).exists():
            raise CommandError("No worker or sweep on this machine has reported lately.")
