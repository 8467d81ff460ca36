"""One rule says whose a photograph is, and no importer takes a row that contradicts it."""

import html
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from annotation.importing import storing
from annotation.models import Patient, Photograph, Split
from annotation.photographs.patient_ids import is_placeholder, same_id
from imaging.synthetic import draw_fundus
from jobs.models import Job, Status
from tests.support.cast import as_file, run_jobs, speckles
from tests.support.dicom import dicom
from tests.support.importing import picture

PATIENT = "patient__identifier"
PATTERN = "--pattern={patient}_{eye}"


def tagged(desk, name, seed, patient="4711", **tags):
    desk.write(f"dicom/{name}", dicom(np.asarray(speckles(seed)), PatientID=patient, **tags))
    return desk.path / "dicom"


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("000107", "107", True),
        ("HN2002", " hn 2002\N{NO-BREAK SPACE}", True),
        (
            "HN-7",
            "\N{FULLWIDTH LATIN CAPITAL LETTER H}N\N{EN DASH}\N{ARABIC-INDIC DIGIT SEVEN}",
            True,
        ),
        ("É1", "\N{LEFT-TO-RIGHT MARK}e\N{COMBINING ACUTE ACCENT}1", True),
        ("0", "0", True),
        ("107", "1070", False),
        ("1-23", "12-3", False),
        ("NOID", "NOID", False),
    ],
)
def test_spellings(first, second, same):
    assert same_id(first, second) == same


def test_placeholders_are_told_from_ids_that_resemble_them():
    nobody = "000000", "000-000", "NOID", "no_id", "ANONYMIZE", "Anonymised", "N/A", "---", "XXXX"
    assert all(map(is_placeholder, [*nobody, "99999999", "Unknown patient"]))
    assert not any(map(is_placeholder, ["0", "999", "ANON17", "Patient 3", "X", "王"]))


def test_spellings_are_one_patient_and_placeholders_are_nobody(desk):
    names = "000107_L.jpg", "107_R.jpg", "NOID_L.jpg", "NOID_R.jpg", "000000_L.jpg"
    done = desk.photographs(desk.folder(*names), PATTERN)
    assert "No patient id for 3 photographs" in done.said
    assert [desk.stored(PATIENT)[name] for name in names] == ["000107", "000107", "", "", ""]
    assert Patient.objects.count() == 4


def test_a_sheet_cannot_put_two_spellings_on_two_sides(desk):
    sheet = "file,patient,split\na,007,train\nb,7,test\n"
    done = desk.photographs(desk.folder("a.jpg", "b.jpg"), sheet=sheet)
    assert "patient 7 is under test, but row 2 has them under train" in done.said


@pytest.mark.parametrize(
    ("second", "stored"),
    [
        ({"IssuerOfPatientID": "South", "PatientBirthDate": "19711130"}, "4711 (2)"),
        ({"IssuerOfPatientID": "North", "PatientBirthDate": "19711130"}, "4711 (2)"),
        ({"IssuerOfPatientID": "South"}, "4711 (2)"),
        ({"IssuerOfPatientID": "North Eye Unit", "PatientBirthDate": "19500304"}, "4711"),
        ({"IssuerOfPatientID": "NORTH", "PatientBirthDate": "19000101"}, "4711"),
        ({"patient": "ANONYMIZE"}, ""),
    ],
)
def test_birth_dates_and_issuers_tell_two_people_apart(desk, second, stored):
    tagged(desk, "a.dcm", 1, IssuerOfPatientID="North", PatientBirthDate="19500304")
    folder = tagged(desk, "b.dcm", 2, **second)
    desk.photographs(folder)
    assert desk.photographs(folder).said.endswith("2 already there.\n")
    assert desk.stored(PATIENT) == {"a.dcm": "4711", "b.dcm": stored}
    assert len(set(desk.stored("patient__group").values())) == 1 + (stored != "4711")


def test_an_id_that_two_people_have_must_say_which(study, desk):
    tagged(desk, "a.dcm", 1, PatientBirthDate="19500304", ImageLaterality="L")
    desk.photographs(tagged(desk, "b.dcm", 2, PatientBirthDate="19711130", ImageLaterality="L"))
    choices = "“4711 (1)”, born 1950-03-04; or “4711 (2)”, born 1971-11-30"
    folder = desk.folder("c.jpg")
    for flags in ["--dry-run"], []:
        assert choices in desk.photographs(folder, *flags, sheet="file,patient\nc,4711\n").said
    assert choices in desk.grades("patient,eye,dr\n4711,L,2\n").said
    desk.photographs(folder, sheet="file,patient\nc,4711 (1)\n")
    desk.grades("patient,eye,dr\n4711 (2),L,2\n")
    assert (desk.stored(PATIENT)["c.jpg"], desk.answers()) == ("4711", {"b.dcm": "2"})

    assert (
        study.maria.post("erasures/", {"patient": "4711 (1)", "confirm": True}).status_code == 202
    )
    assert "give the id as “4711 (2)”" in desk.grades("patient,eye,dr\n4711,L,4\n").said
    assert desk.answers() == {"b.dcm": "2"}


