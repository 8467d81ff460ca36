"""Probabilities and thresholds respect what a protocol's statements imply about each other."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from annotation.protocols.files import built_in_source, load
from learning.training.outputs import outputs_of, truth_of
from learning.training.thresholds import rules_of
from methods.decisions.places import Level, Place, Places
from methods.decisions.recommendations import Point, recommend
from methods.decisions.thresholds import OperatingPoint, consistent_points
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, UNASSESSABLE, UNGRADABLE, URGENT, Examples
from methods.learners.implications import Implications
from methods.learners.linear import RidgeModel

GLAUCOMA = """
name: glaucoma
title: Optic disc
questions:
  - name: quality
    text: Quality
    options: [{value: good, label: Good}, {value: dim, label: Dim}, {value: poor, label: Poor}]
  - name: cup
    text: Cupping
    when: {quality: [good]}
    ordinal: true
    options:
      - {value: none, label: None}
      - {value: slight, label: Slight}
      - {value: marked, label: Marked}
      - {value: total, label: Total}
  - name: bleeding
    text: Disc haemorrhage
    when: {cup: [marked, total]}
    options: [{value: no, label: Absent}, {value: yes, label: Present}]
targets:
  - {name: referable, label: Referable, yes_if: {cup: [marked, total]}}
  - {name: any_cupping, label: Any cupping, yes_if: {cup: [slight, marked, total]}}
  - {name: active, label: Active, yes_if: {bleeding: [yes]}}
urgent_if: {bleeding: [yes]}
normal: {quality: good, cup: none}
"""
PROTOCOLS = {name: load(built_in_source(name)) for name in ("icdr", "nhs", "fundus12")}
PROTOCOLS["glaucoma"] = load(GLAUCOMA)
WIDTH = 8


def implications_of(protocol):
    return Implications({k: v for each in outputs_of(protocol) for k, v in each.implies.items()})


def random_answers(protocol, rng):
    answers = {}
    for question in protocol.questions:
        if question.applies(answers):
            count = rng.integers(1, 3) if question.multiple else 1
            answers[question.name] = question.clean(rng.choice(question.values, count).tolist())
    return answers


def random_examples(protocol, count, rng):
    """One is healthy, as few random answers are."""
    answers = [protocol.normal, *(random_answers(protocol, rng) for _ in range(count - 1))]
    truth = truth_of(protocol, [(each, protocol.findings(each)) for each in answers])
    return Examples(rng.normal(size=(count, WIDTH)), truth, np.arange(count), np.ones(count, bool))


@pytest.mark.parametrize(
    ("protocol", "narrow", "wider"),
    [
        ("icdr", REFERABLE, set()),
        ("icdr", "any_dr", set()),
        ("icdr", "vision_threatening", {REFERABLE, "referable_dr"}),
        ("icdr", "dme=yes", {REFERABLE, "referable_dr", "vision_threatening"}),
        ("icdr", "dr>=2", {REFERABLE, "referable_dr", "any_dr", "dr>=1"}),
        ("icdr", URGENT, {REFERABLE, "referable_dr", "vision_threatening", "any_dr"}),
        ("nhs", "previously_treated", {"photocoagulation=P1"}),
        ("fundus12", "wet_amd", {REFERABLE, URGENT, "overall=abnormal", "diseases=wet_amd"}),
        ("glaucoma", REFERABLE, {"any_cupping", "cup>=slight", "cup>=marked"}),
    ],
)
def test_implications_are_read_from_the_protocol(protocol, narrow, wider):
    assert set(implications_of(PROTOCOLS[protocol]).of(narrow)) == wider


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_every_implication_is_true_of_labels_and_none_between_targets_is_missed(protocol):
    truth = random_examples(protocol, 1000, np.random.default_rng(0)).truth
    holds = {
        head: truth[output.name] > rank
        for output in outputs_of(protocol)
        for rank, head in enumerate(output.heads)
    }
    implications = implications_of(protocol)
    for narrow, wider in implications.wider.items():
        assert all(holds[wide][holds[narrow]].all() for wide in wider), narrow
    for narrow, wide in permutations([each.name for each in protocol.targets], 2):
        assert (wide in implications.of(narrow)) == holds[wide][holds[narrow]].all()
    assert not {UNGRADABLE, UNASSESSABLE} & implications.wider.keys()


@pytest.mark.parametrize("count", [12, 80], ids=["with heads missing", "with more labels"])
@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_a_model_of_noise_respects_the_protocol_and_leaves_referable_alone(protocol, count):
    rng = np.random.default_rng(1)
    own, new = random_examples(protocol, count, rng), 30 * rng.normal(size=(300, WIDTH))
    fit = fit_best(RidgeModel, outputs_of(protocol), own, own.where(slice(0))).fit
    said = fit.model.probabilities(new)
    for probabilities in said, fit.out_of_fold:
        for narrow in probabilities:
            for wide in probabilities.keys() & implications_of(protocol).of(narrow):
                assert (probabilities[narrow] <= probabilities[wide]).all(), (narrow, wide)

    free = replace(fit.model, implications=Implications()).probabilities(new)
    np.testing.assert_array_equal(said[REFERABLE], free[REFERABLE])
    assert any((said[name] != free[name]).any() for name in said)
    assert list(fit.model.only([REFERABLE]).heads) == [REFERABLE]
    for name in said:
        np.testing.assert_allclose(fit.model.only([name]).probabilities(new)[name], said[name])


def points(**thresholds):
    return {
        name: {
            point: OperatingPoint(threshold, 0.95, 60, 60, provisional=False)
            for point, threshold in zip(Point, both, strict=True)
        }
        for name, both in thresholds.items()
    }


def adjusted(protocol, fitted):
    consistent = consistent_points(rules_of(protocol), fitted)
    return {
        point: {name: each.threshold for name, each in targets.items()}
        for point, targets in consistent.items()
    }


def test_only_a_target_that_refers_has_its_threshold_limited():
    fitted = points(referable=(0.2, 0.7), vision_threatening=(0, 0.6), any_dr=(0.1, 0.8))
    assert adjusted(PROTOCOLS["icdr"], fitted) == {
        Point.SENSITIVE: {REFERABLE: 0.2, "vision_threatening": 0, "any_dr": 0.1},
        Point.SPECIFIC: {REFERABLE: 0.5, "vision_threatening": 0.6, "any_dr": 0.8},
    }


@pytest.mark.parametrize("point", Point)
@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_nothing_is_cleared_beside_a_likely_reason_to_refer(protocol, point):
    rng = np.random.default_rng(2)
    rules, implications = rules_of(protocol), implications_of(protocol)
    names = [*(each.name for each in protocol.targets), URGENT]
    referring = {URGENT, *(name for each in rules.referrals for name in each.targets)}
    places = Places.of(Place(str(n), "", "left", "") for n in range(200))
    for _ in range(10):
        limits = adjusted(protocol, points(**{name: np.sort(rng.random(2)) for name in names}))
        said = implications.enforce({name: rng.random(200) ** 3 for name in names})
        decided = recommend(rules, limits, said, np.full(200, ""), places, point)[Level.IMAGE]
        assert decided.cleared.any()
        for name in names:
            if referring & {name, *implications.of(name)}:
                assert (said[name][decided.cleared] < 0.5).all(), name
