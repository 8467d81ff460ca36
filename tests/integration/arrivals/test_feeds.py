"""Feeds into the study, and their tray."""

import io
import json
import os

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from PIL import Image

from annotation.files import files_in
from jobs.models import Job
from learning.arrivals import placing, watching
from learning.arrivals.dicom import Status
from learning.arrivals.erasing import delete_unnamed_files
from learning.arrivals.folders import RESCAN_SECONDS, SETTLE_SECONDS
from learning.corrections.photographs import tidy_patients
from learning.corrections.projects import archive_project, delete_project, preview_deletion
from learning.erasure.erasing import erase_patient
from learning.models import Arrival, Feed, SeenFile
from retiloop.storage import folder as storage
from tests.support.cast import Study, as_file
from tests.support.dicom import oct_volume
from tests.support.feeds import SENDER, jpeg, photograph

slow = pytest.mark.slow
API = "/api/v1/projects/study/"


def command(*arguments):
    call_command(*map(str, arguments), stdout=(printed := io.StringIO()))
    return printed.getvalue()


def test_a_picture_sent_twice_is_stored_once_and_another_under_its_uid_is_kept(clinic):
    clinic.add_feed()
    assert [clinic.send(photograph(1)) for _ in range(2)] == [Status.STORED] * 2
    assert len(clinic.files()) == Arrival.objects.count() == 1
    clinic.work()
    assert clinic.send(photograph(1)) == clinic.send(photograph(2, eye="L")) == Status.STORED
    clinic.work()

    assert clinic.stored() == [("HN-4711", "2026-03-04", eye) for eye in ("right", "left")]
    assert (clinic.files(), Arrival.objects.count(), clinic.feed()["received"]) == ([], 0, 4)
    assert clinic.project.import_records.get().actor == "Room 2 (feed)"
    trail = list(clinic.project.audit_entries.values("actor", "details"))
    assert "4711" not in json.dumps([trail, list(Job.objects.values("arguments", "error"))])


def test_success_is_answered_only_for_what_is_stored(clinic, monkeypatch, caplog):
    feed = clinic.add_feed()
    assert clinic.send(photograph(1), title="OTHER") == Status.OUT_OF_RESOURCES
    assert clinic.send(oct_volume()) == Status.NOT_TAKEN
    with monkeypatch.context() as patch:
        patch.setattr(storage, "RESERVE_BYTES", 10**18)
        assert clinic.send(photograph(1)) == Status.OUT_OF_RESOURCES
    assert "disk is full" in caplog.text
    clinic.patch(f"feeds/{feed['id']}/", paused=True)
    assert clinic.send(photograph(1)) == Status.OUT_OF_RESOURCES
    clinic.patch(f"feeds/{feed['id']}/", paused=False)
    archive_project(actor=None, project=clinic.project)
    assert clinic.send(photograph(1)) == Status.OUT_OF_RESOURCES

    [note] = clinic.tray()
    assert (note["kept"], clinic.files(), Arrival.objects.count()) == (False, [], 1)
    assert note["reason"].startswith("is an OCT volume")


def test_a_feeds_settings_are_checked(clinic):
    clinic.add_feed(address="10.2.0.7/24")
    Study("other").maria.post(
        "feeds/", SENDER | {"name": "a", "camera": "b", "destination": "study", "ae_title": "OURS"}
    )
    folder = {"kind": "folder", "ae_title": "", "address": ""}
    for settings, words in [
        ({"name": "Room 2"}, "already"),
        ({"address": "10.2.0.15"}, "has a feed already"),
        ({"ae_title": "OURS"}, "has a feed already"),
        ({"address": "camera.example.org"}, "IP address"),
        ({"address": ""}, "IP address"),
        ({"ae_title": "A\\B"}, "AE title"),
        ({"pattern": "{patient}"}, "only for"),
        ({"camera": "eidno", "destination": "screening"}, "no camera"),
        ({"wait_minutes": 10**4}, "wait_minutes"),
        (folder | {"folder": "/etc"}, "within the project"),
        (folder | {"folder": "a/../../other"}, "within the project"),
        (folder | {"folder": "..\\other"}, "within the project"),
        (folder | {"pattern": "{split}/{patient}"}, "can have {patient}"),
    ]:
        feed = {"name": "New", "camera": "eidon", "destination": "study"} | SENDER | settings
        reply = clinic.maria.post("feeds/", feed)
        assert (reply.status_code, words in reply.text) == (400, True), (settings, reply.text)
    assert [feed["address"] for feed in clinic.maria.get("feeds/").json()] == ["10.2.0.0/24"]
    assert "not running" in clinic.feed()["hindrance"]


