"""Embedding in chunks, for all workers."""

import io
from dataclasses import asdict

import pytest
from django.core.management import call_command

from inference.encoders.recipe import Recipe
from jobs.heartbeat import report_alive
from jobs.models import Job, Queue
from learning.embeddings import extraction
from learning.management.commands import embed_pool
from learning.models import Embedding
from tests.support.cast import run_jobs


@pytest.fixture
def pool(clinic, monkeypatch):
    """Of ten photographs, with two workers alive. The last has lost its file."""
    monkeypatch.setattr(extraction, "SHARD_ROWS", 2)
    monkeypatch.setattr(extraction, "WORTH_SHARING", 1)
    clinic.plan(recipes=[asdict(Recipe("resnet18.a1_in1k", size=32, stage=1))])
    for pid in (1, 2):
        report_alive(Queue.LONG, pid)
    photographs = clinic.study.add_many(10)
    photographs[-1].original.delete(save=False)
    return [photograph.pk for photograph in photographs]


def chunks():
    return [part.arguments["ids"] for part in Job.objects.exclude(whole=None).order_by("pk")]


def test_a_round_gives_each_worker_as_many_chunks_and_sums_them_up(clinic, pool):
    note = clinic.run_round().notes["embed"]
    assert list(map(len, chunks())) == [2, 2, 2, 2, 1, 1]
    assert sorted(pk for chunk in chunks() for pk in chunk) == pool
    assert note == (
        f"Analysed 9 new photographs. 1 stored files could not be read (photograph {pool[-1]})."
    )


def test_embed_pool_goes_in_waves_to_the_end_and_tries_a_lost_file_once(pool, monkeypatch):
    # A process of its own could not see this test's database.
    monkeypatch.setattr(
        embed_pool, "finish", lambda job, _: run_jobs() or Job.objects.get(pk=job.pk)
    )
    said = io.StringIO()
    call_command("embed_pool", "study", "--camera", "eidon", stdout=said)
    assert said.getvalue() == "9 of the pool's 10 are embedded.\n"
    assert list(map(len, chunks())) == [2, 2, 2, 2, 1, 1]
    assert sorted(Embedding.objects.values_list("photograph", flat=True)) == pool[:-1]
