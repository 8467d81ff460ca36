"""A picture counts only for the patient, visit and eye that it is of."""

from dataclasses import asdict
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from annotation.models import AuditEntry, Camera, Photograph, Role
from annotation.photographs.storing import Details, update_details
from imaging.field.override import FieldMask, Shape
from learning.erasure.erasing import erase_patient
from learning.models import ScreenedEye, ScreenedImage, ScreenedVisit
from tests.support.cast import MODERATE, run_jobs
from tests.support.dicom import dicom
from tests.support.screening import EYES, healthy_pair, post, retina, said, screen, upload

CLEARED = [("routine", "")]


def resaved(picture):
    return upload(Image.open(upload(picture)).resize((192, 192)), "resaved.jpg", quality=95)


def correct(person, reply, **details):
    return person.client.patch(f"/api/v1/projects/study/screenings/{reply['id']}/", details)


def fetch(person, reply):
    return person.get(f"screenings/{reply['id']}/").json()


def test_a_resaved_right_eye_given_as_the_left_clears_nobody(study):
    right, left = healthy_pair()
    reply = screen(study.maria, right, resaved(right), left, patient="A", eye=[*EYES, "left"])
    assert said(reply["visits"], "recommendation", "reason") == [
        ("retake", "One picture was given as two eyes or fields")
    ]


@pytest.mark.parametrize("copy", [upload, resaved])
@pytest.mark.parametrize("where", ["study", "screening"])
@pytest.mark.parametrize(
    "stored", [{"patient": "HN-B"}, {"eye": "left"}, {"visit": "2025-01-05"}], ids=str
)
def test_a_picture_that_is_stored_with_other_details_is_not_scored(study, copy, where, stored):
    right, left = healthy_pair()
    given = {"patient": "A", "eye": "right", "visit": "2026-01-05"}
    if where == "study":
        study.add(right, **given | stored)
    else:
        screen(study.maria, right, **given | stored)
    reply = screen(study.maria, copy(right), left, **given | {"eye": EYES})

    [(detail, value)], first = stored.items(), reply["results"][0]
    assert said(reply["visits"]) == [("retake", "conflict")]
    assert f"stored under another {detail}" in first["error"]
    assert (first["probabilities"], first["photograph"]) == ({}, None)
    assert value in study.maria.open(f"screenings/{reply['id']}/").text.partition("has it as")[2]
    address = f"screenings/{reply['id']}/send/"
    assert study.maria.post(address, {"images": [first["id"]]}).status_code == 400
    assert said([study.maria.post(address).json()], "queued", "left_out") == [(1, 1)]


def test_a_later_import_or_correction_checks_the_screening_again(study):
    right, left = healthy_pair()
    reply = screen(study.maria, right, left, patient="A", eye=EYES)
    photograph = study.add(right, patient="B", eye="right")
    run_jobs()
    assert said(fetch(study.maria, reply)["visits"]) == [("retake", "conflict")]

    details = Details(photograph.name, patient="A")
    update_details(
        actor=None,
        project=study.project,
        photograph_id=photograph.pk,
        details=details,
        replace=True,
    )
    run_jobs()
    assert said(fetch(study.maria, reply)["visits"]) == CLEARED
    preview = study.maria.post("erasures/preview/", {"patient": "A"}).json()
    assert preview["screenings"] == [f"Screening {reply['id']}"]


def test_one_picture_under_two_patients_of_one_upload_counts_for_neither(study):
    reply = screen(study.maria, *[retina()] * 2, patient=["A", "B"], eye="left")
    assert said(reply["visits"]) == [("retake", "conflict")] * 2


def test_spellings_of_an_id_are_one_patient_and_a_placeholder_is_none(study):
    right, left = healthy_pair()
    study.add(right, patient="29", eye="right")
    reply = screen(study.maria, right, left, patient=["029", "0029"], eye=EYES)
    assert said(reply["visits"], "patient", "recommendation") == [("29", "routine")]
    reply = screen(study.maria, right, left, patient="000000", eye=EYES)
    assert said(reply["visits"], "patient", "lack") == [("", "missing_patient")] * 2

    erase_patient(actor=None, project=study.project, patient="00029")
    assert not ScreenedImage.objects.exists()
    assert "was erased" in post(study.maria, retina(), patient="029").json()["detail"]


def test_namesakes_in_dicom_do_not_lend_each_other_an_eye(study):
    def tagged(picture, side, born):
        tags = {"PatientID": "4711", "ImageLaterality": side, "PatientBirthDate": born}
        return SimpleUploadedFile("IM0001", dicom(np.asarray(picture), **tags))

    reply = screen(study.maria, *map(tagged, healthy_pair(), "RL", ["19500101", "19710203"]))
    assert said(reply["eyes"], "patient", "eye") == [("4711", "right"), ("4711 (2)", "left")]
    assert said(reply["visits"], "recommendation") == [("retake",)] * 2
    refused = correct(study.maria, reply, patient="4712")
    assert "is of another patient, as its DICOM tags say" in refused.json()["detail"]


