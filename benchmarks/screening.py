"""A warm screening request through a real `serve`, against the time that embedding alone takes.

The two take turns on the same full-size files. Then the requests are sent during a fine-tune.
"""

import argparse
import random
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

from benchmarks.cameras import DATA, enter
from inference.encoders.embedder import Embedder
from tests.support.site import PASSWORD, wait_for

ORIGINALS = sorted((DATA / "originals").iterdir())
SCREENINGS = "projects/study/screenings/"


def build(site, folder, labels, preset):
    """A camera whose model is promoted. How good it is makes no difference to the time."""
    from annotation.models import Project
    from learning.models import ModelVersion
    from learning.versions.promotion import promote

    folder.mkdir()
    for path in random.sample(sorted((DATA / "idrid" / "train").iterdir()), labels):
        shutil.copy(path, folder)
    sheet = DATA / "idrid" / "labels.csv"
    site.run("add_user", "maria", "--admin", "--password-stdin", input=PASSWORD)
    site.run("add_project", "study")
    site.run("set_model", "study", "--preset", preset)
    # A fine-tune needs validation patients of both classes.
    Project.objects.update(seed=1, validation_share=0.4, test_share=0)
    site.run("import_photographs", "study", folder, "--camera", "idrid")
    site.run("import_grades", "study", sheet, "--camera", "idrid")
    site.run("run_round", "study", "--camera", "idrid")
    promote(actor=None, version=ModelVersion.objects.get(), reason="A benchmark")


def promoted_embedder():
    from learning.models import ModelVersion

    [recipe] = ModelVersion.objects.get().recipes
    return Embedder(recipe)


def request(api, paths):
    """From sending the files until the results are in hand."""
    files = [("files", (path.name, path.read_bytes())) for path in paths]
    start = time.perf_counter()
    reply = api.post(SCREENINGS, {"camera": "idrid", "patient": "one"}, files=files).json()
    while reply["status"] in ("queued", "running"):
        time.sleep(0.1)
        reply = api.get(f"{SCREENINGS}{reply['id']}/").json()
    assert [each["error"] for each in reply["results"]] == [""] * len(paths), reply
    return time.perf_counter() - start


def embedding(embedder, paths):
    start = time.perf_counter()
    list(embedder.embed(partial(path.open, "rb") for path in paths))
    return time.perf_counter() - start


def rest():
    """For a random time, so that requests meet the broker's polling at every phase."""
    time.sleep(random.uniform(0.3, 0.5))


def spread(seconds):
    median, high, highest = 1000 * np.quantile(seconds, [0.5, 0.95, 1])
    return f"median {median:.0f} ms, 95th percentile {high:.0f}, longest {highest:.0f}"


def warm_up(api, embedder):
    """Several at once, so that each of the web server's processes has had a request."""
    embedding(embedder, ORIGINALS[:1])
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(partial(request, api), ([path] for path in ORIGINALS[:6])))


def compare(api, embedder, size, runs):
    files, turns = cycle(ORIGINALS), []
    for _ in range(runs):
        paths = list(islice(files, size))
        rest()
        alone = embedding(embedder, paths)
        rest()
        turns.append((alone, request(api, paths)))
    alone, served = np.transpose(turns)
    print(f"{size} at a time, {runs} requests")
    print(f"  embedding: {spread(alone)}\n  request: {spread(served)}")
    print(f"  request less embedding: {spread(served - alone)}", flush=True)


def during_a_fine_tune(site, api, runs):
    site.run("set_model", "study", "--preset", "paper")
    started = api.post("projects/study/rounds/", json={"camera": "idrid"}).json()

    def tuning():
        round = api.get(f"projects/study/rounds/{started['id']}/").json()
        assert round["status"] in ("queued", "running"), round
        assert round["step"] == "tune", round["notes"]
        return any(each["epoch"] for each in round["tunings"])

    wait_for(tuning, 1800, "the first epoch")
    seconds = [request(api, [path]) for path in islice(cycle(ORIGINALS), runs)]
    assert tuning()
    print(f"1 at a time during a fine-tune, {runs} requests, all answered: {spread(seconds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="lesions", choices=["lesions", "quick"])
    parser.add_argument("--labels", type=int, default=120)
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder, enter(Path(folder) / "home") as site:
        build(site, Path(folder) / "train", options.labels, options.preset)
        api, embedder = site.serve().api("maria"), promoted_embedder()
        print(f"{torch.get_num_threads()} threads, {embedder.precision}")
        warm_up(api, embedder)
        for size in (1, 4):
            compare(api, embedder, size, options.runs)
        during_a_fine_tune(site, api, options.runs // 2)


if __name__ == "__main__":
    main()
