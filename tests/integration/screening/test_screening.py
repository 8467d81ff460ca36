import csv
import io
import sqlite3
from contextlib import closing
from datetime import timedelta
from unittest.mock import patch

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from kombu import Connection
from PIL import Image
from pydicom.uid import JPEGBaseline8Bit

from annotation.models import Patient, Photograph, Split
from jobs.broker import forget_delivered
from learning.erasure.erasing import erase_patient
from learning.models import ModelVersion, ScreenedImage, Screening
from learning.screening import intake
from learning.screening.worker import latest_promoted
from learning.training.dataset import counted
from learning.versions.predictions import load_model, predict
from learning.versions.promotion import promote, roll_back
from tests.support.cast import MODERATE, NORMAL, PROLIFERATIVE, as_file, run_jobs
from tests.support.dicom import dicom
from tests.support.screening import EYES, OVERRIDE, healthy_pair, post, retina, said, screen, upload
from tests.support.versions import NO_EYES_JUDGED
from tests.support.webhooks import send_due


def test_each_image_eye_and_visit_gets_its_own_recommendation(study):
    reply = screen(
        study.maria,
        *(*healthy_pair(), retina(seed=1003), retina(MODERATE), retina(seed=1004)),
        patient=["A", "A", "A", "A", "B"],
        visit=["2026-01-05", "5 Jan 2026", "2026-07-01", "2026-07-01", ""],
        eye=["OD", "os", "R", "left", "right"],
    )
    assert [row["recommendation"] for row in reply["results"]] == [
        *("routine", "routine", "routine", "refer", "routine")
    ]
    assert said(reply["visits"], "patient", "visit", "recommendation", "lack") == [
        ("A", "2026-01-05", "routine", ""),
        ("A", "2026-07-01", "refer", ""),
        ("B", "", "retake", "missing_eye"),
    ]
    assert said(reply["eyes"], "eye", "recommendation")[2:4] == [
        *(("right", "routine"), ("left", "refer"))
    ]
    assert reply["model"] == {
        **{"version": 1, "gate": "overridden", "override_reason": OVERRIDE, "point": "sensitive"}
    }
    assert "not an approved medical device" in reply["notice"]


def test_a_stored_photograph_is_screened_to_the_probability_of_its_stored_vector(study):
    photograph = Photograph.objects.filter(patient__split=Split.TEST).first()
    file = SimpleUploadedFile("again.jpg", photograph.original.read())
    [result] = screen(study.maria, file)["results"]
    stored = predict(study.version, Photograph.objects.filter(pk=photograph.pk))
    assert result["referable_probability"] == pytest.approx(stored.probabilities["referable"][0])
    assert result["photograph"] == photograph.pk


def test_urgency_shows_on_every_page_and_is_not_hidden_by_a_missing_eye(study):
    screen(study.maria, *healthy_pair(), patient="calm", eye=EYES)
    reply = screen(study.maria, retina(PROLIFERATIVE, 1003), patient="<i>P</i>", eye="left")
    assert said(reply["visits"], "recommendation", "urgent", "lack") == [
        ("refer", True, "missing_eye")
    ]
    page = study.maria.open(f"screenings/{reply['id']}/").text
    for words in ("<b>Urgent.</b>", "an eye is missing", "Promoted by override", "medical device"):
        assert words in page
    assert "<i>P</i>" not in page
    assert "<b>every</b>" not in page
    assert study.maria.open("screenings/").text.count("1 urgent") == 1


@pytest.mark.slow
def test_a_webhook_hears_of_results_their_urgency_and_each_change(study, hook):
    def correct(**details):
        address = f"/api/v1/projects/study/screenings/{reply['id']}/"
        assert study.maria.client.patch(address, details).status_code == 200

    # The results are stored before the thumbnails, and the API gives them only afterwards.
    with patch("learning.screening.running.keep_thumbnail", lambda *_: send_due()):
        pictures = *healthy_pair(), retina(PROLIFERATIVE, seed=1003)
        reply = screen(study.maria, *pictures, patient=["A", "A", "B"], eye=[*EYES, "left"])
    assert hook.receiver.received == []
    about = {"project": "study", "screening": reply["id"]}
    [urgent] = [visit["id"] for visit in reply["visits"] if visit["urgent"]]
    assert hook.news() == [
        ("screening.urgent", about | {"visit": urgent}),
        ("screening.finished", about),
    ]
    correct()
    assert hook.news() == []
    correct(visit="2026-01-05")
    assert hook.news()[-1] == ("screening.updated", about)


