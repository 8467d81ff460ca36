"""Ridge regression whose penalty is chosen by leaving out one group at a time.

No model is refitted. With hat matrix H and residuals e, the residuals that a group g would
have, had it been left out, are (I − H[g, g])⁻¹ e[g]: the block form of Allen's PRESS. One
eigendecomposition gives H for every penalty, and the rows are streamed through it in chunks.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

PENALTIES_PER_FEATURE = np.logspace(-3, 1.5, 10)
CHUNK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Ridge:
    """`vectors @ weights + bias` predicts the target from vectors as they came."""

    weights: np.ndarray
    bias: float
    penalty: float
    out_of_fold: np.ndarray
    """(n,) Each row's prediction by the model that did not see its group."""


def fit_ridge(vectors: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> Ridge:
    """Regress `targets` (n,) on standardised `vectors` (n, d), given two or more `groups` (n,)."""
    n, d = vectors.shape
    features = _Standardised(vectors)
    centred = targets - targets.mean()
    penalties = d * PENALTIES_PER_FEATURE

    variances, axes = _principal_axes(features)
    moments = sum(centred[rows] @ features[rows] for rows in _chunks(n)) @ axes
    inverses = 1 / (variances + penalties[:, None])  # (penalties, rank)

    residuals = np.empty((len(penalties), n))
    for rows in _whole_groups(groups):  # (groups, size)
        scores = (features[rows.ravel()] @ axes).reshape(*rows.shape, len(variances))
        for held_out, inverse in zip(residuals, inverses, strict=True):
            shrunk = scores * inverse
            hat = shrunk @ scores.mT + 1 / n  # The intercept, unpenalised, adds 1/n.
            errors = centred[rows] - shrunk @ moments
            held_out[rows] = np.linalg.solve(np.eye(rows.shape[1]) - hat, errors[..., None])[..., 0]

    best = np.square(residuals).sum(axis=1).argmin()
    weights = axes @ (inverses[best] * moments) / features.scale
    return Ridge(
        weights=weights,
        bias=float(targets.mean() - features.mean @ weights),
        penalty=float(penalties[best]),
        out_of_fold=targets - residuals[best],
    )


class _Standardised:
    """Gives standardised float64 rows on demand, so that the whole matrix is never copied."""

    def __init__(self, vectors: np.ndarray) -> None:
        n = len(vectors)
        self.vectors = vectors
        self.mean = vectors.mean(axis=0, dtype=np.float64)
        squares = sum(np.square(vectors[rows] - self.mean).sum(axis=0) for rows in _chunks(n))
        # Among a few rows some feature barely varies by chance, and dividing by that would let
        # it swamp the rest on new photographs. One imagined row of typical spread prevents it.
        varying = np.extract(squares > 0, squares)
        typical = np.median(varying) / n if varying.size else 1.0
        self.scale = np.sqrt((squares + typical) / n)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        centred = self.vectors[rows] - self.mean
        centred /= self.scale
        return centred


def _principal_axes(features: _Standardised) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues (rank,) and eigenvectors (d, rank) of XᵀX, from the smaller of it and XXᵀ."""
    n, d = features.vectors.shape
    if n < d:
        x = features[:]
        values, vectors = linalg.eigh(x @ x.T, driver="evd", overwrite_a=True)
        kept = values > 1e-10 * values[-1]
        return values[kept], x.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    scatter = np.zeros((d, d))
    for rows in _chunks(n):
        x = features[rows]
        scatter += x.T @ x
    return linalg.eigh(scatter, driver="evd", overwrite_a=True)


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
