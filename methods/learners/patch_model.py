"""The patch-level learner: lesion detectors first, and pooling afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from methods.learners.detectors import STRONGEST, Detection, evidence_in, fit_members
from methods.learners.interface import Fit, Model
from methods.learners.patch_features import in_field, patches_of
from methods.learners.scale import Scale
from methods.learners.training_set import RegressionTask, TrainingSet

MEMBERS = 5
"""Each leaves out a fifth of the patients, so the ensemble gives out-of-fold scores for free."""


@dataclass(frozen=True, eq=False)
class PatchHead:
    """Its logit is `evidence @ weights + bias`. Heads that were fitted together share detectors."""

    detectors: np.ndarray
    weights: np.ndarray
    bias: float
    within: str = ""

    def __post_init__(self) -> None:
        fits = self.weights.shape == (len(self.detectors) * len(STRONGEST),)
        finite = all(np.isfinite(each).all() for each in (self.detectors, self.weights, self.bias))
        if self.detectors.ndim != 2 or not fits or not finite:
            raise ValueError("A head needs finite detectors, and a weight for all their evidence.")


class PatchModel(Model[PatchHead]):
    kind = "patches"
    reads_patches = True

    @classmethod
    def fit(cls, training: TrainingSet) -> Fit:
        if not (tasks := list(training.tasks())):
            return Fit.of(cls({}), {})
        grids = training.rows.vectors
        targets = np.hstack([_targets(task) for task in tasks])
        learned = ~np.isnan(targets).all(axis=1)
        folds = np.unique(training.rows.groups, return_inverse=True)[1] % MEMBERS
        left_out = learned[:, None] & (folds[:, None] == np.arange(MEMBERS))
        members = fit_members(grids[learned], targets[learned], 1.0 * ~left_out[learned])
        by_member = members.scores(evidence_in(members.detectors, grids))
        scores = np.where(
            learned[:, None], by_member[np.arange(len(grids)), folds], by_member.mean(1)
        )
        heads, out_of_fold, first = {}, {}, 0
        for task in tasks:
            for head in training.calibrate(task, scores[:, first : first + len(task.outputs)]):
                weights = head.slope * members.weights[..., first + head.column].ravel() / MEMBERS
                bias = head.slope * members.bias[:, first + head.column].mean() + head.offset
                heads[head.name] = PatchHead(members.detectors, weights, bias, head.within)
                out_of_fold[head.name] = head.out_of_fold
            first += len(task.outputs)
        return Fit.of(cls(heads), out_of_fold)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        evidence = {key: evidence_in(each, vectors) for key, each in self._detectors().items()}
        return np.column_stack(
            [
                evidence[id(head.detectors)] @ head.weights + head.bias
                for head in self.heads.values()
            ]
        )

    def explain(self, head: str, vector: np.ndarray) -> np.ndarray:
        gradient = np.zeros(vector.shape, np.float32)
        chosen = self.heads[head]
        found = Detection.of(chosen.detectors, patches_of(vector))
        spread = found.spread(chosen.weights.reshape(found.evidence.shape))
        gradient[in_field(vector)] = spread.T @ chosen.detectors
        return gradient

    def patch_scores(self, head: str, grid: np.ndarray) -> np.ndarray:
        """(rows, columns) What each patch adds to a head's logit, beyond an average patch."""
        return (self.explain(head, grid) * (grid - patches_of(grid).mean(axis=0))).sum(axis=2)

    def unscaled(self, scale: Scale) -> Self:
        return self

    def to_arrays(self) -> dict[str, np.ndarray]:
        """A head is named "name|within|detectors", and holds its weights and then its bias."""
        shared = self._detectors()
        names = {key: f"detectors {number}" for number, key in enumerate(shared)}
        return {names[key]: detectors for key, detectors in shared.items()} | {
            f"{name}|{head.within}|{names[id(head.detectors)]}": np.append(head.weights, head.bias)
            for name, head in self.heads.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        heads = {}
        for key in sorted(name for name in arrays if not name.startswith("detectors ")):
            name, within, detectors = key.split("|")
            if detectors not in arrays:
                raise ValueError(f"The head {name!r} has no detectors.")
            *weights, bias = arrays[key]
            heads[name] = PatchHead(arrays[detectors], np.array(weights), float(bias), within)
        return cls(heads)

    def _detectors(self) -> dict[int, np.ndarray]:
        """The distinct arrays of detectors, by their `id`."""
        return {id(head.detectors): head.detectors for head in self.heads.values()}


def _targets(task: RegressionTask) -> np.ndarray:
    targets = np.full((len(task.learned), len(task.outputs)), np.nan)
    targets[task.learned] = task.targets
    return targets
