"""A round's steps."""

from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.models import Round
from learning.training.finetuning.tidying import tidy_tunings


@task("learning.tune", "Round: fine-tune", queue=Queue.LONG)
def tune(attempt: Attempt, *, round_id: int) -> None:
    from learning.training.finetuning.step import tune_for_round

    tune_for_round(attempt, Round.objects.get(pk=round_id))


@task("learning.embed", "Round: embed", queue=Queue.LONG)
def embed(attempt: Attempt, *, round_id: int) -> None:
    from learning.embeddings.extraction import embed_for_round

    embed_for_round(attempt, Round.objects.get(pk=round_id))


@task("learning.train", "Round: train", queue=Queue.SHORT)
def train(attempt: Attempt, *, round_id: int) -> None:
    from learning.training.train import train_for_round

    round = Round.objects.get(pk=round_id)
    train_for_round(attempt, round)
    _note_shortcuts_last(attempt, round)


@task("learning.select", "Round: pick a batch", queue=Queue.SHORT)
def select(attempt: Attempt, *, round_id: int) -> None:
    from learning.rounds.model_findings import record_model_findings
    from learning.rounds.patch_features import discard_unneeded_features
    from learning.rounds.selection import select_for_round

    round = Round.objects.get(pk=round_id)
    select_for_round(attempt, round)
    record_model_findings(attempt, round)
    tidy_tunings(attempt, round)
    if not round.keeps_patches:
        discard_unneeded_features(attempt, round.camera)
    _note_shortcuts_last(attempt, round)


def _note_shortcuts_last(attempt: Attempt, round: Round) -> None:
    """Once there is both a model and a batch, so that graders do not wait for the check."""
    from learning.sources.round_note import note_shortcuts

    if {"train", "select"} <= round.notes.keys():
        note_shortcuts(attempt, round)


@task("learning.features", "Round: compute patch features", queue=Queue.LONG)
def features(attempt: Attempt, *, round_id: int) -> None:
    from learning.rounds.patch_features import features_for_training

    features_for_training(attempt, Round.objects.get(pk=round_id))


@task("learning.first_shortlist", "Round: prepare the first shortlist", queue=Queue.LONG)
def first_shortlist(attempt: Attempt, *, round_id: int) -> None:
    from learning.rounds.patch_features import prepare_first_shortlist

    prepare_first_shortlist(attempt, Round.objects.get(pk=round_id))


@task("learning.shortlist", "Round: prepare the next shortlist", queue=Queue.LONG)
def shortlist(attempt: Attempt, *, round_id: int) -> None:
    from learning.rounds.patch_features import prepare_next_shortlist

    prepare_next_shortlist(attempt, Round.objects.get(pk=round_id))
