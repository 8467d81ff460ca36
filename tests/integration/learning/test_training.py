import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from annotation.models import Consensus, Photograph, Split
from annotation.projects.splits import join_patients
from learning.embeddings.store import Ensemble
from learning.training.dataset import counted, load_labels
from learning.versions.predictions import load_model
from tests.support.cast import MODERATE, NORMAL, UNGRADABLE, run_jobs


def test_no_validation_or_test_patient_reaches_training(clinic):
    training = clinic.add(20, graded=True)
    clinic.add(10, graded=True, split=Split.VALIDATION)
    clinic.add(1, graded=True, split=Split.TEST, patient="seen twice", camera="nidek")
    clinic.add(4, graded=True, split=None, patient="seen twice")
    version = clinic.run_round().version

    used = Consensus.objects.filter(pk__in=version.trained_on)
    assert sorted(used.values_list("request__photograph", flat=True)) == training


def test_validation_calibrates_the_model_and_leaves_its_ranking_alone(clinic):
    clinic.add(20, graded=True)
    before = load_model(clinic.run_round().version).heads["referable"]
    for pk in clinic.add(20, split=Split.VALIDATION):
        clinic.grade(pk, NORMAL)
    after = load_model(clinic.run_round().version).heads["referable"]
    assert np.corrcoef(before.weights, after.weights)[0, 1] == pytest.approx(1)
    assert after.bias < before.bias - 0.3


def test_test_labels_move_neither_the_model_nor_its_threshold(clinic):
    clinic.add(60, graded=True)
    before = clinic.run_round().version
    for pk in clinic.add(30, split=Split.TEST, referable=False):
        clinic.grade(pk, MODERATE)
    after = clinic.run_round().version
    assert (after.number, after.thresholds, after.doubts) == (2, before.thresholds, before.doubts)
    np.testing.assert_equal(load_model(after).to_arrays(), load_model(before).to_arrays())
    assert after.evaluation.test.sensitivity.value < 0.5


def test_a_round_reports_on_held_out_patients_with_n_and_intervals(clinic, study):
    clinic.add(40, graded=True)
    test = clinic.add(30, graded=True, split=Split.TEST)
    clinic.add(4, graded=True, split=Split.VALIDATION)
    version = clinic.run_round().version

    scores = load_model(version).probabilities(np.stack([clinic.vectors[pk] for pk in test]))[
        "referable"
    ]
    truth, figures = np.arange(30) % 2 == 0, version.evaluation.test
    assert np.isclose(figures.auroc.value, roc_auc_score(truth, scores))
    assert figures.auroc.low < figures.auroc.value <= figures.auroc.high
    assert figures.sensitivity.value == (scores[truth] >= version.threshold).mean()
    assert (figures.auroc.n, figures.sensitivity.n) == (30, 15)
    assert "Validation.</b> Too few to rely on. Rounds draw none" in study.maria.open().text
    clinic.plan(held_out_goal=60)
    assert "needs at least 8 more referable and 8 more other patients" in study.maria.open().text
    assert "AUROC" not in study.alice.open().text


def test_held_out_labels_count_only_once_the_random_order_reaches_them(study, clinic):
    clinic.plan(held_out_share=0)
    clinic.add(10, graded=True)
    clinic.add(6, split=Split.TEST)
    order = list(Photograph.objects.held_out().order_by("draw").values_list("pk", flat=True))
    for pk in order[:2] + order[3:]:
        clinic.grade(pk, MODERATE)
    figures = clinic.run_round().version.evaluation.test
    assert (figures.photographs, figures.out_of_turn) == (2, 3)
    clinic.grade(order[2], NORMAL)
    assert "A new model would count 4 more that are now graded" in study.maria.open().text
    assert clinic.run_round().version.evaluation.test.photographs == 6


def test_an_ungradable_photograph_is_not_learned_as_not_referable(clinic):
    clinic.add(10, graded=True)
    for pk in clinic.add(5):
        clinic.grade(pk, UNGRADABLE)
    assert dict(clinic.run_round().version.evaluation.train) == {"photographs": 10, "referable": 5}


def test_a_report_says_when_its_labels_mix_definitions(clinic, study):
    clinic.add(10, graded=True)
    clinic.grade(clinic.add(1)[0], {"gradable": "yes", "dr": "0"})
    clinic.run_round()
    assert "different questions: dr; dr, dme, other." in study.maria.open().text


def test_unchanged_labels_do_not_retrain(clinic):
    clinic.add(10, graded=True)
    first, second = clinic.run_round(), clinic.run_round()
    assert second.version == first.version
    assert "have not changed" in second.notes["train"]


def test_a_report_is_stale_once_a_test_patient_turns_out_to_be_a_training_one(clinic, study):
    training, test = clinic.add(10, graded=True), clinic.add(2, graded=True, split=Split.TEST)
    version = clinic.run_round().version
    assert not version.stale
    join_patients(*(Photograph.objects.get(pk=ids[0]).patient for ids in (test, training)))
    assert "These figures are stale" in study.maria.open().text
    assert clinic.run_round().version.evaluation.test.photographs == 1


def test_a_camera_runs_one_round_at_a_time_and_a_cancelled_one_leaves_nothing(clinic, study):
    clinic.add(10, graded=True)
    first = study.maria.post("rounds/", {"camera": "Eidon"}).json()
    assert study.maria.post("rounds/", {"camera": "eidon"}).status_code == 409
    assert study.maria.post(f"rounds/{first['id']}/cancel/").status_code == 204
    run_jobs()
    reply = study.maria.get(f"rounds/{first['id']}/").json()
    assert (reply["status"], reply["version"]) == ("cancelled", None)
    assert clinic.run_round().number == 2


def test_a_model_doubts_a_wrong_label_most_and_no_unknown_one(clinic):
    known = clinic.add(40, graded=True)
    ungradable, wrong = clinic.add(2, vectors=[[4] + [0] * 15] * 2)
    clinic.grade(ungradable, UNGRADABLE)
    clinic.grade(wrong, NORMAL)
    (first, probability), *rest = clinic.run_round().version.doubts
    assert (first, {pk for pk, _ in rest}) == (wrong, set(known))
    assert probability < 0.1


def test_only_photographs_that_chance_chose_speak_for_the_clinic(clinic, study):
    clinic.plan(batch_size=10)
    clinic.add(10, graded=True)
    clinic.add(30)
    round = clinic.run_round()
    Photograph.objects.filter(pk=clinic.add(1)[0]).update(draw=-1)
    study.configure(policy="single")
    for _ in range(10):
        study.alice.grade()
    labels = load_labels(Ensemble(round.camera, round.recipes), counted(round.camera))
    assert len(labels) == 20
    assert list(labels.ids[labels.representative]) == [
        round.picks.get(strategy="random").photograph_id
    ]
