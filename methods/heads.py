"""A yes/no classifier on frozen embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from methods.calibration import fit_sigmoid
from methods.ridge import fit_ridge


@dataclass(frozen=True, eq=False)
class Head:
    """`expit(vector @ weights + bias)`, with standardisation and calibration folded in."""

    weights: np.ndarray
    bias: float

    def __post_init__(self) -> None:
        if self.weights.ndim != 1 or not np.isfinite([*self.weights, self.bias]).all():
            raise ValueError("A head needs one finite weight per feature, and a finite bias.")

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) of any float type to (n,) float64."""
        # Unlike `@`, einsum widens float16 as it goes and makes no float64 copy of the pool.
        return expit(np.einsum("nd,d->n", vectors, self.weights) + self.bias)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights, "bias": np.array([self.bias])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(np.array(arrays["weights"], dtype=np.float64), arrays["bias"].item())


@dataclass(frozen=True, eq=False)
class Fit:
    head: Head
    out_of_fold: np.ndarray
    """(n,) Each photograph's probability from a ridge that did not see its patient.

    Leaving a patient out tilts the prevalence against their label, so with few labels these
    rank worse than the head does. That errs safely for a threshold, but is no evaluation.
    """
    penalty: float


def fit_head(vectors: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Fit:
    """Fit a head to `vectors` (n, d) and bool `labels` (n,), which must hold both classes.

    `groups` (n,) names each row's patient. Two fields of an eye are near twins, so the penalty
    and the sigmoid are fitted to predictions that leave out whole patients. With one patient
    only, they leave out single photographs.
    """
    labels = np.asarray(labels, dtype=bool)
    if not len(vectors) == len(labels) == len(groups):
        raise ValueError("Every vector needs one label and one group.")
    if labels.all() or not labels.any():
        raise ValueError("A head needs at least one label of each class.")
    if len(np.unique(groups)) == 1:
        groups = np.arange(len(labels))

    ridge = fit_ridge(vectors, labels.astype(np.float64), groups)
    slope, offset = fit_sigmoid(ridge.out_of_fold, labels)
    return Fit(
        head=Head(slope * ridge.weights, slope * ridge.bias + offset),
        out_of_fold=expit(slope * ridge.out_of_fold + offset),
        penalty=ridge.penalty,
    )
