from typing import Any

from django.core.management.base import CommandParser

from annotation.export import FORMATS, export_consensus
from annotation.management.base import RetiloopCommand, find_project


class Command(RetiloopCommand):
    help = "Write a project's consensus labels to standard output."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--format", choices=list(FORMATS), default="csv")

    def handle(self, *, project: str, format: str, **options: Any) -> None:
        table = export_consensus(actor=None, project=find_project(project))
        for line in FORMATS[format](table):
            self.stdout.write(line)
