"""Figures with their n and their 95% interval.

Photographs of one patient are not independent, so `groups` names each one's patient. The
same data always gives the same figures.
"""

from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

import numpy as np
import scipy  # Its slow `optimize` module is then loaded on first use, and not by every command.

from methods.stats.bootstrap import resampled_shares

TAIL = 0.025
Z = NormalDist().inv_cdf(1 - TAIL)
FEWEST_PATIENTS = 5
"""A figure about fewer patients would come close to revealing one person's grade."""
FEW_PATIENTS = 10
FEW_EVENTS = 10
"""With fewer patients than this who were got wrong, resampling shows too little of what may be."""
SMALL_CLASS = 30


class IntervalMethod(StrEnum):
    """How an interval was made."""

    CLOPPER_PEARSON = "clopper_pearson"
    EXACT = "exact"
    """Clopper and Pearson's, at the number of independent observations that the rows are worth."""
    DELONG = "delong"
    BOOTSTRAP = "bootstrap"


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, from `n` observations."""

    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Figure(Estimate):
    """An estimate that says how its interval was made."""

    method: IntervalMethod


def proportion(successes: float, n: int) -> Estimate:
    """The share of `n` independent trials, with Clopper and Pearson's (1934) exact interval."""
    if n < 1 or not 0 <= successes <= n:
        raise ValueError(f"{successes} of {n} is not a proportion.")
    return Estimate(float(successes / n), *_clopper_pearson(successes, n), int(n))


def rate(hits: np.ndarray, groups: np.ndarray) -> Estimate | None:
    """The share of true `hits` (n,), such as a sensitivity. None when there are no rows.

    With one photograph per patient the interval is exactly `proportion`'s. Otherwise patients are
    resampled or, when events are few, it is Clopper–Pearson's at the effective sample size, n over
    the design effect (Korn and Graubard, 1998).
    """
    if not (n := len(hits)):
        return None
    totals, sizes = _by_patient(hits, groups)
    value = float(totals.sum() / n)
    if rate_method(hits, groups) == IntervalMethod.BOOTSTRAP:
        # A patient's photographs are never taken to be worth more than as many strangers'.
        error = max(resampled_shares(totals, sizes).std(), np.sqrt(value * (1 - value) / n))
        return around(value, float(error), n)
    return exact(value, n / _design_effect(totals, sizes), n)


def rate_method(hits: np.ndarray, groups: np.ndarray) -> IntervalMethod:
    totals, sizes = _by_patient(hits, groups)
    if len(sizes) == len(hits):
        return IntervalMethod.CLOPPER_PEARSON
    return IntervalMethod.EXACT if _events(totals, sizes) < FEW_EVENTS else IntervalMethod.BOOTSTRAP


def exact(value: float, worth: float, n: int) -> Estimate:
    """A share of `n` rows that are `worth` so many independent trials."""
    return Estimate(value, *_clopper_pearson(value * worth, worth), n)


def around(value: float, error: float, n: int) -> Estimate:
    """A share with this standard `error`. On the logit scale, it keeps its coverage near 1."""
    margin = Z * error / (value * (1 - value))
    low, high = scipy.special.expit(scipy.special.logit(value) + np.array([-margin, margin]))
    return Estimate(value, float(low), float(high), n)


def median(values: np.ndarray) -> Estimate | None:
    """The median with an interval from order statistics, or None for fewer than six values."""
    if 0.5 ** (n := len(values)) > TAIL:
        return None
    ordered, outside = np.sort(values), int(scipy.special.bdtrik(TAIL, n, 0.5))
    low, high = ordered[outside], ordered[-1 - outside]
    return Estimate(float(np.median(ordered)), float(low), float(high), n)


