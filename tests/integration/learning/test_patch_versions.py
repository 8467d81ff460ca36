"""Everything that uses a model version, with a patch-level one and a tiny vision transformer."""

import csv
import io

import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image

from annotation.models import Photograph, Role, Split
from jobs.models import Job
from learning.analysis.learning_curve import curve_today
from learning.embeddings.store import Store
from learning.models import Heatmap
from learning.rounds.lifecycle import change_plan, start_round
from learning.screening import warm
from learning.versions.predictions import predict
from tests.support.cast import Study, run_jobs
from tests.support.patches import TINY_POOL, add_discs, spotted_disc, tiny_patches
from tests.support.screening import OVERRIDE, post


def train(study, **plan):
    change_plan(actor=None, project=study.project, **plan)
    camera = study.project.cameras.get(slug="eidon")
    start_round(actor=None, camera=camera)
    run_jobs()
    return camera.versions.first()


@pytest.fixture(scope="module")
def trained(module_db):
    """A ridge model, and then a patch model on twice its labels."""
    study = Study()
    add_discs(study, 10)
    add_discs(study, 6, Split.VALIDATION)
    study.test = add_discs(study, 8, Split.TEST)
    study.ridge = train(study, recipes=[TINY_POOL], learner="ridge")
    add_discs(study, 10)
    study.version = train(study, recipes=[TINY_POOL, tiny_patches()], learner="patches")
    yield study
    warm._load.cache_clear()


@pytest.fixture
def study(trained, db):
    return trained


def ask(study, photograph, version=None, person=None, **options):
    address = f"versions/{(version or study.version).pk}/heatmaps/"
    return (person or study.maria).post(address, {"photograph": photograph, **options})


def pixels_at(study, address):
    return np.asarray(Image.open(io.BytesIO(study.maria.get(address).content))).astype(int)


def probability_of(study, pk):
    return predict(study.version, Photograph.objects.filter(pk=pk)).probabilities["referable"][0]


def test_patch_scores_come_at_once_and_a_healthy_eye_is_cooler(study):
    healthy, sick = (ask(study, pk).json() for pk in study.test[:2])
    assert (sick["method"], sick["status"], sick["error"]) == ("patch_scores", "done", "")
    assert sick["probability"] == pytest.approx(probability_of(study, study.test[1]))
    assert not Job.objects.filter(task="learning.heatmap").exists()
    cool, hot = (pixels_at(study, each["picture"]).max() for each in (healthy, sick))
    assert cool < 128 < hot

    stored = Heatmap.objects.get(pk=sick["id"]).picture
    stored.storage.delete(stored.name)
    assert pixels_at(study, ask(study, study.test[1]).json()["picture"]).max() == hot
    assert 'value="patch_scores"' in study.maria.open(f"photographs/{study.test[1]}/").text


def test_a_photograph_without_features_waits_for_a_worker_and_readers_stay_blind(study):
    _, pk = add_discs(study, 2, graded=False)
    asked = ask(study, pk)
    run_jobs()
    drawn = study.maria.get(asked.json()["url"]).json()
    assert (asked.status_code, drawn["probability"] > study.version.threshold) == (202, True)
    assert pixels_at(study, drawn["picture"]).max() > 128
    reader = study.join("reader", Role.MANAGER, Role.GRADER)
    assert "hidden from you" in ask(study, pk, person=reader).json()["detail"]


def test_the_three_attributions_explain_it_and_ridge_has_no_patch_scores(study):
    for method in ("cam", "integrated_gradients", "shap_cam"):
        address = ask(study, study.test[1], method=method).json()["url"]
        run_jobs()
        assert pixels_at(study, f"{address}picture/").max() == 255
    assert ask(study, study.test[1], study.ridge).json()["method"] == "cam"
    refusal = ask(study, study.test[1], study.ridge, method="patch_scores")
    assert (refusal.status_code, "has no patch scores" in refusal.json()["detail"]) == (400, True)


