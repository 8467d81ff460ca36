"""Importing an outside model's predictions, from sheets as their makers write them."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import Consensus, Grade, Photograph, Role
from learning.erasure.erasing import erase_patient
from learning.models import OutsideAnswer
from learning.outside import importing
from learning.outside.lookup import find_model
from tests.support.cast import Study, run_jobs
from tests.support.importing import Desk

REJECTED = {"quality=ungradable": 1}
CLEAN = "file,referable\na.jpg,0.57\nb.jpg,0.03\n"


@pytest.fixture(scope="module")
def study(module_db):
    study = Study()
    study.add(name="a.jpg", patient="one", eye="left")
    study.add(name="b.jpg", patient="one", eye="left")
    study.add(name="c.jpg", patient="two", eye="right")
    study.add(name="c.jpg", patient="three", camera="nidek")
    return study


@pytest.fixture
def desk(db, study, tmp_path):
    return Desk(tmp_path, study.project)


def run(desk, sheet, *flags, name="Acme"):
    return desk.run("import_predictions", desk.write("p.csv", sheet), "--name", name, *flags)


def stored(desk, name="Acme"):
    model = find_model(desk.project, name)
    return dict(model.answers.values_list("photograph__name", "scores")) if model else None


def upload(person, sheet, **options):
    file = SimpleUploadedFile("p.csv", sheet.encode())
    fields = {"kind": "predictions", "name": "Acme", "sheet": file, **options}
    started = person.post("imports/", fields, format="multipart").json()
    run_jobs()
    return person.get(f"imports/{started['id']}/").json()


def test_scores_are_the_same_however_they_are_written(desk):
    forms = [
        (CLEAN,),
        ("Image name;Referable score\nA;0,57\nB;,03\n",),
        ("file,P(referable)\na.jpg,57%\nb.jpg,3.0 %\n",),
        ("file,Referable (%)\na.jpg,57\nb.jpg,3\n",),
        ("file,referable\na.jpg,5.7E-1\nb.jpg,3e-02\na.jpg,0.570\nb.jpg,\nelsewhere.jpg,1\n",),
        ("file,risk\na.jpg,570\nb.jpg,30\n", "--out-of", "1000", "--column", "risk=referable"),
    ]
    for number, form in enumerate(forms):
        done = run(desk, *form, name=f"form {number}")
        expected = {"a.jpg": {"referable": 0.57}, "b.jpg": {"referable": 0.03}}
        assert stored(desk, f"form {number}") == expected, done.said
    assert not Grade.objects.exists()
    assert not Consensus.objects.exists()


def test_calls_are_the_same_however_they_are_written(desk):
    for yes, no in [("1", "0"), ("1.0", "0.0"), ("TRUE", "False"), ("Yes", "n"), ("Refer", "0")]:
        said = run(desk, f"file,referable\na.jpg,{yes}\nb.jpg,{no}\n", name=yes + no).said
        assert stored(desk, yes + no) == {"a.jpg": {"referable": 1}, "b.jpg": {"referable": 0}}
        assert "no AUROC or calibration" in said


def test_a_sheet_that_is_wrong_or_ambiguous_stores_nothing_and_names_the_cause(desk):
    faults = {
        "Row 2: “57” is outside 0 to 1": ("file,referable\na.jpg,57\n",),
        "Give probabilities": ("file,referable\na.jpg,-2.5\n",),
        "“error” under “referable” is no score": ("file,referable\na.jpg,error\n",),
        "“inf” under": ("file,referable\na.jpg,inf\n",),
        "“yes” is a call, but other rows": ("file,referable\na.jpg,yes\nb.jpg,0.2\n",),
        "Row 4: “a.jpg” has other answers in row 2": (CLEAN + "a.jpg,0.6\n",),
        "cameras eidon and nidek": ("file,referable\nc.jpg,0.1\n",),
        "--column 'HEADING=referable'": ("file,any_dr\na.jpg,0.1\n",),
        "No row of the sheet has both": ("file,referable\na.jpg,\n",),
        "both stand for referable": ("file,referable_p,referable_call\na.jpg,0.1,no\n",),
        "The threshold “40” is outside 0 to 1": (CLEAN, "--threshold", "40"),
        "A threshold is given for “dme”": (CLEAN, "--threshold", "dme=0.4"),
        "cannot mean “dr”": (CLEAN, "--column", "referable=dr"),
    }
    for cause, given in faults.items():
        done = run(desk, *given)
        assert (done.failed, cause in done.said) == (True, True), done.said
    assert "needs a name" in run(desk, CLEAN, name="!").said
    assert not desk.project.outside_models.exists()


def test_ungradable_is_an_answer_and_a_blank_is_none(desk):
    sheet = "file,referable,any_dr,vision_threatening\na.jpg,Ungradable,,\nb.jpg,0.2,n/a,\n"
    said = run(desk, sheet).said
    assert stored(desk) == {"a.jpg": REJECTED, "b.jpg": {"referable": 0.2}}
    assert find_model(desk.project, "acme").targets == ["referable"]
    assert "no answer for 1 photograph of its cameras" in said

    run(desk, "file,gradable,referable\na.jpg,no,0.1\nb.jpg,yes,0.2\n", name="Flagged")
    assert stored(desk, "Flagged")["a.jpg"] == {"referable": 0.1} | REJECTED


def test_one_sheet_covers_several_cameras_or_names_whole_eyes(desk, study):
    run(desk, "camera,file,referable\nEidon,c.jpg,0.1\nnidek,c.jpg,0.9\n", "--threshold", "40%")
    scores = OutsideAnswer.objects.values_list("photograph__camera__slug", "scores__referable")
    assert dict(scores) == {"eidon": 0.1, "nidek": 0.9}
    [model] = study.maria.get("outside-models/").json()
    assert (model["cameras"], model["thresholds"]) == (["eidon", "nidek"], {"referable": 0.4})

    run(desk, "patient,eye,referable\none,OS,0.8\n", name="By eye")
    assert stored(desk, "By eye") == {key: {"referable": 0.8} for key in ["a.jpg", "b.jpg"]}


def test_importing_again_adds_and_changes_nothing_unless_told_to(desk):
    def revision():
        return find_model(desk.project, "Acme").revision

    run(desk, CLEAN, "--threshold", "0.5")
    assert "2 already there" in run(desk, CLEAN, name="ACME").said
    assert revision() == 1

    run(desk, "file,referable\nc.jpg,1\n", "--camera", "eidon")
    model = find_model(desk.project, "Acme")
    assert (len(stored(desk)), model.thresholds, model.calls_only) == (3, {"referable": 0.5}, [])

    changed = "file,referable\na.jpg,0.9\n"
    assert "other answers for 1 photograph" in run(desk, changed).said
    assert "another threshold" in run(desk, CLEAN, "--threshold", "0.6").said
    assert revision() == 2
    run(desk, changed, "--replace")
    assert (stored(desk), revision()) == ({"a.jpg": {"referable": 0.9}}, 3)
    assert desk.project.audit_entries.filter(action="predictions.imported").count() == 3


def test_an_interrupted_import_leaves_the_earlier_answers_in_force(desk, monkeypatch):
    run(desk, CLEAN)
    before = stored(desk)
    monkeypatch.setattr(importing.audit, "record", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(desk, "file,referable\na.jpg,0.9\n", "--replace")
    assert stored(desk) == before


def test_a_sheet_that_marks_rows_as_in_sample_is_judged_on_test_patients_alone(desk):
    run(desk, "file,referable,in_sample\na.jpg,0.9,yes\nb.jpg,0.1,\n", "--threshold", "0.5")
    assert not find_model(desk.project, "Acme").judged_on_everyone


def test_a_preview_shows_how_words_are_read_and_stores_nothing(desk, study):
    sheet = "file,referable\na.jpg,mtmDR\nb.jpg,no\n"
    preview = upload(study.maria, sheet, dry_run=True)
    read = {value["text"]: value["read_as"] for value in preview["columns"][1]["values"]}
    assert (preview["status"], read) == ("failed", {"mtmDR": None, "no": "no"})

    values = json.dumps({"referable": {"mtmDR": "yes"}})
    assert upload(study.maria, sheet, dry_run=True, values=values)["counts"] == {"ready": 2}
    assert stored(desk) is None
    assert upload(study.maria, sheet, values=values)["counts"] == {"added": 2}
    assert stored(desk)["a.jpg"] == {"referable": 1}


def test_whoever_uploads_predictions_is_not_asked_to_grade_those_photographs(desk, study):
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    upload(gina, CLEAN)
    given = []
    while gina.next()["id"]:
        given.append(study.photograph_of(gina.grade()).name)
    assert given == ["c.jpg", "c.jpg"]


def test_erasing_a_patient_erases_what_every_revision_said_of_them(desk, without_compacting):
    run(desk, CLEAN)
    run(desk, "file,referable\nc.jpg,0.5\n", "--camera", "eidon")
    erase_patient(actor=None, project=desk.project, patient="one")
    assert Photograph.objects.count() == 2
    assert list(OutsideAnswer.objects.values_list("photograph__name", flat=True)) == ["c.jpg"]
