"""Rounds on drawn pictures, through a real network."""

import csv
import io
from dataclasses import asdict
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from annotation.models import Photograph
from imaging.synthetic import draw_fundus
from inference.encoders.recipe import Recipe
from learning.embeddings import extraction
from learning.embeddings.store import Ensemble, Store
from learning.models import Embedding
from learning.versions.predictions import load_model
from tests.support.cast import NORMAL, SEVERE, run_jobs

OTHER = Recipe("resnet18.a1_in1k", size=64, stage=2, earlier=(1,))


def add_drawn(clinic, seeds, *, graded):
    photographs = [clinic.study.add(draw_fundus(seed=s, dr=s % 2 * 3, size=160)) for s in seeds]
    for seed, photograph in zip(seeds, photographs, strict=True) if graded else ():
        clinic.grade(photograph.pk, SEVERE if seed % 2 else NORMAL)
    return photographs


def test_embeddings_are_computed_once_for_each_recipe(clinic):
    add_drawn(clinic, range(4), graded=True)
    assert clinic.run_round().notes["embed"] == "Analysed 4 new photographs."
    add_drawn(clinic, range(4, 6), graded=False)
    assert clinic.run_round().notes["embed"] == "Analysed 2 new photographs."
    clinic.plan(recipes=[asdict(Recipe("resnet18.a1_in1k", size=96))])
    round = clinic.run_round()
    assert (round.notes["embed"], round.version.number) == ("Analysed 6 new photographs.", 2)
    assert Embedding.objects.count() == 12


def test_a_round_selects_before_the_whole_pool_is_embedded(clinic, monkeypatch):
    monkeypatch.setattr(extraction, "POOL_PER_ROUND", 5)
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
    assert round.version.evaluation.train.photographs == 4


def test_a_round_whose_backbone_cannot_be_had_fails_with_the_reason(clinic, study):
    clinic.plan(recipes=[asdict(Recipe("no_such_network"))])
    add_drawn(clinic, range(2), graded=True)
    started = study.maria.post("rounds/", {"camera": "eidon"}).json()
    run_jobs()
    reply = study.maria.get(f"rounds/{started['id']}/").json()
    assert (reply["status"], reply["step"]) == ("failed", "embed")
    assert "no_such_network" in reply["error"]


def test_a_new_member_of_an_ensemble_is_the_only_one_to_embed_old_photographs(clinic):
    add_drawn(clinic, range(4), graded=True)
    first = clinic.run_round()
    old = set(Embedding.objects.values_list("pk", "shard"))
    clinic.plan(recipes=[*first.recipes, asdict(OTHER)])
    add_drawn(clinic, range(4, 8), graded=False)
    round = clinic.run_round()
    assert (Embedding.objects.count(), round.picks.count()) == (16, 4)
    assert old < set(Embedding.objects.values_list("pk", "shard"))

    ids, vectors = Ensemble(round.camera, round.recipes).load(Photograph.objects.all())
    for pk, vector in zip(ids.tolist(), vectors, strict=True):
        parts = [Store(round.camera, each).load([pk])[1][0] for each in round.recipes]
        assert list(vector) == [*parts[0], *parts[1]]
    assert len(ids) == 8


def test_a_new_camera_embeds_the_training_labels_that_it_borrows_and_no_others(clinic, study):
    lent = add_drawn(clinic, range(4), graded=True)
    add_drawn(clinic, [4], graded=False)
    clinic.grade(study.add(split="test").pk, SEVERE)
    new = study.add(camera="nidek")
    assert clinic.run_round("nidek").version.evaluation.sources.lenders == {"eidon": 4}
    assert set(Photograph.objects.exclude(embeddings=None)) == {*lent, new}


@pytest.mark.slow
def test_an_ensembles_bundle_screens_with_the_servers_probabilities(clinic, tmp_path):
    clinic.plan(recipes=[asdict(OTHER), asdict(Recipe("resnet18.a1_in1k", size=96))])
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

    ids, vectors = Ensemble(version.camera, version.recipes).load(Photograph.objects.all())
    server = dict(zip(ids, load_model(version).probabilities(vectors)["referable"], strict=True))
    for photograph, row in zip(photographs, rows, strict=True):
        probability = server[photograph.pk]
        assert float(row["referable_probability"]) == pytest.approx(probability, abs=1e-6)
        assert 0 < float(row["vision_threatening_probability"]) < 1
        assert row["recommendation"] == ("refer" if probability >= version.threshold else "routine")
    assert broken["recommendation"] == "retake"
    assert broken["error"].startswith("is not a JPEG")
