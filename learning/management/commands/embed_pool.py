from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.grading.consensus import locked
from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.storing import find_camera
from annotation.typed_json import as_json
from inference.encoders.recipe import Recipe
from jobs.dispatch import enqueue
from jobs.foreground import finish
from jobs.models import UNFINISHED, Job, Status
from learning.embeddings.store import Ensemble
from learning.rounds.lifecycle import plan_of


class Command(RetiloopCommand):
    help = "Embed a camera's whole pool, on all workers. Rounds go on meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--camera", required=True)

    def handle(self, *, project: str, **options: Any) -> None:
        camera = find_camera(find_project(project), options["camera"])
        plan, lock = plan_of(camera.project), f"pool:{camera.pk}"
        if plan.fine_tune:
            raise CommandError("This project fine-tunes, so its next round would embed anew.")
        members = as_json(plan.pool_recipes)
        with locked(camera.project_id):
            job = Job.objects.filter(lock=lock, status__in=UNFINISHED).first() or enqueue(
                "learning.embed_pool", lock=lock, camera_id=camera.pk, recipes=members
            )
        if finish(job, "embed").status != Status.DONE:
            raise CommandError(f"Embedding ended as {job.status}. {job.error}".strip())
        pool = camera.photographs.training().in_pool()
        recipes = [Recipe(**fields) for fields in job.arguments["recipes"]]
        embedded = pool.filter(Ensemble(camera, recipes).embedded)
        self.stdout.write(f"{embedded.count():,} of the pool's {pool.count():,} are embedded.")
