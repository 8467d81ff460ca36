"""Removing photographs, setting them aside, and what goes stale."""

import pytest
import safetensors.numpy
from django.core.files.storage import default_storage
from django.utils import timezone

from annotation.models import Grade, Patient, Photograph, RemovedPhotograph, Role, Snapshot, Split
from jobs.models import Job
from learning.corrections import removals
from learning.models import ScreenedImage, Shard
from learning.versions.gate import record_look
from tests.support.cast import MODERATE, NORMAL, PROLIFERATIVE, run_jobs, speckles
from tests.support.confirming import confirm, confirm_by_api, confirmation_in
from tests.support.contents import stored_names
from tests.support.screened import stored_screening
from tests.support.versions import NO_EYES_JUDGED, untrained_version


def remove(person, *photographs):
    preview = confirm_by_api(person, "photographs/remove/", ids=[each.pk for each in photographs])
    run_jobs()
    return preview


def test_removal_says_what_is_lost_and_tells_the_change_feed(study):
    gone, other_eye = (study.add(patient="1", eye=eye) for eye in ("right", "left"))
    study.import_grades(other_eye.pk, NORMAL)
    study.alice.grade(PROLIFERATIVE)
    study.bob.grade(PROLIFERATIVE)
    since = timezone.now().isoformat()
    preview = study.maria.send("photographs/remove/", ticked=gone.pk).text
    assert "It deletes 2 grades" in preview
    assert "1 urgent finding that nobody has acknowledged" in preview

    assert (
        "Removed 1 photograph" in confirm(study.maria, "photographs/remove/", ticked=gone.pk).text
    )
    run_jobs()
    assert (Photograph.objects.get(), Grade.objects.count()) == (other_eye, 1)
    trail = study.maria.open("audit/").text
    assert f"Photograph {gone.pk} (removed)" in trail
    assert f"photographs/{gone.pk}/" not in trail
    assert [name for name in stored_names() if gone.original.name in name] == []
    feed = study.maria.get("consensus/", changed_since=since, level="patient").json()["results"]
    assert [(row["photograph"], row["resolution"]) for row in feed] == [
        ([gone.pk], ["withdrawn"]),
        ([other_eye.pk], ["imported"]),
    ]
    entry = study.project.audit_entries.get(action="photograph.removed")
    assert (entry.actor, entry.photograph_id) == ("maria", gone.pk)


def test_only_what_the_preview_showed_is_removed(study):
    study.add_many(2)
    address = "photographs/remove/?camera=eidon"
    shown = confirmation_in(study.maria.send(address, all=""))
    study.add()
    again = study.maria.send(address, all="", confirmation=shown)
    assert ("no longer what the preview showed" in again.text, Photograph.objects.count()) == (
        True,
        3,
    )

    graded = study.photograph_of(study.alice.grade())
    done = study.maria.send(address, all="", confirmation=confirmation_in(again))
    assert "Kept, for a grade that came after the preview: 1" in done.text
    assert (Photograph.objects.get(), Grade.objects.count()) == (graded, 1)


@pytest.mark.slow
def test_a_large_removal_goes_on_after_a_crash_and_takes_the_vectors(clinic, monkeypatch):
    monkeypatch.setattr(removals, "CHUNK", 2)
    maria, (kept, *ids) = clinic.study.maria, clinic.add(6, graded=True)
    confirm_by_api(maria, "photographs/remove/", ids=ids)
    assert "0 of 5 are done" in maria.open("photographs/").text
    with monkeypatch.context() as patch:
        patch.setattr("learning.erasure.clearing.delete_with_thumbnail", lambda name: 1 / 0)
        run_jobs()
    assert Photograph.objects.count() == 4
    assert "has stopped half way" in maria.open("photographs/").text

    clinic.study.root.post(f"/api/v1/jobs/{Job.objects.get(status='failed').pk}/retry/")
    run_jobs()
    [removal] = maria.get("removals/").json()["results"]
    assert (removal["status"], removal["done"], Photograph.objects.get().pk) == ("done", 5, kept)
    with default_storage.open(Shard.objects.get().file.name) as file:
        assert safetensors.numpy.load(file.read())["ids"].tolist() == [kept]
    assert len(list(stored_names(f"originals/{clinic.study.project.pk}/"))) == 1


@pytest.mark.parametrize("action", ["remove", "set-aside"])
def test_only_what_was_made_while_the_labels_stood_goes_stale(study, action):
    photograph, ungraded = study.add_many(2)
    earlier, judged = (untrained_version(photograph.camera) for _ in range(2))
    study.import_grades(photograph.pk, MODERATE)
    record_look(judged, actor=None, purpose="gate", judgement=NO_EYES_JUDGED)
    later = untrained_version(photograph.camera)
    report = earlier.reports.create(prevalence=0.1)

    confirm(study.maria, f"photographs/{action}/", ticked=ungraded.pk)
    assert not later.stale
    wishes = {"ids": [photograph.pk], "dry_run": True}
    preview = study.maria.post(f"photographs/{action}/", wishes).json()
    assert (preview["stale_versions"], later.stale) == ([judged.pk, later.pk], False)
    confirm(study.maria, f"photographs/{action}/", ticked=photograph.pk)
    assert [each.stale for each in (earlier, judged, later, report)] == [False, True, True, True]
    assert not untrained_version(photograph.camera).stale


