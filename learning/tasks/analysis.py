"""What a manager asks of a model: its curve, similar photographs, heatmaps and robustness."""

from annotation.models import Camera, Photograph
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.cached_jobs import store_answer
from learning.models import RobustnessTest


# Patch models can take minutes, and batches are picked on the short queue.
@task("learning.rescore_patches", "Draw a patch model's learning curve", queue=Queue.LONG)
@task("learning.rescore", "Draw a learning curve", queue=Queue.SHORT)
def rescore(attempt: Attempt, *, camera_id: int) -> None:
    from learning.analysis.learning_curve import rescore

    store_answer(attempt, rescore(Camera.objects.get(pk=camera_id)))


@task("learning.find_similar", "Find similar photographs", queue=Queue.SHORT)
def find_similar(attempt: Attempt, *, photograph_id: int) -> None:
    from learning.embeddings.similarity import find_similar

    store_answer(attempt, find_similar(Photograph.objects.get(pk=photograph_id)))


@task("learning.draw_map", "Draw the map", queue=Queue.SHORT)
def draw_map(attempt: Attempt, *, camera_id: int) -> None:
    from learning.embeddings.similarity import draw_map

    store_answer(attempt, draw_map(Camera.objects.get(pk=camera_id)))


@task("learning.heatmap", "Draw a heatmap", queue=Queue.LONG)
def heatmap(attempt: Attempt) -> None:
    from learning.analysis.drawing_heatmaps import draw_heatmap

    draw_heatmap(attempt)


@task("learning.robustness", "Test robustness", queue=Queue.LONG)
def robustness(attempt: Attempt) -> None:
    from learning.analysis.robustness import measure

    measure(attempt, RobustnessTest.objects.get(job=attempt.job_id))