@pytest.mark.slow
def test_a_webhook_hears_of_a_screening_that_fails(study, hook):
    with patch("learning.screening.running.warm_bundle", side_effect=MemoryError):
        reply = post(study.maria, retina(seed=1004)).json()
    assert hook.news() == [("screening.failed", {"project": "study", "screening": reply["id"]})]


def test_what_was_not_seen_whole_and_clearly_is_never_called_not_urgent(study):
    blank = Image.new("RGB", (128, 128), "white")
    reply = screen(
        study.maria,
        retina(seed=1001),
        blank,
        retina(MODERATE),
        patient=list("AAB"),
        eye=[*EYES, "left"],
    )
    assert said(reply["eyes"], "urgent", "lack") == [(False, ""), (None, "unfamiliar"), (False, "")]
    assert said(reply["visits"], "urgent") == [(None,), (None,)]
    rows = csv.DictReader(
        io.StringIO(
            study.maria.get(f"screenings/{reply['id']}/results.csv").getvalue().decode("utf-8-sig")
        )
    )
    assert [row["urgent"] for row in rows] == ["no", "unknown", "no"]
    page = study.maria.open(f"screenings/{reply['id']}/").text
    assert "Its absence rules nothing out" in page
    assert "Its urgency is unknown" in page


def test_the_broker_forgets_delivered_messages_and_keeps_waiting_ones(settings, tmp_path):
    settings.BROKER_FILE = tmp_path / "broker.sqlite3"
    settings.CELERY_BROKER_URL = f"sqla+sqlite:///{settings.BROKER_FILE}"
    with Connection(settings.CELERY_BROKER_URL) as broker, broker.SimpleQueue("jobs") as queue:
        for number in range(3):
            queue.put(number)
        queue.get_nowait().ack()
        forget_delivered()
        with closing(sqlite3.connect(settings.BROKER_FILE)) as rows:
            assert rows.execute("SELECT count(*) FROM kombu_message").fetchone() == (2,)
        assert queue.get_nowait().payload == 1


@pytest.mark.parametrize(
    ("left", "reason", "error"),
    [
        (lambda: SimpleUploadedFile("empty.jpg", b""), "unreadable", "is empty"),
        (lambda: retina(seed=1001), "duplicate", "is the same picture as 0.jpg"),
        (lambda: Image.new("RGB", (128, 128), "white"), "unfamiliar", ""),
    ],
)
def test_a_bad_file_fails_alone_and_its_visit_is_not_cleared(study, left, reason, error):
    reply = screen(study.maria, retina(seed=1001), left(), patient="A", eye=EYES)
    good, bad = reply["results"]
    assert (good["recommendation"], bad["lack"]) == ("routine", reason)
    assert bad["error"].startswith(error)
    assert "routine" not in (bad["recommendation"], reply["visits"][0]["recommendation"])
    assert bool(ScreenedImage.objects.get(pk=bad["id"]).original) == (reason != "unreadable")
    assert study.maria.open(f"screenings/{reply['id']}/").status_code == 200


def test_a_camera_without_a_promoted_model_is_refused_and_never_lent_one(study):
    study.add(camera="nidek")
    reply = post(study.maria, retina(), camera="nidek")
    assert (reply.status_code, "no promoted model" in reply.json()["detail"]) == (400, True)
    roll_back(actor=None, version=study.version)
    assert post(study.maria, retina()).status_code == 400
    assert "nothing can be screened" in study.maria.open("screenings/").text
    assert not Screening.objects.exists()


@pytest.mark.parametrize(
    ("count", "fields", "words"),
    [
        (3, {"eye": EYES}, "“eye” is given 2 times for 3 files"),
        (1, {"eye": "both"}, "0.jpg: the eye “both” stands for both eyes"),
        (101, {}, "at most 100 files"),
    ],
)
def test_a_faulty_request_is_refused_with_its_cause(study, count, fields, words):
    files = [SimpleUploadedFile(f"{number}.jpg", b"x") for number in range(count)]
    reply = post(study.maria, *files, **fields)
    assert reply.status_code == 400
    assert words in reply.json()["detail"]
    assert not Screening.objects.exists()


def test_a_slow_screening_is_collected_later_and_keeps_the_model_that_it_began_with(
    study, monkeypatch
):
    monkeypatch.setattr(intake, "WAIT_SECONDS", 0)
    reply = post(study.maria, retina(MODERATE))
    assert (reply.status_code, said([reply.json()], "status", "results")) == (202, [("queued", [])])
    address = f"screenings/{reply.json()['id']}/"
    assert study.maria.get(f"{address}results.csv").status_code == 409
    assert "Waiting for the screening worker" in study.maria.open(address).text

    newer = ModelVersion.objects.get()
    newer.pk, newer.number = None, 2
    newer.save()
    promote(actor=None, version=newer, reason="To see")
    assert latest_promoted() == [newer]
    run_jobs()
    done = study.maria.get(address).json()
    assert (done["model"]["version"], said(done["results"])) == (1, [("refer", "")])
    roll_back(actor=None, version=newer)
    assert latest_promoted() == [study.version]


