import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotation.grading.imported import ImportedLabel, record_labels
from annotation.models import Grade
from annotation.protocols import files
from tests.support.cast import MILD, SEVERE, Study
from tests.support.examples import examples
from tests.support.importing import Desk

EYES = """file,patient,eye,visit
r1.jpg,7,R,spring
r2.jpg,7,R,spring
l1.jpg,7,L,spring
other.jpg,8,L,spring
"""


@pytest.fixture
def desk(desk):
    desk.photographs(desk.folder("r1.jpg", "r2.jpg", "l1.jpg", "other.jpg"), sheet=EYES)
    return desk


def earlier_grades():
    return {(g.earlier_grader, g.answers.get("dr")) for g in Grade.objects.all()}


def test_a_label_covers_the_sheets_questions_and_a_blank_is_never_no(desk):
    done = desk.grades("file,dr,dme\nr1,0,no\nr2,0,\nl1,,n/a\nother,Ungradable,\ngone,1,no\n")
    labels = desk.stored("consensus__resolution", "consensus__covers", "consensus__targets")
    assert labels["r1.jpg"][:2] == ("imported", ["gradable", "dr", "dme"])
    referable = {name: targets and targets["referable"] for name, (*_, targets) in labels.items()}
    assert referable == {
        "r1.jpg": "no",
        "r2.jpg": "unknown",
        "l1.jpg": None,
        "other.jpg": "unknown",
    }
    assert "leaves out these questions: other, reason, visible_disease" in done.said
    assert "3 added; 1 row with no photograph; 1 row with no answers." in done.said


def test_a_fault_in_any_row_stores_nothing(desk):
    done = desk.grades("file,gradable,dr\nr1,yes,1\ngone,yes,7\nr2,no,2\n")
    assert "Row 3: “7” under “dr” is none of 0, 1, 2, 3, 4" in done.said
    assert "Row 4: “dr” is not asked after the other answers" in done.said
    assert not Grade.objects.exists()


def test_a_dry_run_shows_how_values_are_read_and_stores_nothing(desk):
    done = desk.grades("file,dr\nr1,Mild\nr2,Mild\n", "--dry-run")
    assert "“Mild” in 2 rows: 1" in done.said
    assert "2 ready to import" in done.said
    assert not Grade.objects.exists()


def test_conflicts_go_to_the_adjudicator_and_a_repeat_changes_nothing(desk, study):
    sheet = "file,dr\nr1,0\nr1,3\nr2,1\n"
    assert "r1.jpg has conflicting grades" in desk.grades(sheet).said
    assert desk.answers() == {"r2.jpg": "1"}
    assert study.carol.grade(SEVERE)["stage"] == "adjudication"
    assert "2 already there" in desk.grades(sheet).said
    assert desk.answers() == {"r1.jpg": "3", "r2.jpg": "1"}


def test_a_second_sheet_adds_its_questions_but_overwrites_nothing(desk):
    desk.grades("file,dr\nr1,0\nr2,0\n")
    assert "r2.jpg has conflicting" in desk.grades("file,dr,dme\nr1,,yes\nr2,2,\n").said
    assert desk.stored("consensus__answers")["r1.jpg"] == {
        "gradable": "yes",
        "dr": "0",
        "dme": "yes",
    }


def test_the_projects_own_grading_is_not_replaced(study, tmp_path):
    study = Study("own")
    desk = Desk(tmp_path, study.project)
    study.add(name="a.jpg")
    study.alice.grade(MILD)
    assert "is being graded here" in desk.grades("file,dr\na,1\n").said
    study.bob.grade(MILD)
    desk.grades("file,dr\na,1\n")
    desk.grades("file,grader,dr\na,Anna,4\n")
    assert desk.stored("consensus__resolution") == {"a.jpg": "agreed"}
    assert "conflicting" in desk.grades("file,dr\na,4\n").said


@pytest.mark.parametrize(
    ("sheet", "flags"),
    [
        ("patient,eye,dr\n7,OD,2\n7,OS,0\n9,OS,1\n", []),
        ("patient,RE,LE\n7,2,0\n8,3,\n", ["--column", "RE=dr/right", "LE=dr/left"]),
        ("file,RE,LE\nr1,2,0\nr2,2,0\nl1,2,0\n", ["--column", "RE=dr/right", "LE=dr/left"]),
    ],
)
def test_an_eyes_grade_goes_to_each_of_its_photographs(desk, sheet, flags):
    desk.grades(sheet, *flags)
    assert desk.answers() == {"r1.jpg": "2", "r2.jpg": "2", "l1.jpg": "0"}


def test_an_id_that_lost_its_zeros_finds_its_patient_but_no_other(desk, study):
    for patient in ("0012", "120"):
        study.add(name=f"{patient}.jpg", patient=patient, eye="left")
    desk.grades("patient,eye,dr\n12,L,1\n007,L,2\n")
    assert desk.answers() == {"0012.jpg": "1", "l1.jpg": "2"}


def test_one_fault_in_many_rows_does_not_hide_another(desk):
    rows = "".join(f"r1,R{number},\n" for number in range(30))
    said = desk.grades(f"file,gradable,dr\n{rows}r2,no,2\n").said
    assert "Row 32: “dr” is not asked" in said
    assert "27 more like these" in said


def test_an_eye_seen_at_two_visits_needs_the_visit(desk, study):
    study.add(name="later.jpg", patient="7", eye="right", visit="autumn", split=None)
    assert (
        "Row 2: patient 7 was photographed at 2 visits" in desk.grades("patient,eye,dr\n7,R,2").said
    )
    desk.grades("patient,eye,visit,dr\n7,R,autumn,2")
    assert desk.answers() == {"later.jpg": "2"}


