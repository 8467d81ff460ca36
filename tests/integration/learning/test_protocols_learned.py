"""Every question and target of each protocol gets a head."""

import numpy as np
import pytest

from annotation.models import Split
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import built_in_source
from learning.training.evaluation import summary
from learning.versions.predictions import load_model


def teach(clinic, protocol, answers_of, counts):
    publish_protocol(actor=None, project=clinic.study.project, source=built_in_source(protocol))
    for split, count in counts.items():
        for pk in clinic.add(count, vectors=clinic.rng.normal(size=(count, 5)), split=split):
            clinic.grade(pk, answers_of(clinic.vectors[pk]))
    return clinic.run_round().version


@pytest.mark.slow
def test_nhs_learns_its_five_classifiers_and_reports_the_grades_kappa(clinic):
    def answers_of(vector):
        if vector[0] > 0.8:
            return {"gradable": "no"}
        grade = ["R0", "R1", "R2", "R3A"][np.digitize(vector[1], [-0.5, 0.3, 1])]
        answers = {"gradable": "yes", "retinopathy": grade, "macula_gradable": "no"}
        if vector[2] < 0.8:
            answers |= {"macula_gradable": "yes", "maculopathy": f"M{int(vector[3] > 0.6)}"}
        return answers | {"photocoagulation": f"P{int(vector[4] > 0.6)}"}

    version = teach(clinic, "nhs", answers_of, {Split.TRAIN: 100, Split.TEST: 70})
    test = version.evaluation.test
    assert test.answers.keys() == {
        *("gradable=no", "macula_gradable=no", "maculopathy=M1", "photocoagulation=P1"),
        *("quality=ungradable", "needs retaking", "urgent finding"),
    }
    assert version.thresholds.keys() == {"referable", *test.targets}
    assert len(version.thresholds) == 5
    for figures in *test.answers.values(), *test.targets.values():
        assert figures.auroc.value > 0.9
    assert test.answers["maculopathy=M1"].photographs < test.grades["retinopathy"].n < 70
    kappa = test.grades["retinopathy"]
    assert 0.7 < kappa.low < kappa.value
    assert any("Quadratic κ for retinopathy" in line for line in summary(version))


def test_fundus12_names_several_diseases_and_only_within_the_abnormal(clinic):
    def answers_of(vector):
        if vector[0] < -0.2:
            return {"overall": "normal"}
        diseases = ["dr"] * int(vector[1] > 0) + ["glaucoma"] * int(vector[2] > 0)
        return {"overall": "abnormal", "diseases": diseases or ["other"]}

    version = teach(clinic, "fundus12", answers_of, {Split.TRAIN: 100})
    assert version.thresholds.keys() == {"referable", "dr", "glaucoma", "other"}
    probes = np.array([[2, 2, 2, 0, 0], [2, 2, -2, 0, 0], [-2, 2, 2, 0, 0]])
    said = load_model(version).probabilities(probes)
    assert said["dr"] == pytest.approx([1, 1, 0], abs=0.1)
    assert said["glaucoma"] == pytest.approx([1, 0, 0], abs=0.1)
    assert (said["dr"] <= said["referable"]).all()
