"""What reports, the curve, the gate and the map say is true now, or carries its date."""

import re
import zipfile
from dataclasses import asdict
from io import BytesIO

import pytest
from django.utils.html import strip_tags

from annotation.grading.managing import reopen_photograph
from annotation.models import Camera, Photograph, Split
from annotation.typed_json import as_json
from inference.encoders.recipe import Recipe
from jobs.dispatch import stop
from jobs.models import Status
from learning.models import Report
from learning.rounds.lifecycle import start_round
from tests.integration.learning.test_reports import make, read
from tests.support.cast import MODERATE, NORMAL, UNGRADABLE, run_jobs


def words(html):
    return " ".join(strip_tags(html).split())


def camera_page(study):
    address = f"cameras/{Camera.objects.get().pk}/"
    study.maria.open(address)
    run_jobs()
    return words(study.maria.open(address).text)


def gate_page(study, version):
    return words(study.maria.open(f"models/{version.pk}/").text)


def test_a_report_counts_no_photograph_without_an_id_as_a_known_patient(clinic, study):
    clinic.add(6, graded=True)
    clinic.add(2, graded=True, split=Split.TEST, patient="twice")
    clinic.add(3, graded=True, split=Split.TEST, patient="")
    clinic.add(1, split=Split.TEST)
    study.alice.grade()
    study.bob.grade()
    version = clinic.run_round().version
    report = make(clinic)
    test = report["body"]["sets"][0]
    assert (test["identified_patients"], test["without_patient_id"]) == (2, 3)
    for text in map(words, read(clinic, report)):
        assert "6 photographs: 3 without a patient id, and the others from 2 patients." in text
        assert "against imported labels (5) and the graders’ consensus (1)." in text
        assert "3 of the project’s photographs had no patient id" in text
        assert not re.search("5 patients|with all of their photographs|Patients imported", text)
    study.maria.post(f"versions/{version.pk}/gate/")
    for text in (words(study.maria.open().text), gate_page(study, version)):
        assert "presumed to be a patient of its own" in text

    stored = Report.objects.get()  # As release 0.1.0 left it.
    body = as_json(stored.body)
    for part in (body, *body["sets"], *body["flow"]):
        for key in ("identified_patients", "without_patient_id", "resolutions"):
            part.pop(key, None)
    stored.body = body
    stored.save()
    for text in map(words, read(clinic, report)):
        assert "6 photographs of 5 presumed patients." in text
        assert "against imported labels (5) and the graders’ consensus (1)." in text
        assert not re.search("with all of their photographs|Patients imported", text)


def test_a_report_on_patients_with_ids_says_that_each_is_on_one_side(clinic):
    clinic.add(6, graded=True)
    clinic.add(2, graded=True, split=Split.TEST)
    clinic.run_round()
    text = words(read(clinic, make(clinic))[0])
    assert "2 photographs of 2 patients. Judged against imported labels." in text
    assert "each with all of their photographs" in text
    assert "presumed" not in text.lower()


def test_a_data_sets_card_keeps_photographs_without_an_id_apart_from_patients(study):
    for patient in ("one", "one", "", ""):
        study.import_grades(study.add(patient=patient).pk, NORMAL)
    made = study.maria.post("snapshots/", {"name": "all", "format": "zip"}).json()
    run_jobs()
    file = study.maria.open(f"export/snapshots/{made['id']}/").getvalue()
    with zipfile.ZipFile(BytesIO(file)) as archive:
        [card] = (archive.read(name).decode() for name in archive.namelist() if "README" in name)
    assert "| train | 1 | 2 | 4 |" in card
    assert "one person can be in two splits" in card


def test_the_curve_follows_the_labels_and_asks_only_for_what_is_missing(clinic, study):
    clinic.add(6, graded=True)
    first, *_ = clinic.add(4, graded=True, split=Split.VALIDATION)
    clinic.run_round()
    text = camera_page(study)
    assert "needs at least 8 more referable and 8 more other" in text
    assert "No validation patient is left to grade, so import more photographs." in text

    reopen_photograph(actor=None, photograph=Photograph.objects.get(pk=first))
    assert "1 validation patient is left to grade. That is too few" in camera_page(study)
    assert study.maria.get("cameras/eidon/curve/").json()["points"][0]["auroc"]["n"] == 3

    for answers in [MODERATE] * 9 + [NORMAL] * 8:
        study.import_grades(study.add(split=Split.VALIDATION).pk, answers)
    text = camera_page(study)
    assert "That needs a round, to take in the labels that have come since." in text
    assert "That leaves out 17 that a round has yet to analyse." in text


def test_the_gate_asks_for_nobody_who_is_graded_already_or_does_not_exist(clinic, study):
    clinic.add(6, graded=True, gap=5)
    clinic.add(4, graded=True, gap=5, split=Split.TEST)
    version = clinic.run_round().version
    study.maria.post(f"versions/{version.pk}/gate/")
    assert "No test patient is left to grade" in gate_page(study, version)

    waiting = clinic.add(2, split=Split.TEST)
    assert "2 test patients are left to grade. That is too few" in gate_page(study, version)
    for pk in waiting:
        clinic.grade(pk, NORMAL)
    said = "2 more test eyes are graded than this verdict counts. Judge again"
    assert said in gate_page(study, version)
    study.import_grades(study.add(split=Split.TEST).pk, NORMAL)
    assert "Make a report, which embeds them, and judge again" in gate_page(study, version)


def test_a_card_gives_one_number_of_training_photographs(clinic, study):
    clinic.add(6, graded=True)
    clinic.grade(clinic.add(1)[0], UNGRADABLE)
    clinic.run_round()
    counts = re.findall(r"Trained (?:model 1 )?on (\d+) photographs", study.maria.open().text)
    assert counts == ["7", "7"]


@pytest.mark.parametrize("status", [Status.FAILED, Status.CANCELLED])
def test_a_round_that_embedded_nothing_leaves_the_map_as_it_was(clinic, study, status):
    clinic.add(6, graded=True)
    camera = clinic.run_round().camera
    clinic.plan(recipes=[asdict(Recipe("resnet34.a1_in1k", size=128))])
    stop(start_round(actor=None, camera=camera).jobs.all(), status)
    assert "has been analysed yet" not in study.maria.open(f"cameras/{camera.pk}/map/").text
    assert study.maria.get("cameras/eidon/map/").status_code == 200