def auroc(labels: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> Estimate | None:
    """The area under the ROC curve of `scores` (n,). None when `labels` (n,) lack a class.

    The interval is DeLong's for clustered data (Obuchowski, 1997), on the logit scale. That
    variance is estimated from the errors seen, so when a few patients make most of it, or a class
    is small, the interval is widened to Newcombe's (2006), which needs only the classes' sizes.
    """
    labels, scores, patients = np.asarray(labels, bool), np.asarray(scores), _codes(groups)
    if labels.all() or not labels.any():
        return None
    value, influence, counts = _delong(labels, scores, patients)
    error = float(np.linalg.norm(influence))

    bounds = [value]
    if has_spread := error > 1e-12:
        seen = around(value, error, len(labels))
        bounds.extend([seen.low, seen.high])
    if not has_spread or min(counts) < SMALL_CLASS or _contributors(influence) < FEW_EVENTS:
        bounds.extend([_newcombe_low(value, *counts), 1 - _newcombe_low(1 - value, *counts)])
    return Estimate(value, float(min(bounds)), float(max(bounds)), len(labels))


def plain_delong(labels: np.ndarray, scores: np.ndarray) -> Estimate | None:
    """The area as papers and R's pROC give it: independent rows, and a symmetric interval.

    None where that interval would have no width.
    """
    if labels.all() or not labels.any():
        return None
    value, influence, _ = _delong(labels, scores, np.arange(len(labels)))
    if (margin := Z * float(np.linalg.norm(influence))) < 1e-12:
        return None
    return Estimate(value, max(value - margin, 0), min(value + margin, 1), len(labels))


def auroc_gain(
    labels: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray
) -> Estimate | None:
    """How much the area grew from one set of scores (n,) to another, on the same photographs.

    The interval is DeLong's paired one, for clustered data. Scores that happen to rank these
    patients alike show no variance, so the error is at least what one patient of the rarer class
    would add by moving half way through the ranking.
    """
    labels, patients = np.asarray(labels, bool), _codes(groups)
    if labels.all() or not labels.any():
        return None
    first, first_influence, counts = _delong(labels, before, patients)
    second, second_influence, _ = _delong(labels, after, patients)
    error = max(float(np.linalg.norm(second_influence - first_influence)), 0.5 / min(counts))
    gain = second - first
    return Estimate(gain, gain - Z * error, gain + Z * error, len(labels))


def difference(before: Estimate, after: Estimate) -> Estimate:
    """`after` less `before`, from their own intervals (Zou and Donner, 2008).

    It takes them as independent, so it is too wide, and safe, where they share patients.
    """
    gain = after.value - before.value
    below = float(np.hypot(after.value - after.low, before.high - before.value))
    above = float(np.hypot(after.high - after.value, before.value - before.low))
    return Estimate(gain, gain - below, gain + above, min(before.n, after.n))


def _delong(
    labels: np.ndarray, scores: np.ndarray, patients: np.ndarray
) -> tuple[float, np.ndarray, list[int]]:
    """The area, each patient's influence on it, and the numbers of patients in the two classes."""
    beaten = _share_below(scores[labels], scores[~labels])
    beating = 1 - _share_below(scores[~labels], scores[labels])
    value = float(beaten.mean())

    influence = np.zeros(patients.max() + 1)
    counts = []
    for placements, owners in (beaten, patients[labels]), (beating, patients[~labels]):
        counts.append(count := len(np.unique(owners)))
        correction = np.sqrt(count / max(count - 1, 1))
        np.add.at(influence, owners, correction * (placements - value) / len(placements))
    return value, influence, counts


def _contributors(influence: np.ndarray) -> float:
    """How many patients of equal influence the variance is worth. Some must have any."""
    return float(np.sum(influence**2) ** 2 / np.sum(influence**4))


def _codes(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]


def _clopper_pearson(successes: float, n: float) -> tuple[float, float]:
    failures = n - successes
    low = scipy.special.betaincinv(successes, failures + 1, TAIL) if successes > 0 else 0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - TAIL) if failures > 0 else 1
    return float(low), float(high)


def _by_patient(hits: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's number of hits, and of rows."""
    patients = _codes(groups)
    return np.bincount(patients, weights=np.asarray(hits, bool)), np.bincount(patients)


def _events(totals: np.ndarray, sizes: np.ndarray) -> int:
    """How many patients have the rarer outcome."""
    return int(min(np.count_nonzero(totals), np.count_nonzero(sizes - totals)))


def _design_effect(totals: np.ndarray, sizes: np.ndarray) -> float:
    """How many photographs are worth one independent observation."""
    if_identical = float(sizes @ sizes / sizes.sum())
    if not (events := _events(totals, sizes)):
        return if_identical
    share = totals.sum() / sizes.sum()
    seen = np.square(totals - share * sizes).sum() / (sizes.sum() * share * (1 - share))
    # A few misses cannot show whether misses come together, so the worst case gets the weight
    # of two patients. Otherwise one miss would earn a higher lower bound than none.
    return max(1.0, float((events * seen + 2 * if_identical) / (events + 2)))


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each score, the share of `others` below it, with ties counting half."""
    others = np.sort(others)
    below = others.searchsorted(scores, "left") + others.searchsorted(scores, "right")
    return below / (2 * len(others))


def _newcombe_low(value: float, positives: int, negatives: int) -> float:
    """The lowest true area that lies within Z of its own standard errors of `value`."""
    pairs, half = positives * negatives, (positives + negatives) / 2

    def excess(area: float) -> float:
        shape = 1 + (half - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return value - area - Z * np.sqrt(area * (1 - area) * shape / pairs)

    # An area of exactly 1 has no variance, which makes it a second, trivial root.
    return scipy.optimize.brentq(excess, 0, min(value, 1 - 1e-12)) if value > 0 else 0.0
