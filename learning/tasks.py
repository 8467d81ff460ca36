"""The jobs of rounds and enquiries. Each imports as it runs: only workers load torch or FAISS."""

from annotation.models import Camera, Photograph
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.enquiries import give_answer
from learning.models import Round
from learning.tuning.tidying import tidy_tunings


@task("learning.tune", queue=Queue.LONG)
def tune(attempt: Attempt, *, round_id: int) -> None:
    from learning.tuning.step import tune_for_round

    tune_for_round(attempt, Round.objects.get(pk=round_id))


@task("learning.embed", queue=Queue.LONG)
def embed(attempt: Attempt, *, round_id: int) -> None:
    from learning.embedding import embed_for_round

    embed_for_round(attempt, Round.objects.get(pk=round_id))


@task("learning.train", queue=Queue.SHORT)
def train(attempt: Attempt, *, round_id: int) -> None:
    from learning.training import train_for_round

    train_for_round(attempt, Round.objects.get(pk=round_id))


@task("learning.select", queue=Queue.SHORT)
def select(attempt: Attempt, *, round_id: int) -> None:
    from learning.selection import select_for_round

    round = Round.objects.get(pk=round_id)
    select_for_round(attempt, round)
    tidy_tunings(attempt, round)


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
