"""A model's standing is the same, and true now, wherever it is shown."""

import csv
import io
from dataclasses import asdict, replace

import pytest
from django.utils import timezone

from annotation.models import Patient, Photograph, Split
from annotation.projects.splits import join_patients
from imaging.field.override import FieldMask, Shape
from learning.erasure.erasing import erase_patient
from learning.versions.downloads import about
from learning.versions.gate import change_gate, run_gate
from learning.versions.promotion import Standing, promote
from methods.decisions.gate import Verdict
from tests.support.screened import stored_screening

LENIENT = {"referable_patients": 5, "lower_bound": 0.4, "specificity": 0.6}


@pytest.fixture(scope="module")
def clinic(module_clinic):
    clinic = module_clinic
    clinic.add(24, graded=True, gap=5)
    clinic.add(12, graded=True, gap=5, split=Split.TEST)
    change_gate(actor=None, project=clinic.study.project, **LENIENT)
    clinic.run_round()
    return clinic


@pytest.fixture
def study(clinic, db, without_compacting):
    clinic.study.project.refresh_from_db()
    return clinic.study


@pytest.fixture
def version(study):
    return study.project.cameras.get().versions.get()


def fail(study, version):
    judgement = replace(run_gate(actor=None, version=version), verdict=Verdict.FAIL)
    version.looks.create(camera=version.camera, purpose="gate", judgement=judgement)


def move_a_patient(study, version):
    join_patients(*(Patient.objects.filter(split=side)[0] for side in (Split.TRAIN, Split.TEST)))


def erase_a_patient(study, version):
    erase_patient(actor=None, project=study.project, photograph=Photograph.objects.all()[0].pk)


def change_the_mask(study, version):
    study.project.cameras.update(field_mask=asdict(FieldMask(Shape.WHOLE_FRAME)))


def raise_the_gate(study, version):
    change_gate(actor=None, project=study.project, referable_patients=50)


def lower_the_gate(study, version):
    change_gate(actor=None, project=study.project, referable_patients=4)


@pytest.mark.parametrize(
    ("happen", "standing"),
    [
        (lower_the_gate, Standing.PASSED),
        (fail, Standing.FAILED),
        (move_a_patient, Standing.STALE),
        (erase_a_patient, Standing.ERASED_PATIENT),
        (change_the_mask, Standing.MASK_CHANGED),
        (raise_the_gate, Standing.GATE_RAISED),
    ],
)
def test_what_happens_after_a_promotion_shows_everywhere(study, version, happen, standing):
    screening = stored_screening(version.camera, study.maria.user).screening
    screening.promotion = promote(actor=None, version=version)
    screening.save()
    happen(study, version)
    version.refresh_from_db()

    address, passed = f"screenings/{screening.pk}/", standing == Standing.PASSED
    models = ["models/", f"models/{version.pk}/", f"models/cameras/{version.camera_id}/"]
    for page in ("screenings/", address, *models):
        text = study.maria.open(page).text.replace("&#x27;", "'")
        assert (standing.label in text, "Passed its gate" in text) == (True, passed), page
    assert study.maria.get(address).json()["model"]["gate"] == standing
    assert study.maria.get("screenings/").json()["results"][0]["model"]["gate"] == standing
    today = timezone.localdate().isoformat()
    [row] = csv.DictReader(io.StringIO(study.maria.get(f"{address}results.csv").text))
    assert (row["gate"], row["as_of"]) == (standing, today)
    for told in (study.maria.get(f"versions/{version.pk}/").json(), about(version)):
        assert (told["standing"], told["passed"]) == (standing, passed)
    assert about(version)["as_of"] == today


def test_a_model_that_rests_on_an_erased_patient_is_promoted_only_with_a_reason(study, version):
    erase_a_patient(study, version)
    assert study.maria.post(f"versions/{version.pk}/promote/").status_code == 400
    assert study.maria.post(f"versions/{version.pk}/promote/", {"reason": "Pilot"}).json()["reason"]
    assert "Rests on an erased patient" in study.maria.open("screenings/").text


def test_an_override_does_not_hide_a_later_failure(study, version):
    raise_the_gate(study, version)
    promote(actor=None, version=version, reason="Pilot")
    assert "Promoted by override" in study.maria.open("screenings/").text
    fail(study, version)
    assert "Failed its gate" in study.maria.open("screenings/").text
