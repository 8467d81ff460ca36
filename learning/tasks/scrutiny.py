"""Heatmaps and robustness. Both need torch, and neither may keep a screening waiting."""

from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.models import RobustnessTest


@task("learning.heatmap", queue=Queue.LONG)
def heatmap(attempt: Attempt) -> None:
    from learning.explaining import draw_heatmap

    draw_heatmap(attempt)


@task("learning.robustness", queue=Queue.LONG)
def robustness(attempt: Attempt) -> None:
    from learning.robustness import measure

    measure(attempt, RobustnessTest.objects.get(job=attempt.job_id))
