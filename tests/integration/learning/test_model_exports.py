"""A camera's predictions and embeddings, by command, page and API."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from annotation import clock
from annotation.grading.managing import reopen_photograph
from annotation.models import Exposure, Patient, Photograph, Role, Split
from jobs.models import Job
from learning.management import exporting
from learning.models import ModelVersion
from learning.starters.starter import fingerprint
from learning.versions.predictions import predict
from learning.versions.schemas import StarterUsed
from tests.integration.learning.conftest import SMALL
from tests.support.cast import NORMAL, Study, run_jobs, speckles
from tests.support.exporting import sheet, workbook

PREDICTIONS, EMBEDDINGS = "cameras/eidon/predictions.csv", "cameras/eidon/embeddings.npz"


@pytest.fixture(scope="module")
def trained(module_clinic):
    clinic = module_clinic
    ids = SimpleNamespace(
        training=clinic.add(7, graded=True) + clinic.add(1, graded=True, patient="twice"),
        validation=clinic.add(2, graded=True, split=Split.VALIDATION),
        test=clinic.add(2, graded=True, split=Split.TEST),
        lent=clinic.add(1, graded=True, camera="nidek", patient="on both"),
    )
    clinic.version = clinic.run_round().version
    [ids.fellow] = clinic.add(1, patient="twice")
    [ids.on_both] = clinic.add(1, patient="on both")
    [ids.late] = clinic.add(1, graded=True, split=Split.VALIDATION)
    [ids.new] = clinic.add(1, name="=Okafor.jpg", patient="Okafor", attributes={"said": "Okafor"})
    clinic.ids = ids
    return clinic


@pytest.fixture
def ridge(trained, db, without_compacting):
    return trained


@pytest.fixture(autouse=True)
def jobs_in_this_process(monkeypatch):
    monkeypatch.setattr(
        exporting, "finish", lambda job, _: run_jobs() or Job.objects.get(pk=job.pk)
    )


def download(person, address=PREDICTIONS, **query):
    if (reply := person.get(address, **query)).status_code == 202:
        run_jobs()
        reply = person.get(address, **query)
    assert reply.status_code == 200, reply.content
    return reply.getvalue()


def predictions(person, **query):
    return {int(row["photograph"]): row for row in sheet(download(person, **query))}


def embeddings(person, **query):
    return np.load(io.BytesIO(download(person, EMBEDDINGS, **query)))


def command(*arguments):
    out, said = io.StringIO(), io.StringIO()
    call_command(
        "export_predictions", "study", "--camera", "eidon", *arguments, stdout=out, stderr=said
    )
    return out.getvalue().encode(), said.getvalue()


def scores_of(version):
    found = predict(version, version.camera.photographs.all())
    return dict(zip(found.ids.tolist(), found.probabilities["referable"], strict=True))


def test_every_photograph_has_the_models_probability_and_says_how_the_model_met_it(ridge):
    content, said = command()
    rows, ids = {int(row["photograph"]): row for row in sheet(content)}, ridge.ids
    given = {pk: float(row["referable"]) for pk, row in rows.items()}
    assert given == pytest.approx(scores_of(ridge.version))
    assert {pk: (row["in_sample"], row["in_sample_reason"]) for pk, row in rows.items()} == {
        **dict.fromkeys(ids.training, ("yes", "training")),
        **dict.fromkeys(ids.validation, ("yes", "thresholds")),
        ids.fellow: ("yes", "patient_training"),
        ids.on_both: ("yes", "patient_borrowed"),
        **dict.fromkeys([*ids.test, ids.late, ids.new], ("no", "")),
    }
    assert (rows[ids.new]["file"], rows[ids.new]["attribute:said"]) == ("'=Okafor.jpg", "Okafor")
    assert said.startswith("Wrote model 1's predictions for 16 photographs.\n")
    assert download(ridge.study.maria) == content
    row = workbook(download(ridge.study.maria, "cameras/eidon/predictions.xlsx"))[0]
    assert row["referable"].value == pytest.approx(given[ids.training[0]])


def test_a_photograph_stays_in_sample_after_its_label_is_withdrawn(ridge):
    photograph = Photograph.objects.get(pk=ridge.ids.training[0])
    reopen_photograph(actor=None, photograph=photograph)
    assert predictions(ridge.study.maria)[photograph.pk]["in_sample_reason"] == "training"


def test_the_newest_model_is_the_default_and_a_number_picks_another(ridge):
    newer = ridge.run_round().version
    for version, query in (newer, {}), (ridge.version, {"version": 1}):
        row = predictions(ridge.study.maria, **query)[ridge.ids.late]
        assert row["model"] == str(version.number)
        assert float(row["referable"]) == pytest.approx(scores_of(version)[ridge.ids.late])
        assert row["in_sample"] == ("yes" if version == newer else "no")
    with pytest.raises(CommandError, match="eidon has no model 7"):
        command("--version", "7")


def test_exports_are_audited_and_those_with_test_patients_are_one_look(ridge):
    maria, looks = ridge.study.maria, ridge.version.looks.filter(purpose="export")
    assert {row["split"] for row in predictions(maria, split="train").values()} == {"train"}
    embeddings(maria)
    assert not looks.exists()
    predictions(maria), predictions(maria, split="test")
    assert [look.actor for look in looks] == ["maria"]
    entries = ridge.study.project.audit_entries.filter(action__endswith=".exported").order_by("pk")
    assert [(each.actor, each.action, each.details) for each in entries[:2]] == [
        (
            "maria",
            "predictions.exported",
            {"camera": "eidon", "split": "train", "number": 1, "format": "csv"},
        ),
        ("maria", "embeddings.exported", {"camera": "eidon"}),
    ]


def test_embeddings_open_without_pickle_in_the_order_of_the_predictions(
    ridge, tmp_path, monkeypatch
):
    monkeypatch.setattr("learning.exports.rows.CHUNK", 5)
    file = tmp_path / "embeddings.npz"
    call_command("export_embeddings", "study", file, "--camera", "eidon", stderr=io.StringIO())
    with np.load(file, allow_pickle=False) as arrays:
        ids = arrays["photograph"].tolist()
        assert ids == list(predictions(ridge.study.maria))
        assert np.array_equal(arrays["embeddings"], [ridge.vectors[pk] for pk in ids])
        assert arrays["file"][-1] == "=Okafor.jpg"
        [recipe] = json.loads(arrays["recipes"].item())
    assert (recipe["backbone"], recipe["size"], recipe["columns"]) == (SMALL.backbone, 128, 16)


def test_pseudonyms_are_those_of_the_labels_and_leave_nothing_that_names_a_patient(ridge):
    maria, pk = ridge.study.maria, ridge.ids.test[0]
    assert b"Okafor" not in download(maria, pseudonyms=True)
    arrays, row = embeddings(maria, pseudonyms=True), predictions(maria, pseudonyms=True)[pk]
    assert not any("Okafor" in str(each.tolist()) for each in arrays.values())
    labels = sheet(maria.get("consensus.csv", pseudonyms=True, split="test").getvalue())[0]
    place = arrays["photograph"].tolist().index(pk)
    for name in "file", "patient":
        assert row[name] == labels[name] == arrays[name][place]
    assert maria.get(PREDICTIONS, pseudonym=True).status_code == 400


@pytest.mark.parametrize("role", [Role.GRADER, Role.ADJUDICATOR])
def test_a_manager_who_reads_gets_no_values_of_what_they_may_still_be_asked_to_read(ridge, role):
    gina, ids = ridge.study.join("gina", Role.MANAGER, role), ridge.ids
    rows, arrays = predictions(gina), embeddings(gina)
    unread = {ids.fellow, ids.on_both, ids.new}
    hidden = (
        "referable",
        "turned_away",
        "split",
        "in_sample",
        "in_sample_reason",
        "attribute:said",
    )
    assert {pk for pk, row in rows.items() if row["missing"] == "blinded"} == unread
    assert {rows[pk][name] for pk in unread for name in hidden} == {""}
    fellows_split = [rows[ids.training[-1]][name] for name in ("split", "in_sample")]
    assert fellows_split == ["", ""]
    assert set(arrays["photograph"][np.isnan(arrays["embeddings"]).all(axis=1)]) == unread
    exposed = Exposure.objects.filter(user=gina.user).values_list("photograph", flat=True)
    assert set(exposed) == rows.keys() - unread
    assert "split is hidden" in gina.get(PREDICTIONS, split="test").json()["detail"]


def test_a_manager_who_has_seen_the_scores_is_not_asked_to_grade_later(ridge):
    assert predictions(ridge.study.maria)[ridge.ids.new]["referable"]
    assert not ridge.study.join("maria", Role.MANAGER, Role.GRADER).next()["id"]
    assert ridge.study.alice.next()["id"]


def test_the_page_waits_for_the_worker_and_can_stop_it(ridge):
    maria, page = ridge.study.maria, "export/predictions/?camera=eidon&format=csv"
    assert "Waiting for a worker" in maria.open(page).text
    assert "version=1" in maria.open(page).text
    assert "Stopped." in maria.send(page, stop="").text
    assert not Job.objects.ready().exists()
    maria.open(page), run_jobs()
    assert "16 photographs." in maria.open(page).text
    assert maria.send(page).getvalue() == b"\xef\xbb\xbf" + download(maria)
    assert "nidek has no model yet" in maria.open(page.replace("eidon", "nidek")).text


def test_a_failed_job_is_told_once_and_then_tried_again(ridge):
    maria = ridge.study.maria
    assert maria.get(PREDICTIONS).status_code == 202
    Job.objects.ready().update(status="failed", error="The disk is full.")
    reply = maria.get(PREDICTIONS)
    assert (reply.status_code, reply.json()["detail"][-17:]) == (409, "The disk is full.")
    assert len(predictions(maria)) == 16


def test_files_that_the_starter_learned_from_and_patients_who_moved_are_in_sample(ridge):
    elsewhere, version = Study("elsewhere", roles={}), ridge.version
    theirs = elsewhere.add(speckles(0))
    elsewhere.import_grades(theirs.pk, NORMAL)
    [same] = ridge.embed([ridge.study.add(speckles(0))], np.zeros((1, 16)))
    version = ModelVersion.objects.get(pk=version.pk)
    projects = [fingerprint(elsewhere.project)]
    version.settings.starter = StarterUsed(
        title="theirs", photographs=1, projects=projects, checksum=""
    )
    version.created_at = clock.now()
    version.save()
    moved = ridge.ids.validation[0]
    Patient.objects.filter(photographs=moved).update(split=Split.TRAIN, moved_at=clock.now())
    content, said = command()
    reasons = {int(row["photograph"]): row["in_sample_reason"] for row in sheet(content)}
    assert (reasons[same], reasons[moved], reasons[ridge.ids.new]) == (
        "starter",
        "split_changed",
        "",
    )
    assert "It builds on theirs." in said
