"""What rounds, reports, heatmaps and bundles rely on in every learner."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from scipy.stats import ortho_group
from sklearn.metrics import roc_auc_score

from methods.learners.borrowing import LabelSource, fit_best
from methods.learners.examples import REFERABLE, Examples, Output
from methods.learners.registry import LEARNERS, UnknownLearner, learner_named
from methods.learners.scale import Scale
from methods.learners.training_set import TrainingSet
from tests.unit.methods.mlp import PerceptronModel

WIDTH = 12
STEPS = ("dr>=1", "dr>=2", "dr>=3")
OUTPUTS = [
    Output(REFERABLE, leans_on="dr"),
    Output("dr", steps=STEPS),
    Output("oedema", within=REFERABLE),
    Output("never seen"),
]


def clinic(count, seed):
    """The first feature decides the grade, and the second which referable eyes have oedema."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(count, WIDTH))
    grade = np.digitize(vectors[:, 0] + rng.normal(0, 0.3, count), [-0.5, 0.3, 1]).astype(float)
    referable = (grade >= 2).astype(float)
    oedema = referable * (vectors[:, 1] > 0)
    truth = {REFERABLE: referable, "dr": grade, "oedema": oedema, "never seen": np.zeros(count)}
    patients = 10_000 * seed + np.arange(count) // 2
    return Examples((vectors / WIDTH**0.5).astype("f"), truth, patients, np.ones(count, bool))


TRAINING, VALIDATION, NEW = clinic(200, 0), clinic(60, 1), clinic(1000, 2)
NOTHING = TRAINING.where(slice(0))


def relabelled(examples, **truth):
    return replace(examples, truth=examples.truth | truth)


def assert_alike(first, second, tolerance=1e-9):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=tolerance, err_msg=name)


@pytest.fixture(
    scope="module",
    params=[
        *(each for each in map(learner_named, LEARNERS) if not each.reads_patches),
        PerceptronModel,
    ],
    ids=lambda learner: learner.kind,
)
def learner(request):
    return request.param


@pytest.fixture(scope="module")
def fit(learner):
    return learner.fit(TrainingSet(OUTPUTS, TRAINING, VALIDATION))


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_learner_is_registered_under_its_own_kind(kind):
    assert learner_named(kind).kind == kind


def test_an_unknown_kind_is_refused_with_the_choices():
    with pytest.raises(UnknownLearner, match=r"“forest”.*ridge"):
        learner_named("forest")


def test_the_registry_imports_no_learner_until_one_is_asked_for():
    script = "import sys, methods.learners.registry; print(*sys.modules)"
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    assert not {"torch", *(path.partition(":")[0] for path in LEARNERS.values())} & set(loaded)


def test_it_has_a_head_for_everything_that_has_varied(fit):
    assert set(fit.model.heads) == set(fit.out_of_fold) == {REFERABLE, *STEPS, "oedema"}


def test_it_ranks_new_photographs_and_expects_their_prevalence(fit):
    probabilities = fit.model.probabilities(NEW.vectors)
    for name in (REFERABLE, "oedema"):
        assert roc_auc_score(NEW.truth[name], probabilities[name]) > 0.9
        assert probabilities[name].mean() == pytest.approx(NEW.truth[name].mean(), abs=0.05)


def test_probabilities_respect_grades_and_branches(fit):
    for probabilities in (fit.model.probabilities(NEW.vectors), fit.out_of_fold):
        assert (np.diff([probabilities[step] for step in STEPS], axis=0) <= 0).all()
        assert (probabilities["oedema"] <= probabilities[REFERABLE]).all()


def test_a_narrow_head_is_lowered_out_of_fold_and_in_the_saved_model(learner):
    # These labels contradict the implication, so no learner respects it by chance.
    own = relabelled(TRAINING, severe=(TRAINING.vectors[:, 2] > 0).astype(float))
    outputs = [Output(REFERABLE), Output("severe", implies={"severe": ("absent", REFERABLE)})]
    fit = fit_best(learner, outputs, own, own.where(slice(0))).fit
    file = safetensors.numpy.save(fit.model.unscaled(Scale.of(NEW.vectors)).serialize())
    loaded = learner.deserialize(safetensors.numpy.load(file))
    for probabilities in fit.out_of_fold, loaded.only(["severe"]).probabilities(NEW.vectors):
        assert (probabilities["severe"] <= probabilities[REFERABLE]).all()
        assert (probabilities["severe"] < probabilities[REFERABLE]).any()


@pytest.mark.parametrize("count", [0, 1, 300])
def test_a_stored_vector_scores_the_same_whatever_comes_with_it(fit, count):
    stored = NEW.vectors.astype(np.float16)
    among_all = {name: each[:count] for name, each in fit.model.probabilities(stored).items()}
    alone = fit.model.probabilities(stored[:count])
    assert_alike(alone, among_all, 1e-6)
    assert {(each.shape, each.dtype.name) for each in alone.values()} == {((count,), "float64")}


def test_fitting_again_gives_the_same_model(learner, fit):
    again = learner.fit(TrainingSet(OUTPUTS, TRAINING, VALIDATION))
    np.testing.assert_equal(again.model.to_arrays(), fit.model.to_arrays())