def test_erasure_finds_and_bars_resaved_copies_of_a_picture_that_was_only_screened(study):
    picture, other = healthy_pair()
    screen(study.maria, picture, patient="gone")
    screen(study.maria, resaved(picture))
    screen(study.maria, resaved(picture), other, patient="stays", eye=EYES)
    assert len(erase_patient(actor=None, project=study.project, patient="gone").files) == 3
    assert (ScreenedImage.objects.get().name, study.project.sightings.count()) == ("1.jpg", 1)

    [result] = screen(study.maria, resaved(picture), patient="new")["results"]
    assert (result["lack"], result["probabilities"]) == ("erased", {})
    kept = ScreenedImage.objects.values_list("original", "fingerprint").get(pk=result["id"])
    assert kept == ("", "")


def test_sending_gives_a_stored_photograph_the_id_that_it_lacked(study):
    photograph = study.add(picture := retina(), patient="")
    reply = screen(study.maria, picture, patient="A", eye="left")
    sent = study.maria.post(f"screenings/{reply['id']}/send/").json()
    assert sent["photographs"] == [photograph.pk]
    photograph = Photograph.objects.get(pk=photograph.pk)
    assert (photograph.patient.identifier, photograph.eye) == ("A", "left")


def test_a_picture_that_was_since_imported_as_anothers_is_not_sent(study):
    reply = screen(study.maria, picture := retina(), patient="A")
    study.add(picture, patient="B")
    refused = study.maria.post(f"screenings/{reply['id']}/send/")
    assert (refused.status_code, "another patient" in refused.json()["detail"]) == (409, True)


def test_nobody_stays_cleared_by_a_picture_that_is_erased_as_anothers(study):
    right, left = healthy_pair()
    reply = screen(study.maria, right, left, patient="A", eye=EYES)
    study.add(right, patient="B")
    erase_patient(actor=None, project=study.project, patient="B")
    after = fetch(study.maria, reply)
    assert said(after["visits"]) == [("retake", "missing_eye")]
    assert said(after["eyes"], "eye") == [("left",)]


def test_whoever_saw_the_scores_of_a_resaved_copy_is_not_asked_to_grade_the_photograph(study):
    study.add(picture := retina(seed=1001))
    screen(study.both, resaved(picture))
    assert (study.both.next()["id"], bool(study.alice.next()["id"])) == (None, True)


def test_giving_the_missing_id_on_the_page_clears_the_visit(study):
    reply = screen(study.maria, *healthy_pair(), eye=["right", "right"])
    assert said(reply["visits"]) == [("retake", "missing_patient")] * 2
    address = f"screenings/{reply['id']}/correct/"
    assert "Patient, for all files" in study.maria.open(address).text
    eyes = {f"{row['id']}-eye": eye for row, eye in zip(reply["results"], EYES, strict=True)}
    assert "spoilt by a spreadsheet" in study.maria.send(address, patient="1E+5", **eyes).text
    assert "Corrected 2 files" in study.maria.send(address, patient="HN77", **eyes).text

    after = fetch(study.maria, reply)
    assert said(after["visits"], "patient", "recommendation") == [("HN77", "routine")]
    assert said(after["results"], "probabilities") == said(reply["results"], "probabilities")
    entry = AuditEntry.objects.get(action="screening.corrected")
    assert (entry.actor, entry.details["details"]) == ("maria", ["eye", "patient"])
    assert "HN77" not in str(entry.details)
    assert len(erase_patient(actor=None, project=study.project, patient="HN77").files) == 2


def test_a_correction_cannot_join_one_picture_to_itself(study):
    picture = retina(seed=1001)
    reply = screen(study.maria, picture, resaved(picture))
    eyes = [{"id": row["id"], "eye": eye} for row, eye in zip(reply["results"], EYES, strict=True)]
    after = correct(study.maria, reply, patient="A", images=eyes).json()
    assert said(after["visits"]) == [("retake", "duplicate")]
    assert correct(study.maria, reply, images=[{"id": 10**6, "eye": "L"}]).status_code == 400


