"""From a round on drawn pictures, through a downloaded bundle, to the `screen` command."""

import csv
import io
import shutil
from dataclasses import asdict

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from PIL import Image

from annotation.models import AuditEntry, Photograph, User
from imaging.synthetic import draw_fundus
from inference.bundle import Bundle
from inference.encoders.network import BackboneUnavailable
from inference.encoders.recipe import Recipe
from learning.versions import bundles
from learning.versions.predictions import predict
from methods.decisions.places import Level
from tests.support.cast import NORMAL, SEVERE, run_jobs


def screen(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with CaptureQueriesContext(connection) as queries:
        call_command("screen", *arguments, stdout=out, stderr=err)
    assert not queries
    return list(csv.DictReader(io.StringIO(out.getvalue()))), err.getvalue()


def download(study, version, path):
    address = f"versions/{version.pk}/bundle/"
    assert [study.maria.get(address).status_code for _ in range(2)] == [202, 202]
    run_jobs()
    path.write_bytes(study.maria.get(address).getvalue())
    return Bundle.open(path)


@pytest.mark.slow
def test_a_downloaded_bundle_decides_as_the_server_does(clinic, study, tmp_path):
    clinic.plan(recipes=[asdict(Recipe("resnet18.a1_in1k", size=96))])
    (folder := tmp_path / "clinic").mkdir()
    for seed in range(20):
        patient, eye, sick = f"p{seed // 2}", ["right", "left"][seed % 2], seed % 6 < 3
        picture = draw_fundus(seed=seed, dr=3 * sick, size=128)
        photograph = study.add(picture, patient=patient, eye=eye)
        clinic.grade(photograph.pk, SEVERE if sick else NORMAL)
        shutil.copy(photograph.original.path, folder / f"{patient}_{['OD', 'OS'][seed % 2]}.jpg")
    version = clinic.run_round().version
    file = tmp_path / "bundle"
    assert download(study, version, file).about["gate"] is None
    study.maria.post(f"versions/{version.pk}/gate/")
    about = download(study, version, file).about
    assert (about["passed"], about["gate"]["verdict"]) == (False, "more_patients")
    assert AuditEntry.objects.filter(action="model.exported", actor="maria").count() == 2

    server = predict(version, Photograph.objects.all())
    rows, said = screen(file, folder, "--pattern", "{patient}_{eye}")
    assert "not an approved medical device" in said
    assert f"As of {about['as_of']}" in said
    assert "has not passed" in said
    for column, expected in (
        ("referable_probability", server.probabilities["referable"]),
        ("unfamiliarity", server.opinions.unfamiliarity),
    ):
        assert [float(row[column]) for row in rows] == pytest.approx(expected, abs=1e-5)
    for level, prefix in zip(Level, ("", "eye_", "visit_"), strict=True):
        outcomes = server.at(level)
        expected = outcomes.recommendations[outcomes.units].tolist()
        assert [row[f"{prefix}recommendation"] for row in rows] == expected
        assert {"refer", "routine"} <= set(expected)
    assert {row["urgent"] for row in rows} == {"unknown"}

    clear = next(row["patient"] for row in rows if row["visit_recommendation"] == "routine")
    files, sheet = sorted(folder.glob(f"{clear}_*")), tmp_path / "sheet.csv"
    lines = [f"{files[0].name};=7;2024-01-05;R;eidon", f"{files[1].name};=7;2025-01-05;L;eidon"]
    sheet.write_text("\n".join(["Image name;Patient ID;Visit;Laterality;Camera", *lines]))
    visits, _ = screen(file, *files, "--sheet", sheet, "--level", "visit")
    assert [(row["patient"], row["recommendation"], row["lack"]) for row in visits] == [
        ("'=7", "retake", "missing_eye")
    ] * 2
    # Two spellings of one id are one visit, and a grey picture beside them is no part of it.
    (spelt := tmp_path / "spelt").mkdir()
    for source, name in zip(files, ("029_OD.jpg", "29_OS.jpg"), strict=True):
        shutil.copy(source, spelt / name)
    Image.open(files[1]).convert("L").save(spelt / "29_OS.png")
    rows, said = screen(file, spelt, "--pattern", "{patient}_{eye}")
    assert [(row["patient"], row["lack"], row["visit_recommendation"]) for row in rows] == [
        *(("029", "", "routine"), ("029", "", "routine"), ("029", "other_modality", "routine"))
    ]
    assert (rows[2]["referable_probability"], "Set aside" in said) == ("", True)

    Image.open(files[0]).save(files[1], quality=80)  # One eye's picture, re-saved as the other's.
    out = io.StringIO()
    with pytest.raises(CommandError, match="1 of 2 files"):
        call_command("screen", file, *files, "--pattern", "{patient}_{eye}", stdout=out)
    rows = list(csv.DictReader(io.StringIO(out.getvalue())))
    assert [row["visit_recommendation"] for row in rows] == ["retake"] * 2
    assert [row["lack"] for row in rows] == ["", "duplicate"]

    sheet.write_text(sheet.read_text().replace("eidon", "Nidek"))
    with pytest.raises(CommandError, match="from the camera Nidek, and the bundle is for eidon"):
        screen(file, *files, "--sheet", sheet)


@pytest.mark.slow
def test_onnx_comes_from_the_api_the_page_and_the_command(clinic, study, client, tmp_path):
    clinic.plan(recipes=[asdict(Recipe("resnet18.a1_in1k-float32", size=64, stage=1))])
    for seed in range(12):
        picture = draw_fundus(seed=seed, dr=3 * (seed % 2), size=96)
        clinic.grade(study.add(picture, patient=f"p{seed}").pk, SEVERE if seed % 2 else NORMAL)
    version = clinic.run_round().version
    address = f"versions/{version.pk}/bundle/"
    assert study.maria.get(f"{address}?format=pickle").status_code == 400
    assert study.maria.get(f"{address}?format=onnx").status_code == 202
    download(study, version, tmp_path / "other")  # Each format has its own job and file.
    sent = study.maria.get(f"{address}?format=onnx")
    assert sent.filename.endswith("-eidon-1.onnx")
    (downloaded := tmp_path / "downloaded").write_bytes(sent.getvalue())

    project = version.camera.project.slug
    client.force_login(User.objects.get(username="maria"))
    link = f"{reverse('model-bundle', args=[project, version.pk])}?format=onnx"
    assert link in client.get(reverse("model", args=[project, version.pk])).text
    assert client.get(link).getvalue() == downloaded.read_bytes()
    call_command("export_model", project, tmp_path / "m.onnx", camera="eidon", stdout=io.StringIO())
    assert (tmp_path / "m.onnx").read_bytes() == downloaded.read_bytes()

    photographs = Photograph.objects.order_by("pk")
    rows, said = screen(downloaded, *(each.original.path for each in photographs))
    assert [float(row["referable_probability"]) for row in rows] == pytest.approx(
        predict(version, photographs).probabilities["referable"], abs=0.002
    )
    assert "bfloat16" not in said


def test_a_bundle_that_cannot_be_made_says_why_and_is_tried_again(clinic, study, monkeypatch):
    def unavailable(version):
        raise BackboneUnavailable("No weights.")

    clinic.add(6, graded=True)
    address = f"versions/{clinic.run_round().version.pk}/bundle/"
    monkeypatch.setattr(bundles, "bundle_of", unavailable)
    study.maria.get(address)
    run_jobs()
    assert "No weights." in study.maria.get(address).json()["detail"]
    assert study.maria.get(address).status_code == 202