def test_out_of_fold_probabilities_have_not_seen_the_patient(learner):
    rng, patients = np.random.default_rng(0), np.arange(200) // 2
    twins = (rng.normal(size=(100, 150))[patients] + rng.normal(0, 0.1, (200, 150))) / 150**0.5
    coin_flips = (rng.random(100) < 0.5)[patients].astype(float)
    own = Examples(twins, {REFERABLE: coin_flips}, patients, np.ones(200, bool))
    fit = learner.fit(TrainingSet([Output(REFERABLE)], own, own.where(slice(0))))
    assert roc_auc_score(coin_flips, fit.out_of_fold[REFERABLE]) < 0.65


def test_an_unanswered_question_is_not_taken_for_no(learner):
    answers = np.where(np.arange(200) < 80, TRAINING.truth[REFERABLE], np.nan)
    own = relabelled(TRAINING, referable=answers)
    model = learner.fit(TrainingSet([Output(REFERABLE)], own, NOTHING)).model
    expected = model.probabilities(NEW.vectors)[REFERABLE].mean()
    assert expected == pytest.approx(NEW.truth[REFERABLE].mean(), abs=0.08)


def test_validation_labels_teach_no_head(learner):
    validation = relabelled(VALIDATION, **{"never seen": VALIDATION.truth[REFERABLE]})
    assert not learner.fit(TrainingSet([Output("never seen")], TRAINING, validation)).model.heads


def test_no_labels_give_no_heads_and_two_labels_give_one(learner):
    assert not learner.fit(TrainingSet(OUTPUTS, NOTHING, NOTHING)).model.heads
    one_patient = relabelled(TRAINING.where(slice(2)), referable=np.array([0.0, 1.0]))
    fit = learner.fit(TrainingSet([Output(REFERABLE)], one_patient, NOTHING))
    assert np.isfinite(fit.model.probabilities(NEW.vectors)[REFERABLE]).all()


def test_a_camera_with_wrong_labels_borrows_and_keeps_the_heads_that_only_it_can_teach(learner):
    glare = (TRAINING.vectors[:, 2] > 0).astype(float)
    own = relabelled(TRAINING, referable=1 - TRAINING.truth[REFERABLE], **{"never seen": glare})
    outputs = [Output(REFERABLE), Output("never seen")]
    contest = fit_best(learner, outputs, own, VALIDATION, [clinic(200, 3)])
    probabilities = contest.fit.model.probabilities(NEW.vectors)
    assert (contest.winner, type(contest.fit.model)) == (LabelSource.BORROWED, learner)
    assert roc_auc_score(NEW.truth[REFERABLE], probabilities[REFERABLE]) > 0.9
    assert roc_auc_score(NEW.vectors[:, 2] > 0, probabilities["never seen"]) > 0.9


def test_the_model_that_wins_the_contest_is_the_one_that_was_measured(learner):
    contest = fit_best(learner, OUTPUTS, TRAINING, NEW, [clinic(100, 3)])
    probabilities = contest.fit.model.probabilities(NEW.vectors)[REFERABLE]
    area = roc_auc_score(NEW.truth[REFERABLE], probabilities)
    assert contest.aurocs[contest.winner].value == pytest.approx(area)


def test_keeping_some_heads_leaves_their_probabilities_alone(fit):
    every = fit.model.probabilities(NEW.vectors)
    some = fit.model.only(["oedema", "absent"]).probabilities(NEW.vectors)
    assert_alike(some, {name: every[name] for name in (REFERABLE, "oedema")})


def test_a_saved_model_says_of_stored_vectors_what_it_said_of_scaled_ones(learner, fit):
    stored = NEW.vectors * np.geomspace(0.1, 100, WIDTH) + 3
    scale = Scale.of(stored)
    file = safetensors.numpy.save(fit.model.unscaled(scale).to_arrays())
    loaded = learner.from_arrays(safetensors.numpy.load(file))
    assert loaded.kind == learner.kind
    assert_alike(loaded.probabilities(stored), fit.model.probabilities(scale(stored)), 1e-4)


def test_a_saved_model_does_not_grow_with_the_photographs(learner, fit):
    def size(model):
        return sum(array.size for array in model.to_arrays().values())

    fewer = learner.fit(TrainingSet(OUTPUTS, TRAINING.where(slice(100)), NOTHING))
    assert size(fewer.model) == size(fit.model)


def test_foreign_arrays_are_refused(learner):
    with pytest.raises(ValueError):  # noqa: PT011
        learner.from_arrays({"something else": np.ones((2, 2))})


def test_an_explanation_is_the_gradient_of_the_logit(fit):
    vector, steps = NEW.vectors[0].astype(float), 1e-3 * np.eye(WIDTH)
    slopes = (fit.model.logits(vector + steps) - fit.model.logits(vector - steps)) / 2e-3
    for name, expected in zip(fit.model.heads, slopes.T, strict=True):
        assert fit.model.explain(name, vector) == pytest.approx(expected, abs=1e-2)


def test_it_claims_rotation_invariance_only_if_it_has_it(learner, fit):
    rotation = ortho_group.rvs(WIDTH, random_state=0)
    own, validation = (replace(x, vectors=x.vectors @ rotation) for x in (TRAINING, VALIDATION))
    model = learner.fit(TrainingSet(OUTPUTS, own, validation)).model
    rotated = model.probabilities(NEW.vectors @ rotation)[REFERABLE]
    is_same = np.allclose(rotated, fit.model.probabilities(NEW.vectors)[REFERABLE], atol=1e-4)
    assert is_same or not learner.rotation_invariant
