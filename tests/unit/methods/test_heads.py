import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from methods.learners.examples import Examples, Output
from methods.learners.interface import grades
from methods.learners.linear import LinearHead, RidgeModel, fit_head
from methods.learners.scale import Scale
from methods.learners.training_set import TrainingSet

REFERABLE = [Output("referable")]


def examples(vectors, *, groups=None, representative=True, **truth):
    n = len(vectors)
    truth = {name: np.asarray(values, float) for name, values in truth.items()}
    groups = np.arange(n) if groups is None else groups
    return Examples(vectors, truth, groups, np.broadcast_to(representative, n))


def fit(outputs, own, validation=None, **options):
    return RidgeModel.fit(TrainingSet(outputs, own, validation or own.where(slice(0)), **options))


def predict(head, vectors):
    return RidgeModel({"it": head}).probabilities(vectors)["it"]


def clinic(n, seed, prevalence=0.3):
    """Forty features, of which five carry the label."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) < prevalence * n
    vectors = rng.normal(size=(n, 40))
    vectors[:, :5] += labels[:, None]
    return vectors / 40**0.5, labels


def test_a_head_ranks_and_is_calibrated_on_new_photographs_whatever_the_features_scales():
    def stored(vectors, labels):
        return (vectors * np.geomspace(0.1, 1000, 40)).astype(np.float16), labels

    head = fit_head(*stored(*clinic(800, seed=0)), np.arange(800))
    vectors, labels = stored(*clinic(8000, seed=1))
    probabilities = predict(head, vectors)

    assert roc_auc_score(labels, probabilities) > 0.92
    for low in (0, 0.25, 0.5, 0.75):
        band = (low <= probabilities) & (probabilities < low + 0.25)
        assert labels[band].mean() == pytest.approx(probabilities[band].mean(), abs=0.08)


def test_probabilities_describe_the_random_photographs_and_not_the_picked_ones():
    vectors, labels = map(
        np.concatenate, zip(clinic(600, 0, 0.6), clinic(300, 1, 0.1), strict=True)
    )
    new, _ = clinic(5000, seed=2, prevalence=0.1)

    def expected_prevalence(representative):
        own = examples(vectors, referable=labels, representative=representative)
        return fit(REFERABLE, own).model.probabilities(new)["referable"].mean()

    assert expected_prevalence(np.arange(900) >= 600) == pytest.approx(0.1, abs=0.04)
    assert expected_prevalence(True) > 0.18


def test_a_tuned_networks_training_labels_do_not_calibrate():
    vectors, labels = clinic(600, seed=0)
    vectors[:300, 5] += labels[:300] * 3 - 0.9  # The network has learned these by heart.
    rows = examples(vectors, referable=labels)
    own, validation = rows.where(slice(300)), rows.where(slice(300, 600))
    new, truth = clinic(5000, seed=1)

    def squared_error(**options):
        model = fit(REFERABLE, own, validation, **options).model
        return np.square(model.probabilities(new)["referable"] - truth).mean()

    assert squared_error(tuned=True) < squared_error(tuned=False)


def test_a_head_does_not_lean_on_a_feature_that_a_tuned_network_learned_by_heart():
    vectors, labels = clinic(400, seed=0)
    vectors[:200, 5] = 0.1 * labels[:200]  # On any other photograph, this feature is noise.
    rows = examples(vectors, referable=labels)
    own, validation = rows.where(slice(200)), rows.where(slice(200, 400))
    new, truth = clinic(5000, seed=1)

    def auroc(**options):
        model = fit(REFERABLE, own, validation, **options).model
        return roc_auc_score(truth, model.probabilities(new)["referable"])

    assert auroc(tuned=True) > 0.85
    assert auroc(tuned=False) < 0.6


def test_a_twin_photograph_does_not_flatter_out_of_fold_probabilities():
    patients = np.arange(100) // 2

    def auroc_on_coin_flips(groups, seed):
        rng = np.random.default_rng(seed)
        vectors = rng.normal(size=(50, 300))[patients] + rng.normal(0, 0.1, (100, 300))
        labels = (rng.random(50) < 0.5)[patients]
        own = examples(vectors, referable=labels, groups=groups).on(Scale.of(vectors))
        return roc_auc_score(labels, fit(REFERABLE, own).out_of_fold["referable"])

    assert np.mean([auroc_on_coin_flips(patients, seed) for seed in range(20)]) < 0.55
    assert auroc_on_coin_flips(np.arange(100), seed=0) > 0.99


@pytest.mark.parametrize("n", [2, 3, 5, 12])
@pytest.mark.parametrize("one_patient", [False, True])
def test_a_single_positive_neither_inverts_nor_flattens_the_ranking(n, one_patient):
    vectors = np.random.default_rng(n).normal(size=(n, 100))
    head = fit_head(vectors, np.arange(n) == 0, np.zeros(n) if one_patient else np.arange(n))
    probabilities = predict(head, vectors)
    assert probabilities[0] > probabilities[1:].max() + 0.001


def test_a_feature_that_barely_varied_in_training_does_not_swamp_the_rest():
    vectors = np.array([[0, 0, 0, 0], [1, 1, 1, 1e-6]])
    head = fit_head(vectors, np.array([False, True]), np.array(["a", "b"]))
    like_negative, like_positive = predict(head, np.array([[0, 0, 0, 1], [1, 1, 1, -1]]))
    assert like_negative < like_positive


def test_identical_vectors_with_opposite_labels_give_one_half():
    head = fit_head(np.ones((2, 5)), np.array([False, True]), np.arange(2))
    assert predict(head, np.ones((1, 5))) == pytest.approx([0.5], abs=1e-3)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="each class"):
        fit_head(np.eye(3), np.ones(3, dtype=bool), np.arange(3))


def test_an_unanswered_question_is_left_out_and_not_taken_for_no():
    vectors, labels = clinic(200, seed=0)
    own = examples(vectors, referable=labels, other=np.where(np.arange(200) < 80, labels, np.nan))
    masked = fit([*REFERABLE, Output("other")], own).model.heads["other"]
    alone = fit([Output("other")], own.where(slice(80))).model.heads["other"]
    np.testing.assert_allclose([*masked.weights, masked.bias], [*alone.weights, alone.bias])


def test_a_grades_steps_never_cross_even_for_a_level_that_was_not_seen():
    rng = np.random.default_rng(0)
    vectors = rng.normal(0, 0.3, (900, 10))
    ranks = np.digitize(vectors[:, 0], [-0.2, 0.1, 0.3])
    grade = Output("grade", steps=("1", "2", "3", "4"))
    model = fit([grade], examples(vectors[:400], grade=ranks[:400])).model
    probabilities = model.probabilities(vectors[400:])
    assert (np.diff([probabilities[step] for step in grade.steps], axis=0) <= 0).all()
    assert (grades(probabilities, grade.steps) == ranks[400:]).mean() > 0.8


def test_a_model_with_a_branch_survives_being_stored_as_arrays():
    model = RidgeModel(
        {"ill": LinearHead(np.ones(2), -1.0), "a=b": LinearHead(np.zeros(2), 0.0, within="ill")}
    )
    restored = RidgeModel.from_arrays(model.to_arrays()).only(["a=b"])
    probabilities = restored.probabilities(np.array([[0.5, 0.5]], np.float16))
    assert probabilities == {"ill": 0.5, "a=b": 0.25}


def test_a_head_with_a_nan_is_refused():
    with pytest.raises(ValueError, match="finite"):
        LinearHead(np.array([1, np.nan]), 0.0)