def test_a_photograph_of_an_unknown_eye_gets_neither_eyes_grade(desk, study):
    study.add(name="which.jpg")
    done = desk.grades("file,RE,LE\nwhich,2,0\n", "--column", "RE=dr/right", "LE=dr/left")
    assert "Row 2: the eye of which.jpg is not known" in done.said


@pytest.mark.parametrize(
    ("sheet", "flags"),
    [
        ("file,grader,dr\nr1,Anna,2\nr1,Ben,2\nr2,Anna,0\nr2,Ben,1\n", []),
        ("file,A,B\nr1,2,2\nr2,0,1\n", ["--column", "A=dr@Anna", "B=dr@Ben"]),
    ],
)
def test_earlier_graders_are_kept_and_their_final_grade_settles_them(desk, sheet, flags):
    assert "r2.jpg has conflicting" in desk.grades(sheet, *flags).said
    assert desk.answers() == {"r1.jpg": "2"}
    desk.grades("file,dr\nr2,1\n")
    assert desk.answers() == {"r1.jpg": "2", "r2.jpg": "1"}
    assert earlier_grades() == {("Anna", "2"), ("Ben", "2"), ("Anna", "0"), ("Ben", "1"), ("", "1")}


def test_a_final_answer_to_one_question_leaves_the_others_to_the_earlier_graders(desk):
    desk.grades("file,A,B,dme\nr1,2,2,no\nr2,0,1,no\n", "--column", "A=dr@Anna", "B=dr@Ben")
    assert desk.answers() == {"r1.jpg": "2"}
    assert desk.answers("dme") == {"r1.jpg": "no"}


def test_a_column_for_each_disease_needs_its_blanks_explained(db, tmp_path):
    desk = Desk(tmp_path, Study("many", protocol="fundus12").project)
    desk.photographs(desk.folder("a.jpg", "b.jpg"))
    sheet, columns = "file,D,M\na,x,x\nb,,x\n", ["--column", "D=diseases:dr", "M=diseases:myopia"]
    assert "Row 3: “D” is blank" in desk.grades(sheet, *columns).said
    done = desk.grades(sheet, *columns, "--value", "diseases:=no")
    assert desk.answers("diseases") == {"a.jpg": ["dr", "myopia"], "b.jpg": ["myopia"]}
    assert "count as absent: vein_occlusion" in done.said


def test_label_studios_export_imports(desk):
    def annotation(choice, by, **more):
        result = [
            {"from_name": "choice", "type": "choices", "value": {"choices": [choice]}},
            {"from_name": "box", "type": "rectanglelabels", "value": {"x": 3, "y": 4}},
        ]
        return {"completed_by": by, "result": result, **more}

    tasks = {
        "/data/upload/3/8f2a91cc-r1.jpg": [annotation("Mild", 1), annotation("Mild", 2)],
        "/data/local-files/?d=pictures%2Fr2.jpg": [
            annotation("Severe", {"email": "anna@example.org"}),
            annotation("Mild", 2, was_cancelled=True),
        ],
        "s3://bucket/pictures/l1.jpg": [annotation("Mild", 1), annotation("Severe", 2)],
        "/data/upload/3/00c0ffee-other.jpg": [],
    }
    export = [
        {"id": number, "data": {"image": image}, "annotations": annotations, "predictions": []}
        for number, (image, annotations) in enumerate(tasks.items(), 1)
    ]
    done = desk.grades(json.dumps(export), "--column", "choice=dr")
    assert desk.answers() == {"r1.jpg": "1", "r2.jpg": "3"}
    assert "l1.jpg has conflicting grades" in done.said
    assert "Task 4: other.jpg (with no answers)" in done.said
    assert {("Annotator 1", "1"), ("anna@example.org", "3")} <= earlier_grades()


@st.composite
def labels(draw, protocol):
    """Answers to some of the questions, and all those that were asked."""
    answers, covers = {}, []
    for question in protocol.questions:
        gate = not question.when
        if question.applies(answers) and (gate or draw(st.booleans())):
            covers.append(question.name)
            one = st.sampled_from(question.values)
            if gate or draw(st.booleans()):
                answers[question.name] = draw(
                    st.lists(one, min_size=1) if question.multiple else one
                )
    return protocol.clean(answers, partial=True), covers


@pytest.mark.parametrize("name", ["icdr", "fundus12"])
@settings(max_examples=examples(12), suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_an_export_imports_again_to_the_same_labels(db, name, data):
    protocol = files.load(files.built_in_source(name))
    texts = st.from_regex(r"[=+@-]?[0-9a-zé][0-9a-z ,;\"']{0,4}x", fullmatch=True)
    rows = data.draw(st.dictionaries(texts, labels(protocol), min_size=1, max_size=4))

    def exported(desk):
        table = csv.DictReader(io.StringIO(desk.run("export").said))
        return {row["file"]: row | {"photograph": ""} for row in table}

    with tempfile.TemporaryDirectory() as path, transaction.atomic():
        first, second = (Desk(Path(path), Study(s, name, roles={}).project) for s in "ab")
        folder = first.folder(*(f"{text}.jpg" for text in rows))
        first.photographs(folder, "--pattern={patient}")
        for text, pk in first.project.photographs.values_list("patient__identifier", "pk"):
            record_labels(first.project, pk, [ImportedLabel(rows[text][0], list(rows[text][1]))])
        sheet = first.run("export").said
        second.photographs(folder, sheet=sheet, camera="")
        second.grades(sheet)
        assert len(exported(second)) == len(rows)
        assert exported(second) == exported(first)
        assert not any(second.stored("attributes").values())
        transaction.set_rollback(True)
