from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import DatabaseError
from filelock import FileLock, Timeout

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand
from annotation.models import Webhook
from retiloop.backups.restoring import restore


class Command(RetiloopCommand):
    help = "Fill an empty, stopped server from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        home = settings.HOME
        try:
            with FileLock(home / "serve.lock", timeout=0):
                made_at = restore(file)
        except Timeout:
            raise Refusal(f"Retiloop is serving {home}. Stop it first.") from None
        except (OSError, DatabaseError) as error:
            raise Refusal(f"{file} was not restored: {error}") from error
        self.stdout.write(f"Restored the backup of {made_at:%Y-%m-%d %H:%M} UTC.")
        if Webhook.objects.exists():
            self.stdout.write("Its webhooks are paused. An admin can resume them under /webhooks/.")
