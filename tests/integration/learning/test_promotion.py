from types import SimpleNamespace

import numpy as np
import pytest
from django.db import connection

from annotation.models import AuditEntry, Photograph, Split
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import built_in_source
from learning.models import Shard
from learning.versions import bundles
from learning.versions.downloads import about
from learning.versions.gate import tested as gate_photographs
from learning.versions.predictions import load_screener, predict
from learning.versions.promotion import has_passed, promoted
from methods.decisions.places import Level
from tests.support.cast import MODERATE, NORMAL, UNGRADABLE, run_jobs

LENIENT = {"referable_patients": 5, "lower_bound": 0.4, "specificity": 0.6}


@pytest.fixture
def version(clinic):
    """A good model, with six referable and six other test patients."""
    clinic.add(24, graded=True, gap=5)
    clinic.add(12, graded=True, gap=5, split=Split.TEST)
    return clinic.run_round().version


def set_gate(study, **settings):
    return study.maria.client.patch("/api/v1/projects/study/gate/", settings)


def act(study, version, action, **data):
    return study.maria.post(f"versions/{version.pk}/{action}/", data)


def test_a_model_is_promoted_only_once_it_passes_the_projects_gate(study, version):
    judgement = act(study, version, "gate").json()
    assert (judgement["verdict"], judgement["sensitivity"]["n"]) == ("more_patients", 6)
    assert (judgement["more_referable_patients"], judgement["more_patients"]) == (44, 88)
    assert "would have taken about 88 more" in study.maria.open(f"models/{version.pk}/").text
    refused = act(study, version, "promote", reason="  ")
    assert (refused.status_code, promoted(version.camera)) == (400, None)

    assert set_gate(study, lower_bound=0.96).status_code == 400
    assert set_gate(study, **LENIENT).json()["sensitivity"] == 0.95
    assert act(study, version, "promote").json()["gate"]["verdict"] == "pass"
    (listed,) = study.maria.get("versions/", camera="eidon").json()
    assert (listed["passed"], listed["promoted"]) == (True, True)

    # The round showed figures, and the gate gave two different answers to three questions.
    told = study.maria.get(f"versions/{version.pk}/").json()
    assert told["looks"] == {"gate": 2, "round": 1}
    assert (told["labels"], told["seed"], told["settings"]["protocol"]) == (24, 1, "icdr")
    assert told["operating_points"]["specific"]["referable"]["provisional"]


def test_an_override_keeps_its_reason_and_one_click_rolls_it_back(clinic, study, version):
    clinic.add(2, graded=True, gap=5)
    newer = clinic.run_round().version
    for each in (version, newer):
        study.maria.send(f"models/{each.pk}/promote/", reason=f"<b>Pilot</b> {each.number}")
    assert promoted(version.camera) == newer
    assert "Roll back to model 1" in study.maria.open("models/").text

    for _click in range(2):
        study.maria.send(f"models/{newer.pk}/roll-back/")
    assert promoted(version.camera) == version
    assert (
        "&lt;b&gt;Pilot&lt;/b&gt; 2" in study.maria.open(f"models/cameras/{newer.camera_id}/").text
    )
    assert act(study, version, "roll-back").json() == {"promoted": None}

    entries = AuditEntry.objects.filter(action__in=["model.promoted", "model.rolled_back"])
    assert [
        (each.actor, each.details["number"], each.details.get("reason"))
        for each in entries.order_by("pk")
    ] == [
        *(("maria", 1, "<b>Pilot</b> 1"), ("maria", 2, "<b>Pilot</b> 2")),
        *(("maria", 2, None), ("maria", 1, None)),
    ]


