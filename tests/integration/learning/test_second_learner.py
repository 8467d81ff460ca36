"""A learner that the product has never heard of, from the plan through to screening."""

import csv
import io
from dataclasses import asdict

import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image

from annotation.errors import Refusal
from annotation.models import Photograph
from inference.bundle import BadBundle, Bundle
from learning.versions.predictions import load_model, predict
from methods.learners.linear import RidgeModel
from methods.learners.registry import LEARNERS
from tests.support.cast import MODERATE, NORMAL, run_jobs
from tests.support.screening import TINY, retina
from tests.unit.methods.mlp import PerceptronModel


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(LEARNERS, "mlp", f"{PerceptronModel.__module__}:PerceptronModel")


def choose(kind):
    call_command("set_model", "study", "--learner", kind, stdout=io.StringIO())


def test_a_plan_cannot_name_an_unknown_learner(clinic):
    with pytest.raises(Refusal, match=r"no learner “forest”\. Choose from: ridge, patches, mlp"):
        clinic.plan(learner="forest")


def test_another_learner_trains_anew_on_the_same_labels_and_each_version_keeps_its_kind(clinic):
    clinic.add(16, graded=True, gap=3)
    first = clinic.run_round().version
    choose("mlp")
    second = clinic.run_round().version

    assert [(each.number, each.kind) for each in (first, second)] == [(1, "ridge"), (2, "mlp")]
    assert [type(load_model(each)) for each in (first, second)] == [RidgeModel, PerceptronModel]
    assert clinic.run_round().version == second


def test_it_picks_the_photograph_that_it_is_least_sure_of(clinic):
    clinic.plan(learner="mlp", strategy="entropy", batch_size=1)
    clinic.add(20, graded=True, gap=3)
    pool = clinic.add(20, gap=1)
    round = clinic.run_round()
    scores = predict(round.version, Photograph.objects.filter(pk__in=pool)).probabilities
    assert round.picks.first().photograph_id == pool[np.abs(scores["referable"] - 0.5).argmin()]


def test_a_report_cross_validates_the_versions_learner_whatever_the_plan_now_says(
    clinic, monkeypatch
):
    clinic.plan(learner="mlp")
    clinic.add(40, graded=True, gap=3)
    clinic.run_round()
    clinic.plan(learner="ridge")
    monkeypatch.setattr(RidgeModel, "fit", None)

    maria = clinic.study.maria
    report = maria.post("reports/", {"camera": "eidon"}).json()["id"]
    run_jobs()
    folds = maria.get(f"reports/{report}/").json()["body"]["sets"][1]
    image = folds["targets"][0]["levels"]["image"]
    assert (folds["key"], image["n"]) == ("cross-validation", 40)
    assert image["auroc"]["value"] > 0.9


def test_it_screens_draws_a_heatmap_and_travels_in_a_bundle(clinic, study, tmp_path, monkeypatch):
    clinic.plan(learner="mlp", recipes=[asdict(TINY)])
    for seed, answers in enumerate([NORMAL, MODERATE] * 6):
        photograph = study.add(retina(answers, seed))
        clinic.grade(photograph.pk, answers)
    version = clinic.run_round().version

    asked = study.maria.post(f"versions/{version.pk}/heatmaps/", {"photograph": photograph.pk})
    run_jobs()
    picture = study.maria.get(f"{asked.json()['url']}picture/").content
    assert np.asarray(Image.open(io.BytesIO(picture))).max() == 255

    file = tmp_path / "bundle"
    call_command("export_model", "study", "--camera", "eidon", file, stdout=io.StringIO())
    output = io.StringIO()
    call_command("screen", file, photograph.original.path, stdout=output, stderr=io.StringIO())
    (row,) = csv.DictReader(io.StringIO(output.getvalue()))
    served = predict(version, Photograph.objects.filter(pk=photograph.pk)).probabilities
    assert float(row["referable_probability"]) == pytest.approx(served["referable"][0], abs=1e-5)
    assert row["recommendation"] == "refer"

    monkeypatch.delitem(LEARNERS, "mlp")
    with pytest.raises(BadBundle, match=r"kind 'mlp'.*Upgrade"):
        Bundle.open(file)