def test_a_job_that_runs_twice_changes_nothing_and_one_that_fails_clears_nobody(study):
    first = screen(study.maria, retina())
    job = Screening.objects.get().job
    job.status = "queued"
    job.save()
    run_jobs()
    assert study.maria.get(f"screenings/{first['id']}/").json() == first
    assert study.project.sightings.count() == 1

    broken = ModelVersion.objects.get()
    broken.pk, broken.number, broken.heads = None, 3, "lost"
    broken.save()
    broken.promotions.create(judgement=NO_EYES_JUDGED)
    reply = post(study.maria, retina())
    assert (reply.status_code, said([reply.json()], "status", "visits")) == (503, [("failed", [])])
    assert "nobody is cleared" in study.maria.open(f"screenings/{reply.json()['id']}/").text


def test_the_csv_has_every_level_and_keeps_formulas_as_text(study):
    reply = screen(study.maria, retina(seed=1001), retina(MODERATE), patient="=1+1", eye=EYES)
    text = study.maria.get(f"screenings/{reply['id']}/results.csv").text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert said(rows, "patient", "eye_recommendation", "visit_recommendation", "model_version") == [
        ("'=1+1", "routine", "refer", "1"),
        ("'=1+1", "refer", "refer", "1"),
    ]
    assert float(rows[1]["referable_probability"]) == reply["results"][1]["referable_probability"]


@pytest.mark.parametrize("way", ["sent", "imported later", "imported before"])
def test_whoever_saw_the_scores_is_not_asked_to_grade(study, way):
    picture = retina(MODERATE)

    def import_it():
        # The same pixels in other bytes, as when a file is stripped of its metadata.
        file = upload(picture, comment="other bytes")
        study.maria.post("photographs/", {"file": file, "camera": "eidon"}, format="multipart")

    if way == "imported before":
        import_it()
    reply = screen(study.both, picture, patient="A", eye="left", field="macula")
    if way == "sent":
        assert study.both.post(f"screenings/{reply['id']}/send/").json()["queued"] == 1
    elif way == "imported later":
        import_it()
    assert study.both.next()["id"] is None
    assert study.photograph_of(study.alice.next()) == Photograph.objects.latest("pk")


def test_a_manager_who_grades_is_told_nothing_of_anothers_screening_until_they_ask(study):
    address = f"screenings/{screen(study.maria, retina(MODERATE))['id']}/"
    study.maria.post(f"{address}send/")
    assert study.both.get("screenings/").json()["results"][0]["recommendations"] is None
    assert "Refer<" not in study.both.open("screenings/").text + study.both.open(address).text
    assert study.both.next()["id"]

    assert "Refer<" in study.both.send(address).text
    assert study.both.get("screenings/").json()["results"][0]["recommendations"] == {"refer": 1}
    assert study.both.next()["id"] is None


def test_picked_photographs_count_as_held_out_only_once_all_have_been_sent(study):
    camera = study.version.camera
    study.project.patients.create(identifier="T", group=-1, split=Split.TEST)
    reply = screen(study.maria, retina(MODERATE), retina(), patient="T", eye=EYES)
    address, referred = f"screenings/{reply['id']}/send/", reply["results"][0]["id"]

    assert "Queued 1 photograph " in study.maria.send(address, images=[referred]).text
    photograph = Photograph.objects.get(patient__identifier="T")
    assert (photograph.eye, photograph.name, photograph.state) == ("right", "0.jpg", "queued")
    study.alice.grade(MODERATE), study.bob.grade(MODERATE)
    assert Photograph.objects.labelled().contains(photograph)
    assert not counted(camera).contains(photograph)

    assert study.maria.post(address, {"images": [0, 10**6]}).status_code == 400
    assert said([study.maria.post(address).json()], "queued", "complete") == [(1, True)]
    assert counted(camera).contains(photograph)


def test_a_sitting_with_a_screenings_pictures_is_one_entry_in_the_audit_trail(study):
    first, second = (screen(study.maria, retina()) for _ in range(2))
    for reply in first, first, second:
        study.maria.get(f"screenings/{reply['id']}/images/{reply['results'][0]['id']}/picture/")
    views = study.project.audit_entries.filter(action="screening.viewed").order_by("pk")
    assert [each.details["number"] for each in views] == [first["id"], second["id"]]


