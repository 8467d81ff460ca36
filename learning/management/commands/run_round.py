from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.storing import find_camera
from jobs.foreground import Foreground
from jobs.models import UNFINISHED, Job, Status
from learning.rounds.lifecycle import round_picking, start_round
from learning.training.evaluation import summary
from methods.selection.strategies.registry import STRATEGIES


class Command(RetiloopCommand):
    help = "Run a round for one camera to its end: embed, queue a batch, train and evaluate."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--camera", required=True)
        parser.add_argument("--strategy", choices=list(STRATEGIES))

    def handle(self, *, project: str, strategy: str | None, **options: Any) -> None:
        camera = find_camera(find_project(project), options["camera"])
        if round := round_picking(camera):
            self.stdout.write(f"{round} is already under way, with {round.strategy}. Finishing it.")
        else:
            round = start_round(actor=None, camera=camera, strategy=strategy)
        # Without workers, nobody else would end a round that was interrupted after its batch.
        earlier = camera.rounds.filter(number__lt=round.number).values("jobs")
        left_over = Job.objects.filter(pk__in=earlier, status__in=UNFINISHED).order_by("pk")
        told: dict[str, str] = {}
        with Foreground() as foreground:
            for step, job in round.steps.items():
                if foreground.finish(job, step).status != Status.DONE:
                    raise CommandError(f"{round} ended as {job.status}. {job.error}".strip())
                round.refresh_from_db()
                for name in round.steps:  # A step may add to an earlier one's note.
                    note = round.notes.get(name, "")
                    if news := note.removeprefix(told.get(name, "")).strip():
                        self.stdout.write(news)
                    told[name] = note
            for job in left_over:
                foreground.finish(job, "earlier round")
        if round.version:
            self.stdout.write("\n".join(summary(round.version)))
        self.stdout.write(f"{round} is done.")
