"""A second learner, which only tests register: a perceptron with one hidden layer.

It is not linear and it saves other arrays than ridge, so code that assumes ridge fails with it.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPRegressor

from methods.learners.interface import Fit, Model

PARAMETERS = ("hidden_weights", "hidden_bias", "weights", "bias")


@dataclass(frozen=True, eq=False)
class PerceptronHead:
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    within: str

    def hidden(self, vectors):
        return np.tanh(vectors @ self.hidden_weights + self.hidden_bias)


class PerceptronModel(Model[PerceptronHead]):
    kind = "mlp"

    @classmethod
    def fit(cls, training):
        vectors = training.rows.vectors.astype(np.float64)
        heads, out_of_fold = {}, {}
        for task in training.tasks():
            rows = np.flatnonzero(task.learned)
            network = _train(vectors[rows], task.targets, task.importance)
            scores = network.predict(vectors).reshape(len(vectors), -1)
            folds = GroupKFold(min(3, len(set(task.groups))))
            for kept, left_out in folds.split(rows, groups=task.groups):
                inner = _train(vectors[rows[kept]], task.targets[kept], task.importance[kept])
                predicted = inner.predict(vectors[rows[left_out]])
                scores[rows[left_out]] = predicted.reshape(len(left_out), -1)
            (hidden_weights, weights), (hidden_bias, bias) = network.coefs_, network.intercepts_
            for head in training.calibrate(task, scores):
                heads[head.name] = PerceptronHead(
                    hidden_weights,
                    hidden_bias,
                    head.slope * weights[:, head.column],
                    head.slope * bias[[head.column]] + head.offset,
                    head.within,
                )
                out_of_fold[head.name] = head.out_of_fold
        return Fit.of(cls(heads), out_of_fold)

    def logits(self, vectors):
        return np.column_stack(
            [head.hidden(vectors) @ head.weights + head.bias for head in self.heads.values()]
        )

    def explain(self, head, vector):
        own = self.heads[head]
        return own.hidden_weights @ (own.weights * (1 - own.hidden(vector) ** 2))

    def unscaled(self, scale):
        heads = {}
        for name, head in self.heads.items():
            weights = head.hidden_weights / scale.spread[:, None]
            bias = head.hidden_bias - scale.mean @ weights
            heads[name] = replace(head, hidden_weights=weights, hidden_bias=bias)
        return replace(self, heads=heads)

    def to_arrays(self):
        return {
            f"{name}|{head.within}|{parameter}": np.ascontiguousarray(getattr(head, parameter))
            for name, head in self.heads.items()
            for parameter in PARAMETERS
        }

    @classmethod
    def from_arrays(cls, arrays):
        heads = {}
        for name, within, _ in sorted(key.split("|") for key in arrays):
            parameters = (arrays[f"{name}|{within}|{each}"] for each in PARAMETERS)
            heads[name] = PerceptronHead(*parameters, within)
        return cls(heads)


def _train(vectors, targets, importance):
    network = MLPRegressor(
        hidden_layer_sizes=[8],
        activation="tanh",
        solver="lbfgs",
        alpha=0.3,
        max_iter=20,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(vectors, targets[:, 0] if targets.shape[1] == 1 else targets, importance)
