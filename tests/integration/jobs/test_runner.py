import os
from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from annotation.models import User
from jobs.dispatch import MAX_DEATHS, enqueue, stop, sweep, take_back
from jobs.models import Job, Queue, Status
from jobs.registry import task
from jobs.runner import run_job

pytestmark = pytest.mark.django_db


@task("test.write", "Write", queue=Queue.SHORT)
def write(attempt, *, name, meanwhile=None):
    if meanwhile == "taken over" and attempt.number == 1:
        fall_silent()
        sweep()
        run_job(attempt.job_id)
    elif meanwhile == "cancelled":
        stop(Job.objects.all(), Status.CANCELLED)
    elif meanwhile == "stopped" and attempt.number <= MAX_DEATHS:
        take_back([os.getpid()])
    elif meanwhile == "error":
        raise OSError("No space left on device")
    with attempt.writing():
        User.objects.create(username=f"{name}-{attempt.number}")


def fall_silent():
    Job.objects.filter(status="running").update(heartbeat_at=timezone.now() - timedelta(minutes=2))


def written():
    return list(User.objects.order_by("pk").values_list("username", flat=True))


def states():
    return list(Job.objects.order_by("pk").values_list("status", "error"))


def test_a_message_delivered_twice_runs_the_job_once():
    job = enqueue("test.write", name="a")
    run_job(job.pk)
    run_job(job.pk)
    assert (written(), states()) == (["a-1"], [("done", "")])


def test_a_job_waits_for_the_one_before_it():
    first = enqueue("test.write", name="a")
    second = enqueue("test.write", name="b", after=first)
    for job in (second, first, second):
        run_job(job.pk)
    assert written() == ["a-1", "b-1"]


def test_a_failure_keeps_its_reason_and_cancels_what_waits():
    first = enqueue("test.write", name="a", meanwhile="error")
    enqueue("test.write", name="c", after=enqueue("test.write", name="b", after=first))
    run_job(first.pk)
    assert states() == [("failed", "No space left on device"), ("cancelled", ""), ("cancelled", "")]


def test_a_superseded_attempts_writes_are_refused():
    run_job(enqueue("test.write", name="a", meanwhile="taken over").pk)
    assert (written(), states()) == (["a-2"], [("done", "")])


def test_a_cancelled_job_writes_nothing_more():
    run_job(enqueue("test.write", name="a", meanwhile="cancelled").pk)
    assert (written(), states()) == ([], [("cancelled", "")])


def test_a_job_whose_workers_keep_dying_ends_as_failed():
    enqueue("test.write", name="a")
    for attempt in range(1, MAX_DEATHS + 1):
        assert states() == [("queued", "")]
        Job.objects.update(status="running", attempt=attempt)
        fall_silent()
        sweep()
    assert states() == [("failed", "Its worker died 3 times. It may have run out of memory.")]


def test_an_orderly_stop_hands_the_job_back_and_is_no_death():
    job = enqueue("test.write", name="a", meanwhile="stopped")
    for _ in range(MAX_DEATHS + 1):
        assert states() == [("queued", "")]
        run_job(job.pk)
    assert (written(), Job.objects.get().deaths) == (["a-4"], 0)


def test_a_lock_admits_one_unfinished_job():
    first = enqueue("test.write", name="a", lock="x")
    with pytest.raises(IntegrityError), transaction.atomic():
        enqueue("test.write", name="b", lock="x")
    run_job(first.pk)
    assert enqueue("test.write", name="b", lock="x").status == "queued"
