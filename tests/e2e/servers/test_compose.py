"""Several machines: the compose file's services, with files in S3 and no folder in common."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import redis
import requests
from prometheus_client.parser import text_string_to_metric_families

from inference.encoders.weights import PINS
from tests.support import services
from tests.support.cast import NORMAL
from tests.support.compose import DOCKERFILE, SECRETS, Stack, configure, fresh_secrets
from tests.support.importing import picture
from tests.support.receiver import Receiver
from tests.support.serving import (
    ended,
    grade,
    import_zip,
    preview,
    signed_in,
    start_round,
    start_together,
    tokens,
)
from tests.support.site import ROOT, wait_for

USUAL, BACKBONE = "resnet50.a1_in1k", "resnet18.a1_in1k"
STUDY = f"""
    from learning.rounds.lifecycle import change_plan
    from tests.support.cast import NORMAL, ROLES, SEVERE, Study
    study = Study(roles={{name: ROLES[name] for name in ("maria", "alice")}})
    recipes = [{{"backbone": "{BACKBONE}", "size": 64, "stage": 2}}]
    change_plan(actor=None, project=study.project, recipes=recipes, batch_size=5)
    for index, photograph in enumerate(study.add_many(20)[:10]):
        study.import_grades(photograph.pk, SEVERE if index % 2 else NORMAL)
