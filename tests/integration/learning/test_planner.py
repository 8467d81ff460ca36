import io
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from annotation.models import Patient, Photograph, ReadingRequest, Role, Split
from learning.rounds.lifecycle import change_plan
from learning.versions.gate import change_gate
from tests.support.cast import MILD, MODERATE, NORMAL
from tests.support.graded import add_graded, add_pool


def planned(study, **query):
    reply = study.maria.get("planner/", **query)
    assert reply.status_code == 200, reply.content
    found = reply.json()
    return found | {each["name"]: each for each in found["assumptions"]}


def to_test(photographs):
    Patient.objects.filter(pk__in=[each.patient_id for each in photographs]).update(
        split=Split.TEST
    )
    return photographs


def graded(study, *, referable=0, healthy=0, disputed=0):
    alice, bob = study.alice.user, study.bob.user
    grades = [(MODERATE, MODERATE)] * referable + [(NORMAL, NORMAL)] * healthy
    grades += [(NORMAL, MILD)] * disputed
    return add_graded(study.project, [({alice: one, bob: other}, NORMAL) for one, other in grades])


def words(page):
    return " ".join(page.text.split())


def test_a_project_without_photographs_is_told_how_many_patients_to_import(study):
    found = planned(study)
    assert (found["pool"], found["test_patients"]) == (
        "empty",
        {"value": 621, "low": 470, "high": 802},
    )
    assert "Import about 5,347 patients to be safe, or 4,140 for an even chance." in found["advice"]
    assert {each["origin"] for each in found["assumptions"]} == {"assumed"}
    sizes = {1000: "too_small", 4500: "doubtful", 5400: "enough"}
    assert {size: planned(study, new_patients=size)["pool"] for size in sizes} == sizes


def test_the_page_the_api_and_the_command_work_out_the_same_typed_figures(study):
    typed = {"photographs_per_patient": 4, "seconds_per_reading": 36, "hours_per_week": 7}
    found = planned(study, prevalence=0.2, adjudication_rate=0.25, **typed)
    readings, hours = found["readings"]["value"], found["hours"]["value"]
    assert readings == pytest.approx(found["photographs"]["value"] * 2.25, abs=2)
    assert hours == pytest.approx(readings / 100)
    assert found["done_by"]["value"] == str(timezone.localdate() + timedelta(-(-hours // 1)))

    page = study.maria.open("planner/", prevalence=20, adjudication_rate=25, **typed)
    assert f"<b>{readings:,}</b>" in page.text
    out = io.StringIO()
    call_command("plan_study", "study", prevalence=0.2, adjudication_rate=0.25, stdout=out, **typed)
    assert f"Readings: {readings:,} (" in out.getvalue()


def test_a_figure_that_makes_no_sense_is_refused_by_name(study):
    for value in "8", "0", "nan", "many":
        reply = study.maria.get("planner/", prevalence=value)
        assert reply.status_code == 400
    with pytest.raises(CommandError, match=r"Prevalence must be from .* Write 8% as 0\.08"):
        call_command("plan_study", "study", prevalence=8)
    assert study.maria.get("planner/", camera="nidek").status_code == 400
    page = study.maria.open("planner/", hours_per_week=0).text
    assert "greater than or equal to 0.1" in page
    assert "Done by" not in page
    assert planned(study, prevalence=0.001, hours_per_week=0.1)["done_by"]["value"] is None


def test_a_cameras_figures_are_measured_and_its_pool_is_judged(study):
    photographs = graded(study, referable=20, healthy=70, disputed=10)
    to_test(photographs[:8] + add_pool(study.project, 60))
    found = planned(study, camera="eidon")
    measured = {"prevalence": 0.2, "adjudication_rate": 0.1, "seconds_per_reading": 15}
    measured["photographs_per_patient"] = 1
    assert {name: found[name]["value"] for name in measured} == measured
    assert (found["referable_patients_found"], found["test_patients_in_pool"]) == (8, 60)
    assert found["test_patients"]["low"] < 42 / 0.2 < found["test_patients"]["high"]
    camera = f"cameras/{photographs[0].camera_id}/"
    assert f'hx-get="/projects/study/{camera}forecast/"' in study.maria.open(camera).text
    page = words(study.maria.open(f"{camera}forecast/"))
    assert "The pool is too small ever to pass the gate." in page
    assert "and has 8 so far. 60 more test patients are left to grade." in page
    assert f"Import about {found['patients_to_import']['high']:,} more patients" in page

    change_gate(actor=None, project=study.project, referable_patients=5, lower_bound=0.1)
    assert planned(study, camera="eidon")["pool"] == "reached"


def test_prevalence_counts_only_whole_visits_that_were_drawn_at_random(study):
    first = graded(study, referable=10, healthy=90)[0]
    waiting = add_pool(study.project, 2)
    picks, early = graded(study, referable=30), graded(study, referable=5)
    to_test(waiting[:1] + early)
    ReadingRequest.objects.filter(photograph__in=picks + early).update(purpose="batch")
    found = planned(study, camera="eidon")
    assert (found["prevalence"]["value"], found["test_patients_in_pool"]) == (0.1, 6)

    Photograph.objects.filter(pk=waiting[1].pk).update(patient=first.patient_id)
    assert planned(study, camera="eidon")["prevalence"]["origin"] == "assumed"


def test_the_date_follows_the_hours_that_graders_have_put_in(study, monkeypatch):
    graded(study, healthy=120)
    assert planned(study)["hours_per_week"]["origin"] == "assumed"
    later = timezone.now() + timedelta(days=13, hours=23, minutes=59)
    monkeypatch.setattr(timezone, "now", lambda: later)
    study.maria = study.join("maria", Role.MANAGER)
    assert planned(study)["hours_per_week"]["value"] == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "plan", "times", "caveat"),
    [
        ({"policy": "single"}, {}, 1 / 2.1, ""),
        ({"policy": "triple"}, {}, 3.1 / 2.1, ""),
        ({"gold_rate": 0.2}, {}, 2.6 / 2.1, ""),
        ({"supply": "everything"}, {}, None, "Every photograph is graded"),
        ({}, {"held_out_goal": 60}, None, "too few for the gate"),
    ],
)
def test_the_forecast_follows_the_projects_settings(study, settings, plan, times, caveat):
    before = planned(study)["readings"]["value"]
    study.configure(**settings)
    change_plan(actor=None, project=study.project, **plan)
    found = planned(study)
    ratio = found["readings"]["value"] / before
    assert ratio == pytest.approx(times, 0.01) if times else ratio > 2
    assert caveat in " ".join(found["caveats"])


def test_no_figure_tells_a_manager_whether_a_grade_that_she_can_amend_agreed(study):
    to_test(graded(study, referable=20, healthy=80))
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    study.add(split=Split.TEST)
    study.bob.grade(MODERATE, seconds=5)
    own = gina.grade(MODERATE, seconds=5)
    agreed = gina.get("planner/", camera="eidon").json()
    gina.act(own, "amend", answers=NORMAL)
    assert gina.get("planner/", camera="eidon").json() == agreed
    study.carol.grade(MODERATE, seconds=200)
    assert gina.get("planner/", camera="eidon").json() == agreed
    gina.send("finish-amending/")
    assert gina.get("planner/", camera="eidon").json()["referable_patients_found"] == 21
