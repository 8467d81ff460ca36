"""Whether a model's final recommendations for test eyes are good enough to screen with."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import scipy

from methods.stats.estimates import FEW_PATIENTS, TAIL, Estimate, rate

MOST_PATIENTS = 100_000
SIZES_AT_ONCE = 100


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    MORE = "more_patients"


@dataclass(frozen=True)
class Criteria:
    sensitivity: float
    specificity: float
    lower_bound: float
    referable_patients: int


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    criteria: Criteria
    sensitivity: Estimate | None
    specificity: Estimate | None
    patients: int
    referable_patients: int
    more_referable_patients: int
    """About how many more it would take to pass or fail, if they are like these."""
    more_patients: int | None
    """The same, as patients of any kind at this prevalence. None until one is referable."""


def judge(
    criteria: Criteria, truth: np.ndarray, cleared: np.ndarray, groups: np.ndarray
) -> Judgement:
    """Judge a model from each eye's `truth` (0, 1 or NaN), whether it was `cleared`, and its
    patient.

    An eye that is not cleared counts as referred, so a retake is no miss but costs specificity.
    A model fails when it falls short on enough patients, or so far short that its interval does.
    """
    sick, well = truth == 1, truth == 0
    sensitivity, specificity = rate(~cleared[sick], groups[sick]), rate(cleared[well], groups[well])
    referable, others = len(set(groups[sick])), len(set(groups[well]))
    patients = len(set(groups[sick | well]))
    enough = referable >= criteria.referable_patients

    more_referable = max(_referable_needed(criteria, sensitivity, referable) - referable, 0)
    more_others = max(min(FEW_PATIENTS, criteria.referable_patients) - others, 0)
    measured = ((sensitivity, criteria.sensitivity), (specificity, criteria.specificity))
    settled = enough and not more_others
    if any(each and (each.value if settled else each.high) < least for each, least in measured):
        verdict, more_referable, more_others = Verdict.FAIL, 0, 0
    else:
        verdict = Verdict.MORE if more_referable or more_others else Verdict.PASS

    more = None
    if referable or verdict == Verdict.FAIL:
        more = max(more_referable / max(referable, 1), more_others / max(others, 1)) * patients
    return Judgement(
        *(verdict, criteria, sensitivity, specificity, patients, referable, more_referable),
        more_patients=None if more is None else round(more),
    )


def referable_patients_needed(criteria: Criteria) -> int:
    """How many referable test patients it takes to pass a model that just meets the sensitivity.

    It needs no data. Each patient counts as one eye, as in `judge`'s own estimate.
    """
    fewest = criteria.referable_patients
    for start in range(fewest, fewest + MOST_PATIENTS, SIZES_AT_ONCE):
        sizes = np.arange(start, start + SIZES_AT_ONCE)
        found = np.ceil(np.round(criteria.sensitivity * sizes, 9))
        lows = scipy.special.betaincinv(found, sizes - found + 1, TAIL)
        if (clear := lows >= criteria.lower_bound).any():
            return int(sizes[clear][0])
    return fewest + MOST_PATIENTS


def referable_patients_wanted(criteria: Criteria, latest: Judgement | None) -> int:
    """Where the grading of test patients stops, given the camera's `latest` judgement.

    Only an open verdict moves it. Grading on after a failure would give luck another chance.
    """
    needed = referable_patients_needed(criteria)
    if not latest or latest.verdict != Verdict.MORE or latest.criteria != criteria:
        return needed
    if latest.referable_patients < criteria.referable_patients:
        return needed
    return max(needed, latest.referable_patients + max(latest.more_referable_patients, 1))


def _referable_needed(criteria: Criteria, sensitivity: Estimate | None, seen: int) -> int:
    """The number at which the interval would clear the floor, and the minimum is met."""
    if sensitivity and sensitivity.low >= criteria.lower_bound:
        return criteria.referable_patients
    # One that is short of the aim can pass only by reaching it. Each patient counts as one eye,
    # since fellow eyes tend to be missed together.
    expected = max(sensitivity.value if sensitivity else 0, criteria.sensitivity)
    sizes = np.unique(np.geomspace(seen + 1, seen + MOST_PATIENTS, 500).round())
    lows = scipy.special.betaincinv(expected * sizes, (1 - expected) * sizes + 1, TAIL)
    return max(
        criteria.referable_patients,
        int(min(sizes[lows >= criteria.lower_bound], default=sizes[-1])),
    )
