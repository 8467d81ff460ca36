from itertools import islice

import numpy as np
import pytest

from methods.learners.examples import Examples, Output
from methods.learners.linear import RidgeModel
from methods.selection.learning_curves import Curves, measure_curves
from methods.selection.replay import compact, folds, replay

OUTPUTS = [Output("referable")]


def cohort(n=120, d=200):
    rng, patients = np.random.default_rng(0), np.arange(n) // 2
    sick = patients % 3 == 0
    vectors = rng.normal(size=(n, d))
    vectors[:, :10] += sick[:, None]
    return Examples(vectors, {"referable": sick * 1.0}, patients, np.ones(n, bool))


def test_folds_keep_patients_whole_and_test_each_once():
    parts = list(folds(cohort(), seed=1))
    assert sorted(group for fold in parts for group in fold.test.groups) == list(cohort().groups)
    for fold in parts:
        assert not set(fold.pool.groups) & set(fold.test.groups)
        assert fold.test.patients("referable") == (4, 8)
    assert set(next(folds(cohort(), seed=2)).test.groups) != set(parts[0].test.groups)


def test_thinning_drops_referable_photographs_from_the_pool_alone():
    whole, thin = next(folds(cohort(600), 1)), next(folds(cohort(600), 1, prevalence=0.08))
    assert thin.pool.truth["referable"].mean() == pytest.approx(0.08, abs=0.002)
    assert (thin.pool.truth["referable"] == 0).sum() == (whole.pool.truth["referable"] == 0).sum()
    assert list(thin.test.groups) == list(whole.test.groups)


@pytest.mark.parametrize("strategy", ["omedal", "variance"])
def test_a_compact_fold_replays_as_the_whole_one_does(strategy):
    def history(fold):
        rounds = islice(replay(RidgeModel, fold, OUTPUTS, strategy, 10), 4)
        return [(list(labelled.groups), fold.auroc(model)) for labelled, model in rounds]

    fold = next(folds(cohort(), seed=1))
    assert compact(fold).pool.vectors.shape == (96, 120)
    assert history(compact(fold)) == history(fold)


def test_automatic_rounds_pick_by_an_earlier_model_that_is_renewed_as_labels_grow(monkeypatch):
    def probabilities(model, vectors):
        asked.append(model)
        return original(model, vectors)

    asked, original = [], RidgeModel.probabilities
    monkeypatch.setattr(RidgeModel, "probabilities", probabilities)
    rounds = replay(RidgeModel, next(folds(cohort(), 1)), OUTPUTS, "entropy", 10, automatic=True)
    labels = {model: len(labelled) for labelled, model in islice(rounds, 9)}
    # The third batch is the first with a model. 70 is less than a fifth more than 60.
    assert [labels[model] for model in asked] == [10, 20, 30, 40, 50, 60, 60]


def test_curves_rise_and_end_with_the_pool():
    curves = measure_curves(RidgeModel, folds(cohort(), 1), OUTPUTS, ["entropy"], 20, 400)
    assert (list(curves.labels), list(curves.aurocs)) == ([20, 40, 60, 80], ["random", "entropy"])
    first, *_, last = curves.auroc("random")
    assert first.value < last.value
    assert (last.low < last.value < last.high, last.n) == (True, 5)


def test_a_dip_in_the_curve_is_no_saving():
    bumpy = np.array([[0.8, 0.9, 0.87, 0.88, 0.89, 0.91]] * 3)
    curves = Curves(np.arange(10, 70, 10), {"random": bumpy, "same": bumpy})
    assert [each.value for each in curves.saved("same")] == [0] * 6


def test_the_interval_of_an_auroc_ends_at_one():
    [auroc] = Curves(np.array([10]), {"random": np.array([[0.8], [1.0]])}).auroc("random")
    assert (auroc.low, auroc.value, auroc.high) == (0, 0.9, 1)


def test_labels_saved_is_how_much_sooner_randoms_auroc_is_reached():
    runs = {
        "random": [0.6, 0.7, 0.8, 0.9],
        "good": [0.6, 0.8, 0.9, 0.9],
        "bad": [0.5, 0.6, 0.6, 0.7],
    }
    curves = Curves(
        np.arange(10, 50, 10), {name: np.array([run] * 3) for name, run in runs.items()}
    )
    assert [each.value for each in curves.saved("good")] == pytest.approx([0, 5, 10, 10])
    assert [each.value for each in curves.saved("bad")] == pytest.approx(
        [-10, -20, -np.inf, -np.inf]
    )
