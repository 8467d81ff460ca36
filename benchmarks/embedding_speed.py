"""Full-size photographs from file to stored vector at 512 px, against a plain PyTorch pipeline.

The pipelines take turns, after a run each to warm up. Loading a network is not timed. Each has a
process of its own, since Retiloop's settings for threads and memory would help the others too.
A second table splits the time on one thread, beside ONNX Runtime and OpenVINO.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import django

from benchmarks.checkouts import add_first_release
from tests.support.site import ROOT

# This module loads no numerical library, since each reads its settings as it loads.
ORIGINALS_FOLDER = ROOT.parent / "shared" / "data" / "originals"
ORIGINALS = sorted(ORIGINALS_FOLDER.iterdir())
BACKBONE, SIZE = "resnet50.a1_in1k", 512


def plain_pipeline(output):
    """A full decode, torchvision's transforms, and all of ResNet-50 in float32, 8 at a time."""
    import numpy as np
    import timm
    import torch
    from PIL import Image
    from torchvision import transforms

    model = timm.create_model(BACKBONE, pretrained=True, num_classes=0).eval()
    prepare = transforms.Compose(
        [
            transforms.Resize((SIZE, SIZE)),
            transforms.ToTensor(),
            transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"]),
        ]
    )

    @torch.inference_mode()
    def run():
        batches = (ORIGINALS[start : start + 8] for start in range(0, len(ORIGINALS), 8))
        pixels = ([prepare(Image.open(file).convert("RGB")) for file in each] for each in batches)
        np.save(output, torch.cat([model(torch.stack(each)) for each in pixels]).numpy())

    return run


def first_release_pipeline(checkout):
    """From file to vector. It is spared the storing."""
    sys.path.insert(0, str(checkout))
    from inference.backbone import Embedder
    from inference.recipe import Recipe

    embedder = Embedder(Recipe())
    return lambda: list(embedder.embed(partial(file.open, "rb") for file in ORIGINALS))


def retiloop_pipeline(*, int8, spinning=False):
    """What a round's job does, from the stored originals to a shard and its rows."""
    from retiloop.threads import share_cores

    if not spinning:
        share_cores()
    django.setup()

    from annotation.models import Camera
    from inference.encoders.embedder import Embedder
    from inference.encoders.recipe import INT8_RESNET, Recipe
    from jobs.models import Job
    from jobs.runner import Attempt
    from learning.embeddings import extraction
    from learning.embeddings.store import Store

    recipe = INT8_RESNET if int8 else Recipe()
    store, warm = Store(Camera.objects.get(), recipe), Embedder(recipe)
    attempt = Attempt(Job.objects.create(status="running").pk, 0)

    def run():
        store.camera.shards.all().delete()
        with mock.patch("inference.encoders.embedder.Embedder", return_value=warm):
            extraction.embed_files(attempt, store, store.camera.photographs.all())
        assert store.camera.photographs.filter(store.embedded).count() == len(ORIGINALS)

    return run


def load(pipeline):
    global loaded
    loaded = pipeline()


def time_loaded():
    wall, processor = time.perf_counter(), time.process_time()
    loaded()
    return time.perf_counter() - wall, time.process_time() - processor


def take_turns(pipelines, runs):
    """For each pipeline, its (wall, processor) seconds in each run."""
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        processes = [
            stack.enter_context(ProcessPoolExecutor(1, spawn, load, (each,))) for each in pipelines
        ]
        turns = [[each.submit(time_loaded).result() for each in processes] for _ in range(1 + runs)]
    return zip(*turns[1:], strict=True)


def compare_pipelines(options):
    from benchmarks.cameras import enter

    with tempfile.TemporaryDirectory() as folder:
        site = enter(Path(folder) / "home")
        site.run("add_project", "study")
        site.run("import_photographs", "study", ORIGINALS_FOLDER, "--camera", "mixed")
        pipelines = {"Plain": partial(plain_pipeline, Path(folder) / "plain.npy")}
        if options.first_release:
            pipelines["Release 0.1.0"] = partial(
                first_release_pipeline, options.first_release.resolve()
            )
        pipelines["Retiloop, unquantised"] = partial(retiloop_pipeline, int8=False)
        pipelines["Retiloop, int8"] = partial(retiloop_pipeline, int8=True)
        if options.spinning:
            pipelines["The same, spinning"] = partial(retiloop_pipeline, int8=True, spinning=True)
        timings = take_turns(pipelines.values(), options.runs)

    print(f"{len(ORIGINALS)} photographs, {options.runs} runs")
    plain = None
    for name, runs in zip(pipelines, timings, strict=True):
        rates = [len(ORIGINALS) / wall for wall, _ in runs]
        rate = statistics.median(rates)
        cost = 1000 * statistics.median(processor for _, processor in runs) / len(ORIGINALS)
        plain_rate, plain_cost = plain = plain or (rate, cost)
        print(
            f"{name}: {rate:.2f} a second ({min(rates):.2f} to {max(rates):.2f}), "
            f"{rate / plain_rate:.2f} times the plain rate; {cost:.0f} ms of processor time each, "
            f"{plain_cost / cost:.2f} times as fast by that",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    add_first_release(parser)
    parser.add_argument("--spinning", action="store_true", help="also with torch's own waiting")
    parser.add_argument("--only", choices=["pipelines", "engines"])
    options = parser.parse_args()
    if options.only != "engines":
        compare_pipelines(options)
    if options.only != "pipelines":
        from benchmarks.embedding_engines import compare_engines

        compare_engines(ORIGINALS)


if __name__ == "__main__":
    main()
