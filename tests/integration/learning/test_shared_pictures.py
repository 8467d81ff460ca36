"""Erasure takes all that is one person's, and nothing that is another's."""

import numpy as np
import pytest
from django.core import serializers

from annotation.models import Consensus, FileName, Grade, Patient, Photograph, Snapshot
from learning.erasure.erasing import erase_patient
from tests.support.cast import MILD, MODERATE, speckles
from tests.support.dicom import dicom
from tests.support.exporting import snapshot
from tests.support.importing import Desk, picture

BROWN, JONES = "HN1001_Brown_R.jpg", "HN2002_Jones_R.jpg"
PATIENT = "patient__identifier"


@pytest.fixture
def desk(study, tmp_path):
    return Desk(tmp_path, study.project)


def share(desk):
    for name in BROWN, JONES:
        desk.write(f"pictures/{name}", picture("same"))
    sheet = (
        f"file,patient,visit,eye,born\n{BROWN},HN1001,,,\n{JONES},HN2002,2024-03-04,R,1950-06-07\n"
    )
    return desk.photographs(desk.path / "pictures", sheet=sheet)


def erase(desk, patient, **choice):
    """Its rows go at once. The command would wait for a process that cannot see this database."""
    return erase_patient(actor=None, project=desk.project, patient=patient, **choice)


def everything():
    tables = Patient, Photograph, FileName, Grade, Consensus
    return serializers.serialize("json", [row for each in tables for row in each.objects.all()])


def test_a_copys_name_details_and_grade_go_with_its_patient(study, desk):
    share(desk)
    desk.grades(f"file,patient,dr\n{JONES},HN2002,3\n")
    snapshot(study.maria, "Paper 1")
    first = study.maria.get("consensus/").json()
    assert desk.answers() == {BROWN: "3"}
    erase(desk, "hn2002", linked="keep")
    for trace in "HN2002", "Jones", "1950-06-07", "2024-03-04", "right", '"dr"':
        assert trace not in everything()
    assert desk.stored(PATIENT, "state") == {BROWN: ("HN1001", "pool")}
    assert Snapshot.objects.get().withdrawn_at
    changes = study.maria.get("consensus/", changed_since=first["as_of"]).json()["results"]
    assert [row["resolution"] for row in changes] == ["withdrawn"]
    assert study.maria.open(f"photographs/{Photograph.objects.get().pk}/").status_code == 200
    assert "1 already there; 1 failed" in share(desk).said


def test_a_snapshot_goes_if_it_holds_an_attribute_that_came_with_the_erased_copy(study, desk):
    for name in BROWN, JONES:
        desk.write(f"pictures/{name}", picture("same"))
    sheet = f"file,patient,born\n{BROWN},HN1001,\n{JONES},HN2002,1950-06-07\n"
    desk.photographs(desk.path / "pictures", sheet=sheet)
    Photograph.objects.update(attributes={"born": "1950-06-07"})  # As release 0.1.0 stored it.
    desk.grades(f"file,patient,dr\n{BROWN},HN1001,3\n")
    assert b"1950-06-07" in study.maria.get(f"{snapshot(study.maria, 'Paper 1')}file/").getvalue()
    erase(desk, "HN2002", linked="keep")
    assert Snapshot.objects.get().withdrawn_at
    assert b"1950-06-07" not in study.maria.get("consensus.csv").getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        [f"{BROWN},1", f"{JONES},3"],
        [f"{JONES},3", f"{BROWN},1"],
        [f"{JONES},3\n{BROWN},1"],
        [f"{JONES},1", f"{BROWN},1"],
    ],
)
def test_the_kept_patients_imported_grade_becomes_the_label(desk, sheets):
    share(desk)
    for rows in sheets:
        desk.grades(f"file,dr\n{rows}\n")
    erase(desk, "HN2002", linked="keep")
    assert desk.answers() == {BROWN: "1"}
    assert '"dr": "3"' not in everything()


def test_our_graders_label_stands_again_once_the_conflicting_grade_is_gone(study, desk):
    share(desk)
    study.alice.grade(MILD)
    study.bob.grade(MILD)
    label = desk.stored("consensus__answers", "consensus__resolution")
    assert "conflicting" in desk.grades(f"file,dr\n{JONES},3\n").said
    erase(desk, "HN2002", linked="keep")
    assert desk.stored("consensus__answers", "consensus__resolution") == label
    assert Grade.objects.count() == 2


def test_a_ruling_stands(study, desk):
    share(desk)
    desk.grades(f"file,dr\n{BROWN},1\n{JONES},3\n")
    ruling = study.carol.next(stage="adjudication")
    study.carol.act(ruling, "grade", answers=MODERATE)
    erase(desk, "HN2002", linked="keep")
    assert desk.answers() == {BROWN: "2"}
    assert '"dr": "3"' not in everything()


