import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Photograph, Purpose, ReadingRequest, Split, UrgentFinding
from learning.models import Pick, Round
from tests.support.cast import MILD, MODERATE, NORMAL, PROLIFERATIVE, Study


def listed(viewer, page="photographs/", **query):
    links = re.findall(
        r'href="/projects/[\w-]+/photographs/(\d+)/"', viewer.open(page, **query).text
    )
    return [int(pk) for pk in links]


def settled(study, answers=NORMAL, **details):
    photograph = study.add(**details)
    study.maria.send("photographs/queue/", ticked=[photograph.pk])
    study.alice.grade(answers)
    study.bob.grade(answers)
    return photograph


def test_each_filter_finds_its_photographs(study):
    normal = settled(study, name="first.jpg", eye="left", camera="nidek")
    ill = settled(study, MODERATE, patient="NHS-77", split=Split.TEST, field_name="disc")
    study.maria.send("photographs/gold/", ticked=[ill.pk])
    skipped = study.add()
    for person in (study.alice, study.bob, study.dave):
        person.act(person.next(), "skip", reason="unsure")
    expected = {
        "": [normal, ill, skipped],
        "search=FIRST": [normal],
        "search=nhs-7": [ill],
        "search=%25": [],
        "camera=nidek": [normal],
        "state=queued": [skipped],
        "split=test": [ill],
        "eye=left": [normal],
        "field=disc": [ill],
        "resolution=agreed": [normal, ill],
        "answer=dr:0": [normal],
        "target=referable:yes": [ill],
        "answer=dr:0&target=referable:yes": [],
        "gold=on": [ill],
        "skipped=on": [skipped],
        "stranded=on": [skipped],
        "camera=unheard-of": [],
    }
    for query, photographs in expected.items():
        assert listed(study.maria, f"photographs/?{query}") == [p.pk for p in photographs], query


def test_one_of_several_answers_is_found(db):
    study = Study(protocol="fundus12")
    both = settled(study, {"overall": "abnormal", "diseases": ["dr", "myopia"]})
    dry = settled(study, {"overall": "abnormal", "diseases": ["dry_amd"]})
    assert listed(study.maria, answer="diseases:dr") == [both.pk]
    assert listed(study.maria, answer="diseases:dry_amd") == [dry.pk]


def test_queueing_takes_the_ticked_or_all_that_match_and_no_other_projects(study):
    first, _ = study.add_many(2)
    nidek = study.add_many(41, camera="nidek")
    foreign = Study("other").add()
    study.maria.send("photographs/queue/", ticked=[first.pk, foreign.pk, "x"])
    study.maria.send("photographs/queue/?camera=mistyped", all="")
    assert "Queued 41" in study.maria.send("photographs/queue/?camera=nidek", all="").text
    assert set(Photograph.objects.filter(state="queued")) == {first, *nidek}
    assert listed(study.maria, "photographs/?camera=nidek&page=2") == [nidek[-1].pk]


@pytest.mark.parametrize("page", ["photographs/", "urgent/", "audit/"])
def test_a_list_makes_no_query_per_row(study, page):
    counts = []
    for _ in range(2):
        for _ in range(2):
            settled(study, PROLIFERATIVE)
        with CaptureQueriesContext(connection) as queries:
            study.maria.open(page)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_history_tells_everything_in_order(study):
    photograph = study.add()
    round = Round.objects.create(camera=photograph.camera, number=3)
    Pick.objects.create(round=round, photograph=photograph, strategy="omedal", score=0.8125)
    study.dave.act(study.dave.next(), "skip", reason="known", comment="my neighbour")
    first = study.alice.grade(MILD, comment="<i>dot</i>", marks=[{"x": 0.25, "y": 0.5}])
    study.alice.act(first, "amend", answers=MODERATE)
    study.bob.grade(NORMAL)
    study.carol.grade(MODERATE)
    page = f"photographs/{photograph.pk}/"
    study.maria.send(f"{page}gold/", gold="yes")
    html = study.maria.send(f"{page}reopen/").text
    story = [
        "Round 3 picked it for grading",
        "By the strategy omedal .score 0.813",
        "Sent for grading: drawn at random",
        "dave skipped: I know the patient",
        "my neighbour",
        "alice graded",
        "&lt;i&gt;dot",
        "alice amended",
        "bob graded",
        "carol adjudicated",
        "Consensus: adjudicated Withdrawn",
        "maria marked it as gold",
        "Sent for grading: reopened",
    ]
    assert re.search(".*".join(story), " ".join(re.sub("<[^>]*>", "", html).split()))
    assert 'x="25.00%" y="50.00%"' in html
    assert ReadingRequest.objects.current().get().purpose == Purpose.REOPENED


def test_asking_again_offers_a_photograph_to_whoever_skipped_it(study):
    photograph = study.add()
    study.alice.act(study.alice.next(), "skip", reason="display")
    assert study.alice.next()["id"] is None
    assert "does not display" in study.maria.send(f"photographs/{photograph.pk}/ask-again/").text
    assert study.photograph_of(study.alice.next()) == photograph


def test_urgent_findings_wait_oldest_first_until_acknowledged(study):
    older, newer = (settled(study, PROLIFERATIVE, patient=name) for name in ("Z-1", "A-2"))
    assert listed(study.maria, "urgent/") == [older.pk, newer.pk]
    page = study.maria.send(f"urgent/{older.urgent_findings.get().pk}/acknowledge/").text
    assert "Diabetic retinopathy: Proliferative" in page
    assert "Z-1" in page
    assert listed(study.maria, "urgent/") == [newer.pk, older.pk]
    assert UrgentFinding.objects.get(acknowledged_at=None).photograph == newer


def test_the_audit_trail_is_filtered_and_keeps_to_its_project(study):
    photograph = settled(study)
    Study("other").add()
    assert listed(study.maria, "audit/", action="photograph.added") == [photograph.pk]
    assert listed(study.maria, "audit/", person="alice") == [photograph.pk]
    assert listed(study.maria, "audit/", person="alice", action="photograph.added") == []
    assert "Made an account" not in study.maria.open("audit/").text
    assert "Made an account" in study.root.open("audit/").text


def test_pictures_are_for_the_projects_managers(study):
    mine, foreign = study.add(), Study("other").add()
    for kind in ("picture", "mask"):
        assert study.maria.open(f"photographs/{mine.pk}/{kind}/")["Content-Type"] == "image/jpeg"
        assert study.alice.open(f"photographs/{mine.pk}/{kind}/").status_code == 403
        assert study.maria.open(f"photographs/{foreign.pk}/{kind}/").status_code == 404


def test_a_tile_names_its_field(study):
    study.add(field_name="2")
    assert ">field 2<" in study.maria.open("photographs/").text


def test_the_project_list_counts_urgent_findings_for_managers_alone(study):
    settled(study, PROLIFERATIVE)
    assert "1 urgent" in study.maria.get("/").text
    assert "urgent" not in study.dave.get("/").text


def test_a_reader_without_the_grader_role_is_offered_the_grading_page(study):
    assert ">Grade</span>" not in study.maria.open("cameras/").text
    request = study.add().requests.create(purpose=Purpose.STUDY, priority=30)
    request.readings.create(project=study.project, reader=study.maria.user, rank=30)
    assert ">Grade</span>" in study.maria.open("cameras/").text
