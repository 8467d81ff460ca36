"""Erasing a patient, inside the tests' transaction. tests/e2e searches a real home folder."""

import io
import re

import numpy as np
import pytest
import safetensors.numpy
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from annotation.export import dataset
from annotation.grading.reader_studies import start_study
from annotation.models import Erasure, Examination, Grade, Patient, Photograph, Sighting, Split
from annotation.photographs.gallery import PhotographFilter
from imaging.synthetic import draw_fundus
from jobs.dispatch import enqueue
from jobs.models import Job
from jobs.runner import Attempt, Superseded
from learning.embeddings.store import Store
from learning.models import Coding, Enquiry, Heatmap, ModelVersion, ScreenedVisit
from learning.rounds.lifecycle import start_round
from learning.training import train
from tests.integration.learning.conftest import SMALL
from tests.support.cast import (
    MILD,
    MODERATE,
    NORMAL,
    PROLIFERATIVE,
    Study,
    as_file,
    run_jobs,
    speckles,
)
from tests.support.exporting import labelled, lines, snapshot
from tests.support.importing import Desk
from tests.support.screened import stored_screening


@pytest.fixture(autouse=True)
def files(settings, tmp_path):
    """A storage of the test's own."""
    settings.MEDIA_ROOT = tmp_path / "files"
    return settings.MEDIA_ROOT


def erase(study, **who):
    reply = study.maria.post("erasures/", {"confirm": True, **who})
    assert reply.status_code == 202, reply.content
    return f"erasures/{reply.json()['id']}/"


def ids_in_shards(files):
    shards = (files / "embeddings").rglob("*.safetensors")
    return sorted(pk for shard in shards for pk in safetensors.numpy.load_file(shard)["ids"])


def test_everything_that_hangs_on_a_patient_goes_and_nobody_elses(study):
    gone = study.add_many(2, patient="P")
    first = study.alice.grade(PROLIFERATIVE)
    study.alice.act(first, "amend", answers=PROLIFERATIVE, comment="more")
    study.bob.grade(MILD)
    study.carol.grade(MODERATE)
    everything = PhotographFilter({}, member=study.project.memberships.get(manager=True))
    reader_study, _ = start_study(name="s", readers=[study.dave.user], choice=everything)
    held = study.bob.next()
    kept = labelled(study, NORMAL)

    address = erase(study, patient="P")
    assert study.bob.act(held, "grade", answers=NORMAL).status_code == 404
    assert study.maria.get(address).json()["status"] == "clearing"
    run_jobs()
    assert study.maria.get(address).json()["status"] == "complete"
    assert (Photograph.objects.get(), Patient.objects.get()) == (kept, kept.patient)
    assert Grade.objects.get().answers == NORMAL
    stored = [default_storage.exists(each.original.name) for each in [*gone, kept]]
    assert stored == [False, False, True]
    for page in "", "audit/", "urgent/", "quality/", f"studies/{reader_study.pk}/", "erasures/":
        assert study.maria.open(page).status_code == 200
    assert "Erased a patient" in study.maria.open("audit/").text


def test_the_page_shows_what_goes_and_waits_for_the_word(study):
    photograph = labelled(study, MILD, patient="007")
    snapshot(study.maria, "Paper 1")
    assert "No patient has this id" in study.maria.send("erasures/", patient="70").text
    assert "Paper 1" in study.maria.send("erasures/", patient="007").text
    assert "Nothing was erased" in study.maria.send("erasures/", patient="007", word="yes").text
    assert study.maria.post("erasures/", {"patient": "007", "confirm": False}).status_code == 400
    assert Photograph.objects.exists()
    page = study.maria.send(f"erasures/photograph/{photograph.pk}/", word="Erase").text
    assert "records are erased" in page
    assert not Photograph.objects.exists()


def test_the_command_waits_for_the_word(study, tmp_path, monkeypatch):
    study.add(patient="P")
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    done = Desk(tmp_path, study.project).run("erase_patient", "P")
    assert re.search("1 photograph.*Nothing was erased", done.said, re.S)
    assert Photograph.objects.exists()


@pytest.mark.parametrize(("linked", "left"), [("keep", ["B"]), ("erase", [])])
def test_whether_two_ids_with_one_picture_are_one_person_must_be_said(study, linked, left):
    for patient, seed in ("A", 0), ("B", 0), ("B", 10**6):
        study.add(speckles(seed), patient=patient)
    assert study.maria.post("erasures/preview/", {"patient": "A"}).json()["other_ids"] == ["B"]
    reply = study.maria.post("erasures/", {"patient": "A", "confirm": True})
    assert (reply.status_code, Photograph.objects.count()) == (400, 2)
    erase(study, patient="A", linked=linked)
    assert list(Photograph.objects.values_list("patient__identifier", flat=True)) == left


