"""How fast a large camera's predictions and embeddings are exported, and in how much memory.

Every photograph has three attributes and a stored vector of 3,072 random numbers, and the model is
a ridge. A command's time includes its start, and its memory is the peak of its largest process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.exporting import download, peak_megabytes
from tests.support.site import Site

WIDTH, LABELS = 3072, 200
COMMANDS = {
    "predictions, first time": "export_predictions study --output {folder}/p.csv",
    "predictions, again": "export_predictions study --output {folder}/p.csv",
    "embeddings": "export_embeddings study {folder}/e.npz",
}
DOWNLOADS = ["cameras/eidon/predictions.csv", "cameras/eidon/embeddings.npz"]


def build(size):
    """Run inside the site. Only a few photographs keep their labels, so that training is quick."""
    import numpy as np

    from annotation.chunks import in_chunks
    from annotation.models import Camera
    from benchmarks import large_project
    from inference.encoders.recipe import Recipe
    from jobs.models import Job
    from jobs.runner import Attempt
    from learning.embeddings.extraction import SHARD_ROWS
    from learning.embeddings.store import Store
    from learning.rounds.lifecycle import change_plan, start_round
    from tests.support.cast import run_jobs

    large_project.build(size, graded=2, half_read=0, queued=False)
    camera, rng = Camera.objects.get(), np.random.default_rng(0)
    photographs = camera.photographs.all()
    photographs.update(
        attributes={"age": "61", "sex": "F", "visual_acuity": "6/9"}, modality="colour"
    )
    later = photographs.labelled().order_by("pk").values("pk")[LABELS:]
    photographs.filter(pk__in=later).update(state="pool", consensus=None)
    attempt = Attempt(Job.objects.create(status="running").pk, 0)
    for ids in in_chunks(
        list(photographs.order_by("draw").values_list("pk", flat=True)), SHARD_ROWS
    ):
        Store(camera, Recipe()).add(attempt, ids, rng.random((len(ids), WIDTH), np.float32))
    attempt.row.delete()
    change_plan(
        actor=None, project=camera.project, recipes=[Recipe()], learner="ridge", strategy="random"
    )
    start_round(actor=None, camera=camera)
    run_jobs()


def run(site, command):
    """The seconds that it took, on the clock and of the processor, and its peak in megabytes."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "retiloop", *command.split(), "--camera", "eidon"]
    process = subprocess.Popen(arguments, env=site.environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "home") as site:
            site.python(f"from benchmarks.exporting_predictions import build; build({size})")
            for name, command in COMMANDS.items():
                seconds, used, peak = run(site, command.format(folder=folder))
                figures = f"{seconds:.1f} s, {used:.1f} s of CPU, {peak:.0f} MB"
                print(f"{size:>9,} rows, {name}: {figures}", flush=True)
            api = site.serve().api("maria")
            time.sleep(5)  # The workers are still starting.
            for address in DOWNLOADS:
                seconds, _ = download(api, address)
                peak = peak_megabytes(site)
                print(f"{size:>9,} rows, {address}: {seconds:.1f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
