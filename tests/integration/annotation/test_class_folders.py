"""Grades and eye codes in the names of folders and files."""

import json

import pytest

from annotation.errors import Refusal
from annotation.models import FileName, Split
from imaging.details import eyes
from imaging.details.cells import DetailReader, word
from imaging.details.options import Options
from imaging.details.patterns import Pattern
from tests.integration.annotation.test_import_api import archive, finished, send, start
from tests.integration.annotation.test_snapshots import labelled, unpacked
from tests.support.cast import MODERATE, NORMAL, PROLIFERATIVE, UNGRADABLE, Study
from tests.support.importing import Desk, picture

BY_CLASS = "--pattern={dr}/{patient}_{eye}"


def test_class_folders_give_labels_once(desk):
    folder = desk.folder("0/1_OD.jpg", "Moderate/1_OI.jpg", "4 - Proliferative/2_OD.jpg")
    preview = desk.photographs(folder, BY_CLASS, "--dry-run").said
    assert "Moderate/1_OI.jpg: patient 1, eye left, camera eidon, dr 2" in preview
    assert desk.stored("eye") == {}

    assert "a grade for 3 of 3 files" in desk.photographs(folder, BY_CLASS).said
    assert sorted(desk.answers().values()) == ["0", "2", "4"]
    assert desk.stored("consensus__covers")["0/1_OD.jpg"] == ["gradable", "dr"]
    assert all(name.labels for name in FileName.objects.all())
    assert desk.project.audit_entries.filter(action="grades.imported").count() == 3
    assert "3 already there" in desk.photographs(folder, BY_CLASS).said


@pytest.mark.parametrize("name", ["No_DR", "1_yes", "1_severe"])
def test_a_folder_that_is_no_clear_answer_is_named_and_can_be_explained(desk, name):
    folder = desk.folder(f"{name}/1_L.jpg", "2/2_L.jpg")
    refused = desk.photographs(folder, BY_CLASS)
    assert f"“{name}” under “{{dr}}” is none of 0, 1, 2, 3, 4" in refused.said
    assert desk.stored("eye") == {}
    desk.photographs(folder, BY_CLASS, f"--value=dr:{name}=0")
    assert desk.answers() == {f"{name}/1_L.jpg": "0", "2/2_L.jpg": "2"}


def test_one_picture_in_two_classes_goes_to_the_adjudicator(desk):
    for grade in "03":
        desk.write(f"pictures/{grade}/a.jpg", picture("a"))
    done = desk.photographs(desk.path / "pictures", "--pattern={dr}/*")
    assert "It has conflicting grades, for adjudication" in done.said
    assert desk.stored("state") == {"0/a.jpg": "queued"}


@pytest.mark.slow
@pytest.mark.parametrize("classes", ["dr", "dme", "referable"])
def test_an_exported_data_set_reads_back_to_the_same_labels(study, tmp_path, classes):
    unsure = NORMAL | {"dme": "cannot_assess"}
    for answers in unsure, MODERATE | {"dme": "yes"}, UNGRADABLE:
        labelled(study, answers)
    labelled(study, PROLIFERATIVE, split=Split.TEST)
    folder = unpacked(study, tmp_path, classes=classes, size=48)
    other = Study("other", roles={"maria": ["manager"]})
    desk = Desk(tmp_path, other.project)

    done = desk.photographs(folder, f"--pattern={{split}}/{{{classes}}}/*")
    if classes == "referable":
        assert "labels.csv" in done.said
        assert not desk.photographs(folder, "--sheet", folder / "labels.csv").failed
        assert not desk.run("import_grades", folder / "labels.csv").failed

    def labels(of):
        return {(row["split"], row[classes]) for row in of.labels().values() if row[classes]}

    assert labels(other) == labels(study)
    assert len(labels(other)) >= 3


