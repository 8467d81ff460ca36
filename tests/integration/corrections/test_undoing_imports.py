"""Undoing an import of photographs, grades or details."""

import io
import uuid
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from annotation.models import Grade, ImportedDetails, Patient, Photograph
from tests.support.cast import MODERATE, NORMAL, SEVERE, run_jobs
from tests.support.confirming import confirm, confirm_by_api
from tests.support.contents import stored_names
from tests.support.importing import picture


def history(study):
    return study.maria.get("import-history/").json()["results"]


def undo(study, place=0):
    """The newest import, or one further down the list. Returns the preview."""
    address = f"import-history/{history(study)[place]['id']}/undo/"
    preview = confirm_by_api(study.maria, address)
    run_jobs()
    return preview


def test_undoing_a_wrong_import_leaves_the_project_as_it_was(study, desk):
    desk.photographs(desk.folder("a.jpg"), sheet="file,patient\na.jpg,1\n")
    files, folder = set(stored_names()), desk.folder("b.jpg", "c.jpg", at="later")
    desk.write("later/again.jpg", picture("a.jpg"))
    sheet = "file,patient,split,eye\nb.jpg,2,test,left\nc.jpg,3,test,\nagain.jpg,,,right\n"
    desk.photographs(folder, sheet=sheet, camera="eidn")
    assert desk.stored("eye") == {"a.jpg": "right", "b.jpg": "left", "c.jpg": ""}

    page = f"import/history/{history(study)[0]['id']}/undo/"
    assert "2 files of eidn" in study.maria.open("import/history/").text
    preview = study.maria.send(page).text
    assert "removes the 2 photographs" in preview
    assert "are deleted: eidn" in preview
    assert Photograph.objects.count() == 3
    assert "Undone" in confirm(study.maria, page).text
    run_jobs()
    assert desk.stored("eye") == {"a.jpg": ""}
    assert set(stored_names()) == files
    assert [each.identifier for each in Patient.objects.all()] == ["1"]
    assert [each.slug for each in study.project.cameras.all()] == ["eidon"]
    assert "Nothing is left" in study.maria.send(page).text

    desk.photographs(folder, sheet=sheet.replace("test", "validation"))
    assert desk.stored("patient__split")["b.jpg"] == "validation"


@pytest.mark.slow
def test_a_zip_and_files_with_one_key_are_an_import_each(study):
    content, key = io.BytesIO(), uuid.uuid4()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("z.jpg", picture("z"))
    zipped = {"kind": "photographs", "archive": SimpleUploadedFile("z.zip", content.getvalue())}
    study.maria.post("imports/", zipped | {"camera": "eidon"}, format="multipart")
    run_jobs()
    for name in "abcd":
        fields = {"camera": "eidon", "file": SimpleUploadedFile(f"{name}.jpg", picture(name))}
        keyed = {"import_key": key} if name in "ab" else {}
        study.maria.post("photographs/", fields | keyed, format="multipart")
    assert len(history(study)) == 3
    undo(study, 1)
    undo(study, 2)
    assert {each.name for each in Photograph.objects.all()} == {"c.jpg", "d.jpg"}


def test_undone_grades_give_back_each_earlier_label_and_place_in_the_queue(study, desk):
    read, queued, pooled = (study.add(name=f"{name}.jpg") for name in ("read", "queued", "pooled"))
    study.configure(policy="single")
    study.maria.post("photographs/queue/", {"ids": [read.pk, queued.pk]})
    study.alice.grade(NORMAL)
    before, sheet = study.labels(), "file,dr\nread.jpg,3\nqueued.jpg,3\npooled.jpg,3\n"
    desk.grades(sheet)
    assert study.labels().keys() == {queued.pk, pooled.pk}
    since = timezone.now().isoformat()

    assert undo(study)["lost_grades"] == 3
    assert {pk: row["dr"] for pk, row in study.labels().items()} == {read.pk: before[read.pk]["dr"]}
    assert desk.stored("state") == {
        "read.jpg": "final",
        "queued.jpg": "queued",
        "pooled.jpg": "pool",
    }
    assert [grade.reading.reader for grade in Grade.objects.all()] == [study.alice.user]
    assert (study.carol.next()["id"], study.photograph_of(study.bob.next())) == (None, queued)
    feed = study.maria.get("consensus/", changed_since=since).json()["results"]
    assert [row["resolution"] for row in feed] == ["single", "withdrawn", "withdrawn"]
    assert study.maria.open(f"photographs/{pooled.pk}/").status_code == 200

    desk.grades(sheet)
    assert study.labels()[pooled.pk]["dr"] == "3"


