"""The jobs page and its API, and what pages and probes say of workers."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.models import AuditEntry
from jobs.dispatch import stop
from jobs.heartbeat import report_alive
from jobs.models import Job, Queue, Status, Worker

EVERY_ROLE = [*Queue.values, Worker.SWEEP]


@pytest.fixture
def steps(study):
    """Of a round whose first has failed."""
    study.add()
    study.maria.post("rounds/", {"camera": "eidon"})
    steps = Job.objects.order_by("pk")
    stop(steps.filter(after=None), Status.FAILED, "The <b>disk</b> is full.")
    return steps


def statuses(jobs):
    return list(jobs.values_list("status", flat=True))


def alive(*roles):
    for pid, role in enumerate(roles, 1):
        report_alive(role, pid)


def test_the_page_retries_a_round_from_any_of_its_steps_and_cancels_it_again(study, steps):
    page = study.root.get("/jobs/", status="failed").text
    assert "The &lt;b&gt;disk&lt;/b&gt; is full." in page
    assert ("Round: embed" in page, "Round: train" in page) == (True, False)
    assert "is queued again" in study.root.send(f"/jobs/{steps.last().pk}/retry/").text
    assert study.maria.get("rounds/").json()[0]["status"] == "queued"
    assert set(steps.values_list("status", "error")) == {("queued", "")}

    study.root.send(f"/jobs/{steps.first().pk}/cancel/")
    assert set(statuses(steps)) == {"cancelled"}
    trail = AuditEntry.objects.filter(actor="root").order_by("pk")
    assert [entry.action for entry in trail] == ["job.retried", "job.cancelled"]


def test_a_task_that_only_an_earlier_release_had_is_listed_by_its_name(study):
    Job.objects.create(task="learning.gone", queue=Queue.SHORT, status=Status.DONE)
    assert ">learning.gone<" in study.root.get("/jobs/").text


def test_a_round_is_not_retried_once_a_newer_one_has_run(study, steps):
    old = steps.first()
    study.maria.post("rounds/", {"camera": "eidon"})
    Job.objects.filter(status=Status.QUEUED).update(status=Status.DONE)
    refused = study.root.post(f"/api/v1/jobs/{old.pk}/retry/")
    assert (refused.status_code, "newer work" in refused.json()["detail"]) == (409, True)
    assert "queued" not in statuses(steps)


def test_the_api_lists_jobs_and_refuses_what_makes_no_sense(study, steps):
    [job] = study.root.get("/api/v1/jobs/", status="failed").json()["results"]
    assert job["task"] == "learning.embed"
    replies = [
        study.root.post(f"/api/v1/jobs/{job['id']}/{action}/")
        for action in ("cancel", "retry", "retry", "cancel")
    ]
    assert [reply.status_code for reply in replies] == [409, 200, 409, 200]
    assert [reply.json()["status"] for reply in replies[1::2]] == ["queued", "cancelled"]


def test_pages_tell_managers_when_no_worker_is_alive_and_grading_goes_on(study):
    study.add()
    alive(*EVERY_ROLE)
    assert "Background work" not in study.maria.open().text
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert "No worker is alive, so" in study.maria.open().text
    assert "No worker is alive" not in study.alice.open().text
    assert study.root.get("/api/v1/workers/").json()["workers"] == []
    assert study.alice.grade()


@pytest.mark.parametrize(("absent", "said"), [("long", "for long jobs"), ("sweep", "The sweep")])
def test_the_server_is_ready_without_a_worker_and_says_which_is_missing(db, client, absent, said):
    alive(*(role for role in EVERY_ROLE if role != absent))
    reply = client.get("/readyz", headers={"Host": "10.1.2.3:8000"})
    assert (reply.status_code, said in reply.json()["detail"]) == (200, True)


def test_metrics_are_off_without_a_token_and_tell_how_long_a_job_has_waited(study, settings):
    assert study.root.get("/metrics").status_code == 404
    settings.METRICS_TOKEN = "token"
    Job.objects.create(queue=Queue.SHORT)
    Job.objects.update(created_at=timezone.now() - timedelta(seconds=100))
    text = study.root.client.get("/metrics", headers={"Authorization": "Bearer token"}).text
    assert 'retiloop_job_wait_seconds{queue="short"} 10' in text
    assert 'retiloop_job_wait_seconds{queue="long"} 0.0' in text
    assert 'retiloop_workers{role="long"} 0.0' in text
