"""The grades that a process keeps between views of Quality are those that it would read afresh."""

import pytest
from django.core.cache import cache

from annotation.grading.managing import refer_to_adjudicator, reopen_photograph, set_gold
from annotation.quality import everyday, table
from tests.support.cast import MILD, MODERATE, NORMAL, Study, run_jobs
from tests.support.graded import add_graded


@pytest.fixture(autouse=True)
def _kept_however_few(monkeypatch):
    monkeypatch.setattr(everyday, "WORTH_KEEPING", 0)
    yield
    cache.clear()


def described(grades):
    rows = [(*row[:-1], grades.cases[row[-1]]) for row in grades.rows.tolist()]
    return sorted(map(str, rows))


def check(study, count):
    kept = described(everyday.everyday_grades(study.project))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(everyday, "_upset_since", lambda *_: True)
        assert kept == described(everyday.everyday_grades(study.project))
    assert len(kept) == count


def test_they_follow_grading_rulings_and_what_managers_do(study):
    check(study, 0)
    first = study.add(patient="A")
    study.alice.grade(NORMAL)
    check(study, 0)
    assignment = study.bob.grade(NORMAL)
    check(study, 2)
    study.bob.act(assignment, "amend", answers=MODERATE)
    check(study, 2)
    study.carol.grade(MODERATE)
    check(study, 2)
    set_gold(actor=None, photograph=first, gold=True)
    check(study, 2)
    second = study.add()
    study.alice.grade(MILD), study.bob.grade(MILD)
    check(study, 4)
    refer_to_adjudicator(actor=None, photograph=second)
    check(study, 4)
    reopen_photograph(actor=None, photograph=second)
    check(study, 2)
    study.maria.post("erasures/", {"patient": "A", "confirm": True})
    check(study, 0)


def test_they_follow_the_job_that_applies_a_new_policy(study):
    for answers in NORMAL, MODERATE:
        study.add()
        study.alice.grade(NORMAL), study.bob.grade(answers)
    settings = {"policy": "triple", "confirm": True}
    study.maria.client.patch("/api/v1/projects/study/settings/", settings)
    check(study, 4)
    run_jobs()
    check(study, 0)


def test_going_through_all_grades_finds_the_same_as_looking_them_up(study, monkeypatch):
    other = Study("other")
    for each in study, other:
        add_graded(each.project, [({each.alice.user: MILD, each.bob.user: NORMAL}, MILD)] * 2)
    study.add_many(2)
    study.alice.grade(NORMAL), study.alice.grade(NORMAL)
    study.bob.act(study.bob.grade(NORMAL), "amend", answers=MODERATE)
    looked_up = described(everyday.everyday_grades(study.project))
    cache.clear()
    monkeypatch.setattr(table, "MOST_LOOKED_UP", 0)
    assert described(everyday.everyday_grades(study.project)) == looked_up
    assert len(looked_up) == 6


def test_after_everyday_grading_only_the_new_grades_are_read(study, monkeypatch):
    add_graded(study.project, [({study.alice.user: MILD, study.bob.user: MILD}, None)] * 5)
    study.add()
    check(study, 10)
    study.alice.grade(), study.bob.grade()
    sizes = []

    def counting(passes, grades, **options):
        sizes.append(grades.filter(reading__request__in=passes).count())
        return table.read(passes, grades, **options)

    monkeypatch.setattr(everyday, "read", counting)
    assert study.maria.open("quality/").context["agreements"][0].n == 6
    assert sizes == [2]
