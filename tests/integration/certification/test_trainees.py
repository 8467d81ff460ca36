"""A trainee practises, is tested, and only then works."""

import io

import pytest
from django.core.management import call_command

from annotation.models import (
    CertificationRules,
    CertificationTest,
    Consensus,
    Exposure,
    Grade,
    Photograph,
    Project,
    Role,
    UrgentFinding,
)
from tests.support.cast import (
    MODERATE,
    NORMAL,
    PROLIFERATIVE,
    SEVERE,
    UNGRADABLE,
    Study,
    run_jobs,
)
from tests.support.confirming import confirm_by_api
from tests.support.graded import add_graded, add_pool, let_time_pass

slow = pytest.mark.slow


def adjudicated(study, *rulings):
    differing = {study.alice.user: NORMAL, study.bob.user: SEVERE}
    photographs = add_graded(study.project, [(differing, ruling) for ruling in rulings])
    Photograph.objects.update(field_mask={"shape": "box"})  # They have no outline of their own.
    return photographs


def enrol(study, person, *roles):
    address = f"/api/v1/projects/study/members/{person.user.pk}/"
    reply = study.maria.client.put(address, {"roles": roles or ["grader"], "trainee": True})
    assert reply.json()["trainee"]


def set_rules(study, **rules):
    return study.maria.client.patch("/api/v1/projects/study/certification/rules/", rules)


@pytest.fixture(scope="module")
def shared_school(module_db):
    """Tina is a trainee. There are seven cases of each finding, and a test takes five of each."""
    study = Study()
    study.tina = study.join("tina", Role.GRADER)
    enrol(study, study.tina, "grader", "adjudicator")
    adjudicated(study, *[MODERATE, NORMAL] * 7)
    set_rules(study, practice_cases=0, test_cases=10)
    return study


@pytest.fixture
def school(shared_school, db, without_compacting):
    return shared_school


def work_through(study, answer=lambda right: right):
    """Answer every waiting case, and return their assignments by photograph."""
    done = {}
    while (case := study.tina.next())["id"]:
        photograph = study.photograph_of(case)
        reply = study.tina.act(case, "grade", answers=answer(photograph.consensus.answers))
        assert reply.status_code == 201, reply.content
        done[photograph] = case
    return done


def sit(study, answer=lambda right: right):
    assert (reply := study.tina.post("certification/test/")).status_code == 200, reply.content
    cases = work_through(study, answer)
    return study.tina.post("certification/hand-in/").json(), cases


def feedback(study, case):
    return study.tina.get(f"/api/v1/assignments/{case['id']}/feedback/")


def test_live_work_opens_only_with_passing(school):
    [live] = add_pool(school.project, 1)
    assert "You are a trainee" in school.tina.next()["reason"]
    assert school.tina.open("grade/").url == "/projects/study/certification/"

    result, cases = sit(school)
    assert (result["state"], result["sensitivity"]["n"], len(cases)) == ("passed", 5, 10)
    assert school.photograph_of(school.tina.grade()) == live
    assert school.tina.post("certification/hand-in/").json() == result
    assert "Passed" in school.maria.open("people/").text


def test_practice_shows_the_right_answer_once_answered_and_is_an_exposure(school):
    school.tina.post("certification/practice/")
    case = school.tina.next()
    photograph = school.photograph_of(case)
    [copy] = add_pool(school.project, 1)
    photograph.near_copies.add(copy)
    assert feedback(school, case).status_code == 409

    school.tina.act(case, "grade", answers=UNGRADABLE)
    shown = feedback(school, case).json()
    assert shown["finding"] == photograph.consensus.targets["referable"]
    assert (shown["all_right"], shown["lines"][0]["final"]) == (False, "Gradable")
    exposed = Exposure.objects.filter(user=school.tina.user).values_list("photograph", flat=True)
    assert set(exposed) == {photograph.pk, copy.pk}
    assert school.tina.act(case, "amend", answers=NORMAL).status_code == 409


@slow
@pytest.mark.parametrize("answer", [NORMAL, MODERATE, UNGRADABLE])
def test_one_answer_to_everything_fails_even_at_the_lowest_pass_mark(school, answer):
    set_rules(school, pass_mark=0.5)
    result, _ = sit(school, lambda right: answer)
    assert result["state"] == "failed"
    assert school.tina.get("certification/").json()["trainee"]


