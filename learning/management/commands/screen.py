from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import RetiloopCommand
from inference import command
from methods.decisions.recommendations import NOTICE


class Command(RetiloopCommand):
    help = f"Screen photographs with a bundle, as CSV on standard output. {NOTICE}"

    def add_arguments(self, parser: CommandParser) -> None:
        command.add_arguments(parser)

    def handle(self, **flags: Any) -> None:
        command.run(flags, write=self.stdout.write, tell=lambda note: self.stderr.write(note, str))