@pytest.mark.parametrize("named_in", ["screening", "import"])
def test_a_picture_of_theirs_goes_also_where_it_came_without_an_id(study, files, named_in):
    camera, patient = study.add(patient="P").camera, Patient.objects.get()
    image = stored_screening(camera, study.maria.user)
    photograph = study.add(speckles(0), patient="P" if named_in == "import" else "")
    assert Sighting.objects.get().photograph == photograph
    if named_in == "screening":
        Sighting.objects.update(patient=patient)
        ScreenedVisit.objects.update(patient=patient)
    erase(study, patient="P")
    run_jobs()
    assert not any(rows.objects.exists() for rows in (Photograph, Sighting, ScreenedVisit))
    assert not default_storage.exists(image.original.name)
    assert study.maria.open(f"screenings/{image.screening_id}/").status_code == 200


def test_only_the_snapshots_that_hold_them_are_withdrawn(study, files):
    labelled(study, MILD, patient="P")
    labelled(study, MILD, split=Split.TEST)
    holding = [
        snapshot(study.maria, "Eyes", level="eye"),
        snapshot(study.maria, "Set", format="zip"),
    ]
    other = snapshot(study.maria, "Test", split="test")
    erase(study, patient="P")
    for address in holding:
        assert "withdrawn" in study.maria.get(f"{address}file/").json()["detail"]
    run_jobs()
    [file] = (files / "snapshots").rglob("*.*")
    assert study.maria.get(f"{other}file/").getvalue() == file.read_bytes()
    assert study.maria.open("export/").text.count("Withdrawn") == 2


def test_models_that_used_their_labels_are_flagged_until_the_next_round(clinic, study, files):
    ids = clinic.add(12, graded=True) + clinic.add(6, graded=True, camera="nidek")
    before = clinic.run_round().version
    [theirs] = clinic.add(1, graded=True, patient="P")
    own, borrowing = clinic.run_round().version, clinic.run_round("nidek").version
    assert theirs in dict(own.doubts)
    study.maria.open(f"photographs/{ids[0]}/similar/")
    assert Enquiry.objects.exists()

    erase(study, patient="P")
    run_jobs()
    assert set(ModelVersion.objects.filter(holds_erased=True)) == {own, borrowing}
    assert before != own
    assert theirs not in dict(ModelVersion.objects.get(pk=own.pk).doubts)
    assert not Enquiry.objects.exists()
    assert ids_in_shards(files) == ids
    assert study.maria.open().text.count("since been erased") == 2
    assert not clinic.run_round().version.holds_erased
    assert study.maria.open().text.count("since been erased") == 1


def test_a_shard_keeps_everybody_elses_vector(clinic, study, files):
    first, theirs, last = clinic.add(3)
    camera = study.project.cameras.get()
    stray = safetensors.numpy.save({"ids": np.array([theirs]), "vectors": np.ones((1, 16))})
    default_storage.save(f"embeddings/{camera.pk}/x/stray.safetensors", ContentFile(stray))
    erase(study, photograph=theirs)
    run_jobs()
    ids, vectors = Store(camera, SMALL).load(camera.photographs.all())
    assert ids.tolist() == ids_in_shards(files) == [first, last]
    assert np.array_equal(vectors, [clinic.vectors[first], clinic.vectors[last]])


def test_an_embedding_under_way_cannot_write_them_back(study, files):
    photograph = study.add()
    job = Job.objects.create(status="running", heartbeat_at=photograph.created_at)
    erase(study, photograph=photograph.pk)
    with pytest.raises(Superseded):
        Store(photograph.camera, SMALL).add(Attempt(job.pk, 0), [photograph.pk], np.ones((1, 4)))
    assert ids_in_shards(files) == []


def test_a_training_under_way_starts_again_without_them(clinic, study, monkeypatch):
    ids, fit_best, waiting = clinic.add(12, graded=True), train.fit_best, [True]

    def interrupted(*arguments, **options):
        if waiting and waiting.pop():
            erase(study, photograph=ids[0])
        return fit_best(*arguments, **options)

    monkeypatch.setattr(train, "fit_best", interrupted)
    assert len(clinic.run_round().version.trained_on) == 11
    assert ModelVersion.objects.get().holds_erased is False


def test_a_data_set_under_way_starts_again_without_them(study, files, monkeypatch):
    labelled(study, MILD, patient="P")
    labelled(study, MILD)
    card, waiting = dataset.card, [True]

    def interrupted(*arguments):
        if waiting and waiting.pop():
            erase(study, patient="P")
        return card(*arguments)

    monkeypatch.setattr(dataset, "card", interrupted)
    assert study.maria.get(snapshot(study.maria, "Set", format="zip")).json()["rows"] == 1
    assert len(list((files / "snapshots").rglob("*.zip"))) == 1


