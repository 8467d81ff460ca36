"""Turning a regression's scores into probabilities."""

import numpy as np
from scipy import optimize, special

NATURAL_SLOPE = 4.0
"""The slope at which a sigmoid agrees, around one half, with a score fitted to 0 and 1."""
LEAST_SLOPE = 1.0
SLOPE_SPREAD = 10.0


def fit_sigmoid(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make `expit(slope * score + offset)` a probability.

    This is Platt scaling (Platt, 1999) of out-of-fold `scores` (n,) against bool `labels` (n,),
    with his softened targets and a weak prior on the slope. The slope also has a floor: leaving
    out one of a few positives lowers its own score, so a free fit would often rank backwards.
    """
    positives, negatives = labels.sum(), (~labels).sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre = scores.mean()
    design = np.column_stack([scores - centre, np.ones(len(scores))])

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ parameters
        surprise = (parameters[0] - NATURAL_SLOPE) / SLOPE_SPREAD
        loss = np.sum(np.logaddexp(0, logits) - targets * logits) + surprise**2 / 2
        gradient = (special.expit(logits) - targets) @ design
        gradient[0] += surprise / SLOPE_SPREAD
        return loss, gradient

    slope, offset = optimize.minimize(
        loss_and_gradient,
        x0=[NATURAL_SLOPE, 0.0],
        jac=True,
        bounds=[(LEAST_SLOPE, None), (None, None)],
    ).x
    return float(slope), float(offset - slope * centre)
