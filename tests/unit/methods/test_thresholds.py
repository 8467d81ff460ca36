import numpy as np
import pytest
from scipy.special import expit, logit, ndtr

from methods.decisions.places import Places
from methods.decisions.recommendations import Point, Rules
from methods.decisions.thresholds import (
    allowing_for_picks,
    fit_points,
    threshold_for_sensitivity,
    urgency_point,
)
from methods.learners.examples import REFERABLE, URGENT


@pytest.mark.parametrize("positives", [3, 10, 19, 31, 200])
def test_new_positives_are_caught_at_the_target_rate_on_average(positives):
    samples = expit(np.random.default_rng(0).normal(size=(1000, positives)))
    thresholds = [threshold_for_sensitivity(s, np.ones(positives, bool)) for s in samples]
    assert 0.943 < ndtr(-logit(thresholds)).mean() < 0.975


def test_with_many_positives_the_threshold_is_one_of_them_and_ignores_negatives():
    positives = np.arange(1, 100) / 100
    probabilities = np.concatenate([positives, np.full(500, 0.001)])
    labels = np.arange(599) < 99
    assert threshold_for_sensitivity(probabilities, labels) == 0.05
    assert threshold_for_sensitivity(probabilities, labels, sensitivity=0.9) == 0.10


def test_with_few_positives_the_threshold_leaves_room_below_the_lowest():
    assert 0 < threshold_for_sensitivity(np.array([0.6, 0.7, 0.9]), np.ones(3, bool)) < 0.5


@pytest.mark.parametrize("labels", [[False, False], [False, True]])
def test_under_two_positives_everyone_is_referred(labels):
    assert threshold_for_sensitivity(np.array([0.1, 0.9]), np.array(labels)) == 0


def eyes_of_three(rng, count, gap=2.0):
    truth = np.repeat(np.arange(count) % 2, 3).astype(float)
    places = Places.of((row // 3, "", "left", "") for row in range(3 * count))
    return expit(gap * (truth - 0.5) + rng.normal(size=3 * count)), truth, places


def points_of(*eyes):
    return fit_points(Rules(), *eyes, sensitivity=0.95, specificity=0.98)


def test_both_points_meet_their_aims_for_eyes_of_three_photographs():
    rng = np.random.default_rng(0)
    points = points_of(*eyes_of_three(rng, 4000))
    probabilities, truth, _ = eyes_of_three(rng, 8000)
    scores, sick = probabilities.reshape(-1, 3).max(axis=1), truth[::3] == 1
    assert (scores[sick] >= points["sensitive"].threshold).mean() == pytest.approx(0.95, abs=0.015)
    assert (scores[~sick] < points["specific"].threshold).mean() == pytest.approx(0.98, abs=0.01)
    assert not points["sensitive"].provisional


def test_points_on_few_patients_are_provisional():
    point = points_of(*eyes_of_three(np.random.default_rng(0), 40))["sensitive"]
    assert (point.positive_patients, point.negative_patients, point.provisional) == (20, 20, True)


def test_classes_that_lie_well_apart_get_one_threshold_between_them():
    probabilities, truth, places = eyes_of_three(np.random.default_rng(0), 200, gap=12)
    (threshold,) = {each.threshold for each in points_of(probabilities, truth, places).values()}
    assert ((probabilities >= threshold) == truth).all()


def flagged_as_urgent(healthy, gap):
    """Of urgent eyes, other referable ones and all the others, on new eyes like those fitted to."""
    rng = np.random.default_rng(0)
    grade = np.repeat([2, 1, 0], [200, 800, healthy])
    truth = {URGENT: 1.0 * (grade == 2), REFERABLE: 1.0 * (grade > 0)}
    places = Places.of((row, "", "left", "") for row in range(len(grade)))
    known, new = expit(np.array([-12, -6, gap - 6])[grade] + rng.normal(size=(2, len(grade))))
    fitted = fit_points(Rules(), known, truth[URGENT], places, sensitivity=0.95, specificity=0.95)
    flags = new >= urgency_point(Rules(), known, truth, places, fitted[Point.SPECIFIC]).threshold
    return flags[grade == 2].mean(), flags[grade == 1].mean(), flags[grade < 2].mean()


def test_the_urgent_flag_catches_nine_in_ten_and_flags_no_more_than_that_takes():
    urgent, _, others = flagged_as_urgent(healthy=800, gap=2.2)
    assert urgent == pytest.approx(0.9, abs=0.05)
    assert others < 0.11


def test_a_weak_urgent_flag_still_spares_most_other_eyes():
    assert flagged_as_urgent(healthy=0, gap=1)[2] == pytest.approx(0.14, abs=0.04)


def test_among_mostly_healthy_eyes_a_weak_urgent_flag_spares_half_of_the_referrals():
    assert flagged_as_urgent(healthy=6000, gap=0.5)[1] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("random_sick", "gap", "specificity"), [(2000, 5, None), (5, 3, 0.867), (30, 12, 1)]
)
def test_picked_labels_lower_the_threshold_only_as_far_as_needed(random_sick, gap, specificity):
    scores, truth, places = eyes_of_three(np.random.default_rng(0), 4000, gap)
    random = (truth == 0) | (np.arange(len(truth)) < 6 * random_sick)
    point = points_of(scores, truth, places)["sensitive"]
    allowed = allowing_for_picks(
        Rules(), scores, truth, places, random, point, least_specificity=0.8
    )
    cleared = scores.reshape(-1, 3).max(axis=1)[::2] < allowed.threshold
    assert allowed == point if specificity is None else abs(cleared.mean() - specificity) < 0.002
