"""The overview's figures and its next step, and the project cards."""

import re
from datetime import timedelta

import pytest
from django.db.models import F

from annotation.models import Assignment, Role, Split, Supply
from learning.versions.gate import change_gate
from tests.integration.learning.conftest import Clinic
from tests.support.cast import MILD, MODERATE, NORMAL, PROLIFERATIVE, Study, run_jobs
from tests.support.graded import add_graded, add_pool


def words(reply):
    return " ".join(re.sub("<[^>]*>", " ", reply.text).split())


def step(person):
    """The API's action. The page has the same step, and no other prominent button."""
    told, page = person.get("overview/").json()["next_step"], person.open()
    assert f"Next step {told['title']}" in words(page)
    assert page.text.count("primary") == (told["action"] != "wait_for_model")
    return told["action"]


@pytest.mark.slow
def test_the_next_step_leads_from_an_empty_project_to_a_promoted_model(db):
    study = Study(roles={"maria": [Role.MANAGER]})
    maria, clinic = study.maria, Clinic(study)
    change_gate(
        actor=None, project=study.project, sensitivity=0.9, lower_bound=0.3, referable_patients=4
    )
    assert step(maria) == "import"
    training = clinic.add(11, gap=6)
    assert step(maria) == "add_people"
    alice, bob = (study.join(name, Role.GRADER) for name in ("alice", "bob"))
    carol = study.join("carol", Role.ADJUDICATOR)
    assert step(maria) == "wait_for_graders"

    urgent = study.photograph_of(alice.grade(PROLIFERATIVE))
    assert step(maria) == "acknowledge"
    maria.post(f"urgent/{urgent.urgent_findings.get().pk}/acknowledge/")
    truth = {pk: [MODERATE, NORMAL][n % 2] for n, pk in enumerate(training)}
    bob.grade(truth[urgent.pk])
    assert "Adjudicate 1 photograph" in words(carol.open())
    carol.grade(truth.pop(urgent.pk))
    for pk, answers in truth.items():
        clinic.grade(pk, answers)
    assert step(maria) == "train"

    assert "Train the first model for eidon" in words(maria.open())
    maria.send(f"cameras/{urgent.camera_id}/run-round/")
    assert step(maria) == "wait_for_model"
    run_jobs()
    assert "Import more patients" in words(maria.open(f"cameras/{urgent.camera_id}/card/"))
    test = clinic.add(12, gap=6, split=Split.TEST)
    assert step(maria) == "wait_for_graders"
    for n, pk in enumerate(test):
        clinic.grade(pk, [MODERATE, NORMAL][n % 2])
    assert step(maria) == "judge"

    version = urgent.camera.versions.get()
    maria.post(f"versions/{version.pk}/gate/")
    assert step(maria) == "promote"
    maria.post(f"versions/{version.pk}/promote/")
    assert step(maria) == "start_screening"
    [camera] = maria.get("overview/").json()["cameras"]
    assert (camera["standing"], camera["screens_with"]) == ("passed", 1)
    gated = [(f["name"], f["estimate"]["n"], f["of"], f["pass_mark"]) for f in camera["figures"]]
    assert gated[-2] == ("Sensitivity", 6, "test eyes", 0.9)
    assert gated[-1] == ("Specificity", 6, "test eyes", 0.8)

    change_gate(actor=None, project=study.project, referable_patients=40)
    assert step(maria) == "judge"
    maria.post(f"versions/{version.pk}/gate/")
    assert step(maria) == "train"


def test_the_next_step_follows_what_graders_are_given(study):
    study.add()
    assert step(study.join("gina", Role.MANAGER, Role.GRADER)) == "grade"
    study.configure(supply=Supply.BATCH)
    assert step(study.maria) == "train"
    assert "Nothing waits for you" in words(study.alice.open())


def test_the_figures_count_what_was_graded(study):
    alice, bob = study.alice.user, study.bob.user
    agreed = [({alice: each, bob: each}, None) for each in [NORMAL] * 4 + [MILD, MODERATE]]
    add_graded(study.project, [*agreed, ({alice: MODERATE, bob: NORMAL}, MODERATE)])
    Assignment.objects.filter(user=bob).update(ends_at=F("ends_at") - timedelta(days=8))
    add_pool(study.project, 3)
    reply = study.maria.get("overview/").json()

    assert [reply["progress"][name] for name in ("total", "labelled", "not_queued")] == [10, 7, 3]
    assert [day["readings"] for day in reply["pace"]["days"]] == [0] * 4 + [7] + [0] * 7 + [7, 0]
    findings, grades = reply["balance"]["findings"], reply["balance"]["grades"]
    assert [each["photographs"] for each in findings + grades] == [2, 5, 0, 4, 1, 2, 0, 0]
    share = {"value": 2 / 7, "low": 0.0367, "high": 0.7096, "n": 7}
    assert findings[0]["share"] == pytest.approx(share, abs=1e-4)
    assert reply["agreement"]["kappa"]["value"] == pytest.approx(10 / 17)
    for page in ("", "figures/"):
        assert "κ on Referable 0.59" in words(study.maria.open(page))
    assert "κ" not in study.alice.open().text


def test_a_card_tells_a_manager_the_progress_and_a_reader_what_waits_for_them(study):
    study.import_grades(study.add_many(4)[0].pk, NORMAL)
    study.alice.grade(MILD)
    study.bob.grade(NORMAL)
    assert "4 photographs 1 labelled 0 in the queue 1 with the" in words(study.maria.get("/"))
    assert "scale 2 for you to grade" in words(study.alice.get("/"))
    assert "labelled" not in words(study.alice.get("/"))
    assert "scale 1 for you to adjudicate" in words(study.carol.get("/"))

    study.configure(gold_rate=0.1)
    waiting = {"can_grade": True, "to_grade": None, "to_adjudicate": 0}
    assert study.alice.get("").json()["waiting"] == waiting


def test_a_trainee_is_sent_to_practise_and_offered_no_live_work(study):
    study.add()
    study.project.memberships.filter(user=study.alice.user).update(trainee=True)
    assert "Next step Practise, and take the test" in words(study.alice.open())
    assert "for you to grade" not in words(study.alice.get("/"))