@slow
@pytest.mark.parametrize(
    ("missed", "every_answer", "state"),
    [(1, False, "passed"), (2, False, "failed"), (0, True, "failed")],
)
def test_the_pass_mark_is_met_exactly_and_may_cover_every_answer(
    school, missed, every_answer, state
):
    set_rules(school, every_answer=every_answer)
    to_the_sick = iter([NORMAL] * missed + [SEVERE] * 5)
    result, _ = sit(school, lambda right: next(to_the_sick) if right == MODERATE else NORMAL)
    assert result["state"] == state


@slow
def test_the_test_waits_for_practice_and_shares_no_patient_with_it(school):
    originals = list(Photograph.objects.order_by("pk"))
    others = adjudicated(school, *[MODERATE, NORMAL] * 7)
    family = {each: each.pk for each in originals}
    for number, (original, other) in enumerate(zip(originals, reversed(others), strict=True)):
        family[other] = original.pk
        if number % 4 < 2:
            Photograph.objects.filter(pk=other.pk).update(patient=original.patient)
        else:
            other.near_copies.add(original)
    set_rules(school, practice_cases=10)
    assert "left to practise on: 10" in school.tina.post("certification/test/").json()["detail"]

    school.tina.post("certification/practice/")
    practised = work_through(school)
    assert "No practice case is left" in school.tina.post("certification/practice/").text
    result, tested = sit(school)
    assert (result["state"], len(practised), len(tested)) == ("passed", 4, 10)
    assert len({family[each] for each in [*practised, *tested]}) == 14


@slow
def test_a_test_shows_no_answer_until_it_ends_and_a_retake_draws_other_cases(school):
    test = school.tina.post("certification/test/").json()
    first = work_through(school, lambda right: NORMAL)
    assert feedback(school, next(iter(first.values()))).status_code == 400
    assert "under way" in school.tina.get("certification/review/", test=test["id"]).text
    assert school.tina.post("certification/test/").json() == test
    assert school.tina.post("certification/practice/").status_code == 409
    school.tina.post("certification/hand-in/")
    assert school.tina.act(next(iter(first.values())), "amend", answers=SEVERE).status_code == 409
    assert "next test needs" in school.tina.get("certification/review/", test=test["id"]).text
    assert not Exposure.objects.exists()

    result, second = sit(school)
    assert len(second.keys() - first.keys()) == 4
    answers = school.tina.get("certification/review/", test=test["id"]).json()["results"]
    assert sorted(each["verdict"] for each in answers) == [
        *["Missed: this is referable"] * 5,
        *["Right"] * 5,
    ]
    assert school.bob.get("certification/review/", test=result["id"]).status_code == 404


@slow
def test_cases_that_are_skipped_or_left_are_wrong(school):
    school.tina.post("certification/test/")
    school.tina.act(school.tina.next(), "skip", reason="unsure")
    held = school.tina.next()
    result = school.tina.post("certification/hand-in/").json()
    assert (result["sensitivity"]["value"], result["specificity"]["n"]) == (0, 5)
    assert school.tina.act(held, "grade", answers=NORMAL).status_code == 409
    assert school.tina.next()["id"] is None


@slow
def test_a_trainees_answers_reach_no_label_figure_export_or_urgent_list(school):
    def published():
        tables = [school.maria.get(each).json()["results"] for each in ("consensus/", "grades/")]
        return tables, school.maria.get("quality/").json(), Consensus.objects.count()

    before = published()
    school.tina.post("certification/practice/")
    work_through(school, lambda right: PROLIFERATIVE)
    sit(school, lambda right: PROLIFERATIVE)
    assert Grade.objects.filter(reading__reader=school.tina.user).count() == 14
    assert published() == before
    assert not UrgentFinding.objects.exists()


