from datetime import timedelta

import pytest
from django.db.models import F

from annotation.errors import Refusal
from annotation.grading.managing import ask_again, reopen_photograph
from annotation.grading.policies import Policy
from annotation.models import Assignment, Consensus, Grade, Role, Split
from annotation.projects.staffing import shortages, stranded
from tests.support.cast import MILD, MODERATE, NORMAL, PROLIFERATIVE, SEVERE, UNGRADABLE, Study


def graded_by_each(study, *grades, **details):
    photograph = study.add(**details)
    for person, answers in zip([study.alice, study.bob, study.dave], grades, strict=False):
        person.grade(answers)
    return photograph


def resolution(study, photograph):
    return study.labels().get(photograph.pk, {}).get("resolution")


@pytest.mark.parametrize(
    ("policy", "grades", "outcome"),
    [
        (Policy.SINGLE, [MODERATE], "single"),
        (Policy.TRIPLE, [MILD, MILD], "grading"),
        (Policy.TRIPLE, [MILD, MILD, MILD], "agreed"),
        (Policy.TRIPLE, [MILD, NORMAL, MILD], "adjudication"),
        (Policy.TRIPLE, [MILD, NORMAL, SEVERE], "excluded"),
        (Policy.TRIPLE, [SEVERE, SEVERE | {"dme": "yes"}, MODERATE], "adjudication"),
        (Policy.POSITIVES, [NORMAL], "single"),
        (Policy.POSITIVES, [MILD], "grading"),
        (Policy.POSITIVES, [UNGRADABLE], "grading"),
        (Policy.POSITIVES, [MODERATE, MODERATE], "agreed"),
        (Policy.POSITIVES, [MODERATE, NORMAL], "adjudication"),
    ],
)
def test_each_policy_asks_for_more_or_concludes(study, policy, grades, outcome):
    study.configure(policy=policy, second_read_share=0)
    photograph = graded_by_each(study, *grades)
    photograph.refresh_from_db()
    wanted = [each.stage for each in study.project.readings.filter(state="open")]
    concluded = [photograph.consensus.resolution] if photograph.consensus else []
    assert wanted + concluded == [outcome]
    assert (photograph.pk in study.labels()) == (outcome in ("single", "agreed"))


@pytest.mark.slow
def test_the_set_share_of_negatives_gets_a_second_read(study):
    study.configure(policy=Policy.POSITIVES, second_read_share=0.25)
    study.add_many(80)
    for _ in range(80):
        study.alice.grade(NORMAL)
    assert 10 <= 80 - len(study.labels()) <= 30


def test_held_out_photographs_can_have_a_stricter_policy_but_not_a_laxer_one(study):
    study.configure(policy=Policy.SINGLE, held_out_policy=Policy.DOUBLE)
    training, test = graded_by_each(study, MILD), graded_by_each(study, MILD, split=Split.TEST)
    assert (resolution(study, training), resolution(study, test)) == ("single", None)
    with pytest.raises(Refusal, match="laxer"):
        study.configure(policy=Policy.TRIPLE)


def test_a_difference_that_changes_no_decision_can_stay_unresolved(study):
    study.configure(spare_adjudicator=True)
    spared = graded_by_each(study, NORMAL, MILD)
    referral = graded_by_each(study, MILD, MODERATE)
    urgency = graded_by_each(study, SEVERE, PROLIFERATIVE)
    row = study.labels()[spared.pk]
    assert (row["resolution"], row["dr"], row["dme"]) == ("unresolved", None, "no")
    assert (row["referable"], row["any_dr"]) == ("no", "unknown")
    assert resolution(study, referral) is resolution(study, urgency) is None


def test_a_change_of_policy_resolves_existing_grades_anew(study):
    agreed = graded_by_each(study, MILD, MILD)
    half_read = graded_by_each(study, MODERATE)
    study.configure(policy=Policy.SINGLE)
    assert (resolution(study, agreed), resolution(study, half_read)) == ("agreed", "single")
    study.configure(policy=Policy.TRIPLE)
    assert study.labels() == {}
    assert study.project.readings.filter(state="open").count() == 3
    assert Grade.objects.count() == 3


def test_an_amendment_is_a_new_row_and_recomputes_the_consensus(study):
    photograph = study.add()
    study.bob.grade(MODERATE)
    assignment = study.alice.grade(MILD)
    dispute = study.carol.next()
    assert study.alice.act(assignment, "amend", answers=MODERATE).status_code == 200
    assert resolution(study, photograph) == "agreed"
    assert study.carol.act(dispute, "grade", answers=MILD).status_code == 409
    study.alice.act(assignment, "amend", answers=SEVERE)
    assert resolution(study, photograph) is None
    assert [g.answers["dr"] for g in Grade.objects.order_by("pk")] == ["2", "1", "2", "3"]
    assert [each["grade"]["answers"] for each in study.alice.get("queue/recent/").json()] == [
        SEVERE
    ]


def test_a_ruling_on_grades_that_have_since_been_amended_is_refused(study):
    photograph = study.add()
    study.alice.grade(NORMAL)
    assignment = study.bob.grade(MILD)
    open_page = study.carol.next()
    study.bob.act(assignment, "amend", answers=PROLIFERATIVE)
    fresh = study.carol.next(after=open_page["id"])
    assert [grade["answers"]["dr"] for grade in fresh["grades"]] == ["0", "4"]
    assert study.carol.act(open_page, "grade", answers=NORMAL).status_code == 409
    assert study.carol.grade(PROLIFERATIVE) == fresh
    assert study.labels()[photograph.pk]["dr"] == "4"


