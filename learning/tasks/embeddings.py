"""Embedding that all long workers share."""

from typing import Any

from annotation.models import Camera
from inference.encoders.recipe import Recipe
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.embeddings import extraction
from learning.embeddings.extraction import rebuild_shard
from learning.embeddings.outlines import TASK, find_outlines_again
from learning.embeddings.store import REBUILD

task("learning.embed_chunk", "Embed some photographs", queue=Queue.LONG)(extraction.embed_chunk)
task(REBUILD, "Repair embeddings", queue=Queue.LONG)(rebuild_shard)


@task("learning.embed_pool", "Embed the pool", queue=Queue.LONG)
def embed_pool(attempt: Attempt, *, camera_id: int, recipes: list[dict[str, Any]]) -> None:
    camera = Camera.objects.get(pk=camera_id)
    extraction.embed_pool(attempt, camera, [Recipe(**fields) for fields in recipes])


@task("learning.embed_again", "Embed again", queue=Queue.LONG)
def embed_again(attempt: Attempt, *, camera_id: int) -> None:
    extraction.embed_again(attempt, Camera.objects.get(pk=camera_id))


task(TASK, "Find the fields' outlines again", queue=Queue.LONG)(find_outlines_again)
