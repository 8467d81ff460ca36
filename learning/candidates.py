"""Ranking a camera's pool by a strategy, in memory that does not grow with the pool."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Exists, OuterRef, Q

from annotation.models import Photograph, Purpose, ReadingRequest
from learning.store import Store
from methods.heads import Head
from methods.strategies.pool import Pool
from methods.strategies.registry import Strategy
from methods.uncertainty import entropy

SAMPLE = 4000
"""How many random candidates are shown to a strategy that asks for no shortlist."""


@dataclass(frozen=True)
class Choice:
    photograph_id: int
    score: float


def rank_pool(
    store: Store,
    strategy: Strategy,
    head: Head | None,
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> list[Choice]:
    """The batch's picks and then the reserve's, which take the batch as already picked."""
    training = store.camera.photographs.training()
    reserve = ReadingRequest.objects.untouched().filter(
        photograph=OuterRef("pk"), purpose=Purpose.RESERVE, superseded=False
    )
    free = Q(state=Photograph.State.POOL) | Exists(reserve)
    shortlist = strategy.shortlist(max(counts)) if head else None
    keep = counts[0] + shortlist if shortlist else max(SAMPLE, sum(counts))

    ids, merits, vectors = np.empty(0, np.int64), np.empty(0), None
    for chunk_ids, chunk in store.stream(training.filter(free)):
        merit = entropy(head.probabilities(chunk)) if head and shortlist else rng.random(len(chunk))
        if len(ids) == keep:
            better = merit > merits[-1]
            chunk_ids, merit, chunk = chunk_ids[better], merit[better], chunk[better]
        if len(chunk):
            merits = np.concatenate([merits, merit])
            best = np.argsort(-merits, kind="stable")[:keep]
            ids, merits = np.concatenate([ids, chunk_ids])[best], merits[best]
            vectors = (chunk if vectors is None else np.concatenate([vectors, chunk]))[best]
    if vectors is None:
        return []

    _, known = store.load(training.exclude(free).exclude(state=Photograph.State.SET_ASIDE))
    known = known.reshape(-1, vectors.shape[1])
    choices: list[Choice] = []
    for count in counts:
        probabilities = head.probabilities(vectors) if head else None
        picks = strategy(Pool(vectors.astype(np.float32), probabilities, known), count, rng)
        choices += map(Choice, ids[picks.indices].tolist(), picks.scores.tolist())
        known = np.concatenate([known, vectors[picks.indices]])
        ids, vectors = np.delete(ids, picks.indices), np.delete(vectors, picks.indices, axis=0)
    return choices
