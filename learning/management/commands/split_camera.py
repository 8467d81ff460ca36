from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.storing import find_camera
from learning.sources.survey import latest_survey, split_camera


class Command(RetiloopCommand):
    help = "Move sources, as find_sources numbered them, to cameras of their own."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument(
            "moves", nargs="+", metavar="SOURCE=CAMERA", help="such as 2=kowa; the others stay"
        )
        parser.add_argument("--camera", required=True)
        parser.add_argument("--dry-run", action="store_true", help="only say what it would touch")

    def handle(self, *, project: str, moves: list[str], dry_run: bool, **options: Any) -> None:
        camera, names = find_camera(find_project(project), options["camera"]), {}
        for move in moves:
            number, equals, name = move.partition("=")
            if not (equals and number.isdecimal()):
                raise CommandError(f"Write “{move}” as a source's number and a camera: 2=kowa.")
            names[int(number)] = name
        if not (survey := latest_survey(camera)):
            raise CommandError("Run find_sources first, which numbers the sources.")
        done = split_camera(actor=None, camera=camera, key=survey.key, names=names, dry_run=dry_run)
        for each in done:
            self.stdout.write(each.account(dry_run=dry_run))
