"""What an export of predictions or embeddings lacks."""

from typing import Any

from annotation.models import Camera
from inference.encoders.recipe import Recipe
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.exports.computing import COMPUTE, SCORE_FILES, Wanted, compute
from learning.exports.scores import score_files

task(SCORE_FILES, "Score photographs for an export", queue=Queue.LONG)(score_files)


@task(COMPUTE, "Prepare an export", queue=Queue.SHORT)
def compute_for_export(
    attempt: Attempt,
    *,
    camera_id: int,
    split: str,
    recipes: list[dict[str, Any]],
    version_id: int | None,
) -> None:
    camera = Camera.objects.get(pk=camera_id)
    version = camera.versions.get(pk=version_id) if version_id else None
    compute(attempt, Wanted(camera, split, [Recipe(**fields) for fields in recipes], version))
