"""Judging an outside model, comparing it, and letting it pick."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from annotation.errors import Refusal
from annotation.models import Photograph, Purpose, Split
from learning.models import Embedding, ModelVersion, ProjectPlan
from learning.rounds.held_out import HeldOutDraw
from learning.versions.gate import change_gate, left_to_judge_on
from learning.versions.promotion import promote
from methods.decisions.gate import Verdict
from tests.integration.learning.conftest import Clinic
from tests.integration.learning.test_model_exports import download
from tests.integration.learning.test_reports import counts, make, read, referable
from tests.support.cast import MODERATE, NORMAL, Study
from tests.support.importing import Desk


class Trial:
    """Twelve training and twelve test patients, of whom every other is referable.

    Nothing is embedded. The vendor's scores are right for all but the `hard` test patients.
    """

    def __init__(self):
        self.study = study = Study()
        change_gate(actor=None, project=study.project, referable_patients=5, lower_bound=0.5)
        self.photographs = [*study.add_many(12), *study.add_many(12, split=Split.TEST)]
        self.sick = np.arange(24) % 2 == 0
        for photograph, sick in zip(self.photographs, self.sick, strict=True):
            study.import_grades(photograph.pk, MODERATE if sick else NORMAL)
        self.hard = [12, 14, 16]
        self.scores = (np.where(self.sick, 0.7, 0.1) + np.arange(24) / 200).round(3)
        self.scores[self.hard] = 0.15

    def give(self, cells, *flags, name="Acme"):
        rows = zip(self.photographs, cells, strict=False)
        sheet = "file,referable\n" + "".join(f"{each.name},{cell}\n" for each, cell in rows)
        file = self.desk.write("p.csv", sheet)
        done = self.desk.run("import_predictions", file, "--name", name, *flags)
        assert not done.failed, done.said
        return self.study.project.outside_models.filter(name=name).first()

    def with_hard(self, cell):
        return [cell if row in self.hard else each for row, each in enumerate(self.scores)]

    def judge(self, model):
        return self.study.maria.post(f"outside-models/{model.pk}/cameras/eidon/gate/").json()

    def page(self, model):
        return f"outside-models/{model.pk}/cameras/{self.photographs[0].camera_id}/"


@pytest.fixture(scope="module")
def graded(module_db):
    return Trial()


@pytest.fixture
def trial(db, graded, tmp_path):
    graded.desk = Desk(tmp_path, graded.study.project)
    return graded


def words(html):
    return " ".join(re.sub(r"<[^>]+>", "", html).split())


def test_a_model_with_its_own_threshold_is_judged_on_everyone_without_any_embedding(trial):
    model = trial.give(trial.scores, "--threshold", "0.5")
    judgement, report = trial.judge(model), make(trial, outside="acme")

    eye = referable(report["body"]["sets"][0])["eye"]
    assert counts(eye) == (9, 3, 12, 0)
    assert eye["auroc"]["value"] == pytest.approx(roc_auc_score(trial.sick, trial.scores))
    assert (judgement["verdict"], judgement["sensitivity"]["value"]) == ("fail", 0.75)
    assert (report["outside"], Embedding.objects.count()) == ("Acme", 0)
    files = f"reports/{report['id']}/files"
    assert "No. It misses too much disease." in trial.study.maria.get(f"{files}/summary.txt").text
    assert trial.study.maria.get(f"{files}.zip").status_code == 200
    for text in map(words, read(trial, report)):
        assert "threshold for referral, 0.5, is the one given at import" in text
        assert "The whole study" in text
        assert "Test robustness" not in text
    page = words(trial.study.maria.open(trial.page(model)).text)
    assert "Its sensitivity, 75%, is below 95%" in page
    assert "A round counts" not in page
    assert "On eidon Failed its gate" in words(trial.study.maria.open("outside-models/").text)
    [people] = report["body"]["participants"]["columns"]
    assert (people["name"], people["patients"]) == ("The whole study", 24)
    for path in "", f"cameras/{trial.photographs[0].camera_id}/forecast/":
        page = words(trial.study.maria.open(path).text)
        assert "This count is for models trained here. Acme is judged on every patient" in page


def test_a_verdict_on_the_whole_study_does_not_move_the_goal_for_test_patients(trial):
    camera = trial.study.project.cameras.get()
    change_gate(actor=None, project=camera.project, referable_patients=2)
    goal = HeldOutDraw(camera, ProjectPlan()).goal
    trial.judge(trial.give(trial.scores, "--threshold", "0.5"))
    look = camera.looks.get()
    look.judgement = replace(look.judgement, verdict=Verdict.MORE, more_referable_patients=700)
    look.save()
    assert HeldOutDraw(camera, ProjectPlan()).goal == goal


def test_training_labels_that_were_graded_out_of_turn_are_no_evidence(trial):
    model = trial.give(trial.scores, "--threshold", "0.5")
    fifth = sorted(each.draw for each in trial.photographs[:12])[4]
    Photograph.objects.filter(pk=trial.study.add().pk).update(draw=fifth)
    assert trial.judge(model)["patients"] == 4 + 12
    advice = left_to_judge_on(ModelVersion.with_outside.get(), wanted=1)
    assert "do not count yet: 8." in advice
    assert "queue the ungraded ones (1)" in advice


@pytest.mark.slow
def test_a_threshold_that_is_fitted_here_owes_nothing_to_the_test_patients(trial):
    def threshold(name):
        return ModelVersion.with_outside.get(outside__name=name).threshold

    assert trial.judge(trial.give(trial.scores))["patients"] == 12
    trial.judge(trial.give([*trial.scores[:12], *(1 - trial.scores[12:])], name="Other"))
    assert 0.16 < threshold("Acme") == threshold("Other") <= 0.7
    page, _ = read(trial, make(trial, outside="Acme"))
    assert "without the test patients, from 6 positive and 6 negative" in words(page)


def test_a_threshold_that_cannot_be_fitted_yet_is_asked_for(trial):
    model = trial.give([""] * 12 + list(trial.scores[12:]))
    assert "came without a threshold" in trial.judge(model)["detail"]


@pytest.mark.slow
def test_calls_have_no_auroc_or_calibration_and_the_report_says_so(trial):
    trial.give(np.where(trial.scores > 0.5, "yes", "no"))
    report = make(trial, outside="Acme")
    eye = referable(report["body"]["sets"][0])["eye"]
    assert counts(eye) == (9, 3, 12, 0)
    assert not any(eye[key] for key in ("auroc", "auprc", "curves", "calibration"))
    assert "has no AUROC or calibration, for: Referable" in words(read(trial, report)[0])


def test_leaving_out_the_hard_photographs_does_not_help(trial):
    cells = trial.with_hard("")
    cells[1] = ""
    judgement = trial.judge(trial.give(cells, "--threshold", "0.5"))
    rates = [judgement[name]["value"] for name in ("sensitivity", "specificity")]
    assert (judgement["verdict"], rates) == ("fail", [9 / 12, pytest.approx(11 / 12)])
    assert judgement["lacks"] == {"unanswered": 4}

    report = make(trial, outside="Acme")
    [whole] = report["body"]["sets"]
    for figures in referable(whole), whole["as_screened"], whole["ungradable_referred"]:
        assert counts(figures["eye"]) == (9, 3, 11, 1)
    assert referable(whole)["eye"]["auroc"]["n"] == 20
    assert "no answer for 4 of these photographs, 3 of them" in words(read(trial, report)[0])


@pytest.mark.slow
def test_ungradable_is_a_retake_as_it_is_for_our_own_models(trial):
    cells = trial.with_hard("ungradable")
    cells[1] = "ungradable"
    judgement = trial.judge(trial.give(cells, "--threshold", "0.5"))
    assert (judgement["verdict"], judgement["lacks"]) == ("pass", {"ungradable": 4})
    [whole] = make(trial, outside="Acme")["body"]["sets"]
    assert counts(referable(whole)["eye"]) == counts(whole["as_screened"]["eye"]) == (12, 0, 11, 1)
    assert whole["gaps"][0]["ungradable_referable"] == 3


@pytest.mark.slow
def test_two_outside_models_are_compared_on_the_patients_that_are_fair_to_both(trial):
    model = trial.give(trial.scores, "--threshold", "0.5")
    trial.give(trial.sick.astype(int), name="Calls")
    trial.give(trial.sick.astype(int), "--test-only", name="Insider")

    def pair(against):
        body = make(trial, outside="Acme", against_outside=against)["body"]
        return referable(body["sets"][0])["eye"]

    everyone, tested = pair("Calls"), pair("Insider")
    assert (everyone["version"]["n"], everyone["difference"]["sensitivity"]["value"]) == (24, -0.25)
    assert (tested["version"]["n"], tested["difference"]["sensitivity"]["value"]) == (12, -0.5)
    assert everyone["version"]["auroc"]
    assert not everyone["difference"]["auroc"]

    asked = trial.study.maria.send(trial.page(model) + "make-report/", against="outside:calls")
    assert "Acme on eidon against Calls" in asked.text


@pytest.mark.slow
def test_it_is_compared_with_our_version_and_never_taken_for_one(trial):
    clinic, maria = Clinic(trial.study), trial.study.maria
    vectors = clinic.rng.normal(size=(24, 16))
    vectors[:, 0] += np.where(trial.sick, 6, -6)
    clinic.embed(trial.photographs, vectors)
    trial.judge(trial.give(trial.with_hard(0.9), "--threshold", "0.5"))
    stand_in = ModelVersion.with_outside.get()

    assert maria.get("versions/").json() == []
    assert "no model yet" in maria.post("reports/", {"camera": "eidon"}).json()["detail"]
    assert maria.post(f"versions/{stand_in.pk}/promote/", {"reason": "Why not"}).status_code == 404
    for address in ("", "bundle/", "robustness/", "mistakes/"):
        assert maria.open(f"models/{stand_in.pk}/{address}").status_code == 404
    with pytest.raises(Refusal, match="cannot screen"):
        promote(actor=None, version=stand_in, reason="Why not")

    assert clinic.run_round().version.number == 1
    report = make(trial, version=1, against_outside="Acme")
    pair = referable(report["body"]["sets"][0])["eye"]
    assert (pair["against"]["n"], pair["against"]["sensitivity"]["value"]) == (12, 1)
    assert "Model 1 of eidon against Acme" in read(trial, report)[0]

    exported = trial.desk.write("ours.csv", download(maria))
    assert "24 added" in trial.desk.run("import_predictions", exported, "--name", "Ours").said
    pair = referable(make(trial, version=1, against_outside="Ours")["body"]["sets"][0])["eye"]
    assert (pair["against"]["n"], pair["difference"]["auroc"]["value"]) == (12, 0)


@pytest.mark.slow
@pytest.mark.parametrize("scored", [30, 20], ids=["the whole pool", "part of it"])
def test_a_round_picks_what_lies_nearest_to_the_outside_models_threshold(db, tmp_path, scored):
    clinic = Clinic(Study("picking"))
    project, maria = clinic.study.project, clinic.study.maria
    ids, desk = clinic.add(30), Desk(tmp_path, project)
    names = dict(project.photographs.values_list("pk", "name"))
    scores = dict(zip(ids[:scored], [0.2] * 6 + [0.5] * 24, strict=False))
    sheet = "file,referable\n" + "".join(f"{names[pk]},{each}\n" for pk, each in scores.items())
    desk.run("import_predictions", desk.write("p.csv", sheet), "--name=Acme", "--threshold=0.2")
    plan = {"pick_by": "ACME", "strategy": "entropy", "batch_size": 4}
    assert maria.client.patch("/api/v1/projects/picking/plan/", plan).json()["pick_by"] == "acme"

    round = clinic.run_round()

    picks = round.picks.filter(purpose=Purpose.BATCH, strategy="entropy")
    assert len(picks) >= 3
    assert {(scores[pick.photograph_id], pick.scored_by) for pick in picks} == {(0.2, "Acme")}
    assert "picked by Acme (entropy)" in round.summary


def test_a_model_that_gives_only_calls_cannot_pick(trial):
    trial.give(trial.sick.astype(int))
    reply = trial.study.maria.client.patch("/api/v1/projects/study/plan/", {"pick_by": "Acme"})
    assert "only calls" in reply.json()["detail"]