"""


@pytest.fixture(scope="module")
def compose(need):
    return need(shutil.which("docker-compose"), "docker-compose on PATH")


@pytest.fixture(scope="module")
def stack(need, compose, tmp_path_factory):
    with Stack() as stack:
        stack.s3 = services.S3(need(shutil.which("weed"), "SeaweedFS's weed on PATH"))
        settings = stack.enter_context(stack.s3) | {
            "RETILOOP_SILENCE_SECONDS": 9,
            "RETILOOP_METRICS_TOKEN": "for prometheus",
            "HF_HUB_OFFLINE": 1,
        }
        stack.up(
            tmp_path_factory.mktemp("stack"),
            settings,
            compose=compose,
            postgresql=need(services.postgresql_programs(), "a PostgreSQL server"),
            redis=need(shutil.which("redis-server"), "redis-server on PATH"),
        )
        yield stack


@pytest.fixture(scope="module")
def people(stack):
    root, maria, alice = tokens(stack.web, STUDY, "root", "maria", "alice")
    return SimpleNamespace(root=root, maria=maria, alice=alice, page=signed_in(stack.web, "maria"))


@pytest.fixture(scope="module")
def carried(tmp_path_factory):
    """The weights, as the manual says to fetch them on a machine that is connected."""
    folder = tmp_path_factory.mktemp("connected")
    line = re.search(r"^hf download .*", (ROOT / "docs/operating.md").read_text(), re.M)[0]
    _, *arguments = line.replace(USUAL, BACKBONE).replace(PINS[USUAL].revision, "main").split()
    subprocess.run([Path(sys.executable).with_name("hf"), *arguments], cwd=folder, check=True)
    return folder / "weights"


@pytest.fixture
def weights(stack, carried):
    folders = [worker.home / "weights" for worker in stack.long]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(carried, folder, symlinks=True)
    return folders


def query(stack, sql):
    with psycopg.connect(stack.postgresql.address) as connection:
        return connection.execute(sql).fetchall()


def graded(stack):
    sql = "SELECT assignment_id::text FROM annotation_grade g JOIN annotation_reading r"
    return [pk for [pk] in query(stack, f"{sql} ON r.id = reading_id ORDER BY g.id") if pk]


@pytest.mark.parametrize("missing", SECRETS)
def test_the_file_has_no_default_secret(compose, tmp_path, missing):
    settings = fresh_secrets() | {"RETILOOP_URL": "https://eyes.example.org", missing: ""}
    refused = configure(compose, tmp_path, settings)
    assert refused.returncode != 0
    assert f"{missing} is missing a value" in refused.stderr


def test_the_file_is_valid_and_exposes_only_the_web_on_loopback(compose, tmp_path):
    settings = fresh_secrets() | {"RETILOOP_URL": "https://eyes.example.org"}
    defined = json.loads(configure(compose, tmp_path, settings).stdout)["services"]
    ports = [(name, port["host_ip"]) for name in defined for port in defined[name].get("ports", ())]
    assert ports == [("web", "127.0.0.1")]
    assert [name for name in defined if defined[name].get("profiles")] == ["gpu"]
    assert defined["gpu"]["command"] == defined["long"]["command"]
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.M) == ["retiloop"]


def test_the_receiver_and_the_watcher_run_where_the_settings_say(compose, tmp_path):
    settings = fresh_secrets() | {
        "RETILOOP_URL": "https://eyes.example.org",
        "RETILOOP_DICOM_ADDRESS": "192.0.2.7:104",
        "RETILOOP_WATCH_ROOT": "/mnt/cameras",
    }
    defined = json.loads(configure(compose, tmp_path, settings, "*").stdout)["services"]
    [port], [_, folder] = defined["receive"]["ports"], defined["watch"]["volumes"]
    assert (port["host_ip"], port["published"]) == ("192.0.2.7", "104")
    inside = defined["receive"]["environment"]
    assert inside["RETILOOP_DICOM_ADDRESS"] == f"0.0.0.0:{port['target']}"
    assert inside["DATABASE_URL"] == defined["web"]["environment"]["DATABASE_URL"]
    assert folder["source"] == folder["target"] == "/mnt/cameras"
    assert folder["read_only"]


def test_services_that_start_together_migrate_once_and_pass_their_health_checks(stack):
    applied = query(stack, "SELECT app, name FROM django_migrations")
    assert len(applied) == len(set(applied)) > 0
    assert [
        name for name, each in stack.containers.items() if "Traceback" in each.log.read_text()
    ] == []
    assert "Make the first admin" in stack.web.log.read_text()
    assert stack.web.healthy()
    assert stack.containers["sweep"].healthy()


def test_the_sweep_sends_webhooks(people):
    with Receiver() as receiver:
        settings = {"url": receiver.url, "events": ["round.finished"]}
        webhook = people.root.post("webhooks/", json=settings).json()
        people.root.post(f"webhooks/{webhook['id']}/test/")
        wait_for(lambda: receiver.received)
        people.root.delete(f"webhooks/{webhook['id']}/")
    assert receiver.events(webhook["secret"]) == [("webhook.test", {"webhook": webhook["id"]})]


def test_the_databases_log_quotes_no_row(stack):
    with pytest.raises(psycopg.errors.NotNullViolation, match="HN-4711"):
        query(stack, "INSERT INTO annotation_patient (identifier) VALUES ('HN-4711')")
    log = stack.postgresql.folder / "log"
    wait_for(lambda: "violates not-null constraint" in log.read_text())
    assert "HN-4711" not in log.read_text()


def test_a_round_without_its_backbone_says_so_and_goes_on_once_it_is_carried_in(
    stack, people, weights
):
    for folder in weights:
        folder.rename(folder.with_name("away"))
    address = start_round(people.maria)
    failed = ended(people.maria, address)
    assert (failed["status"], failed["step"]) == ("failed", "embed")
    assert f"Could not load the backbone {BACKBONE}" in people.page.get("/projects/study/").text

    for folder in weights:
        shutil.rmtree(folder, ignore_errors=True)
        folder.with_name("away").rename(folder)
    [job] = people.root.get("jobs/", params={"status": "failed"}).json()["results"]
    assert people.root.post(f"jobs/{job['id']}/retry/").status_code == 200
    assert ended(people.maria, address)["version"]["number"] == 1


def test_two_workers_share_a_pool_and_one_takes_over_when_the_other_dies(stack, people, weights):
    assert ended(people.maria, import_zip(people.maria, "nidek", 44))["status"] == "done"
    address = start_round(people.maria, "nidek")
    parts = "SELECT status, worker, deaths FROM jobs_job WHERE whole_id IS NOT NULL"
    names = {f":{worker.server.pid}": worker for worker in stack.long}

    def all_taken():
        taken = [row for row in query(stack, parts) if row[1]]
        return len({name for _, name, _ in taken}) == 2 and taken

    running = [name for status, name, _ in wait_for(all_taken, pause=0.02) if status == "running"]
    victim = names[running[-1][running[-1].rindex(":") :]]
    victim.server.send_signal(signal.SIGKILL)
    round = ended(people.maria, address)
    victim.start()

    assert (round["status"], round["notes"]["embed"]) == ("done", "Analysed 44 new photographs.")
    assert max(deaths for *_, deaths in query(stack, parts)) >= 1
    assert {name.partition("/")[0] for name in stack.s3.names()} >= {"originals", "embeddings"}
    assert not any((each.home / "files").exists() for each in stack.containers.values())
    assignment = people.alice.post("projects/study/queue/next/").json()
    assert people.alice.get(assignment["picture"]).content.startswith(b"\xff\xd8")


def test_two_managers_start_the_same_round_at_once_and_one_runs(stack, people, weights):
    short = stack.containers["short"]
    short.stop()  # Or it could finish the first round before a cold web process takes the second.
    first, second = start_together([people.maria, people.root])
    short.start()
    assert (first.status_code, second.status_code) == (202, 409)
    assert "still under way" in second.json()["detail"]
    assert ended(people.maria, f"projects/study/rounds/{first.json()['id']}/")["status"] == "done"


def test_grading_goes_on_without_redis_and_its_jobs_run_once_it_is_back(stack, people):
    with stack.redis.stopped():
        address, assignment = preview(people.maria), grade(people.alice)
        wait_for(lambda: "cannot reach the broker" in stack.readiness().text, pause=0.3)
        assert stack.readiness().status_code == 200
        assert "cannot reach the broker" in people.page.get("/projects/study/").text
        assert people.maria.get(address).json()["status"] == "queued"
    assert ended(people.maria, address)["status"] == "done"
    assert assignment in graded(stack)
    stack.wait_until_well()


def test_a_job_outlives_an_emptied_redis(stack, people):
    short = stack.containers["short"]
    short.stop()
    address = preview(people.maria)
    assert "No worker is alive for short jobs" in people.page.get("/projects/study/").text
    with redis.from_url(stack.web.environment["REDIS_URL"]) as broker:
        assert broker.llen("short")
        broker.flushall()
    short.start()
    assert ended(people.maria, address)["status"] == "done"


def test_without_postgresql_all_say_so_and_once_it_is_back_nothing_is_lost(stack, people):
    grade(people.alice)
    before = graded(stack)
    assignment = people.alice.post("projects/study/queue/next/").json()["id"]
    submit = {"url": f"assignments/{assignment}/grade/", "json": {"answers": NORMAL}}
    with stack.postgresql.stopped():
        replies = [people.alice.post(**submit), people.page.get("/"), stack.readiness()]
        for reply in replies:
            assert (reply.status_code, "database cannot be reached" in reply.text) == (503, True)
        assert requests.get(f"{stack.web.url}/healthz", timeout=60).status_code == 200
        refused = stack.web.run("export", "study", check=False)
        assert refused.stderr.startswith("The database cannot be opened")
    assert people.alice.post(**submit).status_code == 201
    assert graded(stack) == [*before, assignment]
    assert ended(people.maria, preview(people.maria))["status"] == "done"
    stack.wait_until_well()


def test_metrics_need_their_token_and_count_what_the_database_holds(stack, people):
    assert people.root.get("/metrics").status_code == 401
    reply = people.root.get("/metrics", headers={"Authorization": "Bearer for prometheus"})
    values = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }
    [[grades]] = query(stack, "SELECT count(*) FROM annotation_grade")
    assert values["retiloop_grades",] == grades
    assert values["retiloop_photographs", "final", "study"] == 10
    assert values["retiloop_workers", "sweep"] == values["retiloop_broker_up",] == 1
    assert values["retiloop_jobs", "failed", "screening"] == 0


def test_without_s3_a_picture_and_an_upload_say_so(stack, people):
    assignment = people.alice.post("projects/study/queue/next/").json()
    stack.s3.stop()  # For good, so this test comes last.
    files = {"file": ("late.jpg", picture("late"))}
    uploaded = people.maria.post(
        "projects/study/photographs/", data={"camera": "eidon"}, files=files
    )
    for reply in uploaded, people.alice.get(assignment["picture"]), stack.readiness():
        assert (reply.status_code, "file store cannot be reached" in reply.text) == (503, True)
