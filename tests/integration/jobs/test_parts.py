"""A job that is split among workers."""

import pytest

from annotation.models import User
from jobs.dispatch import enqueue, stop, sweep
from jobs.models import Job, Queue, Status
from jobs.registry import task
from jobs.runner import run_job
from tests.support.cast import run_jobs

pytestmark = pytest.mark.django_db


@task("test.whole", "Share out", queue=Queue.LONG)
def whole(attempt, *, names):
    if not attempt.parts:
        attempt.split("test.part", [{"name": name} for name in names], total=len(names))
    else:
        User.objects.create(username="+".join(part["name"] for part in attempt.parts))


@task("test.part", "Do a part", queue=Queue.LONG)
def part(attempt, *, name):
    if name == "bad":
        raise ValueError("It is a bad part.")
    attempt.progress(1, 1)


def split(*names):
    job = enqueue("test.whole", names=names)
    following = enqueue("test.part", name="following", after=job)
    run_job(job.pk)
    return job, following, list(job.parts.order_by("pk"))


def state(job):
    job.refresh_from_db()
    return job.status, job.done, job.error


def test_it_shows_its_parts_progress_and_goes_on_after_the_last():
    job, following, [first, second] = split("a", "b")
    assert set(Job.objects.ready()) == {first, second}
    run_job(second.pk)
    sweep()
    assert (state(job), User.objects.count()) == (("running", 1, ""), 0)
    run_jobs()
    assert (state(job), state(following)[0]) == (("done", 2, ""), "done")
    assert User.objects.get().username == "a+b"


def test_a_failed_part_fails_it_and_cancels_the_rest():
    job, following, [_, other] = split("bad", "b")
    run_jobs()
    assert state(job) == ("failed", 0, "It is a bad part.")
    assert state(other)[0] == state(following)[0] == "cancelled"


def test_cancelling_it_cancels_its_parts():
    job, _, _ = split("a", "b")
    stop(Job.objects.filter(pk=job.pk), Status.CANCELLED)
    assert set(Job.objects.values_list("status", flat=True)) == {"cancelled"}
