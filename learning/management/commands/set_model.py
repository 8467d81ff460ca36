from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand, find_project
from inference.network import BackboneUnavailable, try_out
from learning.backbones import describe, name_backbones, read_recipes
from learning.presets import PRESETS
from learning.rounds import change_plan, plan_of


class Command(RetiloopCommand):
    help = "Choose the networks of a project's next rounds: a preset, or any timm backbones."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("--preset", choices=list(PRESETS))
        choice.add_argument(
            "--backbone",
            action="append",
            metavar="'NAME_OR_FOLDER [size=N] [stage=N]'",
            help="give it several times for an ensemble",
        )

    def handle(self, *, preset: str | None, backbone: list[str], **options: Any) -> None:
        project = find_project(options["project"])
        if preset:
            change_plan(actor=None, project=project, **PRESETS[preset].settings)
        else:
            try:
                for recipe in read_recipes(backbone):
                    try_out(recipe)
            except BackboneUnavailable as error:
                raise Refusal(str(error)) from error
            name_backbones(actor=None, project=project, lines=backbone)
        for recipe_fields in plan_of(project).recipes:
            self.stdout.write(describe(recipe_fields))