def test_the_gate_judges_whole_eyes_by_their_final_recommendation(clinic, study):
    clinic.add(24, graded=True, gap=5)
    well, sick, strange = np.zeros((3, 16)) + np.outer([-5, 5, -5], np.eye(16)[0])
    strange[1:] = 30
    eyes = {
        "found in one field": [(well, MODERATE), (sick, MODERATE)],
        "missed": [(well, MODERATE), (well, NORMAL)],
        "turned away": [(well, NORMAL), (strange, NORMAL)],
        "clear": [(well, NORMAL), (well, NORMAL)],
    }
    for patient, fields in eyes.items():
        for field, (vector, answers) in enumerate(fields):
            place = {"patient": patient, "eye": "left", "field_name": str(field)}
            (pk,) = clinic.add(1, vectors=[vector], split=Split.TEST, **place)
            clinic.grade(pk, answers)
    version = clinic.run_round().version

    outcomes = predict(version, Photograph.objects.held_out()).at(Level.EYE)
    assert outcomes.cleared.tolist() == [False, True, False, True]
    judgement = act(study, version, "gate").json()
    for name in ("sensitivity", "specificity"):
        assert (judgement[name]["value"], judgement[name]["n"]) == (0.5, 2)
    assert judgement["lacks"] == {"unfamiliar": 1}

    set_gate(study, referable_patients=2)
    assert (
        "Its sensitivity, 50%, is below 95%." in study.maria.send(f"models/{version.pk}/gate/").text
    )


def test_sending_a_treated_eye_back_to_its_ophthalmologist_is_no_false_alarm(clinic, study):
    publish_protocol(actor=None, project=study.project, source=built_in_source("nhs"))
    well = study.project.protocol_versions.latest("number").protocol.normal
    kinds = [well, well | {"retinopathy": "R2"}, well | {"photocoagulation": "P1"}]
    for split, count in ((Split.TRAIN, 8), (Split.TEST, 2)):
        for axis, answers in enumerate(kinds):
            vectors = clinic.rng.normal(size=(count, 16)) + 12 * np.eye(16)[axis]
            for pk in clinic.add(count, vectors=vectors, split=split):
                clinic.grade(pk, answers)
    version = clinic.run_round().version

    treated, *_ = act(study, version, "gate").json()["eyes"]
    assert (treated["recommendation"], treated["referable"]) == ("previous_ophthalmologist", 2)
    report = study.maria.post("reports/", {"camera": "eidon"}).json()["id"]
    run_jobs()
    test = study.maria.get(f"reports/{report}/").json()["body"]["sets"][0]
    assert test["as_screened"]["eye"]["positives"] == 4


def test_new_aims_take_effect_with_the_next_round(clinic, study):
    clinic.add(24, graded=True, gap=0.7)
    before = clinic.run_round().version
    form = {"sensitivity": 95, "specificity": 80, "lower_bound": 85, "referable_patients": 50}
    study.maria.send("models/", **form, aimed_sensitivity=70, aimed_specificity=95)
    after = clinic.run_round().version
    assert (after.number, after.settings.aimed_sensitivity) == (2, 0.7)
    assert after.threshold > before.threshold
    assert "It cannot tell what is urgent" in study.maria.open(f"models/{after.pk}/").text


def test_the_guard_learns_from_neither_test_patients_nor_ungradable_photographs(clinic):
    clinic.add(24, graded=True)
    before = load_screener(clinic.run_round().version).guard
    clinic.add(6, graded=True, split=Split.TEST, vectors=np.full((6, 16), 9))
    for pk in clinic.add(3, vectors=np.full((3, 16), 9)):
        clinic.grade(pk, UNGRADABLE)
    np.testing.assert_equal(
        load_screener(clinic.run_round().version).guard.to_arrays(), before.to_arrays()
    )


def test_a_model_that_has_lost_its_vectors_keeps_its_verdict(study, version):
    set_gate(study, **LENIENT)
    act(study, version, "gate")
    Shard.objects.all().delete()
    assert "Make a report on it" in act(study, version, "gate").json()["detail"]
    assert has_passed(version)
    page = study.maria.open(f"models/{version.pk}/").text
    assert "<b>2 times</b>, with <b>1 model</b>" in page
    assert "<b>100.0%</b>" in page  # In whole percents, a failing 94.6% would read as 95%.


def test_the_bundles_page_waits_and_then_gives_the_file(study, version, monkeypatch):
    made = SimpleNamespace(to_bytes=lambda: b"weights", about=about(version))
    monkeypatch.setattr(bundles, "bundle_of", lambda version: made)
    address = f"models/{version.pk}/bundle/"
    assert study.maria.open(address).headers["Refresh"] == "2"
    run_jobs()
    assert study.maria.open(address).getvalue() == b"weights"


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans from statistics")
def test_the_test_set_is_found_without_a_scan_of_the_camera_for_each_photograph(study):
    plan = gate_photographs(study.add().camera).explain()
    assert "(camera_id=?)" not in plan