def test_deleting_a_screening_removes_its_files_and_keeps_the_viewer_from_grading(
    study, django_capture_on_commit_callbacks
):
    reply = screen(study.both, picture := retina())
    address, stored = f"screenings/{reply['id']}/", str(ScreenedImage.objects.get().original)
    thumbnail = study.both.get(f"{address}images/{reply['results'][0]['id']}/picture/")
    assert Image.open(io.BytesIO(thumbnail.content)).format == "JPEG"
    assert default_storage.exists(f"thumbnails/{stored}")
    with django_capture_on_commit_callbacks(execute=True):
        assert "is deleted" in study.both.send(f"{address}delete/").text
    assert not any(map(default_storage.exists, [stored, f"thumbnails/{stored}"]))
    assert study.both.get(address).status_code == 404
    study.add(picture)
    assert (study.both.next()["id"], bool(study.alice.next()["id"])) == (None, True)


def test_drift_shows_a_week_of_dim_large_pictures_against_the_test_set(study):
    usual = [retina(answers) for answers in [NORMAL, MODERATE] * 4]
    screen(study.maria, *usual)
    screen(study.maria, usual[0])
    Screening.objects.update(created_at=F("created_at") - timedelta(weeks=2))
    screen(study.maria, *(retina(size=256).point(lambda value: value // 3) for _ in range(10)))

    assert study.maria.get("drift/", camera="eidon").json()["baseline"] is None
    run_jobs()
    drift = study.maria.get("drift/", camera="eidon").json()
    before, after = drift["periods"]
    assert said([drift["baseline"]["referred"], before["figures"]["referred"]], "value", "n") == [
        *((0.5, 12), (0.5, 8))
    ]
    assert not {"referred", "turned_away", "megapixels"} & set(before["shifted"])
    assert {"turned_away", "unfamiliarity", "brightness", "megapixels"} <= set(after["shifted"])
    assert "differs from the test photographs" in study.maria.open("drift/").text
    assert study.maria.get("drift/", camera="eidon", point="specific").status_code == 400


def test_a_sheet_may_still_say_which_side_a_screened_patient_is_on(study):
    screen(study.maria, retina(), patient="A")
    other = next(side for side in Split.values if side != Patient.objects.get(identifier="A").split)
    assert study.add(patient="A", split=other).patient.split == other


def test_dicom_brings_its_own_place_and_is_not_cleared_as_what_it_is_not(study):
    study.add(camera="nidek")

    def tagged(seed, **tags):
        picture = retina(seed=seed)
        tags = {"PatientID": "0412", "StudyDate": "20260105", "ImageLaterality": "L"} | tags
        content = dicom(
            np.asarray(picture), frame=as_file(picture).read(), syntax=JPEGBaseline8Bit, **tags
        )
        return SimpleUploadedFile("IM0001", content)

    reply = screen(study.maria, tagged(1001, ImageLaterality="R"), tagged(1002))
    assert said(reply["visits"], "patient", "visit", "recommendation") == [
        ("0412", "2026-01-05", "routine")
    ]
    files = tagged(1001), tagged(1002, Manufacturer="Nidek"), tagged(1003, StudyDate="20250105")
    reply = screen(study.maria, *files, eye=["right", "left", "left"], visit="2026-01-05")
    assert [row["error"].partition(",")[0] for row in reply["results"]] == [
        *("is of another eye", "is from the camera nidek", "is of another visit")
    ]
    assert said(reply["visits"], "recommendation", "urgent") == [("retake", None)]


def test_erasing_a_patient_who_was_only_screened_leaves_nothing_of_them(study):
    reply = screen(study.maria, retina(), retina(), patient=["gone", "stays"])
    name = str(ScreenedImage.objects.get(eye__visit__patient__identifier="gone").original)
    erasure = erase_patient(actor=None, project=study.project, patient="gone")
    assert erasure.files == [name]
    assert study.project.sightings.get().patient.identifier == "stays"
    assert said(study.maria.get(f"screenings/{reply['id']}/").json()["results"], "patient") == [
        ("stays",)
    ]
    assert "was erased" in post(study.maria, retina(), patient="gone").json()["detail"]


def test_screening_shows_no_target_as_more_likely_than_one_that_it_implies(study):
    pictures = (*healthy_pair(), retina(MODERATE, seed=1003), retina(PROLIFERATIVE, seed=1004))
    reply = screen(study.maria, *pictures)
    assert "referable" in load_model(study.version).implications.of("vision_threatening")
    for row in reply["results"]:
        said = row["probabilities"]
        assert said["vision_threatening"] <= said["referable_dr"] <= said["referable"]
