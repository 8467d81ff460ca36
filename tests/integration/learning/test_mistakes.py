"""The gallery of a version's mistakes, and their causes."""

from unittest.mock import Mock

import numpy as np
import pytest

from annotation.models import Examination, Exposure, Photograph, Role, Split
from learning.embeddings import store
from learning.versions import predictions
from tests.support.cast import MILD, MODERATE, NORMAL, UNGRADABLE, run_jobs

SICK, WELL = np.zeros((2, 16))
SICK[0], WELL[0] = 3, -3


def add(clinic, looks, answers, **details):
    (pk,) = clinic.add(1, vectors=[looks], **{"split": Split.TEST} | details)
    if answers:
        clinic.grade(pk, answers)
    return pk


@pytest.fixture
def erring(clinic):
    clinic.add(16, graded=True, gap=3)
    clinic.version = clinic.run_round().version
    clinic.missed = [add(clinic, WELL * sureness, MODERATE) for sureness in (1.2, 1)]
    clinic.alarm = add(clinic, SICK, MILD)
    for looks, answers in [(SICK, MODERATE), (WELL, NORMAL), (SICK, UNGRADABLE)]:
        add(clinic, looks, answers)
    add(clinic, WELL, MODERATE, split=Split.VALIDATION)
    clinic.address = f"versions/{clinic.version.pk}/mistakes/"
    return clinic


def listed(clinic, person=None, **query):
    rows = (person or clinic.study.maria).get(clinic.address, **query).json()["results"]
    return [(row["photograph"], row["error"], row["cause"]) for row in rows]


def code(clinic, pk, cause):
    address = f"/api/v1/projects/study/{clinic.address}{pk}/"
    return clinic.study.maria.client.put(address, {"cause": cause})


def counted(tally):
    return [
        (kind["among"], {row["cause"]: row["count"] for row in kind["causes"]})
        for kind in tally["kinds"]
    ]


def test_mistakes_are_the_test_photographs_on_the_wrong_side_and_one_look(erring):
    misses = [(pk, "false_negative", "") for pk in erring.missed]
    assert listed(erring) == [*misses, (erring.alarm, "false_positive", "")]
    assert listed(erring, error="false_negative") == misses
    assert erring.version.looks.filter(purpose="mistakes").count() == 1
    assert "no set “x”" in erring.study.maria.get(erring.address, set="x").json()["detail"]


def test_a_large_set_is_scored_again_only_when_its_photographs_change(erring, monkeypatch):
    before, read = listed(erring), Mock(wraps=store.read_hashed)
    monkeypatch.setattr(predictions, "WORTH_REMEMBERING", range(100))
    monkeypatch.setattr(store, "read_hashed", read)
    predictions._score_vectors.cache_clear()
    assert listed(erring) == before
    assert read.called
    read.reset_mock()
    assert listed(erring) == before
    assert not read.called

    surest = add(erring, WELL * 2, MODERATE)
    assert listed(erring) == [(surest, "false_negative", ""), *before]


def test_causes_are_counted_on_the_page_and_in_a_report_made_before(erring):
    maria, page = erring.study.maria, f"models/{erring.version.pk}/mistakes/"
    report = maria.post("reports/", {"camera": "eidon"}).json()["id"]
    run_jobs()
    assert code(erring, erring.missed[0], "subtle").status_code == 204
    assert "Drusen" in maria.send(f"{page}{erring.alarm}/", cause="drusen").text
    assert '<option value="drusen" selected>' in maria.open(page).text

    [tally] = maria.get(f"{erring.address}causes/").json()
    assert counted(tally) == [(3, {"subtle": 1, "": 1}), (2, {"drusen": 1})]
    add(erring, WELL, MODERATE)  # A later miss, which the report's tables do not have.
    [same] = maria.get(f"reports/{report}/").json()["body"]["mistakes"]
    assert counted(same) == counted(tally)
    assert "Few or small lesions" in maria.get(f"reports/{report}/report.html").text

    code(erring, erring.alarm, "")
    assert listed(erring, error="false_positive") == [(erring.alarm, "false_positive", "")]


def test_a_cause_must_fit_a_real_mistake(erring):
    assert "outside_field, subtle" in code(erring, erring.missed[0], "drusen").json()["detail"]
    assert code(erring, erring.alarm + 1, "other").status_code == 400
    assert not erring.version.codings.exists()


def test_a_manager_who_grades_sees_no_mistake_that_they_may_still_read(erring):
    pk = add(erring, WELL, None, split=Split.COHORT, cohort="Later", eye="left")
    Examination.objects.create(
        patient=Photograph.objects.get(pk=pk).patient,
        **{"eye": "left", "answers": MODERATE, "covers": ["dr"], "targets": {"referable": "yes"}},
    )
    cohort = {"set": "cohort-later-examination"}
    both = erring.study.join("nina", Role.MANAGER, Role.GRADER)
    assert listed(erring, **cohort) == [(pk, "false_negative", "")]
    assert listed(erring, both, **cohort) == []

    page, seen = f"models/{erring.version.pk}/mistakes/", Exposure.objects.filter(user=both.user)
    assert both.open(page).context["tiles"] == []
    assert not seen.exists()
    both.open(page, photographs="on")
    assert {each.photograph_id for each in seen.all()} == {*erring.missed, erring.alarm}


def test_an_empty_test_set_has_no_counts_of_mistakes(clinic):
    clinic.add(8, graded=True)
    page = clinic.study.maria.open(f"models/{clinic.run_round().version.pk}/mistakes/")
    assert "Too few patients" in page.text
