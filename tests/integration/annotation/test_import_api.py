import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile as Upload
from django.utils import timezone

from annotation.importing.background import discard_expired
from annotation.models import Import, Role
from jobs.models import Job, Status
from retiloop.backups.files import files_of
from tests.support.cast import Study, run_jobs
from tests.support.importing import picture


def send(person, name="a.jpg", content=None, **fields):
    fields = {"file": Upload(name, content or picture(name)), "camera": "Eidon"} | fields
    return person.post("photographs/", fields, format="multipart")


def start(person, kind, sheet=None, **fields):
    fields |= {"sheet": Upload("sheet.csv", sheet.encode())} if sheet else {}
    reply = person.post("imports/", {"kind": kind, **fields}, format="multipart")
    assert reply.status_code == 202, reply.content
    return f"imports/{reply.json()['id']}/"


def finished(person, address):
    run_jobs()
    return person.get(address).json()


def archive(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as packed:
        for name in names:
            packed.writestr(name, picture(name))
    return Upload("export.zip", file.getvalue())


def test_a_photograph_is_created_once(study, desk):
    first = send(study.maria, patient="007", eye="OD", attributes='{"visual_acuity": "6/9"}')
    again = send(study.maria, "b.jpg", picture("a.jpg"))
    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json()["id"] == first.json()["id"]
    assert "same picture as a.jpg" in again.json()["message"]
    assert desk.stored("camera__slug", "patient__identifier", "eye", "attributes") == {
        "a.jpg": ("eidon", "007", "right", {"visual_acuity": "6/9"})
    }
    assert "no patient id" in send(study.maria, "c.jpg").json()["message"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"content": b"text"}, "a.jpg is not a"),
        ({"eye": "both"}, "a.jpg: the eye"),
        ({"camera": "!"}, "camera's name"),
        ({"attributes": "[1]"}, "attributes"),
        ({"attributes": '{"a\\u0000": "b"}'}, "attributes"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(study, fields, cause):
    reply = send(study.maria, **fields)
    assert reply.status_code == 400
    assert cause in reply.content.decode()
    assert not study.project.cameras.exists()


def test_a_finished_import_names_no_file_that_a_backup_would_miss(study):
    address = start(
        study.maria, "photographs", "file,patient\na,1\n", archive=archive("a.jpg"), camera="eidon"
    )
    assert finished(study.maria, address)["summary"] == "1 added."
    assert list(files_of([Import])) == []


def test_a_zip_is_previewed_then_imported_and_its_upload_deleted(study, desk):
    options = {"camera": "eidon", "columns": {"Nr": "patient"}}
    sheet, both = "file,Nr\na,1\nb,2\ngone,3\n", archive("a.jpg", "b.jpg")
    address = start(study.maria, "photographs", sheet, archive=both, camera="eidon", dry_run=True)
    assert study.maria.post(f"{address}run/", options).status_code == 409
    assert finished(study.maria, address)["counts"] == {"ready": 2, "no_photograph": 1}
    assert not desk.stored("pk")
    kept = Import.objects.get().archive.name

    study.maria.post(f"{address}run/", options)
    assert finished(study.maria, address)["summary"] == "2 added; 1 row with no photograph."
    assert desk.stored("patient__identifier") == {"a.jpg": "1", "b.jpg": "2"}
    unused = study.maria.get(f"{address}results/", outcome="no_photograph").json()["results"]
    assert [each["name"] for each in unused] == ["Row 4: gone"]
    assert not default_storage.exists(kept)
    assert study.maria.post(f"{address}run/", options).status_code == 409


def test_a_job_that_runs_twice_keeps_its_report(study):
    study.add(name="a.jpg")
    address = start(study.maria, "grades", "file,dr\na,2\n")
    run_jobs()
    Job.objects.update(status=Status.QUEUED)
    assert finished(study.maria, address)["summary"] == "1 added."


def test_a_faulty_sheet_fails_with_its_columns_and_leaves_no_names_in_the_job(study):
    study.add(name="a.jpg")
    columns = json.dumps({"Level": "dr"})
    state = finished(study.maria, start(study.maria, "grades", "file,Level\na,R9", columns=columns))
    assert state["status"] == "failed"
    assert "Row 2: “R9”" in state["error"]
    assert state["columns"][1]["values"] == [{"text": "R9", "rows": 1, "read_as": None}]
    assert Job.objects.get().error == ""


def test_a_preview_says_nothing_of_stored_grades_and_an_import_ends_blindness(study, desk):
    both = study.join("both", Role.MANAGER, Role.GRADER)
    study.add(name="half-read.jpg")
    study.alice.grade()
    study.add(name="labelled.jpg")
    desk.grades("file,dr\nlabelled,3\n")

    def preview(grade):
        sheet = f"file,dr\nhalf-read,{grade}\nlabelled,{grade}\n"
        address = start(both, "grades", sheet, dry_run=True)
        run_jobs()
        return both.get(f"{address}results/").json()

    assert preview(0) == preview(3)
    assert both.next()["id"]
    finished(both, start(both, "grades", "file,dr\nhalf-read,0\n"))
    assert both.next()["id"] is None


def test_only_managers_import_and_each_sees_only_their_own(study):
    address = start(study.maria, "details", "file,patient\na,7\n")
    assert send(study.alice).status_code == 403
    assert study.alice.open("import/").status_code == 403
    assert study.alice.post("imports/", {"kind": "grades"}, format="multipart").status_code == 403
    assert send(study.join("stranger")).status_code == 404
    for person in (study.root, Study("elsewhere").maria):
        assert person.get(address).status_code == 404
        assert person.get(f"{address}results/").status_code == 404
        assert person.post(f"{address}run/", {}).status_code == 404
        assert person.client.delete(person._address(address)).status_code == 404


def test_an_import_can_be_stopped_and_an_abandoned_one_expires(study, desk):
    stopped = start(study.maria, "photographs", archive=archive("a.jpg"), camera="eidon")
    start(study.maria, "photographs", archive=archive("b.jpg"), camera="eidon", dry_run=True)
    files = [upload.archive.name for upload in Import.objects.all()]
    assert study.maria.client.delete(study.maria._address(stopped)).status_code == 204
    run_jobs()
    assert not desk.stored("pk")

    Import.objects.update(created_at=timezone.now() - timedelta(days=2))
    discard_expired()
    assert not Import.objects.exists()
    assert not any(map(default_storage.exists, files))