def test_importing_again_parts_two_people_who_were_stored_as_one(desk):
    tagged(desk, "a.dcm", 1, PatientBirthDate="19500304")
    folder = tagged(desk, "b.dcm", 2, PatientBirthDate="19711130")
    desk.photographs(folder)
    first, second = Patient.objects.order_by("pk")
    second.photographs.update(patient=first)
    second.file_names.update(patient=first)
    second.delete()
    Patient.objects.update(birth_date="")
    desk.photographs(folder)
    assert desk.stored(PATIENT) == {"a.dcm": "4711", "b.dcm": "4711 (2)"}
    assert len(set(desk.stored("patient__group").values())) == 2


@pytest.mark.parametrize(
    ("column", "wrong", "right"),
    [("patient", "99", "016"), ("visit", "2025-01-02", "4 March 2024"), ("eye", "right", "OS")],
)
def test_every_importer_refuses_a_contradiction(desk, column, wrong, right):
    folder = desk.folder("16_l2.jpg")
    desk.photographs(folder, sheet="file,patient,visit,eye\n16_l2.jpg,16,2024-03-04,L\n")
    before = desk.stored(PATIENT, "visit", "eye", "attributes", "consensus")
    sheet = f"file,{column},dr,note\n16_l2.jpg,{wrong},2,x\n"
    for done in (
        desk.grades(sheet),
        desk.run("import_examinations", desk.write("exams.csv", sheet)),
        desk.details(sheet, "--dry-run"),
        desk.details(sheet),
        desk.photographs(folder, sheet=sheet),
    ):
        assert done.failed
        assert f"the {column} is “{wrong}”, but the picture is stored with" in done.said
    assert desk.stored(PATIENT, "visit", "eye", "attributes", "consensus") == before
    assert not Patient.objects.get().examinations.exists()
    desk.grades(sheet.replace(wrong, right))
    assert desk.answers() == {"16_l2.jpg": "2"}


def test_one_picture_cannot_be_both_of_a_patients_eyes(desk):
    for name in "7_L.jpg", "7_R.jpg":
        desk.write(f"pictures/{name}", picture("same"))
    done = desk.photographs(desk.path / "pictures", PATTERN)
    assert "7_R.jpg is the same picture as 7_L.jpg, and contradicts what is stored" in done.said


def test_nor_can_it_once_it_is_saved_again(desk):
    fundus = draw_fundus(seed=0, size=400)
    desk.write("pictures/7_L.png", as_file(fundus, "PNG").getvalue())
    desk.write("pictures/7_R.jpg", as_file(fundus).getvalue())
    done = desk.photographs(desk.path / "pictures", PATTERN)
    assert "7_R.jpg is given as the right eye, but is a re-saved or resized copy" in done.said
    assert desk.stored("eye") == {"7_L.png": "left"}


def test_an_empty_mask_ties_no_patients_together(study):
    for patient, split in ("A", Split.TRAIN), ("B", Split.TEST):
        study.add(patient=patient, split=split)
        study.add(Image.new("RGB", (96, 96)), patient=patient, split=None)
    assert dict(Patient.objects.values_list("identifier", "split")) == {"A": "train", "B": "test"}
    assert study.maria.post("erasures/preview/", {"patient": "A"}).json()["other_ids"] == []


def test_the_link_to_a_patient_lists_and_queues_only_them(study):
    theirs = [study.add(patient=each) for each in ("1", "001")]
    for other in "10", "21":
        study.add(patient=other)
    page = study.maria.open(f"photographs/{theirs[0].pk}/").text
    page = study.maria.get(re.search(r'<dt>Patient</dt>.*?href="([^"]*)"', page, re.S)[1]).text
    query = html.unescape(re.search(r'(\?[^"]*)">\s*Show in the gallery', page)[1])
    assert "2 photographs" in study.maria.open(f"photographs/{query}").text
    study.maria.send(f"photographs/queue/{query}", all="")
    assert set(Photograph.objects.filter(state="queued")) == set(theirs)


def test_importing_the_good_file_mends_a_damaged_original(desk):
    folder = desk.folder("a.jpg", "b.jpg", "c.jpg")
    desk.photographs(folder)
    missing, damaged, _ = Photograph.objects.order_by("name")
    missing.original.storage.delete(missing.original.name)
    with Path(damaged.original.path).open("r+b") as file:
        file.truncate(100)
    assert "2 updated; 1 already there" in desk.photographs(folder).said
    for photograph in Photograph.objects.all():
        with photograph.original.open() as file:
            assert file.read() == picture(photograph.name)


def test_a_resumed_import_reports_all_that_it_added(study, desk, monkeypatch, tmp_path):
    desk.photographs(desk.folder("a.jpg"))
    folder = desk.folder("b.jpg", "c.jpg", "d.jpg")
    add = storing.add_photograph

    def die_at_the_last(**given):
        if given["details"].name == "d.jpg":
            raise KeyboardInterrupt
        return add(**given)

    with Path(shutil.make_archive(tmp_path / "all", "zip", folder)).open("rb") as archive:
        fields = {"kind": "photographs", "camera": "eidon", "archive": archive}
        started = study.maria.post("imports/", fields, format="multipart").json()
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(storing, "add_photograph", die_at_the_last)
        run_jobs()
    assert Photograph.objects.count() == 3
    Job.objects.update(status=Status.QUEUED, sent_at=None)
    run_jobs()
    assert "3 added; 1 already there." in study.maria.get(f"imports/{started['id']}/").text
