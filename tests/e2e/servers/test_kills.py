"""kill -9, of each process that `serve` runs, in the middle of its work."""

import json
import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
import requests

from tests.support.cast import NORMAL
from tests.support.importing import picture
from tests.support.processes import linux, running
from tests.support.serving import ended, import_zip, start_round, start_together, tokens
from tests.support.site import Site, wait_for

pytestmark = linux

POOL, TO_GRADE, EPOCHS = 260, 40, 20
STUDIES = f"""
    from learning.rounds.lifecycle import change_plan
    from tests.support.cast import NORMAL, ROLES, SEVERE, Study
    reading = Study("reading", roles={{name: ROLES[name] for name in ("alice", "bob", "dave")}})
    reading.add_many({TO_GRADE})
    study = Study(roles={{"maria": ROLES["maria"]}})
    recipes = [{{"backbone": "resnet18.a1_in1k", "size": 32, "stage": 2}}]
    tune = {{"epochs": {EPOCHS}, "batch_size": 2}}
    change_plan(actor=None, project=study.project, recipes=recipes, fine_tune=tune, batch_size=5)
    for split, count in ("train", 20), ("validation", 10):
        for index, photograph in enumerate(study.add_many(count, split=split)):
            study.import_grades(photograph.pk, SEVERE if index % 2 else NORMAL)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("kills") / "home", RETILOOP_SILENCE_SECONDS="9") as site:
        yield site.migrated().serve()


@pytest.fixture(scope="module")
def people(site):
    root, maria, *graders = tokens(site, STUDIES, "root", "maria", "alice", "bob", "dave")
    return SimpleNamespace(root=root, maria=maria, graders=graders)


def query(site, sql):
    with closing(sqlite3.connect(site.home / "retiloop.sqlite3", timeout=30)) as database:
        return database.execute(sql).fetchall()


def count(site, rows):
    return query(site, f"SELECT count(*) FROM {rows}")[0][0]


def kill_worker(site, task, when="1", by=signal.SIGKILL):
    """Once it is running this task, with that condition in SQL. Waits until the job is let go."""
    sql = f"SELECT id, worker FROM jobs_job WHERE task = '{task}' AND status = 'running'"
    [(job, name)] = wait_for(lambda: query(site, f"{sql} AND {when}"), what=task, pause=0.02)
    os.kill(int(name.rpartition(":")[2]), by)
    wait_for(lambda: (job, name) not in query(site, sql), what="the job to be taken back")
    return job


@pytest.fixture(scope="module")
def interrupted_import(site, people):
    """Its worker is stopped in good order once, and then killed."""
    address, stored = (
        import_zip(people.maria, "eidon", POOL),
        "(SELECT count(*) FROM annotation_photograph)",
    )
    for by in signal.SIGTERM, signal.SIGKILL:
        further = f"{stored} > {count(site, 'annotation_photograph') + 5}"
        job = kill_worker(site, "annotation.import_zip", further, by)
    return job, ended(people.maria, address)


def test_an_import_goes_on_after_its_workers_death_and_stores_each_file_once(
    site, interrupted_import
):
    job, reply = interrupted_import
    assert reply["status"] == "done"
    assert query(site, f"SELECT attempt, deaths FROM jobs_job WHERE id = {job}") == [(3, 1)]
    sql = "SELECT name, original FROM annotation_photograph WHERE name NOT LIKE 'IMG%'"
    stored = {name: (site.home / "files" / file).read_bytes() for name, file in query(site, sql)}
    assert stored == {f"{number}.jpg": picture(f"eidon{number}") for number in range(POOL)}


def test_a_round_killed_while_tuning_and_embedding_makes_one_whole_version_and_batch(
    site, people, interrupted_import
):
    address = start_round(people.maria)
    two_epochs = "(SELECT json_array_length(losses) FROM learning_tuning) > 2"
    tune = kill_worker(site, "learning.tune", two_epochs)
    [[so_far]] = query(site, "SELECT losses FROM learning_tuning")
    chunk = kill_worker(site, "learning.embed_chunk", "(SELECT count(*) FROM learning_shard) = 1")
    assert (count(site, "learning_modelversion"), count(site, "learning_pick")) == (0, 0)

    round = ended(people.maria, address)
    assert (round["status"], round["version"]["number"]) == ("done", 1)
    assert query(site, f"SELECT deaths FROM jobs_job WHERE id IN ({tune}, {chunk})") == [(1,), (1,)]
    losses, so_far = round["tunings"][0]["losses"], json.loads(so_far)
    assert (len(losses), losses[: len(so_far)]) == (EPOCHS + 1, so_far)
    assert count(site, "learning_embedding") == POOL + 30
    assert count(site, "learning_shard") == 2
    assert count(site, "learning_pick WHERE purpose = 'batch'") == 5
    assert count(site, "annotation_readingrequest WHERE purpose = 'batch'") == 5


def test_a_job_that_keeps_dying_fails_with_its_reason(site, people):
    address = import_zip(people.maria, "nidek", POOL)
    for _ in range(3):
        kill_worker(site, "annotation.import_zip")
    reply = ended(people.maria, address)
    assert (reply["status"], reply["error"][:24]) == ("failed", "Its worker died 3 times.")


def test_every_grade_acknowledged_around_the_web_servers_death_is_there_once(site, people):
    acknowledged, cut_off = [], []

    def insist(api, path, **body):
        while True:
            try:
                reply = api.post(path, json=body)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                cut_off.append(path)
                time.sleep(0.1)
            else:
                assert reply.status_code in (200, 201), reply.text
                return reply.json()

    def read(api):
        while assignment := insist(api, "projects/reading/queue/next/")["id"]:
            insist(api, f"assignments/{assignment}/grade/", answers=NORMAL)
            acknowledged.append(assignment.replace("-", ""))

    with ThreadPoolExecutor() as threads:
        readers = threads.map(read, people.graders)
        for grades in (15, 50):
            wait_for(lambda at=grades: len(acknowledged) >= at, 60, pause=0.01)
            os.killpg(os.getpgid(running(site, "gunicorn")[0]), signal.SIGKILL)
        list(readers)

    sql = (
        "SELECT assignment_id FROM annotation_grade JOIN annotation_reading r ON r.id = reading_id"
    )
    assert sorted(pk for [pk] in query(site, sql) if pk) == sorted(acknowledged)
    assert len(acknowledged) == 2 * TO_GRADE
    assert cut_off


def test_two_managers_start_the_same_round_at_once_and_one_runs(site, people):
    before = count(site, "learning_round")
    replies = start_together([people.maria, people.root])
    assert [reply.status_code for reply in replies] == [202, 409]
    assert count(site, "learning_round") == before + 1
    people.maria.post(f"projects/study/rounds/{replies[0].json()['id']}/cancel/")
