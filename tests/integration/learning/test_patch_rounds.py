"""Rounds of a plan that learns from patch features, through tiny real networks."""

import io
from functools import partial

import numpy as np
import pytest
import safetensors.numpy
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.utils import timezone

from annotation.models import Photograph, Purpose, Split
from annotation.photographs.originals import open_original
from inference.encoders.embedder import Embedder
from jobs.models import Job, Queue
from jobs.runner import run_job
from learning.embeddings.store import Store
from learning.models import Round
from learning.rounds import candidates, selection
from learning.rounds.lifecycle import start_due_rounds
from learning.rounds.selection import rank_pool
from tests.integration.learning.test_erasure import erase
from tests.integration.learning.test_field_masks import LEFT_HALF, put
from tests.support.cast import NORMAL, SEVERE, run_jobs
from tests.support.patches import TINY_POOL, add_discs, tiny_patches

BATCH = 3


@pytest.fixture
def lesions(clinic, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    clinic.plan(recipes=[TINY_POOL, tiny_patches()], batch_size=BATCH, held_out_share=0)
    clinic.graded = add_discs(clinic.study, 10) + add_discs(clinic.study, 2, Split.VALIDATION)
    clinic.pool = add_discs(clinic.study, 24, graded=False)
    clinic.camera = clinic.study.project.cameras.get()
    return clinic


def with_features(camera):
    embedded = Store(camera, tiny_patches()).embedded
    return set(camera.photographs.filter(embedded).values_list("pk", flat=True))


def features_on_disk(camera):
    """The photographs in each file of patch features."""
    folder = f"embeddings/{camera.pk}/{tiny_patches().key}"
    paths = (default_storage.path(f"{folder}/{n}") for n in default_storage.listdir(folder)[1])
    return [safetensors.numpy.load_file(path)["ids"].tolist() for path in paths]


def on_disk(camera):
    return sorted(pk for shard in features_on_disk(camera) for pk in shard)


def start(clinic):
    reply = clinic.study.maria.post("rounds/", {"camera": "eidon"})
    assert reply.status_code == 202, reply.json()
    return Round.objects.get(pk=reply.json()["id"])


def run_until(round, step):
    while Round.objects.get(pk=round.pk).step != step:
        run_job(Job.objects.ready().earliest("pk").pk)


def test_a_round_queues_its_batch_and_then_trains_the_next_batchs_model(lesions, monkeypatch):
    monkeypatch.setattr("methods.selection.batch.OTHER_TARGETS_SHARE", 0)
    first = lesions.run_round()
    assert list(first.steps)[2:] == ["select", "features", "train", "shortlist"]
    assert first.steps["train"].queue == Queue.LONG
    assert (first.version.kind, first.version.recipes) == ("patches", [tiny_patches()])
    assert len(first.version.trained_on) == 10
    assert "picked by a quick ridge model (omedal)" in first.notes["select"]
    assert not first.picks.exclude(version=None).exists()

    shortlist = with_features(lesions.camera) - set(lesions.graded)
    batch = first.picks.filter(purpose=Purpose.BATCH).values_list("photograph", flat=True)
    assert len(shortlist) == 6 * BATCH
    assert shortlist.isdisjoint(batch)
    assert "18 candidates for the next batch" in first.summary

    for pk, answers in zip(batch, [NORMAL, SEVERE, SEVERE], strict=True):
        lesions.grade(pk, answers)
    lesions.plan(batch_size=2)
    second = lesions.run_round()
    by_model = second.picks.filter(version=first.version)
    assert "picked by model 1 (omedal)" in second.notes["select"]
    assert set(by_model.values_list("photograph", flat=True)) <= shortlist
    assert second.notes["features"] == "Looked for lesions in 3 graded photographs."
    assert (second.version.number, len(second.version.trained_on)) == (2, 13)

    # The shortlist is now shorter, and what has left it has left the disk too.
    kept = with_features(lesions.camera)
    in_pool = Photograph.objects.in_pool().filter(pk__in=kept)
    assert in_pool.count() <= 12
    assert shortlist - kept
    assert on_disk(lesions.camera) == sorted(kept)


@pytest.mark.slow
def test_a_full_shortlist_gives_the_same_picks_without_ranking_the_pool(lesions, monkeypatch):
    def picks(counts):
        return [(p.photograph_id, p.strategy, p.target) for p in rank_pool(round, counts)]

    def quick_model(*arguments):
        fits.append(1)
        return fit(*arguments)

    fits, fit = [], candidates._quick_model
    monkeypatch.setattr("methods.selection.batch.NEAR_COPY", 0)
    monkeypatch.setattr("methods.selection.batch.RANDOM_SHARE", 0)
    lesions.run_round()
    monkeypatch.setattr(candidates, "_quick_model", quick_model)
    round = start(lesions)
    from_shortlist = picks((BATCH, 2 * BATCH))
    assert (len(from_shortlist), fits) == (3 * BATCH, [])
    with monkeypatch.context() as patch:
        patch.setattr(selection, "score_pool", lambda *a, **k: candidates.score_pool(*a))
        assert picks((BATCH, 2 * BATCH)) == from_shortlist

    # The shortlist has 18, so the ridge model must rank the rest.
    assert {strategy for _, strategy, _ in picks((BATCH, 20))} <= {"omedal", "entropy", "random"}
    # Nor is coverage a stand-in when the shortlist is long enough, but of no use.
    monkeypatch.setattr("methods.selection.batch.NEAR_COPY", 10)
    assert "coverage" not in {strategy for _, strategy, _ in picks((BATCH, 2 * BATCH))}


def test_stored_patch_features_are_the_networks(lesions):
    lesions.run_round()
    photograph = Photograph.objects.get(pk=lesions.graded[0])
    [computed] = Embedder(tiny_patches()).embed([partial(open_original, photograph)])
    _, [stored] = Store(lesions.camera, tiny_patches()).load([photograph.pk])
    assert np.array_equal(stored, computed)


def test_the_next_batch_waits_for_no_long_job_and_overtakes_a_waiting_training(lesions):
    first = start(lesions)
    assert lesions.study.maria.post("rounds/", {"camera": "eidon"}).status_code == 409
    run_until(first, "train")
    reply = lesions.study.maria.get(f"rounds/{first.pk}/").json()
    assert (reply["status"], reply["picking"], reply["version"]) == ("running", False, None)

    lesions.plan(labels_per_round=1)
    lesions.grade(first.picks.first().photograph_id, SEVERE)
    start_due_rounds()
    run_job(Job.objects.ready().get(queue=Queue.SHORT).pk)
    second = lesions.camera.rounds.first()
    assert (second.number, second.picking, second.picks.count()) == (2, False, 3 * BATCH)
    page = lesions.study.maria.client.get("/projects/study/").text
    assert all(text in page for text in ["Train a model", "Cancel round 2", "Round 1:", "Round 2:"])

    run_jobs()
    first, second = lesions.camera.rounds.order_by("number")
    assert (first.status, first.version) == ("done", None)
    assert first.notes["train"] == "Training was skipped, as round 2 had started before it began."
    assert (second.status, second.version.number, len(second.version.trained_on)) == ("done", 1, 11)


def test_a_cancelled_round_keeps_its_batch_and_overtakes_nothing(lesions):
    first = start(lesions)
    run_until(first, "features")
    second = start(lesions)
    run_job(second.steps["select"].pk)
    assert lesions.study.maria.post(f"rounds/{second.pk}/cancel/").status_code == 204
    run_jobs()
    first, second = lesions.camera.rounds.order_by("number")
    assert (first.version.number, second.status, second.version) == (1, "cancelled", None)
    assert Photograph.objects.filter(state="queued", picks__round=second).count() == 3 * BATCH


def test_the_command_trains_after_an_earlier_rounds_training_and_ends_that_round(
    lesions, monkeypatch
):
    def finish(self, job, label):
        """The command's own starts a process for each queue."""
        while ready := Job.objects.with_parts(job.pk).ready().first():
            run_job(ready.pk)
        job.refresh_from_db()
        return job

    def let_the_other_worker_finish(seconds):
        waits.append(lesions.camera.versions.count())
        elsewhere.update(status="done")

    first, waits, output = start(lesions), [], io.StringIO()
    run_until(first, "train")
    elsewhere = Job.objects.filter(pk=first.steps["train"].pk)
    elsewhere.update(status="running", heartbeat_at=timezone.now())
    monkeypatch.setattr("learning.training.train.sleep", let_the_other_worker_finish)
    monkeypatch.setattr("jobs.foreground.Foreground.finish", finish)
    call_command("run_round", "study", camera="eidon", stdout=output)
    assert waits == [0]
    lines = output.getvalue().splitlines()
    assert [line.split()[0] for line in lines[:4]] == ["Queued", "Trained", "Looked", "Analysed"]
    assert [round.status for round in lesions.camera.rounds.all()] == ["done", "done"]


def test_memory_is_bounded_and_rare_labels_are_kept(lesions, monkeypatch):
    monkeypatch.setattr("learning.training.dataset.MOST_TRAINING_GRIDS", 6)
    monkeypatch.setattr("learning.training.dataset.MOST_LENT_GRIDS", 3)
    monkeypatch.setattr("learning.embeddings.extraction.SHARD_BYTES", 3 * 4 * 4 * 64)
    add_discs(lesions.study, 4, camera="nidek")
    rare = Photograph.objects.filter(pk__in=lesions.pool).latest("draw").pk
    lesions.grade(rare, SEVERE | {"dr": "4"})

    round = lesions.run_round()
    trained = Photograph.objects.filter(consensus__in=round.version.trained_on)
    assert trained.count() == 6
    assert trained.filter(pk=rare).exists()
    assert "Another 5 were left out to save memory." in round.notes["train"]
    assert len(round.version.borrowed["nidek"]) == 3
    assert len(with_features(lesions.camera) & {*lesions.graded, rare}) == 6 + 2
    assert max(map(len, features_on_disk(lesions.camera))) == 3


def test_patch_features_go_with_their_patient_and_with_a_changed_mask(lesions):
    lesions.run_round()
    camera, store = lesions.camera, Store(lesions.camera, tiny_patches())
    before = with_features(camera)
    erased = {lesions.graded[0], max(before)}
    for photograph in Photograph.objects.filter(pk__in=erased):
        erase(lesions.study, patient=photograph.patient.identifier)
    run_jobs()
    assert on_disk(camera) == sorted(before - erased)

    _, [unmasked] = store.load(lesions.graded[1:2])
    assert put(lesions.study, "cameras/eidon", LEFT_HALF).status_code == 200
    assert not with_features(camera)
    run_jobs()
    assert on_disk(camera) == lesions.graded[1:]
    _, [masked] = store.load(lesions.graded[1:2])
    assert not np.array_equal(masked, unmasked)


@pytest.mark.slow
def test_a_patch_model_also_has_a_say_on_picks_that_were_not_shortlisted(lesions):
    lesions.study.configure(policy="disagreements", supply="batch")
    lesions.plan(strategy="random")
    assert not lesions.run_round().picks.filter(photograph__requests__model_number=1).exists()
    second = lesions.run_round()
    assert second.picks.filter(photograph__requests__model_number=1).exists()
    assert "graded or queued photographs" in second.notes["features"]
