"""Tests of a difference: paired on the same photographs, or between two groups. Two-sided."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Its slow `stats` module is then loaded on first use, and not by every command.

from methods.stats.estimates import Estimate, Z, auroc_gain, difference


@dataclass(frozen=True)
class Difference(Estimate):
    p: float


def paired_auroc(
    labels: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray
) -> Difference | None:
    """DeLong's paired test, for clustered data."""
    gain = auroc_gain(labels, before, after, groups)
    return _tested(gain) if gain else None


def paired_rates(before: np.ndarray, after: np.ndarray, groups: np.ndarray) -> Difference | None:
    """How much more often `after` is true than `before`, which are bool (n,).

    The test is McNemar's exact one, with whole patients changing sides. The interval adds one
    imagined patient who gains and one who loses (Bonett and Price, 2012), so that full agreement
    does not give it zero width.
    """
    if not (n := len(groups)):
        return None
    patients = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(patients)
    gains = np.bincount(patients, weights=after.astype(int) - before)
    p, value, size = _by_changing_sides(gains.astype(int)), float(gains.sum() / n), sizes.mean()

    gains, sizes = np.append(gains, [size, -size]), np.append(sizes, [size, size])
    centre = gains.sum() / sizes.sum()
    margin = Z * np.linalg.norm(gains - centre * sizes) / sizes.sum()
    low, high = np.clip([centre - margin, centre + margin], -1, 1).tolist()
    return Difference(value, min(low, value), max(high, value), n, p)


def between_groups(before: Estimate, after: Estimate) -> Difference:
    """The difference between two groups, from their own intervals, wide when events are few."""
    return _tested(difference(before, after))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for the other comparisons (Holm, 1979)."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[order.argsort()].tolist()


def _tested(gain: Estimate) -> Difference:
    """The side of the interval that faces zero gives the standard error."""
    margin = gain.value - gain.low if gain.value > 0 else gain.high - gain.value
    p = 2 * scipy.special.ndtr(-Z * abs(gain.value) / margin) if gain.value else 1
    return Difference(**vars(gain), p=float(p))


def _by_changing_sides(gains: np.ndarray) -> float:
    """A sign-flip test: the chance of a total this far from zero if each patient's sign were
    random.
    """
    chances = np.ones(1)
    for size, count in zip(*np.unique(np.abs(gains[gains != 0]), return_counts=True), strict=True):
        these = np.zeros(size * count + 1)
        these[::size] = scipy.stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, these)
    lesser = min(gains[gains > 0].sum(), -gains[gains < 0].sum())
    return float(min(2 * chances[: lesser + 1].sum(), 1))