def test_a_folders_file_is_taken_once_it_is_whole_and_is_never_touched(clinic):
    clinic.add_feed(folder="room", pattern="{patient}_{eye}")
    whole = jpeg(1)
    for name in ("room/notes.txt", "room/.HN-9_L.jpg", "room/HN-9_L.dcm.part", "HN-9_R.jpg"):
        clinic.write(name, photograph(9) if "dcm" in name else b"Neither new nor a picture")
    for length in (0, 500, 1000, len(whole)):
        path = clinic.write("room/march/HN-1_OD.jpg", whole[:length])
        clinic.look(SETTLE_SECONDS + 1)
        assert not Arrival.objects.exists()
    before = path.stat()
    clinic.look()
    clinic.work()
    assert (clinic.stored(), clinic.tray()) == ([("HN-1", "", "right")], [])

    clinic.watcher = watching.Watcher()  # As after a restart.
    clinic.look(1, RESCAN_SECONDS + 1, SETTLE_SECONDS)
    assert clinic.feed()["received"] == 1
    assert (path.read_bytes(), path.stat().st_ctime_ns) == (whole, before.st_ctime_ns)
    assert "HN" not in SeenFile.objects.get().digest


@slow
def test_a_file_whose_writer_stalled_leaves_the_tray_once_it_is_whole(clinic):
    clinic.add_feed(pattern="{patient}_{eye}")
    clinic.write("HN-1_R.jpg", jpeg(1)[:1500])
    clinic.look()
    clinic.work()
    assert [each["reason"] for each in clinic.tray()] == ["is cut short or damaged"]
    clinic.write("HN-1_R.jpg", jpeg(1))
    clinic.look()
    clinic.work()
    assert (clinic.stored(), clinic.tray(), clinic.files()) == ([("HN-1", "", "right")], [], [])


@slow
def test_nothing_outside_the_projects_folder_is_read(clinic, tmp_path):
    (outside := tmp_path / "cameras/other").mkdir()
    (outside / "a.dcm").write_bytes(photograph(1))
    (clinic.folder / "link").symlink_to(outside)
    (clinic.folder / "a.dcm").symlink_to(outside / "a.dcm")
    os.mkfifo(clinic.folder / "pipe.jpg")
    swapped = clinic.write("swapped/a.dcm", photograph(2)).parent
    for name, folder in [("All", "."), ("Link", "link"), ("Missing", "missing")]:
        clinic.add_feed(name=name, folder=folder)
    clinic.look(1)
    swapped.rename(tmp_path / "away")
    swapped.symlink_to(outside)
    clinic.look()

    assert not Arrival.objects.exists()
    _, link, missing = Feed.objects.values_list("problem", flat=True)
    assert ("Links are not followed" in link, "No such file" in missing) == (True, True)


@slow
def test_a_quiet_folder_is_not_listed_and_a_full_tray_or_disk_holds_files_back(clinic, monkeypatch):
    monkeypatch.setattr(watching, "MOST_HELD", 2)
    clinic.add_feed(folder="")
    for number in range(3):
        clinic.write(f"{number}/a.jpg", jpeg(number))
    with monkeypatch.context() as patch:
        patch.setattr(storage, "RESERVE_BYTES", 10**18)
        clinic.look()
    assert (Feed.objects.get().problem, SeenFile.objects.count()) == (storage.DISK_FULL, 0)
    clinic.look()
    clinic.work()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", None)
        clinic.look()
    assert (len(clinic.tray()), "in the tray" in Feed.objects.get().problem) == (2, True)

    clinic.patch(f"feeds/{clinic.feed()['id']}/", needs_patient=False)
    assert clinic.maria.post("arrivals/retry/", {"ids": None}).json() == {"count": 2}
    clinic.work()
    clinic.look()
    clinic.work()
    assert (len(clinic.stored()), Feed.objects.get().problem) == (3, "")


@slow
def test_a_manager_gives_details_retries_and_discards_by_page_api_and_command(clinic):
    where = "--folder=.", "--pattern={patient}_{eye}"
    command("set_feed", "study", "Room", "--camera=eidon", "--to=study", *where)
    for number, name in enumerate(["a.jpg", "b.jpg", "c.jpg", "d.jpg"]):
        clinic.write(name, jpeg(number))
    clinic.write("HN-1_L.dcm", photograph(5, "HN-1", "R"))
    clinic.look()
    clinic.work()
    mixed, a, b, c, _ = (each["id"] for each in clinic.tray())
    listed = command("tray", "study")
    assert "a.jpg does not fit the pattern {patient}_{eye}, and so does not say which" in listed
    assert "HN-1_L.dcm is of another eye, as its DICOM tags say." in listed
    assert "is of another eye" in clinic.maria.open("feeds/").text
    for page in ("import/", "screenings/"):
        assert "5 files from a camera" in clinic.maria.open(page).text
    assert clinic.maria.get(f"arrivals/{a}/picture/")["Content-Type"] == "image/jpeg"
    assert clinic.maria.client.delete(f"{API}feeds/{clinic.feed()['id']}/").status_code == 409

    assert "another patient" in clinic.patch(f"arrivals/{mixed}/", patient="HN-2").text
    assert "none of" in clinic.patch(f"arrivals/{a}/", patient="HN-2", eye="up").text
    assert clinic.patch(f"arrivals/{a}/", patient="HN-2", eye="OS").status_code == 204
    assert clinic.patch(f"arrivals/{a}/", patient="HN-3").status_code == 409
    clinic.maria.send(f"feeds/tray/{b}/", patient="HN-3", visit="2026/3/4", eye="right")
    command("tray", "study", c, "--patient", "HN-4")
    with pytest.raises(CommandError, match="numbers"):
        command("tray", "study", "--discard")
    clinic.work()
    assert clinic.stored() == [
        ("HN-2", "", "left"),
        ("HN-3", "2026-03-04", "right"),
        ("HN-4", "", ""),
    ]

    with clinic.committing():
        clinic.maria.send("feeds/tray/", discard="", newest=mixed)
        assert command("tray", "study", "--all", "--discard") == "Discarded 1 file.\n"
    clinic.look(RESCAN_SECONDS + 1, SETTLE_SECONDS)
    assert (Arrival.objects.count(), clinic.files()) == (0, [])
    assert len(list(clinic.folder.iterdir())) == 5
    assert not clinic.project.patients.filter(identifier="HN-1").exists()
    assert "HN-" not in json.dumps(list(clinic.project.audit_entries.values("details")))
    assert command("set_feed", "study", "Room", "--remove") == "Removed Room.\n"


