"""Two-stage selection: a quick model ranks the whole pool, and a slow one rescores a shortlist.

rows = shortlist(candidates, shortlist_length(batch_size), rng)
candidates = rescore(candidates, rows, patch_model.probabilities(grids[rows]))
choose(strategy, candidates, ...)
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from methods.learners.examples import REFERABLE
from methods.selection.batch import Candidates, by_uncertainty

BATCHES = 6
"""A shortlist is this many batches long."""
LONGEST = 1000


def shortlist_length(batch_size: int, batches: int = BATCHES) -> int:
    return min(batches * batch_size, LONGEST)


def shortlist(candidates: Candidates, length: int, rng: np.random.Generator) -> np.ndarray:
    """The rows that the quick model is least sure of, or a random sample while there is none."""
    head = REFERABLE if REFERABLE in candidates.probabilities else ""
    return by_uncertainty(candidates, rng.permutation(candidates.size), head)[:length]


def rescore(
    candidates: Candidates, rows: np.ndarray, probabilities: Mapping[str, np.ndarray]
) -> Candidates:
    """Replace the quick model's probabilities of these rows with the slow model's.

    A head that the slow model lacks keeps the quick model's, and one that only it has is NaN in
    the other rows.
    """
    if not len(rows):
        return candidates
    merged = dict(candidates.probabilities)
    for name, values in probabilities.items():
        merged[name] = merged.get(name, np.full(candidates.size, np.nan)).copy()
        merged[name][rows] = values
    return replace(candidates, probabilities=merged, rescored=rows)
