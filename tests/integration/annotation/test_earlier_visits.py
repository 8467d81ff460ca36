"""What a grader sees of an eye's earlier visits, and the count of their progress."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from annotation.grading import waiting
from annotation.models import Assignment
from annotation.photographs.set_aside import set_aside
from tests.support.cast import NORMAL, SEVERE
from tests.support.eyes import add_eye, publish, queue


def assigned(study, **details):
    queue(study, *add_eye(study, ["macula"], **details))
    return study.alice.next()


def test_a_grader_sees_only_that_eye_at_visits_that_are_known_to_be_earlier(study):
    publish(study, earlier_visits=True)
    [oldest] = add_eye(study, ["disc"], visit="2021-09-03", camera="topcon")
    study.import_grades(oldest.pk, SEVERE)
    add_eye(study, ["disc", "macula"], visit="2023-03-05")
    for visit in "2024-03-01", "2025-01-01", "1", "", "2023-13-45":
        add_eye(study, ["wrong"], visit=visit)
    for other in {"eye": "left"}, {"eye": ""}, {"patient": "HN-8"}:
        add_eye(study, ["wrong"], visit="2023-03-05", **other)
    [aside] = add_eye(study, ["wrong"], visit="2023-03-05")
    set_aside(actor=None, project=study.project, ids=[aside.pk])

    assignment = assigned(study)
    address = f"/api/v1/assignments/{assignment['id']}/earlier"
    assert assignment["earlier"] == [
        {"picture": f"{address}/1/", "field": "macula", "months_before": 12},
        {"picture": f"{address}/2/", "field": "disc", "months_before": 12},
        {"picture": f"{address}/3/", "field": "disc", "months_before": 30},
    ]
    assert "-03-0" not in json.dumps(assignment)
    shown = study.alice.get(f"{address}/3/").content
    assert shown == study.maria.open(f"photographs/{oldest.pk}/picture/").content
    assert study.alice.get(f"{address}/4/").status_code == 404
    assert study.bob.get(f"{address}/1/").status_code == 404


@pytest.mark.slow
def test_nothing_is_earlier_than_a_visit_without_a_date(study):
    publish(study, earlier_visits=True)
    add_eye(study, ["macula"], visit="2023-03-05"), add_eye(study, ["macula"], visit="1")
    assert assigned(study, visit="2")["earlier"] == []


def test_earlier_visits_are_closed_by_default(study):
    add_eye(study, ["macula"], visit="2023-03-05")
    assignment = assigned(study)
    assert "earlier" not in assignment
    assert study.alice.get(f"/api/v1/assignments/{assignment['id']}/earlier/1/").status_code == 404


def test_access_ends_with_a_skip_or_with_the_time_for_amending(study):
    publish(study, earlier_visits=True)
    add_eye(study, ["macula"], visit="2023-03-05")
    graded, skipped = assigned(study), study.bob.next()
    study.alice.act(graded, "grade", answers=NORMAL), study.bob.act(skipped, "skip", reason="known")
    assert study.bob.get(skipped["earlier"][0]["picture"]).status_code == 404
    assert study.alice.get(graded["earlier"][0]["picture"]).status_code == 200
    Assignment.objects.update(ends_at=F("ends_at") - timedelta(hours=1))
    assert study.alice.get(graded["earlier"][0]["picture"]).status_code == 404


def counts(person, **query):
    return tuple(person.get("queue/progress/", **query).json().values())


def test_the_count_falls_by_one_for_each_eye_whoever_has_read_it(study):
    publish(study, grade_by="eye")
    queue(study, *add_eye(study))
    add_eye(study, eye="left"), study.add()
    assert counts(study.alice) == (0, 3)
    study.alice.grade(), study.bob.grade(SEVERE), study.alice.next()
    assert [counts(each) for each in (study.alice, study.bob, study.maria)] == [
        (1, 2),
        (1, 2),
        (0, 0),
    ]
    assert counts(study.carol, stage="adjudication") == (0, 1)
    Assignment.objects.filter(state="graded").update(ends_at=F("ends_at") - timedelta(days=2))
    assert counts(study.alice) == (0, 2)


@pytest.mark.slow
def test_what_is_left_is_not_counted_in_a_large_pool_or_among_checks(study, monkeypatch):
    study.add_many(2)
    study.configure(gold_rate=0.1)
    assert counts(study.alice) == (0, None)
    study.configure(gold_rate=0)
    monkeypatch.setattr(waiting, "MOST_COUNTED", 1)
    assert counts(study.alice) == (0, None)
    assert study.alice.get("queue/progress/", stage="nonsense").status_code == 400
