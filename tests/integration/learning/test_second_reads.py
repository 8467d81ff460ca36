"""The policy under which one grade of a training photograph stands if a model agrees."""

import numpy as np
import pytest
from django.db import transaction

from annotation.grading.consensus import locked, settle
from annotation.grading.requests import request_readings, withdraw_untouched
from annotation.models import Exposure, Photograph, Purpose, ReadingRequest, Role, Split
from annotation.projects.splits import join_patients
from tests.integration.frontend.test_blind_while_amending import ROLES, Scene, told
from tests.support.cast import MILD, MODERATE, NORMAL, PROLIFERATIVE, UNGRADABLE, Study, run_jobs
from tests.support.graded import let_time_pass

HEALTHY = {"referable": "no", "referable_dr": "no", "vision_threatening": "no", "any_dr": "no"}
REFERABLE = HEALTHY | {"referable": "yes", "referable_dr": "yes", "any_dr": "yes"}


@pytest.fixture(scope="module")
def picks(module_clinic):
    """A round's batch, with one photograph of each kind."""
    clinic = module_clinic
    clinic.study.configure(policy="disagreements", supply="batch")
    clinic.plan(held_out_goal=100)  # So that validation is drawn too.
    clinic.add(40, graded=True, gap=3)
    clinic.add(1, graded=True, gap=3, patient="known")
    clinic.add(1, graded=True, gap=3, patient="elsewhere", camera="nidek")

    def add(referable=False, **details):
        vector = np.zeros((1, 16))
        vector[0, 0] = 3 if referable else -3
        return clinic.add(1, **{"vectors": vector} | details)[0]

    ids = {
        "healthy": add(),
        "sick": add(referable=True),
        "fellow eye": add(patient="known"),
        "other camera's patient": add(patient="elsewhere"),
        "unfamiliar": add(vectors=np.full((1, 16), 500.0)),
        "validation": add(split=Split.VALIDATION),
        "test": add(split=Split.TEST),
    }
    clinic.run_round()
    return ids


@pytest.fixture
def study(module_clinic, picks, db):
    module_clinic.study.project.refresh_from_db()
    return module_clinic.study


def only(study, *ids):
    """Leave nothing else in the queue."""
    withdraw_untouched(study.project, Photograph.objects.exclude(pk__in=ids), list(Purpose))


def resolution(pk):
    return Photograph.objects.values_list("consensus__resolution", flat=True).get(pk=pk)


def test_a_model_has_a_say_only_on_familiar_training_photographs_of_new_patients(study, picks):
    passes = {name: ReadingRequest.objects.get(photograph=pk) for name, pk in picks.items()}
    findings = {name: each.model_findings for name, each in passes.items() if each.model_findings}
    assert findings == {"healthy": HEALTHY, "sick": REFERABLE}


@pytest.mark.parametrize(
    ("kind", "answers", "outcome"),
    [
        ("sick", MODERATE, "model_agreed"),
        ("healthy", NORMAL, "model_agreed"),
        ("sick", NORMAL, "agreed"),
        ("healthy", MODERATE, "agreed"),
        ("healthy", MILD, "agreed"),
        ("healthy", UNGRADABLE, "agreed"),
        ("fellow eye", NORMAL, "agreed"),
        ("test", NORMAL, "agreed"),
    ],
)
def test_one_grade_stands_only_where_the_model_agrees(study, picks, kind, answers, outcome):
    only(study, picks[kind])
    study.alice.grade(answers)
    if study.bob.next()["id"]:
        study.bob.grade(answers)
    assert study.labels()[picks[kind]]["resolution"] == outcome


@pytest.mark.parametrize("answers", [PROLIFERATIVE, UNGRADABLE | {"visible_disease": "yes"}])
def test_an_urgent_or_ungradable_grade_is_read_again_though_the_model_agrees(study, picks, answers):
    only(study, picks["sick"])
    ReadingRequest.objects.untouched().update(
        model_findings=study.project.protocol.findings(answers)
    )
    study.alice.grade(answers)
    assert study.photograph_of(study.bob.next()).pk == picks["sick"]


def test_the_graders_and_their_adjudicator_overrule_the_model(study, picks):
    only(study, picks["sick"])
    study.alice.grade(NORMAL)
    study.bob.grade(MODERATE)
    study.carol.grade(MILD)
    label = study.labels()[picks["sick"]]
    assert (label["resolution"], label["referable"]) == ("adjudicated", "no")


