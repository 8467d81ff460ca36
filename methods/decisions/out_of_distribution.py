"""Whether a vector is like those of a camera's gradable photographs. It needs no bad examples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from methods import scipy
from methods.decisions.thresholds import prediction_bound
from methods.learners.patch_features import pooled
from methods.learners.scale import Scale, signed_roots

TURNED_AWAY = 0.02
"""The share of the camera's own gradable photographs that the limit is set to turn away."""
LOOSEST = 1.7
"""Times the median distance. From a few photographs, one odd patient would set the limit."""
MOST_LEFT_OUT = 0.03
MOST_AXES = 32
PATIENTS_PER_AXIS = 10
"""So that every axis is a summary of many, and no photograph's vector can be had from them."""
MOST_ROWS = 1000
FOLDS = 5
FAR_OUT = 2
"""An unfamiliarity that blank pictures pass, and that sick or hazy retinas stay below."""
UNGUARDED = 1e6
"""The unfamiliarity of everything, while there are too few photographs to fit a guard."""


@dataclass(frozen=True, eq=False)
class OutOfDistributionCheck:
    """The out-of-distribution check: Mahalanobis distance under probabilistic PCA (Tipping and
    Bishop).
    """

    scale: Scale
    axes: np.ndarray
    """(d, k) The main ways in which the camera's photographs differ, shrunk by how much."""
    limit: float

    def unfamiliarity(self, vectors: np.ndarray) -> np.ndarray:
        """(n,) The distance as a multiple of the limit. Above 1, a photograph is turned away."""
        if not self.limit:
            return np.full(len(vectors), UNGUARDED)
        scaled = self.scale(signed_roots(pooled(vectors)))
        squares = np.square(scaled).sum(axis=1) - np.square(scaled @ self.axes).sum(axis=1)
        return np.sqrt(squares.clip(1e-12), dtype=np.float64) / self.limit

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {**vars(self.scale), "axes": self.axes, "limit": np.array([self.limit])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        scale = Scale(arrays["mean"], arrays["spread"])
        return cls(scale, arrays["axes"], arrays["limit"].item())


def is_far_out(unfamiliarity: np.ndarray) -> np.ndarray:
    """(n,) Whether a picture is so unlike the camera's that a model's scores mean nothing."""
    return (unfamiliarity > FAR_OUT) & (unfamiliarity < UNGUARDED)


def fit_out_of_distribution_check(
    vectors: np.ndarray, groups: np.ndarray, judges: np.ndarray
) -> OutOfDistributionCheck:
    """Fit it to gradable photographs' unscaled `vectors` (n, d), of the patients `groups` (n,).

    The limit comes from those that the bool `judges` (n,) marks, each measured by a guard that did
    not see its patient. With too few to set one, everything is turned away.
    """
    # Judges first, as they may be scarce.
    kept = np.lexsort((np.random.default_rng(0).random(len(groups)), ~judges))[:MOST_ROWS]
    if len(kept) >= FOLDS:
        kept = kept[~_outliers(vectors[kept])]
    vectors, judges = vectors[kept], judges[kept]
    patients = np.unique(groups[kept], return_inverse=True)[1]
    if len(set(patients)) < FOLDS or judges.sum() < FOLDS:
        return OutOfDistributionCheck(Scale(np.empty(0), np.empty(0)), np.empty((0, 0)), 0.0)

    distances = np.empty(len(vectors))
    for fold in range(FOLDS):
        out = patients % FOLDS == fold
        others = _unlimited(vectors[~out], len(set(patients[~out])))
        distances[out] = others.unfamiliarity(vectors[out])
    limit = np.exp(-prediction_bound(-np.log(distances[judges]), 1 - TURNED_AWAY))
    if judges.sum() < 1 / TURNED_AWAY:
        limit = min(limit, LOOSEST * np.median(distances[judges]))
    whole = _unlimited(vectors, len(set(patients)))
    return OutOfDistributionCheck(whole.scale, whole.axes, float(limit))


def _outliers(vectors: np.ndarray) -> np.ndarray:
    """(n,) The few beyond Tukey's outer fence. One blank, graded by mistake, would admit others."""
    distances = np.log(_unlimited(vectors, 0).unfamiliarity(vectors))
    low, high, few = np.quantile(distances, [0.25, 0.75, 1 - MOST_LEFT_OUT])
    return distances > max(few, high + 3 * (high - low))


def _unlimited(vectors: np.ndarray, patients: int) -> OutOfDistributionCheck:
    scale = Scale.of(roots := signed_roots(vectors))
    scaled = scale(roots)
    n, d = scaled.shape
    k = min(MOST_AXES, patients // PATIENTS_PER_AXIS, d // 4)
    if not k:
        return OutOfDistributionCheck(scale, np.zeros((d, 0), np.float32), 1.0)
    squares, loadings = scipy.linalg.eigh(scaled @ scaled.T, subset_by_index=(n - k, n - 1))
    squares = squares.clip(1e-9)
    rest = max(np.square(scaled).sum() - squares.sum(), 0) / (d - k)
    # What an axis explains is taken off the squared distance, all but its own Mahalanobis term.
    weights = np.sqrt((1 - rest / squares).clip(0) / squares)
    return OutOfDistributionCheck(
        scale, np.ascontiguousarray(scaled.T @ loadings * weights, np.float32), 1.0
    )
