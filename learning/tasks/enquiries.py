"""What a manager's page asks of a worker."""

from annotation.models import Camera, Photograph
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.enquiries import give_answer


@task("learning.rescore", queue=Queue.SHORT)
def rescore(attempt: Attempt, *, camera_id: int) -> None:
    from learning.rescoring import rescore

    give_answer(attempt, rescore(Camera.objects.get(pk=camera_id)))


@task("learning.find_similar", queue=Queue.SHORT)
def find_similar(attempt: Attempt, *, photograph_id: int) -> None:
    from learning.likeness import find_similar

    give_answer(attempt, find_similar(Photograph.objects.get(pk=photograph_id)))


@task("learning.draw_map", queue=Queue.SHORT)
def draw_map(attempt: Attempt, *, camera_id: int) -> None:
    from learning.likeness import draw_map

    give_answer(attempt, draw_map(Camera.objects.get(pk=camera_id)))
