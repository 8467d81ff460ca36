import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit, ndtr
from sklearn.metrics import roc_auc_score

from methods.stats.estimates import Estimate, auroc, median, proportion, rate


def correlated(rng, patients):
    """Standard normal scores for four photographs of each patient, correlated by 0.7."""
    groups = np.arange(4 * patients) // 4
    shared, own = rng.normal(size=patients)[groups], rng.normal(size=len(groups))
    return np.sqrt(0.7) * shared + np.sqrt(0.3) * own, groups


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


@pytest.mark.parametrize(("hits", "n", "bounds"), [(81, 90, (81.9, 95.3)), (71, 76, (85.3, 97.8))])
def test_a_proportion_has_the_papers_exact_interval(hits, n, bounds):
    estimate = proportion(hits, n)
    assert (estimate.value, estimate.n) == (hits / n, n)
    assert (round(100 * estimate.low, 1), round(100 * estimate.high, 1)) == bounds


@pytest.mark.parametrize("hits", [0, 1, 81, 90])
def test_with_one_photograph_per_patient_a_rate_is_a_plain_proportion(hits):
    estimate = rate(np.arange(90) < hits, np.arange(90))
    assert vars(estimate) == pytest.approx(vars(proportion(hits, 90)))


@pytest.mark.parametrize("hits", [20, 25])
def test_copies_of_a_photograph_do_not_narrow_a_rate(hits):
    patients = np.arange(100) // 4
    estimate, once = rate(patients < hits, patients), proportion(hits, 25)
    assert (estimate.low, estimate.high) == pytest.approx((once.low, once.high))
    assert estimate.n == 100


@pytest.mark.parametrize("patients", [25, 200])
def test_a_rates_interval_covers_the_truth_with_correlated_photographs(patients):
    rng = np.random.default_rng(0)
    samples = (correlated(rng, patients) for _ in range(400))
    estimates = [rate(scores > -1.3, groups) for scores, groups in samples]
    assert 0.93 <= coverage(estimates, ndtr(1.3)) <= 0.99


@pytest.mark.parametrize("positives", [5, 25, 200])
def test_aurocs_interval_covers_the_truth_with_correlated_photographs(positives):
    rng = np.random.default_rng(0)
    samples = (correlated(rng, 3 * positives) for _ in range(600))
    estimates = [auroc(g < positives, scores + 2 * (g < positives), g) for scores, g in samples]
    assert 0.92 <= coverage(estimates, ndtr(2 / np.sqrt(2))) < 1


def test_aurocs_interval_allows_for_rare_bad_misses_that_the_sample_lacks():
    rng, labels, estimates = np.random.default_rng(0), np.arange(300) < 60, []
    for _ in range(300):
        visible = labels & (rng.random(300) > 0.02)
        estimates.append(auroc(labels, rng.normal(3.5 * visible), np.arange(300)))
    assert coverage(estimates, 0.98 * ndtr(3.5 / np.sqrt(2)) + 0.02 / 2) >= 0.93


def test_with_one_photograph_per_patient_auroc_has_delongs_interval():
    rng = np.random.default_rng(0)
    labels = rng.random(80) < 0.4
    scores = (rng.normal(size=80) + labels).round(1)
    wins = (np.sign(np.subtract.outer(scores[labels], scores[~labels])) + 1) / 2
    area = roc_auc_score(labels, scores)
    variance = sum(p.var(ddof=1) / len(p) for p in (wins.mean(axis=0), wins.mean(axis=1)))
    margin = 1.959964 * np.sqrt(variance) / (area * (1 - area))

    estimate = auroc(labels, scores, np.arange(80))

    assert (estimate.low, estimate.value, estimate.high) == pytest.approx(
        expit(logit(area) + np.array([-margin, 0, margin]))
    )


def test_a_perfect_auroc_has_an_interval_that_narrows_with_patients_not_photographs():
    def perfect(patients, photographs):
        groups = np.arange(patients).repeat(photographs)
        return auroc(groups % 2 == 1, groups % 2, groups)

    assert (perfect(40, 1).value, perfect(40, 1).high) == (1, 1)
    assert perfect(2, 1).low < perfect(40, 1).low == perfect(40, 4).low < perfect(400, 1).low < 1


@pytest.mark.parametrize(("scores", "value"), [([1, 1, 1, 1], 0.5), ([1, 1, 0, 0], 0)])
def test_constant_and_backward_scores_have_an_interval_too(scores, value):
    estimate = auroc(np.array([False, False, True, True]), np.array(scores), np.arange(4))
    assert estimate.low <= estimate.value == value < estimate.high


def test_a_figure_without_data_is_none():
    assert rate(np.array([]), np.array([])) is None
    assert auroc(np.array([]), np.array([]), np.array([])) is None
    assert auroc(np.ones(3, bool), np.arange(3), np.arange(3)) is None


def test_the_medians_interval_is_the_sign_tests_and_needs_six_values():
    seconds = np.random.default_rng(0).lognormal(size=101)
    expected = stats.quantile_test(seconds).confidence_interval()
    assert median(seconds) == Estimate(np.median(seconds), expected.low, expected.high, 101)
    assert (median(seconds[:5]), median(seconds[:6]).low) == (None, seconds[:6].min())
