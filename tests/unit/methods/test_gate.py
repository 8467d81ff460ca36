import numpy as np
import pytest

from methods.decisions.gate import (
    Criteria,
    judge,
    referable_patients_needed,
    referable_patients_wanted,
)

USUAL = Criteria(sensitivity=0.95, specificity=0.8, lower_bound=0.85, referable_patients=50)


def judged(found, missed, cleared=90, referred=10, criteria=USUAL, eyes=1):
    counts = np.array([found, missed, cleared, referred]) * eyes
    truth, is_cleared = (
        np.repeat([1, 1, 0, 0], counts),
        np.repeat([False, True, True, False], counts),
    )
    return judge(criteria, truth, is_cleared, np.arange(counts.sum()) // eyes)


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ((57, 3), "pass"),
        ((56, 4), "fail"),
        ((60, 0, 79, 21), "fail"),
        ((20, 0), "more_patients"),
        ((18, 2), "more_patients"),
        ((10, 10), "fail"),
        ((5, 0, 10, 90), "fail"),
        ((60, 0, 3, 0), "more_patients"),
        ((0, 0, 0, 0), "more_patients"),
    ],
)
def test_the_gate_passes_fails_or_asks_for_more(counts, verdict):
    assert judged(*counts).verdict == verdict


def test_it_says_how_many_more_at_this_prevalence():
    judgement = judged(20, 0, cleared=70, referred=10)
    assert (judgement.more_referable_patients, judgement.more_patients) == (30, 150)
    assert judged(0, 0).more_patients is None


def test_as_many_more_as_it_asks_for_lift_the_lower_bound_over_the_floor():
    strict = Criteria(0.95, 0.8, lower_bound=0.92, referable_patients=10)
    needed = 25 + judged(24, 1, criteria=strict).more_referable_patients
    for share, verdict in ((1.1, "pass"), (0.7, "more_patients")):
        misses = round(needed * share / 25)
        assert judged(24 * misses, misses, criteria=strict).verdict == verdict


def test_two_eyes_are_one_patient():
    judgement = judged(30, 0, eyes=2)
    assert (judgement.verdict, judgement.referable_patients) == ("more_patients", 30)
    assert judgement.sensitivity.n == 60


def test_before_any_data_it_says_how_many_referable_patients_it_takes():
    assert referable_patients_needed(USUAL) == 50
    strict = Criteria(0.95, 0.8, lower_bound=0.92, referable_patients=10)
    needed = referable_patients_needed(strict)
    verdicts = [judged(n - n // 20, n // 20, criteria=strict).verdict for n in (needed - 1, needed)]
    assert verdicts == ["more_patients", "pass"]


def test_only_an_open_verdict_has_more_patients_graded():
    for settled_or_early in None, judged(57, 3), judged(56, 4), judged(18, 2):
        assert referable_patients_wanted(USUAL, settled_or_early) == 50
    too_wide = judged(49, 2, criteria=(floor := Criteria(0.95, 0.8, 0.87, 50)))
    assert too_wide.verdict == "more_patients"
    assert referable_patients_wanted(floor, too_wide) == 51 + too_wide.more_referable_patients
    assert referable_patients_wanted(USUAL, too_wide) == 50
