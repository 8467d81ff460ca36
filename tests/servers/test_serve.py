import os
import signal
from pathlib import Path

import pytest
import requests

from tests.support.site import Site, wait_for

DRAWN_STUDY = """
    from imaging.drawing import draw_fundus
    from learning.rounds import change_plan
    from tests.support.cast import NORMAL, SEVERE, Study
    study = Study()
    small = {"backbone": "resnet18.a1_in1k", "size": 128}
    change_plan(actor=None, project=study.project, recipes=[small])
    for seed in range(16):
        photograph = study.add(draw_fundus(seed=seed, dr=seed % 2 * 3, size=160))
        if seed < 10:
            study.import_grades(photograph.pk, SEVERE if seed % 2 else NORMAL)
"""
linux = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")


def descendants(pid):
    children = [
        int(child)
        for listing in Path(f"/proc/{pid}/task").glob("*/children")
        for child in listing.read_text().split()
    ]
    return [*children, *(each for child in children for each in descendants(child))]


def running(site, word):
    pids = descendants(site.server.pid)
    return [pid for pid in pids if word in Path(f"/proc/{pid}/cmdline").read_text()]


def libraries(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    return {name for name in ("torch", "faiss") if f"/{name}/" in maps}


def run_round(api):
    started = api.post("projects/study/rounds/", json={"camera": "eidon"})
    assert started.status_code == 202

    def ended():
        reply = api.get(f"projects/study/rounds/{started.json()['id']}/").json()
        return reply["status"] not in ("queued", "running") and reply

    return wait_for(ended, what="the round")


@linux
def test_workers_run_a_round_with_torch_and_faiss_apart_and_neither_in_the_web(any_site):
    any_site.python(DRAWN_STUDY)
    api = any_site.serve().api("maria")
    round = run_round(api)
    assert (round["status"], round["version"]["number"]) == ("done", 1)
    assert round["notes"]["select"].startswith("Queued 6 photographs: ")
    assert "picked by omedal" in round["notes"]["select"]
    assert requests.get(f"{any_site.url}/api/v1/schema/", timeout=30).json()["info"]["title"]

    assert [libraries(pid) for pid in running(any_site, "--queues=long")] == [{"torch"}]
    assert [libraries(pid) for pid in running(any_site, "--queues=short")] == [{"faiss"}]
    assert [libraries(pid) for pid in running(any_site, "gunicorn")] == [set()] * 3


@linux
def test_a_dead_worker_is_restarted_and_ctrl_c_leaves_no_process(site):
    site.serve()
    [first] = running(site, "--queues=long")
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: running(site, "--queues=long") not in ([], [first]), what="a new worker")
    assert "already serving" in site.run("serve", "--port", "0", check=False).stderr

    processes = descendants(site.server.pid)
    site.stop()
    assert site.server.returncode == 0
    assert [pid for pid in processes if Path(f"/proc/{pid}/fd/0").exists()] == []


def test_run_round_needs_no_server(site):
    site.python(DRAWN_STUDY)
    lines = site.run("run_round", "study", "--camera", "eidon").stdout.splitlines()
    assert lines[:2] == ["Embedded 16 new photographs.", "Trained model 1 on 10 photographs."]
    assert lines[-1] == "Round 1 of eidon is done."


@pytest.mark.parametrize(
    ("name", "value"),
    [("RETILOOP_LEASE_SECONDS", "soon"), ("DATABASE_URL", "mysql://x"), ("RETILOOP_URL", "eyes")],
)
def test_a_malformed_setting_stops_start_up_and_names_itself(tmp_path, name, value):
    refused = Site(tmp_path, **{name: value}).run("add_project", "eyes", check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"{name} is malformed")
