"""Whether probabilities can be taken at their word: calibration's intercept and slope."""

from dataclasses import dataclass

import numpy as np
import scipy

from methods.stats.estimates import FEW_PATIENTS, TAIL, Estimate

NEAREST_TO_CERTAIN = 1e-6
"""A probability of 0 or 1 has no logit."""


@dataclass(frozen=True)
class CalibrationLine:
    intercept: Estimate
    """Calibration in the large, with the slope held at 1. Below 0, probabilities are too high."""
    slope: Estimate | None
    """Below 1, they are too extreme. None if they separate the classes, as it is then infinite."""


def calibration_line(
    truth: np.ndarray, probabilities: np.ndarray, groups: np.ndarray
) -> CalibrationLine | None:
    """Logistic regressions of the bool `truth` on the logit of `probabilities` (Cox, 1958).

    All arrays are (n,), and rows that score NaN are left out. None with few patients in a class,
    or for scores that are no probabilities, such as yes-or-no calls.
    """
    scored = ~np.isnan(probabilities)
    truth, probabilities, groups = truth[scored], probabilities[scored], groups[scored]
    if min(len(np.unique(groups[rows])) for rows in (truth, ~truth)) < FEW_PATIENTS:
        return None
    if (
        len(np.unique(probabilities)) < 3
        or not 0 <= probabilities.min() <= probabilities.max() <= 1
    ):
        return None
    clipped = probabilities.astype(float).clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    logits, ones = scipy.special.logit(clipped), np.ones(len(truth))
    intercept = _last_coefficient(truth, ones[:, None], logits, groups)
    sick, well = logits[truth], logits[~truth]
    if sick.min() >= well.max() or well.min() >= sick.max():
        return CalibrationLine(intercept, None)
    design = np.column_stack([ones, logits - logits.mean()])
    return CalibrationLine(intercept, _last_coefficient(truth, design, 0 * ones, groups))


def _last_coefficient(
    truth: np.ndarray, design: np.ndarray, offset: np.ndarray, groups: np.ndarray
) -> Estimate:
    """Fit a logistic regression on `design` (n, k). The interval is the sandwich's, by patient."""

    def fitted(weights: np.ndarray) -> np.ndarray:
        return scipy.special.expit(design @ weights + offset)

    def information(weights: np.ndarray) -> np.ndarray:
        return design.T * (fitted(weights) * (1 - fitted(weights))) @ design

    weights = scipy.optimize.minimize(
        lambda weights: (
            -scipy.special.log_expit((2 * truth - 1) * (design @ weights + offset)).sum()
        ),
        np.zeros(design.shape[1]),
        jac=lambda weights: (fitted(weights) - truth) @ design,
        hess=information,
        method="trust-exact",
        options={"gtol": 1e-8},
    ).x
    covariance = np.linalg.inv(information(weights))
    influence = (truth - fitted(weights)) * (design @ covariance[-1])
    by_patient = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    patients = len(by_patient)
    sandwich = by_patient @ by_patient * patients / (patients - 1)
    # A patient's photographs are never taken to be worth more than as many strangers'.
    error = np.sqrt(max(sandwich, covariance[-1, -1]))
    value, margin = float(weights[-1]), float(scipy.special.stdtrit(patients - 1, 1 - TAIL) * error)
    return Estimate(value, value - margin, value + margin, len(truth))
