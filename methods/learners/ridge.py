"""Ridge regression whose penalty is chosen by leaving out one group at a time.

No model is refitted. With hat matrix H and residuals e, the residuals that a group g would
have, had it been left out, are (I − H[g, g])⁻¹ e[g]: the block form of Allen's PRESS. One
eigendecomposition gives H for every penalty and every target, and the rows are streamed through
it in chunks.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from methods import scipy

PENALTIES = np.logspace(-2, 1.5, 8)
"""For vectors with a total variance of 1, as `methods.learners.scale` makes them."""
FINE_TUNED_PENALTIES = PENALTIES[PENALTIES > 3]
"""For vectors from a network that has learned the targets. A row that is left out of the regression
was not left out of the network, so the search would favour a weak penalty and overfit."""
CHUNK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Ridge:
    """`vectors @ weights + bias` predicts the k targets."""

    weights: np.ndarray
    bias: np.ndarray
    penalties: np.ndarray
    out_of_fold: np.ndarray
    """(n, k) Each row's predictions by the model that did not see its group."""


def fit_ridge(
    vectors: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    importance: np.ndarray,
    penalties: np.ndarray = PENALTIES,
) -> Ridge:
    """Regress each column of `targets` (n, k) on `vectors` (n, d), with a penalty of its own.

    `groups` (n,) must hold two or more. `importance` (n,) weighs each row's squared error.
    """
    n, k = targets.shape
    roots, shares = np.sqrt(importance), importance / importance.sum()
    centred = roots[:, None] * (targets - shares @ targets)
    space = _Principal(vectors, roots, shares)
    moments = sum(space.scores(rows).T @ centred[rows] for rows in _chunks(n))  # (rank, k)
    inverses = 1 / (space.variances + penalties[:, None])  # (penalties, rank)

    residuals = np.empty((len(penalties), n, k))
    for rows in _whole_groups(groups):  # (groups, size)
        scores = space.scores(rows.ravel()).reshape(*rows.shape, len(space.variances))
        # The intercept is not penalised, and has a part of its own in the hat matrix.
        rest = np.eye(rows.shape[1]) - np.sqrt(shares[rows, None] * shares[rows][:, None])
        for held_out, inverse in zip(residuals, inverses, strict=True):
            shrunk = scores * inverse
            errors = centred[rows] - np.tensordot(shrunk, moments, 1)
            held_out[rows] = np.linalg.solve(rest - shrunk @ scores.mT, errors)

    best = np.square(residuals).sum(axis=1).argmin(axis=0)
    weights = space.weights(inverses[best].T * moments)
    return Ridge(
        weights=weights,
        bias=shares @ targets - space.mean @ weights,
        penalties=penalties[best],
        out_of_fold=targets - residuals[best, :, np.arange(k)].T / roots[:, None],
    )


class _Principal:
    """The principal components of the weighted rows X, from the smaller of XᵀX and XXᵀ."""

    def __init__(self, vectors: np.ndarray, roots: np.ndarray, shares: np.ndarray) -> None:
        n, d = vectors.shape
        self._vectors, self._roots, self._wide = vectors, roots, n < d
        self.mean = sum(shares[rows] @ vectors[rows] for rows in _chunks(n))
        if self._wide:
            self._x = self._rows(slice(None))
            square = self._x @ self._x.T
        else:
            square = sum(x.T @ x for x in map(self._rows, _chunks(n)))
        values, axes = scipy.linalg.eigh(square, driver="evd", overwrite_a=True)
        kept = values > 1e-10 * values[-1]
        self.variances, self._axes = values[kept], axes[:, kept]

    def scores(self, rows: slice | np.ndarray) -> np.ndarray:
        """(rows, rank) These rows' components."""
        if self._wide:
            return self._axes[rows] * np.sqrt(self.variances)
        return self._rows(rows) @ self._axes

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """From (rank, k) on the components to (d, k) on the features."""
        if self._wide:
            return self._x.T @ (self._axes @ (coefficients / np.sqrt(self.variances)[:, None]))
        return self._axes @ coefficients

    def _rows(self, rows: slice | np.ndarray) -> np.ndarray:
        centred = self._vectors[rows] - self.mean
        centred *= self._roots[rows, None]
        return centred


def _chunks(n: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK_ROWS) for start in range(0, n, CHUNK_ROWS))


def _whole_groups(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Row numbers in blocks of shape (groups, size): groups of one size are solved together."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    by_group = np.argsort(codes, kind="stable")
    for size in np.unique(sizes):
        block = by_group[sizes[codes[by_group]] == size].reshape(-1, size)
        step = max(1, CHUNK_ROWS // size)
        yield from np.split(block, range(step, len(block), step))