@slow
def test_a_grader_who_must_requalify_is_shut_out_of_every_kind_of_live_work(school):
    dave = school.join("dave", Role.GRADER, Role.ADJUDICATOR)
    add_pool(school.project, 3)
    amendable, held = dave.grade(), dave.next()
    school.maria.post("studies/", {"name": "s", "readers": ["dave"], "sample": 1})
    in_study = dave.next(after=held["id"])
    school.maria.post(f"photographs/{Photograph.objects.earliest('pk').pk}/refer/")
    school.project.photographs.labelled().update(gold=True)
    Project.objects.update(gold_rate=0.5, repeat_rate=0.5)

    school.maria.send(f"people/{dave.user.pk}/trainee/")
    assert [dave.next(stage=stage)["id"] for stage in ("grading", "adjudication")] == [None, None]
    for case, action in (held, "grade"), (in_study, "grade"), (amendable, "amend"):
        assert dave.act(case, action, answers=SEVERE).status_code == 409
    assert "trainee" in school.maria.post("studies/", {"name": "t", "readers": ["dave"]}).text
    dave.post("certification/test/")
    assert dave.next()["id"]
    assert set(dave.user.assignments.filter(state="held").values_list("request__purpose")) == {
        ("certification",)
    }

    school.maria.send(f"people/{dave.user.pk}/trainee/", waive="")
    assert dave.next(stage="adjudication")["stage"] == "adjudication"
    assert CertificationTest.objects.get().state == "void"


def test_too_few_cases_are_explained_and_gold_makes_up_for_them(school):
    assert set_rules(school, pass_mark=0.2).status_code == 400
    shortage = set_rules(school, test_cases=16).json()["shortage"]
    assert "needs 8 referable photographs and 8 that are not" in shortage
    assert (
        "7 of the first and 7 of the second"
        in school.tina.post("certification/test/").json()["detail"]
    )
    for photograph, grade in zip(add_pool(school.project, 2), "03", strict=True):
        school.import_grades(photograph.pk, {"gradable": "yes", "dr": grade})
        address = f"/api/v1/projects/study/photographs/{photograph.pk}/gold/"
        school.maria.client.put(address, {"gold": True})
    assert school.maria.get("certification/rules/").json()["shortage"] == ""


@slow
def test_the_count_of_cases_tells_a_manager_nothing_of_a_grade_that_they_can_amend(school):
    gina = school.join("gina", Role.MANAGER, Role.GRADER)
    add_pool(school.project, 1)
    for person, answers in (gina, NORMAL), (school.bob, SEVERE), (school.carol, SEVERE):
        person.grade(answers)
    assert "4 more for practice" in gina.open("people/certification/").text
    let_time_pass()
    assert "5 more for practice" in gina.open("people/certification/").text


@slow
def test_only_a_manager_or_a_command_that_says_so_ends_being_a_trainee(school):
    def add_member(name, *options):
        call_command(
            "add_member", "study", name, "--role", "grader", *options, stdout=io.StringIO()
        )
        return school.project.memberships.get(user__username=name).trainee

    school.join("nina")
    assert [add_member("nina"), add_member("nina", "--trainee")] == [False, True]
    school.join("nina")
    assert [add_member("nina"), add_member("nina", "--no-trainee")] == [True, False]

    enrol(school, school.maria, "manager", "grader")
    page = school.maria.send(f"people/{school.maria.user.pk}/trainee/", waive="")
    assert "You cannot waive your own test" in page.text
    school.maria.send("people/", name="otto", roles="grader", trainee="on")
    school.maria.send("people/", name="mona", roles="manager", trainee="on")
    invited = school.project.memberships.filter(user__username__in=["otto", "mona"])
    assert dict(invited.values_list("user__username", "trainee")) == {"otto": True, "mona": False}


@slow
def test_a_test_outlasts_the_erasure_of_a_case_but_not_the_removal_of_many(school):
    school.tina.post("certification/test/")
    cases = list(work_through(school))
    sick = [each for each in cases if each.consensus.answers == MODERATE]
    confirm_by_api(school.maria, "photographs/remove/", ids=[each.pk for each in sick[:2]])
    run_jobs()
    assert school.tina.post("certification/hand-in/").json()["state"] == "void"

    school.tina.post("certification/test/")
    erased = next(iter(work_through(school)))
    school.maria.send(f"erasures/photograph/{erased.pk}/", word="Erase")
    result = school.tina.post("certification/hand-in/").json()
    assert result["state"] == "passed"
    assert result["sensitivity"]["n"] + result["specificity"]["n"] == 9
    assert CertificationTest.objects.get(pk=result["id"]).passes.count() == 9

    confirm_by_api(school.maria, "delete/")
    run_jobs()
    assert CertificationTest.objects.count() == CertificationRules.objects.count() == 0
