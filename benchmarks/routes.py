"""Every page and GET call of the API, at a small and a large size, with the slowest first.

    python -m benchmarks.routes --sizes 10000 100000

Routes are found in the URL configuration, and their filters and sorts in the links of pages. Half
of the photographs are graded, and all are embedded. A model is promoted, and has a report and
screenings. Times are processor time, of the second request unless the first took seconds.
"""

import argparse
import json
import re
import tempfile
from functools import partial
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl, urljoin, urlsplit

import numpy as np

from benchmarks.pages import Installation
from tests.support.site import ROOT

SHARD_ROWS = 2000
TOO_SLOW_TO_REPEAT = 2
VIEWERS = ["maria", "root", "alice"]
"""A route is timed for the first of these whom it admits."""


def furnish(count):
    """Runs inside the site. The vectors are made up, and the rest goes through the product."""
    from benchmarks import large_project, probe
    from learning.screening import intake
    from tests.support.cast import PROLIFERATIVE, run_jobs
    from tests.support.screening import OVERRIDE, retina, upload

    study = large_project.build(count)
    project, maria = study.project, study.maria
    probe.add_rulings(count // 20)
    split_and_audit(project)
    embed(project)

    def post(path, format="json", **fields):
        reply = maria.post(path, fields, format=format)
        assert reply.status_code < 300, reply.content
        run_jobs()

    post("rounds/", camera="eidon")
    post("versions/1/promote/", reason=OVERRIDE)
    post("reports/", camera="eidon")
    post("versions/1/heatmaps/", photograph=1)
    post("studies/", name="Study", readers=["dave"], sample=200)
    post("snapshots/", name="Snapshot", split="validation")
    study.add(patient="gone"), study.add(cohort="later")
    post("erasures/", patient="gone", confirm=True)
    study.alice.grade(PROLIFERATIVE)
    intake.WAIT_SECONDS = 0  # For a worker, and here there is none.
    for _ in range(1 + count // 5000):
        files = [upload(retina(), f"{number}.jpg") for number in range(20)]
        post("screenings/", camera="eidon", files=files, format="multipart")


def split_and_audit(project):
    """Hold out a quarter, and give the copied rows the audit entries that real ones have."""
    from django.db import connection
    from django.db.models import F

    lot = project.patients.annotate(lot=F("group") % 100)
    lot.filter(lot__lt=25).update(split="test")
    lot.filter(lot__lt=10).update(split="validation")
    project.photographs.labelled().update(drawn=True)
    with connection.cursor() as cursor:
        for action, table, photograph in [
            ("photograph.added", "annotation_photograph", "id"),
            ("grade.submitted", "annotation_grade", "id / 2"),
        ]:
            cursor.execute(
                "INSERT INTO annotation_auditentry "
                "(project_id, actor, action, photograph_id, details, created_at) "
                f"SELECT {project.pk}, 'alice', '{action}', {photograph}, '{{}}', created_at "
                f"FROM {table}"
            )


def embed(project):
    from dataclasses import asdict

    from inference.encoders.embedder import Embedder
    from jobs.models import Job
    from jobs.runner import Attempt
    from learning.embeddings.store import Store
    from learning.rounds.lifecycle import change_plan
    from tests.support.screening import TINY

    change_plan(actor=None, project=project, recipes=[asdict(TINY)])
    store, job = Store(project.cameras.get(), TINY), Job.objects.create(status="running")
    rows = list(project.photographs.values_list("pk", "consensus__targets__referable"))
    width = Embedder(TINY).embed_rendered([np.zeros((TINY.size, TINY.size, 3), np.uint8)]).shape[1]
    rng = np.random.default_rng(0)
    for start in range(0, len(rows), SHARD_ROWS):
        ids, findings = zip(*rows[start : start + SHARD_ROWS], strict=True)
        vectors = rng.standard_normal((len(ids), width), np.float32)
        vectors[:, 0] += [3 * (finding == "yes") for finding in findings]
        store.add(Attempt(job.pk, 0), ids, vectors)
    job.delete()


def addresses():
    """Each route's name and address. In a new database, the first of anything has the id 1."""
    from django.urls import NoReverseMatch, reverse

    from annotation.models import Assignment
    from tests.integration.frontend.test_routes import routes

    known = {"slug": "study", "camera": "eidon", "suffix": "csv"}
    assignment = Assignment.objects.filter(user__username="alice").latest("claimed_at").pk
    for name, parameters in routes():
        values = {each: known.get(each, 1) for each in parameters}
        try:
            yield name, reverse(name, kwargs=values)
        except NoReverseMatch:
            yield name, reverse(name, kwargs=values | {"id": assignment})


def linked_from(address, reply):
    """The page's links that have a query, named by their route and the query's parameters."""
    from django.urls import resolve

    for link in re.findall(r'(?:href|hx-get)="([^":]*\?[^"]+)"', getattr(reply, "text", "")):
        url = urlsplit(target := urljoin(address, unescape(link)))
        if not url.path.startswith("/static/"):
            parameters = "&".join(sorted(dict(parse_qsl(url.query))))
            yield f"{resolve(url.path).view_name}?{parameters}", target


def walk():
    """Runs inside the site. Prints each route's status, seconds and queries."""
    from benchmarks.probe import Visitor, cost_of

    visitors, waiting, found = list(map(Visitor, VIEWERS)), list(addresses()), {}
    for name, address in waiting:
        if name in found:
            continue
        for visitor in visitors:
            ask = partial(visitor.reply_to, address)
            seconds, queries, reply = cost_of(ask)
            if reply.status_code not in (403, 404):
                break
        if reply.status_code == 200 and seconds < TOO_SLOW_TO_REPEAT:
            seconds, queries, reply = cost_of(ask)
        found[name] = reply.status_code, seconds, queries
        if reply.get("Content-Type", "").startswith("text/html"):
            waiting += linked_from(address, reply)
    print(json.dumps(found))


def measure(home, size):
    site = Installation(ROOT, home)
    if not (furnished := home / "furnished").exists():
        site.python(f"from benchmarks.routes import furnish; furnish({size})")
        furnished.touch()
    return json.loads(site.python("from benchmarks.routes import walk; walk()"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--slowest", type=int, default=25, help="how many to list")
    parser.add_argument("--keep", type=Path, help="a folder for the sites, to use again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        walks = [measure(folder / f"routes-{size}", size) for size in options.sizes]
    largest = walks[-1]
    shown = [name for name, (status, *_) in largest.items() if status == 200]
    print("| Route |", *(f"{size:,} photographs |" for size in options.sizes))
    print("|---" * (1 + len(walks)) + "|")
    for name in sorted(shown, key=lambda name: -largest[name][1])[: options.slowest]:
        cells = ("{1:.2f} s, {2} queries".format(*w[name]) if name in w else "" for w in walks)
        print(f"| `{name}` |", *(f"{cell} |" for cell in cells))
    slow = sum(largest[name][1] > 0.5 for name in shown)
    print(f"\n{len(shown)} were timed, and {slow} took over half a second. These gave no page:")
    print(*(f"{n} ({s})" for n, (s, *_) in largest.items() if s not in (200, 405)), sep=", ")


if __name__ == "__main__":
    main()
