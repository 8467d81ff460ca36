"""Models, shards and heatmaps whose stored files are lost, cut short or partly zeroed."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from django.core.files.storage import default_storage

from annotation.files import is_intact
from annotation.models import Photograph, Split
from jobs.models import Job
from learning.embeddings import extraction
from learning.embeddings.store import Store
from learning.models import Heatmap, Shard
from learning.versions.predictions import load_model, predict
from tests.integration.learning.test_tuning import TINY, add
from tests.support.cast import run_jobs
from tests.support.damage import DAMAGES, cut, lose, zero


@pytest.fixture
def embedded_again(clinic, monkeypatch):
    """The ids that rebuilding embeds. Each gets the vector that the test first gave it."""
    seen = []

    def embed_files(attempt, store, photographs):
        ids = [photograph.pk for photograph in photographs]
        seen.extend(ids)
        store.add(attempt, ids, np.stack([clinic.vectors[pk] for pk in ids]))

    monkeypatch.setattr(extraction, "embed_files", embed_files)
    return seen


def judge(clinic, version):
    return clinic.study.maria.post(f"versions/{version.pk}/gate/")


@pytest.mark.parametrize(("part", "damage"), [("heads", zero), ("guard", lose)])
def test_a_damaged_model_gives_no_scores_and_the_next_round_replaces_it(clinic, part, damage):
    clinic.add(12, graded=True)
    clinic.add(4, graded=True, split=Split.TEST)
    first = clinic.run_round().version
    weights, file = load_model(first).heads["referable"].weights, getattr(first, part)
    damage(file)

    refused = judge(clinic, first)
    assert refused.status_code == 409
    assert all(
        words in refused.json()["detail"] for words in (file.name, "backup", "train a new model")
    )
    second = clinic.run_round().version
    assert (second.number, judge(clinic, second).status_code) == (2, 200)
    np.testing.assert_allclose(load_model(second).heads["referable"].weights, weights)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_round_embeds_damaged_shards_again_and_learns_every_label(clinic, embedded_again, damage):
    labelled, _, pool = clinic.add(8, graded=True), clinic.add(4, graded=True), clinic.add(3)
    first, _, last = Shard.objects.order_by("pk")
    damage(first.file)
    damage(last.file)

    round = clinic.run_round()
    assert sorted(embedded_again) == labelled + pool
    assert len(round.version.trained_on) == 12
    assert sorted(round.picks.values_list("photograph", flat=True)) == pool
    assert all(is_intact(shard.file.name) for shard in Shard.objects.all())
    assert not default_storage.exists(first.file.name)


def test_the_gate_waits_for_lost_vectors_and_never_judges_on_the_rest(clinic, embedded_again):
    clinic.add(12, graded=True)
    clinic.add(4, graded=True, split=Split.TEST)
    lost = clinic.add(4, graded=True, split=Split.TEST)
    version = clinic.run_round().version
    before = judge(clinic, version).json()
    cut(Shard.objects.latest("pk").file)

    for _ in range(2):
        assert "computing them again" in judge(clinic, version).json()["detail"]
    assert Job.objects.filter(task="learning.rebuild_shard").count() == 1
    run_jobs()
    assert (judge(clinic, version).json(), embedded_again) == (before, lost)


def test_a_round_fails_and_does_not_loop_when_rebuilding_does_not_help(clinic, monkeypatch):
    clinic.add(8, graded=True)
    lose(Shard.objects.get().file)
    monkeypatch.setattr(extraction, "is_intact", lambda name: True)  # As on another machine's disk.
    address = f"rounds/{clinic.study.maria.post('rounds/', {'camera': 'eidon'}).json()['id']}/"
    run_jobs()
    round = clinic.study.maria.get(address).json()
    assert round["status"] == "failed"
    assert "missing or damaged" in round["error"]


def test_a_real_network_makes_a_shard_a_heatmap_and_a_bundle_again(clinic):
    clinic.plan(recipes=[asdict(TINY)], batch_size=1)
    ids, maria = add(clinic, 6), clinic.study.maria
    version = clinic.run_round().version
    zero(Photograph.objects.get(pk=ids[0]).original)
    others = Photograph.objects.filter(pk__in=ids[1:])
    scores = predict(version, others).probabilities["referable"]

    def heatmap():
        return maria.post(f"versions/{version.pk}/heatmaps/", {"photograph": ids[1]})

    def bundle():
        return maria.get(f"versions/{version.pk}/bundle/")

    zero(Shard.objects.get().file)
    heatmap(), bundle(), run_jobs()
    np.testing.assert_allclose(predict(version, others).probabilities["referable"], scores)
    embedded = Photograph.objects.filter(Store(version.camera, TINY).embedded)
    assert sorted(embedded.values_list("pk", flat=True)) == ids[1:]

    address = heatmap().json()["picture"]
    picture, downloaded = maria.get(address).content, bundle().getvalue()
    zero(Heatmap.objects.get().picture)
    [stored] = Path(default_storage.path(f"models/{version.camera_id}/bundles")).glob("*")
    stored.write_bytes(downloaded[:-1])
    assert (maria.get(address).status_code, bundle().status_code) == (409, 202)
    run_jobs()
    assert maria.get(address).content == picture
    assert len(bundle().getvalue()) == len(downloaded)
    lose(Heatmap.objects.get().picture)
    assert heatmap().status_code == 202
