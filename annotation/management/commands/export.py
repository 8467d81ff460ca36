from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.export.formats import FORMATS
from annotation.export.responses import stamp
from annotation.export.selection import Selection
from annotation.export.tables import export_table
from annotation.management.base import RetiloopCommand, find_project
from annotation.management.exporting import add_output, add_selection, format_for, write_output


def time(text: str) -> datetime:
    given = datetime.fromisoformat(text)
    return given if given.tzinfo else given.replace(tzinfo=UTC)


class Command(RetiloopCommand):
    help = "Write a project's consensus labels or individual grades to standard output."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        add_output(parser)
        add_selection(parser)
        parser.add_argument(
            "--changed-since",
            type=time,
            metavar="TIME",
            help="take only what has changed since the time that the last export printed",
        )

    def handle(self, *, project: str, format: str, output: Path | None, **options: Any) -> None:
        format, selection = format_for(output, format), Selection.among(options)
        table = export_table(
            actor=None, project=find_project(project), selection=selection, format=format
        )
        write_output(output, self.stdout, FORMATS[format].write(table.columns, table))
        if selection.changed_since:
            self.stderr.write(f"Next time, ask for --changed-since {stamp(table.as_of)}", str)
