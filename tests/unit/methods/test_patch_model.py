"""The learners' contract for grids of patch features, and what is particular to detectors."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from sklearn.metrics import roc_auc_score

from methods.decisions.out_of_distribution import fit_out_of_distribution_check
from methods.decisions.places import Level, Places
from methods.decisions.recommendations import Point, Rules, recommend
from methods.decisions.thresholds import fit_points
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, Examples, Output
from methods.learners.linear import RidgeModel
from methods.learners.patch_features import by_reference, pooled
from methods.learners.patch_model import PatchModel
from methods.learners.scale import Scale

SIDE, CHANNELS = 7, 16
OUTPUTS = [
    Output(REFERABLE, leans_on="dr"),
    Output("dr", steps=("dr>=1", "dr>=2")),
    Output("oedema", within=REFERABLE),
]
BLOOD, EXUDATE = np.random.default_rng(0).choice([-15, 15], (2, CHANNELS))


def clinic(count, seed, tint=0):
    """Grade 1 has one lesion, at (3, 3), and grade 2 has three. Row 0 is not retina."""
    rng = np.random.default_rng(seed)
    grids = rng.normal(tint, 12, (count, SIDE, SIDE, CHANNELS))
    grids += rng.normal(0, 2, (count, 1, 1, CHANNELS))
    grade = np.arange(count) % 4 // 2 * rng.integers(1, 3, count)
    oedema = (grade > 0) & (rng.random(count) < 0.5)
    grids[grade == 1, 3, 3] += BLOOD
    grids[grade == 2, 3, 3:6] += BLOOD
    grids[oedema, 5, 1] += EXUDATE
    grids[:, 0] = 0
    truth = {REFERABLE: 1.0 * (grade > 0), "dr": 1.0 * grade, "oedema": 1.0 * oedema}
    patients = 10_000 * seed + np.arange(count) // 2
    return Examples(by_reference(grids.astype(np.int8)), truth, patients, np.ones(count, bool))


OWN, NEW = clinic(160, 1), clinic(200, 2)
NOTHING = OWN.where(slice(0))


def fitted(own, outputs=OUTPUTS, validation=NOTHING, lenders=(), **options):
    return fit_best(PatchModel, outputs, own, validation, lenders, **options).fit


def area(model, examples=NEW, head=REFERABLE):
    return roc_auc_score(examples.truth[head], model.probabilities(examples.vectors)[head])


@pytest.fixture(scope="module")
def fit():
    return fitted(OWN)


def test_it_finds_a_small_lesion_that_pooling_drowns(fit):
    whole_field = np.s_[:, : 2 * CHANNELS]
    own, new = (replace(each, vectors=pooled(each.vectors)[whole_field]) for each in (OWN, NEW))
    own, new = (each.on(Scale.of(own.vectors)) for each in (own, new))
    ridge = fit_best(RidgeModel, OUTPUTS, own, own.where(slice(0))).fit.model
    assert area(fit.model) > 0.95 > 0.88 > area(ridge, new)


def test_it_learns_every_output_and_expects_its_prevalence(fit):
    said = fit.model.probabilities(NEW.vectors)
    assert set(said) == set(fit.out_of_fold) == {REFERABLE, "dr>=1", "dr>=2", "oedema"}
    assert area(fit.model, head="oedema") > 0.85
    for name in REFERABLE, "oedema":
        assert said[name].mean() == pytest.approx(NEW.truth[name].mean(), abs=0.07)


def test_out_of_fold_probabilities_have_not_seen_the_patient():
    rng, patients = np.random.default_rng(0), np.arange(80) // 2
    twins = rng.normal(0, 16, (40, 2, 2, 200)).astype(np.int8)[patients]
    coin_flips = 1.0 * (rng.random(40) < 0.5)[patients]
    own = Examples(by_reference(twins), {REFERABLE: coin_flips}, patients, np.ones(80, bool))
    fit = fitted(own, [Output(REFERABLE)], own.where(slice(0)))
    assert roc_auc_score(coin_flips, fit.out_of_fold[REFERABLE]) < 0.7 < 0.95 < area(fit.model, own)


def test_validation_and_unanswered_questions_teach_the_detectors_nothing():
    few, more = OWN.where(slice(12)), OWN.where(slice(20))
    unanswered = {name: np.where(np.arange(20) < 12, v, np.nan) for name, v in more.truth.items()}
    first, second = fitted(few), fitted(replace(more, truth=unanswered), validation=clinic(8, 3))
    np.testing.assert_array_equal(
        *(each.model.to_arrays()["0.detectors"] for each in (first, second))
    )


def test_a_lender_teaches_a_camera_without_labels():
    assert area(fitted(NOTHING, lenders=[clinic(100, 3, tint=5)]).model) > 0.9


def test_no_labels_give_no_heads_and_one_patient_gives_finite_ones():
    assert not fitted(NOTHING).model.heads
    one = replace(OWN.where(slice(1, 3)), groups=np.zeros(2, int))
    assert np.isfinite(fitted(one).model.probabilities(NEW.vectors[:4])[REFERABLE]).all()


def test_without_labels_the_starter_is_the_model(fit):
    started = fitted(NOTHING, starter=fit.model).model
    np.testing.assert_equal(*(each.probabilities(NEW.vectors[:4]) for each in (started, fit.model)))


@pytest.mark.parametrize("count", [4, 12, 40])
def test_a_few_labels_of_another_camera_never_undo_the_starter(fit, count):
    own, new = clinic(count, 4, tint=8), clinic(200, 5, tint=8)
    started = area(fitted(own, starter=fit.model).model, new)
    assert started > max(area(fit.model, new) - 0.01, area(fitted(own).model, new))


def test_a_head_that_own_labels_cannot_teach_stays_the_starters_through_saving(fit):
    own = clinic(20, 4)
    own.truth["oedema"][:] = np.nan
    started = fitted(own, starter=fit.model)
    loaded = PatchModel.deserialize(
        safetensors.numpy.load(safetensors.numpy.save(started.model.serialize()))
    )
    np.testing.assert_equal(*(m.probabilities(NEW.vectors[:9]) for m in (loaded, started.model)))
    np.testing.assert_equal(*(m.explain("oedema", NEW.vectors[0]) for m in (loaded, fit.model)))
    assert len(started.out_of_fold["oedema"]) == 20


def test_a_photograph_scores_the_same_alone_and_in_either_form(fit):
    among_all = fit.model.probabilities(NEW.vectors[:5])[REFERABLE]
    assert fit.model.probabilities(NEW.vectors[0][None])[REFERABLE] == pytest.approx(among_all[0])
    assert fit.model.probabilities(NEW.vectors[:0])[REFERABLE].shape == (0,)


@pytest.mark.parametrize("damage", ["0.detectors", "0.weights", "referable|"])
def test_damaged_arrays_are_refused(fit, damage):
    arrays = fit.model.to_arrays()
    for wrong in arrays[damage][1:], np.full_like(arrays[damage], np.nan):
        with pytest.raises(ValueError):  # noqa: PT011
            PatchModel.from_arrays(arrays | {damage: wrong})


def test_an_explanation_is_the_gradient_of_the_logit(fit):
    rng, grid = np.random.default_rng(0), NEW.vectors[2].astype(np.float32)
    step = 0.02 * rng.normal(size=grid.shape) * (grid != 0)
    ahead, behind = fit.model.logits(np.array([grid + step, grid - step]))
    for name, change in zip(fit.model.heads, ahead - behind, strict=True):
        assert 2 * np.sum(fit.model.explain(name, grid) * step) == pytest.approx(change, abs=2e-4)


def test_patch_scores_peak_on_the_lesion_and_are_zero_outside_the_field(fit):
    mild = NEW.vectors[(NEW.truth["dr"] == 1) & (NEW.truth["oedema"] == 0)]
    maps = np.array([fit.model.patch_scores(REFERABLE, grid) for grid in mild])
    assert np.mean(maps.reshape(len(maps), -1).argmax(axis=1) == 3 * SIDE + 3) > 0.8
    assert not maps[:, 0].any()


def test_disease_in_one_field_alone_refers_the_eye(fit):
    def eyes(count):
        return Places.of((row // 2, "", "left", str(row % 2)) for row in range(count))

    aims = {"sensitivity": 0.95, "specificity": 0.95}
    points = fit_points(
        Rules(), fit.out_of_fold[REFERABLE], OWN.truth[REFERABLE], eyes(160), **aims
    )
    limits = {point: {REFERABLE: points[point].threshold} for point in Point}
    sick, healthy = (NEW.vectors[NEW.truth["dr"] == grade][:30] for grade in (2, 0))
    said = fit.model.probabilities(np.column_stack([sick, healthy]).ravel())
    assert recommend(Rules(), limits, said, np.full(60, ""), eyes(60))[Level.EYE].referred.all()


def test_the_guard_knows_another_camera_by_the_edge_of_its_field():
    def camera(count, seed, edge):
        grids = np.random.default_rng(seed).normal(0, 12, (count, 24, 24, CHANNELS))
        grids += np.random.default_rng(seed + 1).normal(0, 2, (count, 1, 1, CHANNELS))
        grids[:, [0, -1]] += edge * BLOOD
        return grids.astype(np.int8)

    guard = fit_out_of_distribution_check(
        pooled(camera(200, 0, edge=0)), np.arange(200), np.ones(200, bool)
    )
    assert (guard.unfamiliarity(camera(100, 2, edge=0)) > 1).mean() < 0.08
    assert (guard.unfamiliarity(camera(100, 4, edge=0.7)) > 1).all()