@pytest.mark.parametrize("mend", ["correct", "delete"])
def test_mending_the_earlier_screening_lets_the_later_one_count(study, mend):
    earlier = screen(study.maria, *healthy_pair(), patient="typo", eye=EYES)
    later = screen(study.both, *healthy_pair(), patient="A", eye=EYES)
    assert said(later["visits"]) == [("retake", "conflict")]
    if mend == "correct":
        assert said(correct(study.maria, earlier, patient="A").json()["visits"]) == CLEARED
    else:
        study.maria.send(f"screenings/{earlier['id']}/delete/")
    assert said(fetch(study.both, later)["visits"]) == CLEARED
    study.maria.post(f"screenings/{later['id']}/send/")
    assert (study.both.next()["id"], bool(study.alice.next()["id"])) == (None, True)


def test_correcting_a_sent_picture_corrects_its_photograph(study):
    reply = screen(study.maria, retina(MODERATE), patient="typo", eye="left")
    [pk] = study.maria.post(f"screenings/{reply['id']}/send/").json()["photographs"]
    assert "replaced, but not removed" in correct(study.maria, reply, patient="").json()["detail"]
    images = [{"id": reply["results"][0]["id"], "patient": "A", "eye": "OD"}]
    after = correct(study.maria, reply, images=images).json()
    assert said(after["eyes"], "patient", "eye", "recommendation") == [("A", "right", "refer")]
    assert Photograph.objects.filter(pk=pk, patient__identifier="A", eye="right").exists()
    assert erase_patient(actor=None, project=study.project, patient="typo").photographs == []
    assert said(fetch(study.maria, reply)["results"], "photograph") == [(pk,)]


def test_sending_warns_when_too_few_graders_are_still_blind(study):
    for name in ("bob", "dave"):
        study.join(name, Role.ADJUDICATOR)
    assert "too few graders are left" in study.both.open("screenings/").text
    reply = screen(study.maria, retina(), patient="A")
    assert reply["warning"] == ""
    warning = fetch(study.both, reply)["warning"]
    assert "needs 2 graders who have not seen these results, and the project has 1" in warning
    assert warning in study.maria.open(f"screenings/{reply['id']}/").text
    assert study.maria.post(f"screenings/{reply['id']}/send/").json()["warning"] == warning


def infrared():
    return retina(MODERATE).convert("L")


def vessel_mask():
    return Image.fromarray(np.eye(128, dtype=bool) | np.eye(128, k=1, dtype=bool))


@pytest.mark.parametrize("other", [infrared, vessel_mask])
def test_what_is_no_colour_photograph_counts_neither_for_nor_against_an_eye(study, other):
    right, left = healthy_pair()

    def file():
        return upload(other(), "other.png", format="PNG")

    reply = screen(study.maria, right, left, file(), file(), patient="A", eye=[*EYES, "left", ""])
    assert said(reply["visits"]) == CLEARED
    assert said(reply["results"], "lack", "probabilities")[2] == ("other_modality", {})
    reply = screen(study.maria, right, file(), patient="A", eye=EYES)
    assert said(reply["visits"]) == [("retake", "other_modality")]


def test_a_camera_may_be_monochrome_and_have_its_own_mask(study):
    picture = infrared()
    Camera.objects.update(monochrome=True)
    [automatic] = screen(study.maria, picture)["results"]
    mask = FieldMask(Shape.ELLIPSE, 25, 25, 75, 75)
    Camera.objects.update(field_mask=asdict(mask))
    [masked] = screen(study.maria, picture)["results"]
    assert None is not automatic["unfamiliarity"] != masked["unfamiliarity"]
    assert ScreenedImage.objects.get(pk=masked["id"]).outline == mask.outline


def test_a_screening_of_the_first_release_gets_its_true_causes_and_can_be_corrected(study):
    right, left = healthy_pair()
    nameless = screen(study.maria, right, left, eye=EYES)
    twice = screen(study.maria, *[retina(seed=1003)] * 2, patient="B", eye=EYES)
    study.maria.post(f"screenings/{twice['id']}/send/")
    ScreenedImage.objects.update(
        opinion=None, fingerprint="", sketch=b"", sketch_key=None, sent=False
    )
    ScreenedVisit.objects.filter(lack="missing_patient").update(lack="missing_eye")
    for rows in (ScreenedImage, ScreenedEye, ScreenedVisit):
        rows.objects.filter(lack="duplicate").update(lack="unreadable")

    migration = import_module("learning.migrations.0006_fill_screened_opinions")
    migration.keep_opinions(apps, None)
    migration.name_causes(apps, None)
    run_jobs()
    for reply in (nameless, twice):
        assert said(fetch(study.maria, reply)["visits"]) == said(reply["visits"])
    assert ScreenedImage.objects.get(sent=True).pk == twice["results"][0]["id"]
    assert said(correct(study.maria, nameless, patient="A").json()["visits"]) == CLEARED
    assert said(screen(study.maria, resaved(right), patient="C")["visits"])[0][1] == "conflict"
