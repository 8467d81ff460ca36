"""Operating points. A unit is positive when its probability is at or above the threshold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from methods import scipy
from methods.decisions.places import Level, Places, any_in, first_rows, highest_in, truth_in
from methods.decisions.recommendations import Point, Rules
from methods.learners.examples import REFERABLE, URGENT

ENOUGH_PATIENTS = 50
"""Of each class. With fewer, what a threshold achieves is off by several points, either way."""
URGENT_FLAGGED, OTHERS_UNFLAGGED, REFERRALS_UNFLAGGED = 0.9, 0.85, 0.5
"""Shares of eyes, for the urgent flag. The first is its aim, and the others are its limits."""
EVEN_ODDS = 0.5
REFERRALS_SPENT = 2 / 3
"""Of the false referrals that the gate allows. The rest is a margin for chance, and for retakes."""
CAUTION = 10
"""Few random referable eyes must promise this many times fewer misses than the aim allows."""


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    aim: float
    """The sensitivity, or the specificity, per eye."""
    positive_patients: int
    negative_patients: int
    provisional: bool


def fit_points(
    rules: Rules,
    probabilities: np.ndarray,
    truth: np.ndarray,
    places: Places,
    *,
    sensitivity: float,
    specificity: float,
) -> dict[Point, OperatingPoint]:
    """One target's points, from `probabilities` (n,) by a model that did not see `truth` (n,).

    They are fitted to eyes as the rules score them. An eye of three photographs has three chances
    to be referred, so a threshold that suits one photograph would refer too many.
    """
    eyes, scores = _eye_scores(rules, probabilities, places)
    truth, patients = truth_in(eyes, truth), places.patients[first_rows(eyes)]
    positives, negatives = (len(set(patients[truth == answer])) for answer in (1, 0))
    basis = (positives, negatives, min(positives, negatives) < ENOUGH_PATIENTS)
    sensitive = threshold_for_sensitivity(scores, truth == 1, sensitivity)
    specific = threshold_for_specificity(scores, truth == 0, specificity)
    if specific < sensitive:
        # The classes lie well apart, and half way between meets both aims with room to spare.
        sensitive = specific = (sensitive + specific) / 2
    return {
        Point.SENSITIVE: OperatingPoint(sensitive, sensitivity, *basis),
        Point.SPECIFIC: OperatingPoint(specific, specificity, *basis),
    }


def allowing_for_picks(
    rules: Rules,
    probabilities: np.ndarray,
    truth: np.ndarray,
    places: Places,
    random: np.ndarray,
    sensitive: OperatingPoint,
    *,
    least_specificity: float,
) -> OperatingPoint:
    """Lower the `sensitive` point if it rests on photographs that were not drawn at `random` (n,).

    A model picks what it is unsure of, and never the disease that it misses outright, so picked
    eyes promise more sensitivity than a clinic gets. The threshold falls until the random referable
    eyes bear it out, or the random healthy ones come near the gate's `least_specificity`.
    """
    eyes, scores = _eye_scores(rules, probabilities, places)
    truth, random = truth_in(eyes, truth), any_in(eyes, random)
    sick, well = random & (truth == 1), random & (truth == 0)
    if np.array_equal(sick, truth == 1):
        return sensitive
    few = len(set(places.patients[first_rows(eyes)][sick])) < ENOUGH_PATIENTS
    misses = (1 - sensitive.aim) / (CAUTION if few else 1)
    threshold = max(
        threshold_for_sensitivity(scores, sick, 1 - misses),
        threshold_for_specificity(scores, well, 1 - REFERRALS_SPENT * (1 - least_specificity)),
    )
    return replace(sensitive, threshold=min(sensitive.threshold, threshold))


def urgency_point(
    rules: Rules,
    probabilities: np.ndarray,
    truth: Mapping[str, np.ndarray],
    places: Places,
    specific: OperatingPoint,
) -> OperatingPoint:
    """Lower urgency's `specific` point until it flags most urgent eyes, as far as is bearable.

    A flag that most referrals carry moves none of them forward. The limit among referable eyes
    keeps it useful in a clinic where nearly all the other eyes are healthy.
    """
    eyes, scores = _eye_scores(rules, probabilities, places)
    urgent, referable = (truth_in(eyes, truth[name]) for name in (URGENT, REFERABLE))
    threshold = max(
        threshold_for_sensitivity(scores, urgent == 1, URGENT_FLAGGED),
        threshold_for_specificity(scores, urgent == 0, OTHERS_UNFLAGGED),
        threshold_for_specificity(scores, (urgent == 0) & (referable == 1), REFERRALS_UNFLAGGED),
    )
    if threshold >= specific.threshold:
        return specific
    return replace(specific, threshold=threshold, aim=OTHERS_UNFLAGGED)


def consistent_points(
    rules: Rules, fitted: Mapping[str, Mapping[Point, OperatingPoint]]
) -> dict[Point, dict[str, OperatingPoint]]:
    """Make every target that refers do so from even odds at the latest.

    Nothing is then cleared beside a reason to refer that is more likely than not, since a target
    that implies one of these is never more likely than it.
    """
    referring = {URGENT, *(name for each in rules.referrals for name in each.targets)}

    def limited(name: str, point: OperatingPoint) -> OperatingPoint:
        return replace(point, threshold=min(point.threshold, EVEN_ODDS if name in referring else 1))

    return {
        point: {name: limited(name, points[point]) for name, points in fitted.items()}
        for point in Point
    }


def _eye_scores(
    rules: Rules, probabilities: np.ndarray, places: Places
) -> tuple[np.ndarray, np.ndarray]:
    """Each photograph's eye, and each eye's score."""
    eyes = places.units(Level.EYE)
    return eyes, highest_in(eyes, np.where(rules.deciding(places), probabilities, 0))


def threshold_for_sensitivity(
    probabilities: np.ndarray, labels: np.ndarray, sensitivity: float = 0.95
) -> float:
    """A threshold expected to reach `sensitivity` on new cases, not only on these.

    `probabilities` (n,) must come from a model that did not see the bool `labels` (n,). Fewer than
    two positives say nothing about spread, and give 0: refer everyone.
    """
    positives = np.asarray(probabilities, np.float64)[np.asarray(labels, bool)]
    logits = scipy.special.logit(positives.clip(1e-12, 1 - 1e-12))
    bound = prediction_bound(logits, sensitivity)
    # A bound that is one of them is given exactly, so that rounding cannot leave it out.
    return float(min(positives[logits == bound], default=scipy.special.expit(bound)))


def threshold_for_specificity(
    probabilities: np.ndarray, negative: np.ndarray, specificity: float
) -> float:
    """A threshold expected to reach `specificity` on new cases.

    Under two negatives it refers nobody.
    """
    return min(1.0, 1 - threshold_for_sensitivity(1 - probabilities, negative, specificity) + 1e-12)


def prediction_bound(values: np.ndarray, share: float) -> float:
    """The value that this share of new values is expected to reach. It is -inf for fewer than two.

    A new value falls below the k-th lowest of m known ones with probability k / (m + 1), so the
    bound is the highest of them for which that is within what is allowed, as in conformal
    prediction. With too few (under 19, for 95%) even the lowest is too high, and it is lowered to
    Student's prediction bound.
    """
    if not 0 < share < 1:
        raise ValueError(f"The share must lie between 0 and 1, not {share}.")
    if (m := len(values)) < 2:
        return -math.inf
    # The rounding keeps (1 − 0.9) × 10 from falling just short of 1.
    if rank := math.floor(round((1 - share) * (m + 1), 9)):
        return float(np.sort(values)[rank - 1])
    margin = scipy.special.stdtrit(m - 1, share) * values.std(ddof=1) * math.sqrt(1 + 1 / m)
    return float(min(values.min(), values.mean() - margin))
