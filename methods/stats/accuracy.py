"""How well yes-or-no calls, and probabilities, match the truth. All arrays are (n,)."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from methods.stats.estimates import Estimate, Figure, rate, rate_method

MOST_BINS, FEWEST_IN_A_BIN = 10, 20


@dataclass(frozen=True)
class Accuracy:
    """The figures of a set of yes-or-no calls. One that has no denominator is None."""

    tp: int
    fp: int
    fn: int
    tn: int
    sensitivity: Figure | None
    specificity: Figure | None
    ppv: Figure | None
    npv: Figure | None
    accuracy: Figure | None
    f1: Figure | None


def accuracy(truth: np.ndarray, called: np.ndarray, groups: np.ndarray) -> Accuracy:
    """Each figure is the share of right calls among some of the rows, and has `rate`'s interval."""
    right = truth == called

    def among(rows: np.ndarray) -> Figure | None:
        return share(right[rows], groups[rows])

    tn, fp, fn, tp = np.bincount(2 * truth + called, minlength=4).tolist()
    return Accuracy(
        *(tp, fp, fn, tn),
        sensitivity=among(truth),
        specificity=among(~truth),
        ppv=among(called),
        npv=among(~called),
        accuracy=share(right, groups),
        f1=_f1(among(truth | called)),
    )


def share(hits: np.ndarray, groups: np.ndarray) -> Figure | None:
    estimate = rate(hits, groups)
    return Figure(**vars(estimate), method=rate_method(hits, groups)) if estimate else None


def ppv_at(prevalence: float, sensitivity: Estimate, specificity: Estimate) -> Estimate | None:
    """The PPV where the disease is this common, by Bayes' rule. None if nothing is ever called.

    The interval is that of the likelihood ratio, from those of its two parts on the log scale
    (Zou and Donner, 2008). A part that is zero has no logarithm, and their worst ends are taken.
    """
    hits = np.array([sensitivity.value, sensitivity.low, sensitivity.high])
    alarms = 1 - np.array([specificity.value, specificity.low, specificity.high])
    if not (hits[0] or alarms[0]):
        return None
    with np.errstate(divide="ignore"):
        above, below = np.log(hits), np.log(alarms)
    ratios = above - below
    if np.isfinite(ratios[0]):
        margins = np.hypot(above - above[0], below - below[0])
        ratios = ratios[0] + np.array([0, -1, 1]) * margins
    value, low, high = scipy.special.expit(scipy.special.logit(prevalence) + ratios).tolist()
    return Estimate(value, low, high, sensitivity.n + specificity.n)


def calibration(
    truth: np.ndarray, probabilities: np.ndarray, groups: np.ndarray
) -> list[tuple[float, Estimate]]:
    """In bins of equal size, the mean probability and the share that is positive."""
    count = min(max(len(truth) // FEWEST_IN_A_BIN, 1), MOST_BINS)
    # Cutting by value keeps equal probabilities together, whatever the order of the rows.
    edges = np.quantile(probabilities, np.arange(1, count) / count) if len(truth) else []
    bins = np.searchsorted(edges, probabilities, "right")
    return [
        (float(probabilities[rows].mean()), seen)
        for rows in (bins == each for each in range(count))
        if (seen := rate(truth[rows], groups[rows]))
    ]


def _f1(overlap: Figure | None) -> Figure | None:
    """F1 is 2J / (1 + J) of the share J = TP / (TP + FP + FN), and so are its interval's ends."""
    if overlap is None:
        return None
    value, low, high = (2 * j / (1 + j) for j in (overlap.value, overlap.low, overlap.high))
    return replace(overlap, value=value, low=low, high=high)