@slow
def test_an_erased_patient_leaves_the_tray_and_stays_out(clinic):
    clinic.add_feed(pattern="{patient}_{eye}")
    clinic.add_feed(name="Sender")
    for name, data in {
        "HN-4711_L.dcm": photograph(1, eye="R"),
        "HN-0002_R.dcm": photograph(2),
        "scan of hn-4711.jpg": jpeg(3),
        "copy.jpg": as_file(Image.open(io.BytesIO(jpeg(1))), quality=95).read(),
        "HN-47110.jpg": jpeg(4),
    }.items():
        clinic.write(name, data)
    clinic.look()
    clinic.work()
    clinic.send(photograph(5))
    # Undoing an import must not take a waiting file with its patient's row.
    tidy_patients(clinic.project, list(clinic.project.patients.values_list("pk", flat=True)))
    assert (len(clinic.tray()), len(clinic.files())) == (5, 6)

    erase_patient(actor=None, project=clinic.project, patient="hn-4711")
    clinic.work()
    [other] = clinic.tray()
    assert (other["name"], len(clinic.files()), clinic.stored()) == ("HN-47110.jpg", 1, [])

    assert clinic.send(photograph(6)) == Status.NOT_TAKEN
    assert "was erased" in clinic.patch(f"arrivals/{other['id']}/", patient="HN-4711").text
    clinic.write("HN-4711_R.jpg", jpeg(7))
    clinic.write("HN-0003_R.jpg", jpeg(1))
    clinic.look()
    clinic.work()
    assert (clinic.tray(), len(clinic.files()), clinic.stored()) == ([other], 1, [])
    assert list(Feed.objects.values_list("erased", flat=True)) == [2, 1]


@slow
def test_a_file_that_keeps_failing_holds_up_no_other_and_an_outage_blames_none(clinic, monkeypatch):
    clinic.add_feed()
    poison, examine = photograph(1), placing.examine_bytes
    monkeypatch.setattr(
        placing, "examine_bytes", lambda data, _: 1 / 0 if data == poison else examine(data, None)
    )
    clinic.send(poison, "1")
    clinic.send(photograph(2), "2")
    clinic.work()
    with monkeypatch.context() as patch:
        patch.setattr(storage, "RESERVE_BYTES", 10**18)
        clinic.work()
    assert (clinic.tray(), clinic.stored()) == ([], [])
    for _ in range(placing.MOST_TRIES + 1):
        clinic.work(minutes_later=2)
    assert len(clinic.stored()) == 1
    assert [(each["name"], each["reason"]) for each in clinic.tray()] == [
        ("1.dcm", placing.KEEPS_FAILING)
    ]


@slow
def test_files_without_a_row_and_those_of_a_deleted_project_are_deleted(clinic):
    clinic.add_feed(folder="")
    clinic.write("a.jpg", jpeg(1))
    clinic.look()
    clinic.work()
    [named] = clinic.files()
    old, young = (default_storage.save(f"{named}{each}", io.BytesIO(b"x")) for each in "12")
    for name in (named, old):
        os.utime(default_storage.path(name), (0, 0))
    delete_unnamed_files()
    assert sorted(clinic.files()) == [named, young]

    clinic.maria.get(f"arrivals/{clinic.tray()[0]['id']}/picture/", size="thumbnail")
    delete_project(actor=None, preview=preview_deletion(project=clinic.project))
    clinic.work()
    clinic.look()
    assert [each.objects.count() for each in (Feed, Arrival, SeenFile)] == [0, 0, 0]
    assert clinic.files() == list(files_in(f"thumbnails/arrivals/{clinic.project.pk}")) == []
