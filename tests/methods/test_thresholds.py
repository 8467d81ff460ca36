import numpy as np
import pytest
from scipy.special import expit, logit, ndtr

from methods.thresholds import threshold_for_sensitivity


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