def test_an_amendment_that_no_longer_agrees_brings_a_second_read(study, picks):
    only(study, picks["healthy"])
    study.alice.act(study.alice.grade(NORMAL), "amend", answers=MODERATE)
    assert resolution(picks["healthy"]) is None
    assert study.bob.next()["id"]


@pytest.mark.parametrize("side", [Split.TEST, Split.VALIDATION])
def test_such_a_label_never_reaches_a_held_out_side(study, picks, side):
    only(study, picks["healthy"])
    study.alice.grade(NORMAL)
    photograph, other = Photograph.objects.get(pk=picks["healthy"]), study.add(split=side)
    join_patients(other.patient, photograph.patient)
    assert (other.patient.split, photograph.patient.split) == (Split.TRAIN, Split.TRAIN)

    study.project.patients.filter(pk=photograph.patient_id).update(split=side)
    with locked(study.project.pk) as project:
        settle(project, ReadingRequest.objects.get(photograph=photograph))
    assert study.photograph_of(study.bob.next()) == photograph


def test_going_back_to_two_graders_says_what_it_costs_and_has_the_label_read_again(study, picks):
    only(study, picks["healthy"])
    study.alice.grade(NORMAL)

    def change(**settings):
        return study.maria.client.patch("/api/v1/projects/study/settings/", settings)

    assert change(held_out_policy="disagreements").status_code == 400
    assert "laxer" in change(held_out_policy="positives").text
    assert change(spare_adjudicator=True).status_code == 200
    assert "1 label would be withdrawn" in change(policy="double").text
    change(policy="double", confirm=True)
    run_jobs()
    study.bob.grade(NORMAL)
    assert resolution(picks["healthy"]) == "agreed"


def test_the_history_says_what_the_model_found_and_the_label_counts_as_seeing_it(study, picks):
    only(study, pk := picks["sick"])
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    gina.grade(MODERATE)
    page = " ".join(study.maria.open(f"photographs/{pk}/").text.split())
    assert "single grade, with which a model agreed" in page
    assert "Before it was read, model 1 found" in page
    history = study.maria.get(f"photographs/{pk}/").json()["history"]
    [opened] = (event["details"] for event in history if event["kind"] == "pass")
    assert opened["model"] == {"version": 1, "findings": REFERABLE}

    let_time_pass()
    gina.get("photographs/", labels="true", resolution="model_agreed")
    assert Exposure.objects.filter(user=gina.user, photograph=pk).exists()


def test_agreement_leaves_out_the_pairs_that_a_model_chose_and_says_so(study, picks):
    only(study, picks["sick"], picks["test"])
    for _ in range(2):
        study.alice.grade(NORMAL)
        study.bob.grade(NORMAL)
    figures = study.maria.get("quality/").json()
    assert (figures["overall"]["n"], figures["model_consulted"]) == (1, 1)
    assert [each["n"] for each in figures["with_consensus"]] == [1, 1]
    assert "On 1 training photograph a model decided" in study.maria.open("quality/").text


@pytest.mark.slow
def test_a_report_counts_such_labels_and_does_not_cross_validate_on_them(
    module_clinic, study, picks
):
    while (assignment := study.alice.next())["id"]:
        study.alice.grade(
            MODERATE if study.photograph_of(assignment).pk == picks["sick"] else NORMAL
        )
    while study.bob.next()["id"]:
        study.bob.grade(NORMAL)
    version = module_clinic.run_round().version
    report = study.maria.post("reports/", {"camera": "eidon", "version": version.number}).json()
    run_jobs()
    page = " ".join(study.maria.open(f"reports/{report['id']}/").text.split())
    assert "no cross-validation, as some labels (2) stand only because a model agreed" in page
    assert "Of those labels, 2 had one grader" in page


@pytest.mark.slow
def test_every_route_answers_a_grading_manager_alike_whatever_the_model_found(db):
    study = Study("blind", policy="disagreements")
    scene = Scene(study, ROLES["managing"])
    study.configure(supply="batch")
    only(study)
    scene.photograph = study.add()
    request_readings(study.project, [(scene.photograph.pk, Purpose.BATCH)])

    def seen(findings):
        with transaction.atomic():
            scene.photograph.requests.update(model_findings=findings, model_number=1)
            replies = dict(scene.look(scene.gina.grade(MODERATE)))
            if study.bob.next()["id"]:
                study.bob.grade(MODERATE)
            replies |= {each: told(scene.gina.get(each)) for each in ("cameras/", "audit/")}
            transaction.set_rollback(True)
        return replies

    agreed, differed = seen(REFERABLE), seen(HEALTHY)
    assert [key for key in agreed if agreed[key] != differed[key]] == []