@pytest.mark.slow
def test_a_round_after_a_removal_gives_a_fresh_model(clinic):
    ids = clinic.add(12, graded=True)
    clinic.add(3)
    first = clinic.run_round().version
    remove(clinic.study.maria, *Photograph.objects.filter(pk__in=[ids[0], ids[-1] + 1]))
    second = clinic.run_round().version
    assert (first.stale, second.stale, len(second.trained_on)) == (True, False, 11)


@pytest.mark.slow
def test_importing_again_cannot_take_a_picture_across_the_split_or_from_its_looks(study, desk):
    folder = desk.folder("train.jpg", "test.jpg", "nameless.jpg")
    sheet = "file,patient,split\ntrain.jpg,1,train\ntest.jpg,2,test\nnameless.jpg,,train\n"
    desk.photographs(folder, sheet=sheet)
    desk.grades("file,dr\ntrain.jpg,0\ntest.jpg,2\nnameless.jpg,0\n")
    version = untrained_version(study.project.cameras.get())
    record_look(version, actor=None, purpose="report")
    remove(study.maria, *Photograph.objects.all())

    crossing = "file,patient,split\ntrain.jpg,1,test\ntest.jpg,2,train\n"
    said = desk.photographs(folder, sheet=crossing).said
    assert (said.count("but its patient is already in"), desk.stored("pk")) == (2, {})

    renamed = "file,patient,split\ntrain.jpg,8,test\ntest.jpg,9,\nnameless.jpg,,\n"
    desk.photographs(folder, sheet=renamed, camera="other")
    desk.details("file,split\nnameless.jpg,test\n")
    run_jobs()
    sides = {"train.jpg": "train", "test.jpg": "test", "nameless.jpg": "train"}
    assert desk.stored("patient__split") == sides
    assert [each.looks.count() for each in study.project.cameras.all()] == [1, 1]


@pytest.mark.slow
def test_a_resaved_copy_of_a_removed_training_picture_stays_in_training(study):
    image = speckles(1).resize((256, 256))
    photograph = study.add(image)
    study.import_grades(photograph.pk, NORMAL)
    untrained_version(photograph.camera)
    remove(study.maria, photograph)
    copy = study.add(image.resize((200, 200)), split=Split.TEST)
    assert (copy.fingerprint != photograph.fingerprint, copy.patient.split) == (True, "train")


@pytest.mark.slow
def test_a_manager_who_grades_stays_blind_before_and_after(study):
    gina, photograph = study.join("gina", Role.MANAGER, Role.GRADER), study.add(speckles(1))

    def preview():
        reply = gina.post("photographs/remove/", {"ids": [photograph.pk]}).json()
        return reply | {"confirmation": ""}

    ungraded = preview()
    study.alice.grade()
    assert (preview(), ungraded["lost_grades"]) == (ungraded, None)

    gina.post(f"photographs/{photograph.pk}/reveal/")
    remove(gina, photograph)
    again = study.add(speckles(1))
    assert (gina.next()["id"], study.photograph_of(study.bob.next())) == (None, again)


@pytest.mark.slow
def test_a_snapshot_keeps_a_removed_photograph_until_its_patient_is_erased(study, desk):
    folder, sheet = desk.folder("a.jpg"), "file,patient\na.jpg,1\n"
    desk.photographs(folder, sheet=sheet)
    desk.grades("file,dr\na.jpg,2\n")
    version = untrained_version(study.project.cameras.get())
    study.maria.post("snapshots/", {"name": "paper", "format": "csv"})
    run_jobs()
    preview = remove(study.maria, Photograph.objects.get())
    assert "still hold them: “paper”" in preview["effects"][-1]
    assert Snapshot.objects.get().status == "ready"

    study.maria.post("erasures/", {"patient": "1", "confirm": True})
    run_jobs()
    version.refresh_from_db()
    assert (Snapshot.objects.get().status, version.holds_erased) == ("withdrawn", True)
    assert (RemovedPhotograph.objects.count(), Patient.objects.count()) == (0, 0)
    assert "who was erased" in desk.photographs(folder, sheet="file,patient\na.jpg,7\n").said


@pytest.mark.slow
def test_a_red_free_camera_gets_its_pictures_back_once_the_colour_ones_are_removed(study):
    grey, colour = study.add(speckles(1).convert("L")), study.add(speckles(2))
    assert not Photograph.objects.admitted().contains(grey)
    remove(study.maria, colour)
    assert Photograph.objects.in_pool().get() == grey


@pytest.mark.slow
def test_a_screening_keeps_its_result_when_the_photograph_goes(study):
    image = stored_screening(study.add().camera, study.maria.user)
    photograph = study.add(speckles(0))
    assert ScreenedImage.objects.get().photograph_id == photograph.pk
    remove(study.maria, photograph)
    assert ScreenedImage.objects.get().photograph_id is None
    assert default_storage.exists(image.original.name)