@pytest.mark.slow
def test_undoing_class_folders_takes_their_grade_off_a_picture_that_was_there_before(study, desk):
    folder = desk.folder("2/1.jpg")
    desk.photographs(folder)
    desk.photographs(desk.folder("0/2.jpg"), "--pattern", "{dr}/{patient}")
    assert desk.answers() == {"2/1.jpg": "2", "0/2.jpg": "0"}
    assert undo(study)["lost_grades"] == 2
    assert desk.stored("state") == {"2/1.jpg": "pool"}


@pytest.mark.slow
def test_a_ruling_on_undone_grades_stands_and_later_imports_go_first(study, desk):
    photograph = study.add(name="a.jpg")
    desk.grades("file,dr\na.jpg,0\n")
    desk.grades("file,dr\na.jpg,3\n")
    study.carol.grade(MODERATE)
    reply = study.maria.post(f"import-history/{history(study)[1]['id']}/undo/")
    assert (reply.status_code, "Undo that one first" in reply.json()["detail"]) == (409, True)
    undo(study)
    undo(study, 1)
    assert study.labels()[photograph.pk]["dr"] == "2"
    assert [grade.reading.reader for grade in Grade.objects.all()] == [study.carol.user]


@pytest.mark.slow
def test_undoing_grades_does_not_revive_a_label_that_a_manager_withdrew(study, desk):
    photograph = study.add(name="a.jpg")
    study.import_grades(photograph.pk, SEVERE)
    study.maria.post(f"photographs/{photograph.pk}/reopen/")
    desk.grades("file,dr\na.jpg,0\n")
    undo(study)
    assert (study.labels(), study.photograph_of(study.alice.next())) == ({}, photograph)


def test_undone_details_go_back_unless_they_have_changed_since(study, desk):
    photograph = study.add(name="a.jpg", patient="1", eye="left", attributes={"site": "north"})
    draw = photograph.draw
    desk.details("file,eye,visit,field,site,age\na.jpg,right,v1,disc,south,70\n", "--replace")
    desk.details("file,field\na.jpg,macula\n", "--replace")
    undo(study, 1)
    photograph.refresh_from_db()
    for each in photograph, photograph.file_names.get():
        assert (each.eye, each.visit, each.field) == ("left", "", "macula")
        assert each.attributes == {"site": "north"}
    assert photograph.draw == draw

    study.maria.post("erasures/", {"patient": "1", "confirm": True})
    assert not ImportedDetails.objects.exists()


@pytest.mark.slow
def test_the_commands_show_ask_and_correct(study, desk, monkeypatch):
    monkeypatch.setattr("learning.management.correcting.finish", lambda job, _: run_jobs() or job)
    desk.photographs(desk.folder("a.jpg", "b.jpg", "c.jpg"))
    number, listed = desk.run("undo_import").said.split(":", 1)
    assert "3 files of eidon, such as a.jpg" in listed

    assert "Set aside 1 photograph" in desk.run("set_aside", "--named=a.").said
    assert desk.stored("state")["a.jpg"] == "set_aside"
    desk.run("set_aside", "--camera=eidon", "--bring-back")
    assert desk.stored("state")["a.jpg"] == "pool"
    desk.run("rename_camera", "eidon", "Kowa", "--dry-run")
    assert "call it kowa" in desk.run("rename_camera", "eidon", "Kowa").said

    monkeypatch.setattr("sys.stdin", io.StringIO("no\nyes\nyes\n"))
    assert desk.run("remove_photographs", "--named=b.").failed
    assert "Removed 1 photograph" in desk.run("remove_photographs", "--named=b.").said
    desk.run("undo_import", number, "--dry-run")
    assert desk.stored("camera__slug") == {"a.jpg": "kowa", "c.jpg": "kowa"}
    desk.run("undo_import", number, "--yes")
    assert desk.stored("state") == {}

    desk.run("archive_project")
    assert "is archived" in desk.photographs(desk.folder("a.jpg")).said
    desk.run("archive_project", "--restore")
    assert not desk.photographs(desk.folder("a.jpg")).failed
    assert desk.run("delete_project").failed  # It wants the project's name, and not a yes.
    assert "Deleted" in desk.run("delete_project", "--yes").said
    assert "no project" in desk.run("undo_import").said
