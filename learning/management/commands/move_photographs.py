from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import RetiloopCommand, find_project
from learning.management.correcting import add_choice_of_photographs, chosen_photographs
from learning.sources.moving import move_photographs, preview_move


class Command(RetiloopCommand):
    help = "Move photographs to another camera, with their grades and their place in the queue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--to", required=True, help="a new or an existing camera")
        add_choice_of_photographs(parser)
        parser.add_argument("--dry-run", action="store_true", help="only say what it would touch")

    def handle(self, *, project: str, to: str, dry_run: bool, **options: Any) -> None:
        found = find_project(project)
        ids = chosen_photographs(found, options)
        if dry_run:
            move = preview_move(project=found, ids=ids, to=to)
        else:
            move = move_photographs(actor=None, project=found, ids=ids, to=to)
        self.stdout.write(move.account(dry_run=dry_run))
