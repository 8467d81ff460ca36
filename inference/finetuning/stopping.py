"""Which epoch is the best. Free of torch, so that a page can say."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import scipy

LEAST_GAIN = 0.005
"""In validation loss. Less is not worth embedding the photographs again."""
SLOPE_SPREAD = 3.0
"""A weak prior, which keeps the slope finite when a few photographs separate perfectly."""


class Losses(TypedDict):
    """An epoch's mean cross-entropy. Epoch 0 is the start, which has no training loss."""

    training: float | None
    validation: float


def best_epoch(history: Sequence[Losses]) -> int:
    """The epoch with the lowest validation loss, if that is clearly below the start's, or 0."""
    losses = [epoch["validation"] for epoch in history]
    return int(np.argmin(losses)) if losses and min(losses) < losses[0] - LEAST_GAIN else 0


def calibrated_loss(logits: np.ndarray, labels: np.ndarray) -> float:
    """The mean cross-entropy of `logits` (n,) for bool `labels`, at their best slope and offset.

    A round fits and calibrates its heads anew on the tuned network. An epoch that only shifts or
    stretches the logits therefore gains it nothing, and loses it nothing.
    """
    scores = (logits - logits.mean()) / (logits.std() or 1)
    signs = np.where(labels, 1, -1)

    def loss(parameters: np.ndarray) -> float:
        slope, offset = parameters
        surprise = np.logaddexp(0, -signs * (slope * scores + offset)).sum()
        return surprise + (slope / SLOPE_SPREAD) ** 2 / 2

    fitted = scipy.optimize.minimize(loss, x0=[1, 0], bounds=[(0, None), (None, None)])
    return float(fitted.fun) / len(labels)