@pytest.mark.parametrize("deleted", [0, 1, 2])
def test_an_erasure_that_breaks_off_says_so_and_carries_on(
    clinic, study, files, monkeypatch, deleted
):
    clinic.add(2, patient="P")
    others, delete = clinic.add(1), default_storage.delete
    turns = iter([delete] * deleted)
    address = erase(study, patient="P")
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", lambda name: next(turns)(name))
        run_jobs()
    assert "Some of their data remains" in study.maria.open("erasures/").text
    assert study.maria.post(f"{address}readmit/").status_code == 409
    study.maria.send(f"{address}resume/")
    run_jobs()
    assert Erasure.objects.get().status == "complete"
    assert (ids_in_shards(files), len(list((files / "originals").rglob("*.jpg")))) == (others, 1)


def test_an_erasure_that_fails_before_its_commit_leaves_the_patient_whole(study, monkeypatch):
    labelled(study, MILD, patient="P")
    address = snapshot(study.maria, "Paper 1")
    before = lines(study.maria)
    with monkeypatch.context() as patch:
        patch.setattr("annotation.audit.record", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erase(study, patient="P")
    assert (lines(study.maria), study.maria.get(address).json()["status"]) == (before, "ready")


def test_importing_the_old_folder_again_does_not_bring_them_back(study, tmp_path):
    desk = Desk(tmp_path, study.project)
    folder = desk.folder("P_1.jpg", "Q_1.jpg")
    desk.photographs(folder, "--pattern={patient}_{visit}")
    address = erase(study, patient="P")
    run_jobs()

    assert "was erased" in desk.photographs(folder).said
    desk.folder("P_2.jpg")
    again = desk.photographs(folder, "--pattern={patient}_{visit}")
    assert (again.failed, again.said.count("was erased")) == (True, 2)
    assert list(desk.stored("visit")) == ["Q_1.jpg"]
    assert len(list((tmp_path / "files/originals").rglob("*.jpg"))) == 1

    study.maria.post(f"{address}readmit/")
    assert not desk.photographs(folder, "--pattern={patient}_{visit}").failed
    assert len(desk.stored("visit")) == 3


def test_a_resized_copy_of_an_erased_picture_is_refused_and_another_eye_is_not(study):
    def upload(image):
        fields = {"camera": "eidon", "file": ContentFile(as_file(image).read(), "a.jpg")}
        return study.maria.post("photographs/", fields, format="multipart")

    theirs = draw_fundus(seed=1, size=400)
    erase(study, photograph=upload(theirs).json()["id"])
    smaller = theirs.resize((theirs.width * 3 // 4, theirs.height * 3 // 4), Image.Resampling.BOX)
    assert "was erased" in upload(smaller).json()["detail"]
    assert upload(draw_fundus(seed=2, size=400)).status_code == 201


def test_another_projects_jobs_are_left_running(study):
    def running_jobs(study):
        camera = study.add(patient="P").camera
        jobs = [
            *start_round(actor=None, camera=camera).jobs.all(),
            stored_screening(camera, study.maria.user).screening.job,
            enqueue("annotation.resolve_anew", project_id=study.project.pk),
        ]
        rows = Job.objects.filter(pk__in=[job.pk for job in jobs])
        rows.update(status="running", heartbeat_at=study.project.created_at)
        return rows.values_list("status", flat=True)

    ours, theirs = running_jobs(study), running_jobs(Study("other"))
    erase(study, patient="P")
    assert (set(ours), set(theirs)) == ({"queued"}, {"running"})


def test_their_heatmaps_examinations_and_mistakes_go_and_reports_say_so(clinic, study):
    clinic.add(12, graded=True)
    theirs, *_ = clinic.add(2, graded=True, patient="P", split=Split.TEST)
    clinic.add(6, graded=True, split=Split.TEST)
    version, photograph = clinic.run_round().version, Photograph.objects.get(pk=theirs)
    photograph.patient.examinations.create(answers=MILD, covers=list(MILD), targets={})
    version.codings.create(photograph=photograph, target="referable", cause="subtle")
    heatmap = version.heatmaps.create(
        photograph=photograph,
        job=Job.objects.create(status="done"),
        picture=ContentFile(b"warm", "h.png"),
    )
    report = study.maria.post("reports/", {"camera": "eidon"}).json()["id"]
    run_jobs()

    address = erase(study, patient="P")
    run_jobs()
    assert study.maria.get(address).json()["status"] == "complete"
    assert not any(rows.objects.exists() for rows in (Heatmap, Coding, Examination))
    assert not default_storage.exists(heatmap.picture.name)
    assert study.maria.get(f"versions/{version.pk}/mistakes/").status_code == 200
    assert "erased" in study.maria.get(f"reports/{report}/report.html").text
