from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction
from pydantic import ValidationError

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand, find_project
from inference.finetuning.settings import Settings
from learning.models.plans import BUILT_IN_STARTER, NO_STARTER
from learning.rounds.backbones import describe, read_recipes
from learning.rounds.plan import choose_plan
from learning.rounds.presets import PRESETS
from learning.starters.choosing import choose_starter
from learning.starters.serving import starter_status, wants_starter
from learning.starters.starter import Starter
from methods.learners.registry import LEARNERS


class Command(RetiloopCommand):
    help = "Choose the model of a project's next rounds: a preset or timm backbones, and a learner."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--preset", choices=list(PRESETS))
        choice.add_argument(
            "--backbone",
            action="append",
            metavar="'NAME_OR_FOLDER [file=PATH mean=N std=N] [size=N] [stage=N] [patches]'",
            help="give it several times for an ensemble",
        )
        parser.add_argument("--learner", choices=list(LEARNERS), help="the kind of model to train")
        parser.add_argument(
            "--start-from",
            metavar=f"BUNDLE|{BUILT_IN_STARTER}|{NO_STARTER}",
            help="the starter that a patch-level model builds on",
        )
        parser.add_argument(
            "--pick-by", metavar="NAME", help="the outside model that decides picks, or '' for none"
        )
        tuning = parser.add_mutually_exclusive_group()
        tuning.add_argument(
            "--fine-tune", nargs="*", metavar="KEY=VALUE", help="such as epochs=10 frozen=0.94"
        )
        tuning.add_argument("--no-fine-tune", action="store_true")

    def handle(self, *, preset: str | None, backbone: list[str] | None, **options: Any) -> None:
        project = find_project(options["project"])
        tuning = {} if options["no_fine_tune"] else _fine_tune(options["fine_tune"])
        if backbone:
            _try_out(backbone)
        given: dict[str, Any] = {} if tuning is None else {"fine_tune": tuning}
        if learner := options["learner"]:
            given["learner"] = learner
        if options["pick_by"] is not None:
            given["pick_by"] = options["pick_by"]
        starter = options["start_from"]
        if starter not in (None, BUILT_IN_STARTER, NO_STARTER):
            if not Path(starter).is_file():
                raise Refusal(f"“{starter}” is not a file, {BUILT_IN_STARTER} or {NO_STARTER}.")
            starter = Starter.open(starter)
        # A starter is checked against the new plan, and refusing it leaves the old plan as it was.
        with transaction.atomic():
            plan = choose_plan(
                actor=None, project=project, preset=preset, backbones=backbone, **given
            )
            if starter:
                plan = choose_starter(actor=None, project=project, starter=starter)
        for recipe in plan.recipes:
            self.stdout.write(describe(recipe))
        self.stdout.write(f"Learner: {plan.learner}")
        if plan.pick_by:
            self.stdout.write(f"Picks by the outside model {plan.pick_by}")
        if starter or wants_starter(plan):
            self.stdout.write(starter_status(plan, project).note)
        if plan.fine_tune:
            settings = " ".join(f"{key}={value}" for key, value in plan.fine_tune.items())
            self.stdout.write(f"Fine-tuned with {settings}")


def _try_out(backbones: list[str]) -> None:
    from inference.encoders.network import BackboneUnavailable, try_out  # Loads torch.

    try:
        for recipe in read_recipes(backbones):
            try_out(recipe)
    except BackboneUnavailable as error:
        raise Refusal(str(error)) from error


def _fine_tune(pairs: list[str] | None) -> dict[str, Any] | None:
    if pairs is None:
        return None
    try:
        return Settings.model_validate(
            dict(pair.partition("=")[::2] for pair in pairs)
        ).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(f"--fine-tune {first['loc'][0]}: {first['msg'].lower()}.") from None
