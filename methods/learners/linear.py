"""Linear heads on embeddings, and the learner that fits them by ridge regression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from methods.learners.examples import REFERABLE, Examples, Output
from methods.learners.interface import Fit, Model
from methods.learners.ridge import FINE_TUNED_PENALTIES, PENALTIES, fit_ridge
from methods.learners.scale import Scale
from methods.learners.training_set import TrainingSet

CHUNK_ROWS = 256


@dataclass(frozen=True, eq=False)
class LinearHead:
    """Its logit is `vector @ weights + bias`."""

    weights: np.ndarray
    bias: float
    within: str = ""

    def __post_init__(self) -> None:
        if self.weights.ndim != 1 or not np.isfinite(np.append(self.weights, self.bias)).all():
            raise ValueError("A head needs one finite weight per feature, and a finite bias.")


class RidgeModel(Model[LinearHead]):
    """A ridge regression for each output, with its calibration folded into the weights."""

    kind = "ridge"
    rotation_invariant = True

    @classmethod
    def fit(cls, training: TrainingSet) -> Fit:
        width = training.rows.vectors.shape[1]
        # Each lender gets an intercept of its own, as clinics differ in how much disease they see.
        vectors = np.hstack([training.rows.vectors, training.lender_indicators])
        penalties = FINE_TUNED_PENALTIES if training.tuned else PENALTIES
        heads, out_of_fold = {}, {}
        for task in training.tasks():
            ridge = fit_ridge(
                vectors[task.learned], task.targets, task.groups, task.importance, penalties
            )
            scores = np.empty((len(vectors), len(task.outputs)))
            scores[task.learned] = ridge.out_of_fold
            scores[~task.learned] = vectors[~task.learned] @ ridge.weights + ridge.bias
            for head in training.calibrate(task, scores):
                weights = head.slope * ridge.weights[:width, head.column]
                bias = head.slope * ridge.bias[head.column] + head.offset
                heads[head.name] = LinearHead(weights, bias, head.within)
                out_of_fold[head.name] = head.out_of_fold
        return Fit.of(cls(heads), out_of_fold)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        weights = np.column_stack([head.weights for head in self.heads.values()])
        logits = np.empty((len(vectors), len(self.heads)))
        # A few rows at a time, so that no float64 copy of a pool is made.
        for start in range(0, len(vectors), CHUNK_ROWS):
            logits[start : start + CHUNK_ROWS] = vectors[start : start + CHUNK_ROWS] @ weights
        logits += [head.bias for head in self.heads.values()]
        return logits

    def explain(self, head: str, vector: np.ndarray) -> np.ndarray:
        return self.heads[head].weights

    def unscaled(self, scale: Scale) -> Self:
        heads = {}
        for name, head in self.heads.items():
            weights = head.weights / scale.spread
            heads[name] = LinearHead(weights, head.bias - float(scale.mean @ weights), head.within)
        return type(self)(heads, implications=self.implications)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Each head is one array, named "name|within", of its weights and then its bias."""
        return {
            f"{name}|{head.within}": np.append(head.weights, head.bias)
            for name, head in self.heads.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        heads = {}
        for key, array in sorted(arrays.items()):
            name, within = key.split("|")
            heads[name] = LinearHead(np.array(array[:-1], np.float64), float(array[-1]), within)
        return cls(heads)


def fit_head(vectors: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> LinearHead:
    """Fit one head to unscaled `vectors` (n, d), whose bool `labels` (n,) hold both classes."""
    scale = Scale.of(vectors)
    truth = {REFERABLE: labels.astype(float)}
    examples = Examples(scale(vectors), truth, groups, np.ones(len(labels), bool))
    fit = RidgeModel.fit(TrainingSet([Output(REFERABLE)], examples, examples.where(slice(0))))
    if not fit.model.heads:
        raise ValueError("A head needs at least one label of each class.")
    head: LinearHead = fit.model.unscaled(scale).heads[REFERABLE]
    return head
