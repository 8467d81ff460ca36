from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.storing import find_camera
from learning.planning.assumptions import INPUTS
from learning.planning.planner import PoolVerdict, forecast_study


class Command(RetiloopCommand):
    help = "Say how many patients, readings and hours are left until the gate can answer."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--camera", help="leave it out to plan for a new one")
        for each in INPUTS:
            parser.add_argument(
                f"--{each.name.replace('_', '-')}",
                type=float,
                metavar="SHARE" if each.is_share else "NUMBER",
                help=f"{each.label.lower()}; unless given or measured, {each.default}",
            )

    def handle(self, *, project: str, camera: str | None, **options: Any) -> None:
        study = find_project(project)
        found = forecast_study(study, find_camera(study, camera) if camera else None, options)
        lines = [f"{found.headline} {found.advice}", *found.caveats]
        if found.verdict != PoolVerdict.REACHED:
            lines.append("Left until the gate can answer, with the 95% range:")
            lines += [f"  {name}: {r.value} ({r.low} to {r.high})" for name, r in found.rows]
            lines.append("It rests on:")
            lines += [f"  {a.input.label}: {a.text}, {a.source}" for a in found.assumptions]
        self.stdout.write(found.reword("\n".join(lines)))
