import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from methods.heads import Head, fit_head


def clinic(n, seed, prevalence=0.3):
    """Forty features on very different scales, of which five carry the label."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) < prevalence * n
    vectors = rng.normal(size=(n, 40))
    vectors[:, :5] += labels[:, None]
    return (vectors * np.geomspace(0.01, 100, 40)).astype(np.float16), labels


def test_a_head_ranks_and_is_calibrated_on_new_photographs():
    head = fit_head(*clinic(800, seed=0), np.arange(800)).head
    vectors, labels = clinic(8000, seed=1)
    probabilities = head.probabilities(vectors)

    assert roc_auc_score(labels, probabilities) > 0.92
    for low in (0, 0.25, 0.5, 0.75):
        band = (low <= probabilities) & (probabilities < low + 0.25)
        assert labels[band].mean() == pytest.approx(probabilities[band].mean(), abs=0.08)


def test_a_twin_photograph_does_not_flatter_out_of_fold_probabilities():
    patients = np.arange(100) // 2

    def auroc_on_coin_flips(groups, seed):
        rng = np.random.default_rng(seed)
        vectors = rng.normal(size=(50, 300))[patients] + rng.normal(0, 0.1, (100, 300))
        labels = (rng.random(50) < 0.5)[patients]
        return roc_auc_score(labels, fit_head(vectors, labels, groups).out_of_fold)

    assert np.mean([auroc_on_coin_flips(patients, seed) for seed in range(20)]) < 0.55
    assert auroc_on_coin_flips(np.arange(100), seed=0) > 0.99


@pytest.mark.parametrize("n", [2, 3, 5, 12])
@pytest.mark.parametrize("one_patient", [False, True])
def test_a_single_positive_neither_inverts_nor_flattens_the_ranking(n, one_patient):
    vectors = np.random.default_rng(n).normal(size=(n, 100))
    labels = np.arange(n) == 0

    fit = fit_head(vectors, labels, np.zeros(n) if one_patient else np.arange(n))
    probabilities = fit.head.probabilities(vectors)

    assert probabilities[0] > probabilities[1:].max() + 0.001
    assert ((fit.out_of_fold > 0.01) & (fit.out_of_fold < 0.99)).all()


def test_a_feature_that_barely_varied_in_training_does_not_swamp_the_rest():
    vectors = np.array([[0, 0, 0, 0], [1, 1, 1, 1e-6]])
    head = fit_head(vectors, np.array([False, True]), np.array(["a", "b"])).head
    like_negative, like_positive = head.probabilities(np.array([[0, 0, 0, 1], [1, 1, 1, -1]]))
    assert like_negative < like_positive


def test_identical_vectors_with_opposite_labels_give_one_half():
    head = fit_head(np.ones((2, 5)), np.array([False, True]), np.arange(2)).head
    assert head.probabilities(np.ones((1, 5))) == pytest.approx([0.5], abs=1e-3)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="each class"):
        fit_head(np.eye(3), np.ones(3, dtype=bool), np.arange(3))


def test_a_head_survives_being_stored_as_arrays(tmp_path):
    vectors, labels = clinic(50, seed=0)
    head = fit_head(vectors, labels, np.arange(50)).head
    np.savez(tmp_path / "head.npz", **head.to_arrays())
    with np.load(tmp_path / "head.npz", allow_pickle=False) as arrays:
        restored = Head.from_arrays(arrays)
    np.testing.assert_array_equal(restored.probabilities(vectors), head.probabilities(vectors))


def test_a_head_with_a_nan_is_refused():
    with pytest.raises(ValueError, match="finite"):
        Head(np.array([1, np.nan]), 0.0)
