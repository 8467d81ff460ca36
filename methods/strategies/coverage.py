"""A cold start that needs no model: cover the embedding space.

This is greedy k-medoids, or facility location (Wei, Iyer and Bilmes, 2015), with the labelled
photographs as medoids that are already placed. k-centre would go to the farthest points, which
in a clinic are the blinks and the lens caps. Here a pick is worth only what it does for others.
"""

import heapq

import numpy as np

from methods.strategies.distances import distances, distances_in_chunks
from methods.strategies.pool import Picks, Pool

SAMPLE = 2000
"""How many random rows stand for the pool. The work grows with the square of this."""


def pick(pool: Pool, count: int, rng: np.random.Generator) -> Picks:
    """Take in turn the row that brings the other rows closest to something labelled or picked.

    A pick's score is how far it lowers their mean distance to the nearest such photograph.
    """
    rows = rng.choice(len(pool), min(len(pool), max(SAMPLE, count)), replace=False)
    candidates = pool.vectors[rows]
    sample = candidates[:SAMPLE]

    between = distances(candidates, sample)
    nearest = np.full(len(sample), between.max())
    for chunk in distances_in_chunks(sample, pool.labelled):
        nearest = np.minimum(nearest, chunk.min(axis=1))
    # An outlier would otherwise earn its place by covering itself.
    np.fill_diagonal(between, np.inf)

    def gain(candidate: int) -> float:
        return float((nearest - between[candidate]).clip(min=0).mean())

    # Gains only fall, so a stale one is an upper bound, and only the leader needs another look
    # (Minoux, 1978).
    queue = sorted((-gain(candidate), candidate) for candidate in range(len(candidates)))
    order: list[int] = []
    scores = []
    while len(order) < count:
        _, leader = heapq.heappop(queue)
        score = gain(leader)
        if queue and score < -queue[0][0]:
            heapq.heappush(queue, (-score, leader))
            continue
        order.append(leader)
        scores.append(score)
        nearest = np.minimum(nearest, between[leader])
        if leader < len(sample):
            nearest[leader] = 0
    return Picks(rows[order], np.array(scores))