def test_the_api_shows_each_value_in_the_names_and_takes_its_meaning(study, desk):
    zipped = archive("No_DR/7_D.jpg", "Mild/7_S.jpg")
    options = {"camera": "c", "pattern": "{dr}/{patient}_{eye}"}
    address = start(study.maria, "photographs", archive=zipped, dry_run=True, **options)
    preview = finished(study.maria, address)
    unread = [
        (part["subject"], value["text"])
        for part in preview["columns"]
        for value in part["values"]
        if value["read_as"] is None
    ]
    assert (preview["status"], unread) == ("failed", [("dr", "No_DR"), ("eye", "S")])

    values = {"dr": {"No_DR": "0"}, "eye": {"S": "left"}}
    study.maria.post(f"{address}run/", options | {"values": values})
    assert finished(study.maria, address)["summary"] == "2 added."
    assert desk.answers() == {"No_DR/7_D.jpg": "0", "Mild/7_S.jpg": "1"}


def test_whoever_uploads_a_grade_is_never_asked_to_grade_that_photograph(study, desk):
    refused = send(study.maria, answers=json.dumps({"dr": "9"}))
    assert (refused.status_code, desk.stored("eye")) == (400, {})
    assert send(study.maria, answers=json.dumps({"dr": "2", "dme": ""})).status_code == 201
    assert desk.stored("consensus__covers") == {"a.jpg": ["gradable", "dr", "dme"]}
    assert desk.project.photographs.get().exposures.get().user == study.maria.user


def test_an_unknown_eye_is_named_and_no_way_on_loses_the_patient(desk):
    folder, pattern = desk.folder("7_OD.jpg", "7_OX.jpg"), "--pattern={patient}_{eye}"
    done = desk.photographs(folder, pattern)
    assert "7_OX.jpg does not fit the pattern: the eye “OX” is none of right, left" in done.said
    assert "--value 'eye:OX=…'" in done.said
    assert "--unlisted" not in done.said

    desk.photographs(folder, pattern, "--unlisted")
    assert desk.stored("patient__identifier", "eye")["7_OX.jpg"] == ("7", "")
    assert "the eye “OX”" in desk.run("import_details", pattern).said
    desk.run("import_details", pattern, "--value=eye:OX=left")
    assert desk.stored("eye")["7_OX.jpg"] == "left"


def test_no_code_stands_for_two_eyes_and_each_is_in_the_form_that_is_looked_up():
    rights, lefts = (
        {code for codes in side for code in codes.split(", ")}
        for side in zip(*eyes._BY_LANGUAGE.values(), strict=True)
    )
    assert not rights & lefts
    assert not (rights | lefts) & eyes.NEVER_GUESSED.keys()
    assert [code for code in eyes.EYE_CODES if word(code) != code] == []


@pytest.mark.parametrize(
    ("pattern", "name", "parts"),
    [
        ("{patient}_{eye}{field}", "7_OI2", "7 left 2"),
        ("{patient}_{eye}{field}", "7_rechts1", "7 right 1"),
        ("{patient}_{eye}{field}", "7_Linferior", "7 left inferior"),
        ("{patient}{eye}", "123OD", "123 right"),
        ("{patient}{eye}", "123OG", "123 left"),
        ("{patient}_{eye}", "7_ho\u0308ger", "7 right"),
        ("{patient}-{eye}", "7-ojo_izquierdo", "7 left"),
        ("{patient}_{eye}", "7_左眼", "7 left"),
        ("{patient}_{eye}_*", "7_OS_d_1", "7 left"),
    ],
)
def test_names_are_read_in_other_languages(pattern, name, parts):
    found, reader = Pattern(Options(pattern=pattern)).read(f"{name}.jpg"), DetailReader(Options())
    assert " ".join(reader.read(*each) for each in found.items()) == parts


def test_a_code_that_could_be_either_eye_is_never_guessed():
    assert DetailReader(Options()).read("eye", "O.E.") == "left"
    with pytest.raises(Refusal, match="“S” is left in Latin and Italian, but either eye in Turk"):
        DetailReader(Options()).read("eye", "S")
