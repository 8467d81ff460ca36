"""The steps of a round that compute patch features, for graded photographs and for a shortlist.

The features are slow to compute and large, so the rest of the pool has none.
"""

from collections.abc import Collection

import numpy as np
from django.db.models import Exists, OuterRef, Q

from annotation.models import Camera, Photograph, Purpose, ReadingRequest, Split, Supply
from jobs.runner import Attempt
from learning.embeddings.extraction import (
    delete_empty_shards,
    ids_in,
    lacking_embeddings,
    share_out,
    unreadable_note,
)
from learning.embeddings.store import Ensemble
from learning.models import Embedding, Round
from learning.rounds.candidates import patch_scorer, score_pool
from learning.rounds.lifecycle import overtaken_by, plan_of
from learning.rounds.model_findings import awaiting_findings, record_model_findings
from learning.training.dataset import borrowed_labels, sample_for_patches
from methods.selection.shortlist import shortlist, shortlist_length
from methods.selection.strategies.registry import STRATEGIES

FIRST_BATCHES = 2
"""How many batches long a camera's first shortlist is. Its graders are waiting for it."""


def features_for_training(attempt: Attempt, round: Round) -> None:
    """Compute what the training lacks, in waves, so that other long jobs get a turn.

    Where a model may spare a second read, the batch gets its features now instead of once graded.
    """
    if "features" in round.notes:
        return
    ensemble, tried = Ensemble(round.camera, round.model_recipes), ids_in(attempt.parts)
    batch = awaiting_findings(round).filter(requests__purpose=Purpose.BATCH)
    if not overtaken_by(round):
        own = (ensemble, sample_for_patches(round.camera).photographs)
        work = []
        for each, photographs in [(ensemble, batch), own, *borrowed_labels(ensemble)]:
            ids = photographs.values_list("pk", flat=True)
            work += lacking_embeddings(each, [pk for pk in ids if pk not in tried])
        if work:
            share_out(attempt, work, in_waves=True)
            return
    whose = "graded or queued" if batch.filter(pk__in=tried).exists() else "graded"
    record_model_findings(attempt, round)
    _finish(attempt, round, "features", f"{whose} photographs")


def prepare_first_shortlist(attempt: Attempt, round: Round) -> None:
    """Prepare a short shortlist before a camera's first batch, so that the starter can pick it."""
    length = shortlist_length(round.batch_size, FIRST_BATCHES)
    _prepare_shortlist(attempt, round, "first_shortlist", length, round.strategy, "this batch")


def prepare_next_shortlist(attempt: Attempt, round: Round) -> None:
    """Prepare the shortlist that the next round's batch is picked from."""
    plan = plan_of(round.camera.project)
    length = shortlist_length(plan.batch_size) if plan.model_recipes == round.model_recipes else 0
    _prepare_shortlist(attempt, round, "shortlist", length, plan.strategy, "the next batch")


def discard_unneeded_features(
    attempt: Attempt, camera: Camera, shortlisted: Collection[int] = ()
) -> None:
    """Delete the patch features of the training pool, apart from the shortlist and the queue."""
    plans = camera.rounds.values_list("recipes", flat=True)
    if keys := {recipe.key for recipes in plans for recipe in recipes if recipe.keeps_patches}:
        shards = camera.shards.filter(recipe_key__in=keys)
        ungraded = Embedding.objects.filter(
            shard__in=shards, photograph__consensus=None, photograph__patient__split=Split.TRAIN
        )
        needed = Q(photograph__in=shortlisted) | Q(photograph__state=Photograph.State.QUEUED)
        with attempt.writing():
            ungraded.exclude(needed).delete()
        delete_empty_shards(attempt, shards)


def _prepare_shortlist(
    attempt: Attempt, round: Round, step: str, length: int, strategy: str, batch: str
) -> None:
    if step in round.notes:
        return
    if not attempt.parts and not overtaken_by(round):
        picks_by_model = round.camera.project.supply != Supply.EVERYTHING
        picks_by_model &= STRATEGIES[strategy].needs_model
        ids = _shortlist(round, length) if picks_by_model and patch_scorer(round) else []
        discard_unneeded_features(attempt, round.camera, ids)
        if work := lacking_embeddings(Ensemble(round.camera, round.model_recipes), ids):
            share_out(attempt, work)
            return
    _finish(attempt, round, step, f"candidates for {batch}")


def _shortlist(round: Round, length: int) -> list[int]:
    """The batch in the queue is left out, as graders will have read it by the next round."""
    camera = round.camera
    in_reserve = ReadingRequest.objects.untouched().filter(
        photograph=OuterRef("pk"), purpose=Purpose.RESERVE, superseded=False
    )
    free = Q(state=Photograph.State.POOL) | Q(Exists(in_reserve))
    if not (pool := score_pool(round, camera.photographs.training().filter(free))):
        return []
    rng = np.random.default_rng(camera.project.lot("shortlist", camera.slug, round.number))
    return list(map(int, pool.ids[shortlist(pool.candidates, length, rng)]))


def _finish(attempt: Attempt, round: Round, step: str, whose: str) -> None:
    """Say what the step's parts computed. A step that had nothing to do says nothing."""
    asked = Photograph.objects.filter(pk__in=ids_in(attempt.parts))
    embedded = Ensemble(round.camera, round.model_recipes).embedded
    count = asked.filter(embedded).count()
    note = f"Looked for lesions in {count:,} {whose}." if count else ""
    note += unreadable_note(asked.filter(~embedded).values_list("pk", flat=True))
    with attempt.writing():
        round.say(step, note.strip())