def test_erasing_the_first_patient_lets_the_kept_one_import_their_file_again(desk):
    share(desk)
    assert JONES in desk.run("erase_patient", "HN1001", "--yes").said
    erase(desk, "HN1001", linked="keep")
    assert "Brown" not in everything()
    assert not Photograph.objects.exists()
    assert "was erased" in desk.photographs(desk.path / "pictures" / JONES).said
    assert "1 added; 1 failed" in share(desk).said
    assert desk.stored(PATIENT, "visit") == {JONES: ("HN2002", "2024-03-04")}


def test_page_api_and_command_show_the_shared_picture_and_each_choice(study, desk):
    share(desk)
    own = study.add(patient="HN2002", split=None)
    shared = Photograph.objects.get(name=BROWN).pk
    preview = study.maria.post("erasures/preview/", {"patient": "HN2002"}).json()
    assert preview["shared"] == [
        {"photograph": shared, "name": BROWN, "stored_under": "HN1001", "also_under": ["HN2002"]}
    ]
    keep, both = preview["choices"]["keep"], preview["choices"]["erase"]
    assert (keep["ids"], keep["photographs"]) == (["HN2002"], [own.pk])
    assert keep["copies"] == [{"photograph": shared, "name": JONES}]
    assert (both["ids"], set(both["photographs"])) == (["HN1001", "HN2002"], {shared, own.pk})
    page = study.maria.send("erasures/", patient="HN2002").text
    for words in f"{BROWN} is stored under", "<b>2 photographs</b>", f"The name <b>{JONES}</b>":
        assert words in page
    done = desk.run("erase_patient", "HN2002", "--yes")
    assert done.failed
    assert "--linked keep erases 1 photograph of HN2002" in done.said
    study.maria.send("erasures/", patient="HN2002", linked="keep", word="erase")
    assert desk.stored(PATIENT) == {BROWN: "HN1001"}


def test_ids_that_arrive_late_still_say_whose_each_copy_was(desk):
    for name in BROWN, JONES:
        desk.write(f"pictures/{name}", picture("same"))
    desk.photographs(desk.path / "pictures", sheet=f"file,born\n{BROWN},\n{JONES},1950-06-07\n")
    desk.details(f"file,patient\n{JONES},HN2002\n{BROWN},HN1001\n")
    assert desk.stored(PATIENT, "attributes") == {BROWN: ("HN1001", {})}
    erase(desk, "HN2002", linked="keep")
    assert "1950-06-07" not in everything()


def test_replacing_a_patient_leaves_no_link(study, desk):
    sheet = "file,patient,split\na,2,test\nb,2,test\nc,3,train\n"
    desk.photographs(desk.folder("a.jpg", "b.jpg", "c.jpg"), sheet=sheet)
    assert "changed sides" in desk.details("file,patient\nb,3\n", "--replace").said
    assert desk.stored("patient__split") == {"a.jpg": "test", "b.jpg": "train", "c.jpg": "train"}
    assert Patient.objects.values("group").distinct().count() == 2
    erase(desk, "2")
    assert desk.stored(PATIENT) == {"b.jpg": "3", "c.jpg": "3"}


def test_an_erased_patient_is_refused_in_any_spelling_and_in_the_preview(desk):
    desk.photographs(desk.folder("HN29_a.jpg", at="old"), "--pattern={patient}_*")
    erase(desk, "HN29")
    folder = desk.folder("hn 29_b.jpg", "0HN29_c.jpg", "HN290_d.jpg")
    preview = desk.photographs(folder, "--pattern={patient}_*", "--dry-run").said
    assert "1 ready to import; 2 failed" in preview
    assert "1 added; 2 failed" in desk.photographs(folder, "--pattern={patient}_*").said
    without_id = desk.photographs(desk.path / "old", "--dry-run").said
    assert "HN29_a.jpg belongs to a patient who was erased" in without_id


@pytest.mark.parametrize(("number", "left"), [(1, "b.dcm"), (2, "a.dcm")])
def test_one_of_two_people_with_an_id_is_erased_alone(desk, number, left):
    def write(name, seed, born):
        pixels = np.asarray(speckles(seed))
        desk.write(f"dicom/{name}", dicom(pixels, PatientID="4711", PatientBirthDate=born))

    write("a.dcm", 1, "19500304")
    write("b.dcm", 2, "19711130")
    desk.photographs(desk.path / "dicom")
    assert "“4711 (2)”, born 1971-11-30" in desk.run("erase_patient", "4711", "--yes").said
    erase(desk, f"4711 ({number})")
    assert "has been erased already" in desk.run("erase_patient", "4711", "--yes").said
    write("a2.dcm", 3, "19500304")
    write("b2.dcm", 4, "19711130")
    desk.photographs(desk.path / "dicom")
    assert set(desk.stored("pk")) == {left, left.replace(".", "2.")}


def test_a_placeholder_erases_nobody(study, desk):
    study.add(patient="NOID")
    assert "stands for no id" in desk.run("erase_patient", "NOID", "--yes").said
    assert Photograph.objects.exists()
