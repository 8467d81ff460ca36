import csv
import io
import json

from django.core.management import call_command
from rest_framework.test import APIClient

from annotation.policies import Policy
from tests.support.cast import MODERATE, NORMAL, UNGRADABLE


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
            **MODERATE,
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
