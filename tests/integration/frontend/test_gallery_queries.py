"""Sorting the gallery, and filtering it by date, attribute and score, by page and by API."""

import pytest

from annotation.models import Exposure, Role, Split
from learning.models import Look, Score
from learning.versions.predictions import predict
from tests.integration.frontend.test_gallery import listed
from tests.integration.learning.conftest import Clinic
from tests.support.cast import MILD, NORMAL, SEVERE, run_jobs
from tests.support.versions import untrained_version


def found(person, query):
    return [row["id"] for row in person.get(f"photographs/?{query}").json()["results"]]


def give_scores(version, scores):
    Score.objects.bulk_create(
        Score(photograph=photograph, version=version, probabilities={"referable": score})
        for photograph, score in scores.items()
    )


@pytest.fixture
def four(study):
    """The last is ungraded, and has no date, attribute or score."""
    a = study.add(name="z.jpg", patient="10", visit="2024-03-01", attributes={"age": "9"})
    b = study.add(name="y.jpg", patient="009", visit="2023-12-31", attributes={"age": "61.5"})
    c = study.add(
        name="x.jpg", patient="100", visit="2024 spring", attributes={"age": "Old", "2024": "F"}
    )
    d = study.add(name="w.jpg", patient="")
    for photograph, answers in [(a, MILD), (b, SEVERE), (c, NORMAL)]:
        study.import_grades(photograph.pk, answers)
    give_scores(untrained_version(a.camera), {a: 0.99, b: 0.01})
    give_scores(untrained_version(a.camera), {a: 0.0, b: 0.9, c: 1e-05})
    untrained_version(a.camera)
    return {"a": a, "b": b, "c": c, "d": d}


def test_each_query_finds_its_photographs_in_its_order(study, four):
    expected = {
        "patient=9": "b",
        "date_from=2024-01-01": "a",
        "date_from=2023-12-31&date_to=2024-03-01": "ab",
        "attribute=Age": "abc",
        "attribute=age&value=old": "c",
        "attribute=age&value=<60": "a",
        "attribute=age&value=9.0-61.5": "ab",
        "attribute=age&value=61.5-9": "ab",
        "attribute=2024&value=f": "c",
        'attribute=a"b&value=%25': "",
        "score_from=0.5": "b",
        "score_to=0": "a",
        "sort=-imported": "dcba",
        "sort=file": "dcba",
        "sort=patient": "bacd",
        "sort=date": "bacd",
        "sort=-date": "abcd",
        "sort=-grade": "bacd",
        "sort=-score": "bcad",
        "sort=score&state=final": "acb",
    }
    for query, names in expected.items():
        assert found(study.maria, query) == [four[name].pk for name in names], query
    assert listed(study.maria, sort="-score", attribute="age") == [four[n].pk for n in "bca"]
    rows = study.maria.get("photographs/", sort="-score").json()["results"]
    assert [row["score"] for row in rows] == [0.9, 1e-05, 0.0, None]


@pytest.mark.slow
def test_a_faulty_query_names_its_fault_and_queues_nothing(study):
    study.add(visit="2024-01-01")
    for query, field in {
        "value=60": "attribute",
        "date_from=2024-02-01&date_to=2024-01-01": "date_to",
        "score_from=50": "score_from",
        "sort=split": "sort",
    }.items():
        reply = study.maria.get(f"photographs/?{query}")
        assert (reply.status_code, list(reply.json())) == (400, [field])
        assert "Queued 0" in study.maria.send(f"photographs/queue/?{query}", all="").text


def test_neither_order_nor_matches_tell_a_reader_of_what_they_may_still_read(study, four):
    waiting = study.add(attributes={"age": "70", "visual_acuity": "6/9"}, visit="2025-01-01")
    give_scores(waiting.camera.versions.get(number=2), {waiting: 0.7})
    finished = {four[name].pk for name in "abc"}
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    judge = study.join("judy", Role.MANAGER, Role.ADJUDICATOR)

    assert waiting.pk in found(gina, "sort=-date")
    assert found(gina, "attribute=visual_acuity&value=6/9") == [waiting.pk]
    assert not Exposure.objects.filter(user=gina.user).exists()
    assert set(found(gina, "sort=-grade")) == finished
    for reader in (gina, judge):
        for query in ["sort=score", "score_from=0", "attribute=age"]:
            assert set(found(reader, query)) == finished, query
        exposed = Exposure.objects.filter(user=reader.user).values_list("photograph", flat=True)
        assert set(exposed) == finished
    assert gina.next()["id"]

    assert found(study.maria, "score_from=0.6&score_to=0.8") == [waiting.pk]
    assert Exposure.objects.filter(user=study.maria.user, photograph=waiting).exists()


@pytest.mark.slow
def test_the_gallery_has_scores_computed_and_counts_one_look_at_the_test_set(study):
    clinic = Clinic(study)
    clinic.add(6, graded=True, gap=4)
    clinic.add(2, gap=4, split=Split.TEST)
    assert "no model has been trained" in study.maria.open("photographs/", sort="-score").text
    version = clinic.run_round().version
    assert "Score all" in study.maria.open("photographs/", sort="-score").text
    study.maria.send("photographs/score/")
    assert study.maria.post("photographs/score/").status_code == 202
    run_jobs()
    assert study.maria.post("photographs/score/").json()["models"] == {"eidon": 1}

    found(study.maria, "split=train&sort=-score")
    assert not Look.objects.filter(purpose="gallery").exists()
    rows = study.maria.get("photographs/", split="test", score_from=0).json()["results"]
    predicted = predict(version, version.camera.photographs.held_out()).probabilities["referable"]
    assert [row["score"] for row in rows] == pytest.approx(predicted.tolist(), abs=1e-6)
    found(study.maria, "sort=score")
    assert Look.objects.filter(purpose="gallery").count() == 1
