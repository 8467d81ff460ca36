"""Turning a regression's scores into probabilities."""

import numpy as np

from methods import scipy

NATURAL_SLOPE = 4.0
"""The slope at which a sigmoid agrees, around one half, with a score fitted to 0 and 1."""
LEAST_SLOPE = 1.0
SLOPE_SPREAD = 10.0
PICKED_WORTH = 10
"""All picked and borrowed photographs together weigh at most as much as this many random ones."""


def clinic_weights(representative: np.ndarray) -> np.ndarray:
    """Give (n,) weights that favour random photographs, as picked ones are harder and sicker."""
    others = int(np.count_nonzero(~representative))
    return np.where(representative, 1.0, min(1.0, PICKED_WORTH / max(others, 1)))


def fit_sigmoids(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The slope and (m,) offsets that make `expit(slope * score + offset)` a probability.

    This is Platt scaling (Platt, 1999) of held-out `scores` (n,) against bool `labels` (n, m),
    with his softened targets and a weak prior on the slope. The slope also has a floor: leaving
    out one of a few positives lowers its own score, so a free fit would often rank backwards.
    The steps of a grade share it, so their probabilities never cross.
    """
    if not len(scores):
        return NATURAL_SLOPE, -NATURAL_SLOPE * (np.arange(labels.shape[1]) + 0.5) / labels.shape[1]
    positives, negatives = labels.sum(axis=0), (~labels).sum(axis=0)
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre = scores.mean()
    centred = scores - centre

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = parameters[0] * centred[:, None] + parameters[1:]
        surprise = (parameters[0] - NATURAL_SLOPE) / SLOPE_SPREAD
        loss = np.sum(weights @ (np.logaddexp(0, logits) - targets * logits)) + surprise**2 / 2
        errors = weights[:, None] * (scipy.special.expit(logits) - targets)
        return loss, np.array([np.sum(centred @ errors) + surprise / SLOPE_SPREAD, *errors.sum(0)])

    fitted = scipy.optimize.minimize(
        loss_and_gradient,
        x0=[NATURAL_SLOPE, *scipy.special.logit(targets.mean(axis=0))],
        jac=True,
        bounds=[(LEAST_SLOPE, None), *[(None, None)] * labels.shape[1]],
    ).x
    return float(fitted[0]), np.minimum.accumulate(fitted[1:]) - fitted[0] * centre
