"""Rounds on drawn pictures, through a real network."""

import csv
import io
from dataclasses import asdict
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from annotation.models import Photograph
from imaging.drawing import draw_fundus
from inference.recipe import Recipe
from learning import embedding
from learning.models import Embedding
from learning.store import Store
from learning.training import load_head
from tests.support.cast import NORMAL, SEVERE, run_jobs


def add_drawn(clinic, seeds, *, graded):
    photographs = [clinic.study.add(draw_fundus(seed=s, dr=s % 2 * 3, size=160)) for s in seeds]
    for seed, photograph in zip(seeds, photographs, strict=True) if graded else ():
        clinic.grade(photograph.pk, SEVERE if seed % 2 else NORMAL)
    return photographs


def test_embeddings_are_computed_once_for_each_recipe(clinic):
    add_drawn(clinic, range(4), graded=True)
    assert clinic.run_round().notes["embed"] == "Embedded 4 new photographs."
    add_drawn(clinic, range(4, 6), graded=False)
    assert clinic.run_round().notes["embed"] == "Embedded 2 new photographs."
    clinic.plan(recipes=[asdict(Recipe("resnet18.a1_in1k", size=96))])
    round = clinic.run_round()
    assert (round.notes["embed"], round.version.number) == ("Embedded 6 new photographs.", 2)
    assert Embedding.objects.count() == 12


def test_a_round_selects_before_the_whole_pool_is_embedded(clinic, monkeypatch):
    monkeypatch.setattr(embedding, "POOL_PER_ROUND", 5)
    clinic.plan(batch_size=1)
    add_drawn(clinic, range(4), graded=True)
    add_drawn(clinic, range(4, 16), graded=False)
    round = clinic.run_round()
    assert "Another 7 of the pool are left" in round.notes["embed"]
    assert round.picks.filter(photograph__embeddings__isnull=False).count() == 3


def test_a_lost_file_fails_alone(clinic):
    lost, *_ = add_drawn(clinic, range(5), graded=True)
    Path(lost.original.path).unlink()
    round = clinic.run_round()
    assert f"1 stored files could not be read (photograph {lost.pk})" in round.notes["embed"]
    assert round.version.evaluation["train"]["photographs"] == 4


def test_a_round_whose_backbone_cannot_be_had_fails_with_the_reason(clinic, study):
    clinic.plan(recipes=[asdict(Recipe("no_such_network"))])
    add_drawn(clinic, range(2), graded=True)
    started = study.maria.post("rounds/", {"camera": "eidon"}).json()
    run_jobs()
    reply = study.maria.get(f"rounds/{started['id']}/").json()
    assert (reply["status"], reply["step"]) == ("failed", "embed")
    assert "no_such_network" in reply["error"]


def test_a_bundle_screens_with_the_servers_probabilities(clinic, tmp_path):
    photographs = add_drawn(clinic, range(12), graded=True)
    with pytest.raises(CommandError, match="no model yet"):
        call_command("export_model", "study", "--camera", "eidon", tmp_path / "model")
    version = clinic.run_round().version
    add_drawn(clinic, [12], graded=True)
    clinic.run_round()
    arguments = ["study", "--camera", "eidon", "--version", "1", tmp_path / "model"]
    call_command("export_model", *arguments, stdout=io.StringIO())

    (tmp_path / "broken.jpg").write_text("not a picture")
    paths, output = [each.original.path for each in photographs], io.StringIO()
    with pytest.raises(CommandError, match="1 of 13 files could not be screened"):
        call_command("screen", tmp_path / "model", *paths, tmp_path, stdout=output)
    *rows, broken = csv.DictReader(io.StringIO(output.getvalue()))

    store = Store(version.camera, Recipe(**version.recipes[0]))
    ids, vectors = store.load(Photograph.objects.all())
    server = dict(zip(ids, load_head(version).probabilities(vectors), strict=True))
    for photograph, row in zip(photographs, rows, strict=True):
        probability = server[photograph.pk]
        assert float(row["referable_probability"]) == pytest.approx(probability, abs=1e-6)
        assert row["recommendation"] == ("refer" if probability >= version.threshold else "routine")
    assert (broken["recommendation"], broken["error"]) == ("", "is not a JPEG or PNG picture")
