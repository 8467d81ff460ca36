"""Pick the batch that most lowers the head's uncertainty where it matters.

A ridge head is the mean of a Gaussian process, whose variance does not depend on the labels. So
what a whole batch will teach is known before it is graded (Cohn, 1996), and a pick that repeats
an earlier one is worth little.
"""

import numpy as np
import scipy

from methods.selection.strategies.pool import Picks, Pool

NOISE = 0.3
"""A label's variance, for vectors with a total variance of 1. It is the ridge's usual penalty."""
MOST_LABELLED = 3000


def pick(pool: Pool, count: int, rng: np.random.Generator) -> Picks:
    if pool.probabilities is None:
        raise ValueError("Weighing variance needs a model's probabilities.")
    return lower_variance(pool, 4 * pool.probabilities * (1 - pool.probabilities), count)


def shortlist(count: int) -> int:
    return max(1000, 3 * count)


def lower_variance(pool: Pool, doubt: np.ndarray, count: int) -> Picks:
    """Take in turn the row that removes most variance from the others, weighted by `doubt` (n,).

    A pick's score is the mean that it removes.
    """
    doubt = doubt.astype(np.float32)
    covariance = _covariance(pool.vectors, pool.labelled[-MOST_LABELLED:])

    order, scores = np.empty(count, dtype=np.intp), np.empty(count)
    for turn in range(count):
        totals = covariance.diagonal() + NOISE
        squares = np.square(covariance)
        # An outlier would otherwise earn its place by what it says about itself.
        np.fill_diagonal(squares, 0)
        gains = doubt * (doubt @ squares) / totals / len(pool)
        gains[order[:turn]] = -np.inf
        order[turn] = best = gains.argmax()
        scores[turn] = gains[best]
        covariance -= np.outer(covariance[best], covariance[best] / totals[best])
    return Picks(order, scores)


def _covariance(vectors: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """(n, n) float32: what is left of the prior's once `labelled` is known."""
    covariance = vectors @ vectors.T
    if len(labelled):
        root = scipy.linalg.cholesky(
            labelled @ labelled.T + NOISE * np.eye(len(labelled)), lower=True
        )
        explained = scipy.linalg.solve_triangular(
            root.astype(np.float32), labelled @ vectors.T, lower=True
        )
        covariance -= explained.T @ explained
    return covariance.astype(np.float32)
