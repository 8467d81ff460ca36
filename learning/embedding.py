"""A round's step: embed what is new."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from django.db.models import F
from django.db.models.lookups import LessThan

from annotation.models import Photograph
from annotation.pictures import open_original
from imaging.decode import UnreadablePicture
from jobs.runner import Attempt
from learning.labels import loans
from learning.models import Round
from learning.store import Ensemble, Store

POOL_PER_ROUND = 2000
"""A round adds at most this much of the pool, at random, so that a huge one holds nothing up."""
SHARD_ROWS = 250
PROGRESS_EVERY = 10


def embed_for_round(attempt: Attempt, round: Round) -> None:
    ensemble = Ensemble(round.camera, round.recipes)
    new = round.camera.photographs.filter(~ensemble.embedded).order_by("draw")
    needed = new.in_study().labelled() | new.training().filter(state=Photograph.State.QUEUED)
    pool = new.training().in_pool()
    if round.tunings.exists():
        # A newly tuned network has no vectors, and would meet the same candidates in every round.
        start = round.camera.project.lot("candidates", round.camera.slug, round.number)
        pool = pool.order_by(LessThan(F("draw"), start), "draw")
    files = [
        *needed.values_list("pk", "original"),
        *pool.values_list("pk", "original")[:POOL_PER_ROUND],
    ]
    unreadable = _embed_missing(attempt, ensemble, files)
    for lender, photographs in loans(ensemble):
        lacking = photographs.filter(~lender.embedded).values_list("pk", "original")
        _embed_missing(attempt, lender, list(lacking))

    note = f"Embedded {len(files) - len(unreadable):,} new photographs."
    if left := pool.exclude(pk__in=unreadable).count():
        note += f" Another {left:,} of the pool are left for later rounds."
    if unreadable:
        named = ", ".join(map(str, sorted(unreadable)[:10]))
        note += f" {len(unreadable):,} stored files could not be read (photograph {named})."
    with attempt.writing():
        round.say("embed", note)


def _embed_missing(
    attempt: Attempt, ensemble: Ensemble, files: Sequence[tuple[int, str]]
) -> set[int]:
    """Give each member the vectors that it lacks of these. Returns those that failed."""
    unreadable: set[int] = set()
    for store in ensemble.stores if files else ():
        done = set(store.camera.photographs.filter(store.embedded).values_list("pk", flat=True))
        unreadable.update(embed_files(attempt, store, [f for f in files if f[0] not in done]))
    return unreadable


def embed_files(attempt: Attempt, store: Store, files: Sequence[tuple[int, str]]) -> list[int]:
    """Store the vectors of these (photograph id, stored name) pairs. Returns those that failed."""
    if not files:
        return []
    # Loading torch takes seconds, which a round with nothing to embed is spared.
    from inference.backbone import Embedder
    from learning.tuning.weights import tuned_weights

    attempt.progress(0, len(files))
    embedder = Embedder(store.recipe, tuned_weights(store.recipe))
    results = embedder.embed(partial(open_original, name) for _, name in files)
    shard: dict[int, np.ndarray] = {}
    unreadable = []
    for done, ((pk, _), result) in enumerate(zip(files, results, strict=True), 1):
        if isinstance(result, UnreadablePicture):
            unreadable.append(pk)
        else:
            shard[pk] = result
        if len(shard) == SHARD_ROWS or (shard and done == len(files)):
            store.add(attempt, list(shard), np.stack(list(shard.values())))
            shard.clear()
        if done % PROGRESS_EVERY == 0 or done == len(files):
            attempt.progress(done, len(files))
    return unreadable