def test_an_amendment_sends_a_ruling_back_unless_it_agrees_with_it(study):
    photograph = study.add()
    study.bob.grade(MODERATE)
    assignment = study.alice.grade(NORMAL)
    study.carol.grade(MILD)
    study.alice.act(assignment, "amend", answers=MILD)
    assert resolution(study, photograph) == "adjudicated"
    study.alice.act(assignment, "amend", answers=MODERATE)
    assert resolution(study, photograph) is None
    assert len(study.carol.grade(SEVERE)["grades"]) == 2
    assert study.labels()[photograph.pk]["dr"] == "3"
    assert "Sent back" in study.maria.open(f"photographs/{photograph.pk}/").text


def test_a_manager_can_send_a_finished_photograph_to_the_adjudicator_again_and_again(study):
    photograph = graded_by_each(study, MILD, MILD)
    for ruling in (NORMAL, SEVERE):
        study.maria.send(f"photographs/{photograph.pk}/refer/")
        assert resolution(study, photograph) is None
        study.carol.grade(ruling)
        assert study.labels()[photograph.pk]["dr"] == ruling["dr"]
    study.join("carol")
    assert "no adjudicator" in study.maria.send(f"photographs/{photograph.pk}/refer/").text
    assert resolution(study, photograph) == "adjudicated"


def test_an_urgent_answer_is_listed_again_once_the_first_was_amended_away(study):
    study.add()
    assignment = study.alice.grade(PROLIFERATIVE)
    study.alice.act(assignment, "amend", answers=PROLIFERATIVE, comment="at the disc")
    study.alice.act(assignment, "amend", answers=MILD)
    assert "Since amended" in study.maria.open("urgent/").text
    study.maria.send(f"urgent/{study.project.urgent_findings.get().pk}/acknowledge/")
    study.bob.grade(PROLIFERATIVE)
    study.carol.grade(PROLIFERATIVE)
    waiting = study.project.urgent_findings.get(acknowledged_at=None)
    assert waiting.grade.reading.reader == study.bob.user


def test_a_different_urgent_answer_is_a_finding_of_its_own(db):
    study = Study(protocol="fundus12")
    study.add()
    study.alice.grade({"overall": "abnormal", "diseases": ["wet_amd"]})
    study.bob.grade({"overall": "abnormal", "diseases": ["wet_amd", "detachment"]})
    assert study.project.urgent_findings.count() == 2


def test_whoever_makes_a_project_to_work_alone_can_grade_at_once(study):
    form = {"name": "Mine", "protocol": "icdr", "validation_share": 10, "test_share": 15}
    study.root.send("/new-project/", policy="alone", **form)
    member = study.root.user.memberships.get(project__slug="mine")
    assert (member.project.policy, member.grader) == ("single", True)
    assert list(shortages(member.project)) == []


def test_the_time_to_amend_runs_out(study):
    study.add()
    assignment = study.alice.grade(MILD)
    Assignment.objects.update(ends_at=F("ends_at") - timedelta(minutes=11))
    assert study.alice.act(assignment, "amend", answers=NORMAL).status_code == 409
    assert study.alice.get("queue/recent/").json() == []


def test_reopening_withdraws_the_label_and_keeps_the_history(study):
    photograph = graded_by_each(study, MILD, MILD)
    reopen_photograph(actor=study.maria.user, photograph=photograph)
    assert resolution(study, photograph) is None
    study.alice.grade(SEVERE)
    study.bob.grade(SEVERE)
    assert study.labels()[photograph.pk]["dr"] == "3"
    assert [each.answers["dr"] for each in Consensus.objects.order_by("pk")] == ["1", "3"]


def test_whoever_downloaded_a_label_does_not_grade_that_photograph_again(study):
    maria = study.join("maria", Role.MANAGER, Role.GRADER)
    photograph = graded_by_each(study, MILD, MILD)
    assert photograph.pk in study.labels()
    reopen_photograph(actor=maria.user, photograph=photograph)
    assert maria.next()["id"] is None
    fresh = study.add()
    assert study.photograph_of(maria.next()) == fresh


def test_a_lone_researcher_can_download_reopen_and_grade_again(study):
    study.configure(policy=Policy.SINGLE)
    maria = study.join("maria", Role.MANAGER, Role.GRADER)
    photograph = study.add()
    maria.grade(MILD)
    assert study.labels()[photograph.pk]["dr"] == "1"
    reopen_photograph(actor=maria.user, photograph=photograph)
    maria.grade(MODERATE)
    assert study.labels()[photograph.pk]["dr"] == "2"


def test_a_policy_that_cannot_complete_is_named(study):
    assert list(shortages(study.project)) == []
    study.join("dave")
    study.join("carol", Role.GRADER, Role.ADJUDICATOR)
    assert "Every adjudicator also grades" in study.maria.open().text
    study.join("carol")
    study.join("bob")
    page = study.maria.open().text
    assert "needs 2 graders, and the project has 1" in page
    assert "need an adjudicator" in page
    study.configure(policy=Policy.SINGLE)
    assert "cannot complete" not in study.maria.open().text


def test_a_photograph_that_everybody_skips_is_reported_and_can_be_offered_again(study):
    photograph = graded_by_each(study, MILD)
    study.bob.act(study.bob.next(), "skip", reason="unsure")
    assert list(stranded(study.project)) == []
    study.dave.act(study.dave.next(), "skip", reason="unsure")
    assert list(stranded(study.project)) == [photograph]
    ask_again(actor=study.maria.user, photograph=photograph)
    study.bob.grade(MILD)
    assert resolution(study, photograph) == "agreed"
