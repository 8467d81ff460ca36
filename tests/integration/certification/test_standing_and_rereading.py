"""A manager follows one grader's accuracy, and has their work read again."""

import io
from datetime import UTC, datetime

import pytest
from django.core.management import call_command
from django.utils import timezone

from annotation.grading.consensus import locked
from annotation.grading.rereading import read_again, restore
from annotation.models import Assignment, Grade, Photograph, Role
from learning.corrections.rereading import Rereading
from tests.support.cast import MODERATE, NORMAL, SEVERE, Study
from tests.support.graded import add_graded, add_pool
from tests.support.versions import untrained_version

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_study(module_db):
    return Study()


@pytest.fixture
def study(shared_study, db):
    return shared_study


def graded_on(study, month, *passes):
    """Each pass is alice's answers, bob's, and the ruling."""
    alice, bob = study.alice.user, study.bob.user
    photographs = add_graded(study.project, [({alice: a, bob: b}, c) for a, b, c in passes])
    theirs = Assignment.objects.filter(request__photograph__in=photographs)
    theirs.update(ends_at=datetime(2024, month, 10, tzinfo=UTC))
    return photographs


def reread(study, person, **data):
    return study.maria.post(f"members/{person.user.pk}/read-again/", data)


def states(*photographs):
    return [Photograph.objects.get(pk=each.pk).state for each in photographs]


def test_standing_shows_a_fall_in_sensitivity_month_by_month(study):
    found, missed = (MODERATE, MODERATE, None), (NORMAL, MODERATE, MODERATE)
    graded_on(study, 1, *[found] * 10)
    graded_on(study, 6, *[found, missed] * 6, (NORMAL, NORMAL, None))
    standing = study.maria.get(f"members/{study.alice.user.pk}/standing/").json()
    figures = [(each["start"], each["everyday"]["sensitivity"]) for each in standing["periods"]]
    assert [(start, each["value"], each["n"]) for start, each in figures] == [
        ("2024-01-01", 1, 10),
        ("2024-06-01", 0.5, 12),
    ]
    page = study.maria.open(f"people/{study.alice.user.pk}/standing/", period="week").text
    assert "From 10 Jun 2024: 50% (21%–79%), n = 12" in page
    assert "n = 1, needs 9 more" in page


def test_somebody_else_takes_the_place_of_a_removed_grader(study):
    agreed, ruled = graded_on(study, 1, (NORMAL, NORMAL, None), (NORMAL, SEVERE, SEVERE))
    version, since = untrained_version(agreed.camera), timezone.now().isoformat()
    offer = study.maria.send(f"people/{study.alice.user.pk}/roles/", remove="").text
    assert "It withdraws 2 grades and 0 rulings, and with them 1 label." in offer
    assert f"These go stale, with their reports: {version}." in offer
    assert states(agreed, ruled) == ["final", "final"]

    study.maria.send(f"people/{study.alice.user.pk}/read-again/", confirmed="")
    assert states(agreed, ruled) == ["queued", "final"]
    assert type(version).objects.get().stale
    assert Grade.objects.filter(reading__reader=study.alice.user).count() == 2
    feed = study.maria.get("grades/", changed_since=since).json()["results"]
    assert {(row["photograph"], row["grader"]) for row in feed} == {
        (agreed.pk, None),  # It is withdrawn until it has a label again.
        (ruled.pk, "bob"),
        (ruled.pk, ""),
    }
    assert reread(study, study.alice).json() == {"count": 0}

    assert study.join("alice", Role.GRADER).next()["id"] is study.bob.next()["id"] is None
    study.dave.grade(MODERATE)
    assert [each["answers"] for each in study.carol.next()["grades"]] == [NORMAL, MODERATE]


@slow
def test_a_withdrawn_grade_cannot_be_amended_or_ruled_on(study):
    [photograph] = add_pool(study.project, 1)
    own, _ = study.alice.grade(SEVERE), study.bob.grade(NORMAL)
    ruling = study.carol.next()
    assert reread(study, study.alice).json() == {"count": 1}
    assert study.alice.act(own, "amend", answers=NORMAL).status_code == 409
    assert study.carol.act(ruling, "grade", answers=SEVERE).status_code == 409
    study.dave.grade(NORMAL)
    assert study.labels()[photograph.pk]["resolution"] == "agreed"


@slow
def test_an_adjudicators_rulings_go_to_another_adjudicator(study):
    [photograph] = add_pool(study.project, 1)
    for person, answers in (study.alice, SEVERE), (study.bob, NORMAL), (study.carol, NORMAL):
        person.grade(answers)
    preview = study.maria.get(f"members/{study.carol.user.pk}/read-again/").json()
    assert "Nobody in the project can take their place on 1 photograph" in str(preview["effects"])
    reread(study, study.carol)
    assert study.carol.next()["id"] is None
    study.join("erin", Role.ADJUDICATOR).grade(SEVERE)
    assert study.labels()[photograph.pk]["dr"] == "3"


@slow
def test_only_work_from_the_given_day_is_read_again(study):
    [early], [late] = (graded_on(study, month, (NORMAL, NORMAL, None)) for month in (1, 6))
    assert reread(study, study.alice, sinse="2024-06-10").status_code == 400
    page = f"people/{study.alice.user.pk}/read-again/?since=June"
    assert "Enter a valid date" in study.maria.send(page, confirmed="").text
    command = ["read_again", "study", "alice", "--since", "2024-06-10"]
    call_command(*command, "--dry-run", stdout=(said := io.StringIO()))
    assert "It touches 1 photograph of 1 patient." in said.getvalue()
    assert states(early, late) == ["final", "final"]
    call_command(*command, "--yes", stdout=said)
    assert states(early, late) == ["final", "queued"]


@slow
def test_a_label_that_rested_on_a_withdrawn_grade_is_not_restored(study):
    [photograph] = graded_on(study, 1, (NORMAL, NORMAL, None))
    earlier = photograph.consensus
    with locked(study.project.pk) as project:
        doubted = read_again(project, photograph)
    reread(study, study.alice)
    with locked(study.project.pk) as project:
        restore(project, doubted, earlier)
    assert states(photograph) == ["queued"]
    assert study.photograph_of(study.dave.grade()) == photograph
    assert states(photograph) == ["final"]


def test_the_overview_says_when_nobody_is_left_to_read_the_work_again(study):
    study.add()
    study.alice.grade(MODERATE), study.bob.grade(MODERATE)
    Rereading(study.project, study.bob.user).carry_out(actor=None)
    assert study.maria.get("").json()["stranded"] == 0

    study.project.memberships.filter(user=study.dave.user).update(grader=False)
    step = study.maria.get("overview/").json()["next_step"]
    assert step["title"] == "Find a reader for 1 photograph"
