import csv
import io
import json
import re

import pytest
from django.core.management import call_command
from rest_framework.test import APIClient

from annotation.export import formats
from annotation.grading.policies import Policy
from annotation.models import Grade, Role, Split
from tests.support.cast import MILD, MODERATE, NORMAL, PROLIFERATIVE, SEVERE, UNGRADABLE, Study
from tests.support.exporting import labelled, lines, pages, sheet, workbook


def command(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


def test_a_script_downloads_the_consensus_with_a_token(study):
    photograph = study.add(name="a/1.jpg", patient="007", eye="left")
    study.alice.grade(MODERATE)
    study.bob.grade(MODERATE)
    study.add()
    study.alice.grade(NORMAL)

    token = command("add_token", "maria").strip()
    script = APIClient(headers={"Authorization": f"Token {token}", "Accept": "text/csv"})
    text = script.get("/api/v1/projects/study/consensus.csv").getvalue().decode()
    assert list(csv.DictReader(io.StringIO(text))) == [
        {
            **{"photograph": str(photograph.pk), "file": "a/1.jpg", "camera": "eidon"},
            **{"patient": "007", "visit": "", "eye": "left", "field": "", "split": "train"},
            **{"cohort": "", **MODERATE},
            **{"reason": "", "visible_disease": "", "referable": "yes", "referable_dr": "yes"},
            **{"vision_threatening": "no", "any_dr": "yes", "resolution": "agreed"},
            **{"covers": "gradable|dr|dme|other|reason|visible_disease", "protocol_version": "1"},
        }
    ]
    assert command("export", "study") == text


def test_json_lines_and_pages_hold_the_same_rows(study):
    study.configure(policy=Policy.SINGLE)
    study.add_many(5)
    for answers in [NORMAL, UNGRADABLE, MODERATE, NORMAL, NORMAL]:
        study.alice.grade(answers)
    lines = [
        json.loads(line) for line in study.maria.get("consensus.jsonl").getvalue().splitlines()
    ]
    paged, page = [], study.maria.get("consensus/", page_size=2).json()
    while paged.extend(page["results"]) or page["next"]:
        page = study.maria.client.get(page["next"]).json()
    assert paged == lines
    assert sorted(row["referable"] for row in lines) == ["no", "no", "no", "unknown", "yes"]


def test_text_that_looks_like_a_formula_stays_text(study):
    study.configure(policy=Policy.SINGLE)
    study.add(name='=HYPERLINK("x").jpg', patient="-5", visit="@home")
    study.alice.grade()
    [row] = csv.DictReader(io.StringIO(command("export", "study")))
    assert (row["file"], row["patient"], row["visit"]) == ('\'=HYPERLINK("x").jpg', "'-5", "'@home")


def test_a_workbook_holds_text_as_text(study, tmp_path):
    texts = ["=1+1", "+44", "-5", "@home", "#NAME?", "007", "1E5", "<r>x</r>"]
    for text in [*texts, "bell\a"]:
        labelled(study, NORMAL, patient=text)
    command("export", "study", "--output", tmp_path / "labels.xlsx")
    for content in (tmp_path / "labels.xlsx").read_bytes(), study.maria.get("consensus.xlsx"):
        rows = workbook(content if isinstance(content, bytes) else content.getvalue())
        assert [row["patient"].value for row in rows] == [*texts, "bell\N{REPLACEMENT CHARACTER}"]
        assert {row["patient"].data_type for row in rows} == {"s"}
        assert (rows[0]["dr"].value, rows[0]["reason"].value) == ("0", None)


def test_a_workbook_past_its_limit_is_refused_before_anything_is_recorded(study, monkeypatch):
    monkeypatch.setattr(formats, "WORKBOOK_ROWS", 1)
    labelled(study, NORMAL)
    labelled(study, NORMAL, camera="nidek")
    assert "take CSV" in study.maria.get("consensus.xlsx").json()["detail"]
    assert not study.project.audit_entries.filter(action="consensus.exported").exists()
    assert study.maria.get("consensus.xlsx", camera="nidek").status_code == 200


def test_pending_ungradable_and_grade_0_look_different(study):
    labelled(study, NORMAL)
    labelled(study, UNGRADABLE)
    labelled(study, MILD, SEVERE)
    study.add()

    def told(**query):
        rows = sheet(study.maria.get("consensus.csv", **query).getvalue())
        return [(row["gradable"], row["dr"], row["referable"], row["resolution"]) for row in rows]

    final = [("yes", "0", "no", "imported"), ("no", "", "unknown", "imported")]
    assert told() == final
    assert told(resolution=["final", "pending"]) == final + 2 * [("", "", "", "pending")]


def test_filters_choose_rows_and_are_in_the_audit_trail(study):
    agreed = study.add(split=Split.TEST)
    study.alice.grade()
    study.bob.grade()
    nidek, test = labelled(study, MILD, camera="Nidek"), labelled(study, MILD, split=Split.TEST)

    def ids(**query):
        return [row["photograph"] for row in lines(study.maria, **query)]

    assert ids(camera="NIDEK") == [nidek.pk]
    assert ids(split="test") == [agreed.pk, test.pk]
    assert ids(split="test", resolution="imported") == [test.pk]
    entry = study.project.audit_entries.latest("pk")
    assert (entry.actor, entry.action) == ("maria", "consensus.exported")
    assert entry.details == {
        **{"format": "jsonl", "level": "image", "split": "test", "resolution": ["imported"]}
    }
    said = command("export", "study", "--split=test", "--resolution=agreed")
    assert [row["photograph"] for row in sheet(said.encode())] == [str(agreed.pk)]


@pytest.mark.parametrize(
    "query",
    [
        *("pseudonym=true", "camera=none", "camera=%00", "split=all", "level=grade", "cursor=1"),
        *("changed_since=soon", "changed_since=0001-01-01T00:00%2B10:00", "page_size=0"),
    ],
)
def test_a_faulty_query_is_refused(study, query):
    assert study.maria.get(f"consensus/?{query}").status_code == 400


def test_an_eye_is_no_only_when_all_its_photographs_are(study):
    eyes = {
        "clear": [NORMAL, MILD],
        "half seen": [NORMAL, UNGRADABLE],
        "sick": [NORMAL | {"dme": "yes"}, SEVERE],
        "sick, half seen": [MODERATE, UNGRADABLE],
        "worst": [PROLIFERATIVE, UNGRADABLE],
        "waiting": [NORMAL],
    }
    for patient, fields in eyes.items():
        for answers in fields:
            labelled(study, answers, patient=patient, eye="left")
    study.add(patient="waiting", eye="left")
    rows = lines(study.maria, level="eye")
    assert {row["patient"]: (row["referable"], row["dr"], row["dme"]) for row in rows} == {
        "clear": ("no", "1", "no"),
        "half seen": ("unknown", None, None),
        "sick": ("yes", "3", "yes"),
        "sick, half seen": ("yes", None, None),
        "worst": ("yes", "4", None),
    }
    [waiting] = lines(study.maria, level="eye", resolution="pending")
    assert (waiting["patient"], waiting["referable"], waiting["dr"]) == ("waiting", None, None)
    assert pages(study.maria, level="eye", page_size=2)[0] == rows


def test_visits_cameras_and_unnamed_eyes_are_not_pooled_and_a_missing_eye_is_not_cleared(study):
    for visit, camera, eye, answers in [
        *(("1", "eidon", "left", NORMAL), ("1", "eidon", "right", NORMAL)),
        *(("2", "eidon", "left", NORMAL), ("2", "eidon", "right", MODERATE)),
        ("2", "nidek", "left", NORMAL),
        *(("3", "eidon", "", NORMAL), ("3", "eidon", "", NORMAL)),
    ]:
        labelled(study, answers, patient="P", visit=visit, camera=camera, eye=eye)
    assert len(lines(study.maria, level="eye")) == 7
    rows = sheet(command("export", "study", "--level=patient").encode())
    assert [(row["visit"], row["eye"], row["dr"], row["referable"]) for row in rows] == [
        ("1", "left|right", "0", "no"),
        ("2", "left|right", "2", "yes"),
        ("2", "left", "", "unknown"),
        ("3", "", "", "unknown"),
    ]


def test_pseudonyms_are_stable_keep_intervals_and_differ_between_projects(study, settings):
    other = Study("other")
    for each in study, other:
        for visit in "2024-03-01", "2024-03-31", "Smith's second":
            labelled(each, NORMAL, name=f"Smith/{visit}.jpg", patient="Smith", visit=visit)
    rows = lines(study.maria, pseudonyms="true")
    for level in "image", "eye", "patient":
        told = json.dumps(lines(study.maria, pseudonyms="true", level=level))
        assert not re.search("Smith|2024-", told)
    assert (len({row["patient"] for row in rows}), len({row["file"] for row in rows})) == (1, 3)
    assert int(rows[1]["visit"][1:]) - int(rows[0]["visit"][1:]) == 30
    assert lines(other.maria, pseudonyms="true")[0]["patient"] != rows[0]["patient"]
    settings.SECRET_KEY = "another"
    said = command("export", "study", "--pseudonyms", "--format=jsonl")
    assert list(map(json.loads, said.splitlines())) == rows


def test_individual_grades_are_each_persons_latest(study):
    study.add()
    first = study.alice.grade(NORMAL)
    study.alice.act(first, "amend", answers=MILD, comment="Mrs Smith again")
    study.bob.grade(SEVERE)
    study.carol.grade(MODERATE)
    study.add()
    study.alice.grade()
    rows = lines(study.maria, "grades")
    assert [(row["grader"], row["reading_stage"], row["dr"], row["referable"]) for row in rows] == [
        ("alice", "grading", "1", "no"),
        ("bob", "grading", "3", "yes"),
        ("carol", "adjudication", "2", "yes"),
    ]
    assert rows[0]["reading_comment"] == "Mrs Smith again"
    assert pages(study.maria, "grades")[0] == rows
    assert not re.search("Smith|alice", json.dumps(lines(study.maria, "grades", pseudonyms="1")))
    assert study.project.audit_entries.latest("pk").action == "grades.exported"


@pytest.mark.parametrize("role", [Role.GRADER, Role.ADJUDICATOR])
def test_a_manager_who_reads_is_told_nothing_of_what_they_may_still_read(study, role):
    gina = study.join("gina", Role.MANAGER, role)
    begun = study.add()
    query = {"resolution": "pending"}
    before, as_of = pages(gina, **query)
    study.alice.grade(MODERATE)
    study.bob.grade(MILD) if role == Role.ADJUDICATOR else None
    assert lines(gina, **query) == before
    assert before[0]["split"] is lines(gina, level="eye", **query)[0]["split"] is None
    assert (
        lines(gina, "grades", **query) == lines(gina, "grades", changed_since=as_of, **query) == []
    )
    assert gina.get("consensus/", split="test", **query).status_code == 400
    assert study.photograph_of(gina.next()) == begun


def test_a_manager_who_grades_later_is_not_given_a_photograph_whose_grades_they_exported(study):
    study.add()
    study.alice.grade()
    assert len(lines(study.maria, "grades", resolution="pending")) == 1
    assert study.join("maria", Role.MANAGER, Role.GRADER).next()["id"] is None


def test_a_label_reached_during_a_download_waits_for_the_next(study):
    photograph = study.add()
    reply = study.maria.get("consensus.jsonl")
    study.import_grades(photograph.pk, MILD)
    assert reply.getvalue() == b""
    assert [row["dr"] for row in lines(study.maria, changed_since=reply["X-As-Of"])] == ["1"]


def test_the_page_downloads_what_the_api_does(study):
    labelled(study, MODERATE, eye="left", split=Split.TEST)
    labelled(study, MILD)
    options = {"level": "eye", "split": "test", "resolution": "final", "pseudonyms": "true"}
    reply = study.maria.send("export/", kind="table", format="csv", **options)
    content = reply.getvalue()
    assert reply["Content-Disposition"] == 'attachment; filename="study-eyes.csv"'
    assert content == study.maria.get("consensus.csv", excel="true", **options).getvalue()
    assert [row["dr"] for row in sheet(content)] == ["2"]


def test_a_grade_is_dated_in_utc_to_the_second(study):
    labelled(study, NORMAL)
    [row] = sheet(study.maria.get("grades.csv").getvalue())
    assert row["graded_at"] == f"{Grade.objects.get().created_at:%Y-%m-%dT%H:%M:%SZ}"