def test_it_is_judged_and_screens_with_its_evidence_and_an_ordinary_baseline(study, monkeypatch):
    monkeypatch.setattr("learning.screening.intake.WAIT_SECONDS", 0)
    maria, version = study.maria, f"versions/{study.version.pk}"
    assert maria.post(f"{version}/gate/").status_code == 200
    assert study.version.judgement.without_vectors == 0
    maria.post(f"{version}/promote/", {"reason": OVERRIDE})
    asked = post(maria, spotted_disc(900, False), spotted_disc(901, True)).json()
    run_jobs()

    screening, marked = f"screenings/{asked['id']}/", []
    for image in maria.get(screening).json()["results"]:
        heatmap, picture = (
            pixels_at(study, f"{screening}images/{image['id']}/{name}/")
            for name in ("heatmap", "picture")
        )
        marked.append(np.abs(heatmap - picture).sum())
    assert 2 * marked[0] < marked[1]
    assert "Show the evidence" in maria.open(screening).text

    maria.get("drift/", camera="eidon")
    run_jobs()
    assert maria.get("drift/", camera="eidon").json()["baseline"]["referred"]["n"] == 8


def test_its_bundle_gives_the_servers_probability(study, tmp_path):
    bundle, output = tmp_path / "bundle", io.StringIO()
    photograph = Photograph.objects.get(pk=study.test[1])
    call_command("export_model", "study", "--camera", "eidon", bundle, stdout=io.StringIO())
    call_command("screen", bundle, photograph.original.path, stdout=output, stderr=io.StringIO())
    [row] = csv.DictReader(io.StringIO(output.getvalue()))
    served = probability_of(study, photograph.pk)
    assert float(row["referable_probability"]) == pytest.approx(served, abs=1e-5)


def test_a_report_cross_validates_on_the_long_queue_and_embeds_another_camera(study):
    add_discs(study, 6, Split.TEST, camera="nidek")
    maria = study.maria
    asked = [maria.post("reports/", {"camera": "eidon", **more}) for more in ({}, {"against": 1})]
    run_jobs()
    report, comparison = (maria.get(f"reports/{each.json()['id']}/").json() for each in asked)
    sizes = {each["key"]: each["photographs"] for each in report["body"]["sets"]}
    assert sizes == {"test": 8, "cross-validation": 34}
    assert "On nidek" in maria.open(f"reports/{report['id']}/").text
    assert [each["photographs"] for each in comparison["body"]["sets"]] == [8]
    queues = Job.objects.filter(task__endswith="report").values_list("task", "queue")
    assert {("learning.slow_report", "long"), ("learning.report", "short")} <= set(queues)


def test_the_curve_does_not_credit_the_labels_with_a_change_of_learner(study, monkeypatch):
    monkeypatch.setattr("learning.analysis.learning_curve.FEW_PATIENTS", 3)
    curve_today(study.version.camera, renew=True)
    run_jobs()
    curve = curve_today(study.version.camera, renew=False)
    assert [(point.labels, bool(point.gain)) for point in curve.points] == [(10, False), (20, True)]
    assert (curve.verdict.gain, curve.verdict.needs) == (None, "20 more training labels")
    assert Job.objects.get(task="learning.rescore_patches").queue == "long"


def test_its_pages_open_and_the_mistakes_are_scored_only_once(study, monkeypatch):
    model = f"models/{study.version.pk}/"
    for page in (model, f"{model}mistakes/", f"cameras/{study.version.camera_id}/"):
        assert study.maria.open(page).status_code == 200
    monkeypatch.delattr(Store, "stream")
    assert study.maria.open(f"{model}mistakes/").status_code == 200


def test_robustness_scores_the_originals_as_the_server_does(study):
    address = f"versions/{study.version.pk}/robustness/"
    study.maria.post(address, {"at_most": 10})
    run_jobs()
    [test] = study.maria.get(address).json()
    stored = predict(study.version, Photograph.objects.filter(pk__in=study.test))
    right = (stored.probabilities["referable"] >= study.version.threshold)[1::2]
    original, (jpeg, narrowed, *_) = test["result"]["original"], test["result"]["harms"]
    assert original["sensitivity"]["value"] == pytest.approx(right.mean())
    assert all(level["figures"] == original for level in jpeg["levels"])
    assert narrowed["levels"][-1]["figures"] != original
