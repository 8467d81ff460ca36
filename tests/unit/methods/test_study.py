from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from methods.decisions.gate import Criteria
from methods.selection.quota import Progress, Quota, quota_for_gate
from methods.selection.study import Clinic, Design, Part, Study

DESIGN = Design(
    criteria=Criteria(0.95, 0.8, 0.85, 50),
    aimed_sensitivity=0.95,
    aimed_specificity=0.95,
    batch_size=30,
    held_out_share=1 / 3,
    held_out_goal=None,
    validation_share=0.1,
    test_share=0.15,
    patients=10_000,
    grader_error=0,
)


@pytest.fixture(scope="module")
def clinic():
    """Two eyes for each patient, and calibrated scores with an AUROC of 0.99."""
    groups = np.arange(4000) % 2000
    truth = (groups % 2).astype(float)
    scores = expit(3.3 * np.random.default_rng(0).normal(3.3 * (truth - 0.5)))
    sides = np.repeat(["left", "right"], 2000)
    return Clinic.of(scores, truth, groups, sides).at_prevalence(0.08)


def answered(clinic, seed=0, **changes):
    study = Study(clinic, replace(DESIGN, **changes), seed)
    study.run_until_answer()
    return study


@pytest.mark.parametrize(
    ("share", "progress", "expected"),
    [
        (1 / 3, Progress(0, 0, 0), Quota(10, 7)),
        (1 / 3, Progress(0, 49, 300), Quota(10, 0)),
        (1 / 3, Progress(49, 50, 300), Quota(27, 0)),
        (1 / 3, Progress(50, 50, 299), Quota(0, 10)),
        (1 / 3, Progress(50, 50, 300), Quota(0, 0)),
        (0, Progress(0, 50, 300), Quota(0, 0)),
    ],
)
def test_a_batch_serves_the_thresholds_first_and_then_the_gate(share, progress, expected):
    assert quota_for_gate(30, share, 50, progress) == expected


def test_following_the_gate_takes_under_half_the_readings_of_a_goal_of_100(clinic):
    now, before = answered(clinic), answered(clinic, held_out_goal=100)
    assert now.readings().total() < before.readings().total() / 2
    assert now.readings()[Part.VALIDATION] == 0 < before.readings()[Part.VALIDATION]
    assert now.readings()[Part.TEST] == pytest.approx(4 * now.judgement.patients)
    assert 50 <= now.judgement.referable_patients <= 55
    assert not now.run_round()


def test_graders_who_differ_cost_an_adjudication_and_graders_who_both_err_a_label(clinic):
    study = Study(clinic, replace(DESIGN, grader_error=0.2), 0)
    assert study.costs.mean() == pytest.approx(2 + 2 * 0.2 * 0.8, abs=0.01)
    wrong = study.reference != clinic.truth[study.originals]
    assert wrong.mean() == pytest.approx(0.2**2, abs=0.005)


def test_a_second_read_on_doubt_saves_training_readings_and_leaves_test_alone(clinic):
    usual, sparing = (
        answered(clinic, grader_error=0.05, second_read_on_doubt=each) for each in (False, True)
    )
    assert sparing.readings()[Part.TRAINING] < 0.75 * usual.readings()[Part.TRAINING]
    test = usual.parts[Part.TEST]
    assert np.array_equal(sparing.reference[test], usual.reference[test])
    assert np.array_equal(sparing.costs[test], usual.costs[test])


def test_a_pool_that_is_too_small_gives_no_answer(clinic):
    assert Study(clinic, replace(DESIGN, patients=1000), 0).run_until_answer() == "more_patients"


def test_thresholds_keep_their_sensitivity_although_most_labels_were_picked(clinic):
    study = answered(clinic)
    sensitivity, specificity = clinic.accuracy(study.threshold())
    assert sensitivity > 0.95
    assert specificity > 0.8
    study.random[:] = True
    assert clinic.accuracy(study.threshold())[0] < 0.94
