import os
import signal

import pytest
import requests

from tests.support.processes import alive, descendants, libraries, linux, running
from tests.support.serving import DRAWN_STUDY, ended, grade, preview, run_round
from tests.support.site import Site, wait_for


@linux
def test_workers_run_a_round_with_torch_and_faiss_apart_and_neither_in_the_web(any_site):
    any_site.environment["RETILOOP_WORKER_IDLE_SECONDS"] = "600"
    any_site.python(DRAWN_STUDY)
    api = any_site.serve().api("maria")
    round = run_round(api)
    assert (round["status"], round["version"]["number"]) == ("done", 1)
    assert round["notes"]["select"].startswith("Queued 6 photographs: ")
    assert "picked as the most informative (omedal)" in round["notes"]["select"]
    assert requests.get(f"{any_site.url}/api/v1/schema/", timeout=30).json()["info"]["title"]

    assert [libraries(pid) for pid in running(any_site, "worker long")] == [{"torch"}]
    assert [libraries(pid) for pid in running(any_site, "worker short")] == [{"faiss"}]
    assert [libraries(pid) for pid in running(any_site, "gunicorn")] == [set()] * 3


@linux
def test_a_dead_worker_is_restarted_and_ctrl_c_leaves_no_process(site):
    site.python("from tests.support.cast import Study; Study().add()")
    grade(site.serve().api("alice"))
    [first] = wait_for(lambda: running(site, "worker short"), what="a grade to wake the picker")
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: running(site, "worker short") not in ([], [first]), what="a new worker")
    assert "already serving" in site.run("serve", "--port", "0", check=False).stderr

    processes = descendants(site.server.pid)
    site.stop()
    assert site.server.returncode == 0
    assert not any(map(alive, processes))
    assert "superuser" not in site.log.read_text()


@linux
def test_workers_come_for_work_and_leave_when_idle_without_a_warning(tmp_path):
    def no_worker():
        return not running(site, " worker ")

    with Site(tmp_path / "home", RETILOOP_WORKER_IDLE_SECONDS="1") as site:
        site.python("from tests.support.cast import Study; Study()")
        maria = site.serve().api("maria")
        assert no_worker()
        assert ended(maria, preview(maria))["status"] == "done"
        wait_for(no_worker, what="the worker to leave")
        assert ended(maria, preview(maria))["status"] == "done"
        wait_for(no_worker, what="the second worker to leave")
        assert maria.get("/readyz").json() == {"ready": True, "detail": ""}
        assert len(site.log.read_text().splitlines()) == 1


@linux
def test_even_kill_9_of_serve_leaves_no_process(site):
    processes = descendants(site.migrated().serve().server.pid)
    site.server.kill()
    wait_for(lambda: not any(map(alive, processes)), 20, "its children to end")


def test_run_round_needs_no_server(site):
    site.python(DRAWN_STUDY)
    lines = site.run("run_round", "study", "--camera", "eidon").stdout.splitlines()
    assert lines[:2] == ["Analysed 16 new photographs.", "Trained model 1 on 10 photographs."]
    assert lines[-1] == "Round 1 of eidon is done."
    workers = "from jobs.models import Job; print(len(set(Job.objects.values_list('worker'))))"
    assert site.python(workers) == "2\n"


def test_a_database_that_a_newer_version_migrated_is_refused(site):
    site.python("""
        from django.db import connection
        from django.db.migrations.recorder import MigrationRecorder
        MigrationRecorder(connection).record_applied("annotation", "9999_to_come")
    """)
    refused = site.run("add_project", "eyes", check=False)
    assert (refused.returncode, refused.stderr[:15]) == (1, "A newer version")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RETILOOP_LEASE_SECONDS", "soon"),
        ("DATABASE_URL", "mysql://x"),
        ("DATABASE_URL", "postgresql://eyes:hunter2/+@127.0.0.1:1/eyes"),
        ("REDIS_URL", "redis://:hunter2/+@127.0.0.1:1/0"),
        ("RETILOOP_URL", "eyes"),
        ("RETILOOP_SECRET_KEY", "hunter2"),
    ],
)
def test_a_malformed_setting_stops_start_up_and_names_itself(tmp_path, name, value):
    refused = Site(tmp_path, **{name: value}).run("add_project", "eyes", check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"{name} is malformed")
    assert "hunter2" not in refused.stderr
