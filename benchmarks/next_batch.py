"""From the answer to a batch's last grade until the next batch is in the queue, on a live server.

The project is that of `benchmarks.large_round`, and two graders read it through the API.
"""

import argparse
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.checkouts import Checkout, add_first_release
from tests.support.site import DATABASE, ROOT, wait_for

LABELS = 25
"""A new project's pace. The first release has to be told."""
ANSWERS = {"gradable": "yes", "dr": "0", "dme": "no", "other": "no"}
SECONDS_A_GRADE = 0.05
TRAINED_ON = 30
"""Scoring takes as long whatever the patch model has learned from."""
SHORTLIST = 240
"""A real one has 180. This one is not refilled, and must last for three rounds."""


def add_patch_model():
    """Runs inside the site: what a round of the default preset leaves, from synthetic features."""
    from django.db import transaction

    from annotation.models import Camera
    from jobs.models import Job
    from jobs.runner import Attempt
    from learning.embeddings.store import Store
    from learning.rounds.lifecycle import cancel_round, start_round
    from learning.rounds.patch_features import _shortlist
    from learning.rounds.presets import PATCHES
    from learning.training.train import train_for_round

    camera, rng = Camera.objects.get(), np.random.default_rng(0)
    with transaction.atomic():  # No worker is to see its jobs.
        cancel_round(actor=None, round=(round := start_round(actor=None, camera=camera)))
    job, field = Job.objects.create(status="running"), np.hypot(*np.ogrid[-16:16, -16:16]) < 16
    attempt, labelled = Attempt(job.pk, 0), camera.photographs.training().labelled()
    for pk in [*labelled.values_list("pk", flat=True)[:TRAINED_ON], *_shortlist(round, SHORTLIST)]:
        grid = rng.integers(-20, 20, (1, 32, 32, 384)) * field[:, :, None]
        Store(camera, PATCHES).add(attempt, [pk], grid)
    train_for_round(attempt, round)
    job.delete()


def build(checkout):
    site = checkout.site("home")
    if not site.home.exists():
        site.evaluate(f"build({checkout.size})", checkout.root / "benchmarks/large_round.py")
    return site


def grade(api):
    assignment = api.post("projects/study/queue/next/").json()["id"]
    api.post(f"assignments/{assignment}/grade/", json={"answers": ANSWERS}).raise_for_status()


def notes_at_end(manager, round_id):
    def read():
        return manager.get(f"projects/study/rounds/{round_id}/").json()

    wait_for(lambda: read()["status"] not in ("queued", "running"), 600, pause=0.3)
    return read()["notes"]


def time_round(site, graders):
    """The seconds, and the round's id."""
    with closing(sqlite3.connect(site.home / DATABASE, timeout=30)) as database:

        def newest():
            return database.execute("SELECT max(round_id) FROM learning_pick").fetchone()[0]

        before = newest()
        for grader in graders * LABELS:
            time.sleep(SECONDS_A_GRADE)
            grade(grader)
        start = time.perf_counter()
        assert newest() == before, "The round began early."
        wait_for(lambda: newest() != before, 300, "the next batch", pause=0.02)
        return time.perf_counter() - start, newest()


def time_rounds(title, site, people, repeats, *, cancel=False):
    manager, *graders = people
    times = []
    for _ in range(repeats):
        seconds, pk = time_round(site, graders)
        times.append(f"{seconds:.2f} s")
        if cancel:  # The labelled photographs have no patch features to train on.
            manager.post(f"projects/study/rounds/{pk}/cancel/")
        note = notes_at_end(manager, pk)["select"]
    print(f"{title}: {', '.join(times)}. {note}", flush=True)


def measure(title, site, *, also_default):
    with site:
        people = [site.api(name) for name in ("maria", "alice", "bob")]
        site.serve()
        for person in people:
            person.url = site.url
        manager, plan = people[0], "projects/study/plan/"
        manager.patch(plan, json={"preset": "quick", "labels_per_round": 0}).raise_for_status()
        first = manager.post("projects/study/rounds/", json={"camera": "eidon"}).json()
        assert "select" in notes_at_end(manager, first["id"])
        manager.patch(plan, json={"labels_per_round": LABELS}).raise_for_status()
        time_rounds(f"{title}, quick preset", site, people, 2)
        if also_default:
            default = {"preset": "lesions", "labels_per_round": None}
            manager.patch(plan, json=default).raise_for_status()
            site.evaluate("add_patch_model()", Path(__file__))
            time_rounds(f"{title}, default settings", site, people, 3, cancel=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="photographs in the project")
    add_first_release(parser)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the built projects")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as threads:
        roots = {"ours": ROOT} | ({"old": options.first_release} if options.first_release else {})
        folder = options.keep or Path(scratch)
        checkouts = (Checkout(root, folder / name, options.size) for name, root in roots.items())
        ours, *old = threads.map(build, checkouts)
        measure("Now", ours, also_default=True)
        for site in old:
            measure("First release", site, also_default=False)


if __name__ == "__main__":
    main()
