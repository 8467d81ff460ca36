"""A model in ONNX against the server's own, on each real camera's held-out photographs."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cameras import parser_for, prepare
from benchmarks.model_quality import recommendations, train
from inference.bundle import Bundle
from inference.encoders.recipe import IN_FLOAT32
from inference.onnx_bundle import OnnxBundle
from inference.onnx_export import to_onnx
from methods.learners.examples import REFERABLE
from methods.selection.replay import folds


def in_onnx(bundle):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model.onnx")).write_bytes(to_onnx(bundle))
        return OnnxBundle.open(file)


def compare(screener, *embeddings):
    server, laptop = (screener.look(np.stack(list(each))) for each in embeddings)
    moves = {
        name: abs(each - laptop.probabilities[name]) for name, each in server.probabilities.items()
    }
    median, most = np.percentile(moves[REFERABLE], [50, 100])
    print(f"  Referable differs by {median:.5f} (median), and at most {most:.5f}")
    print(f"  Any probability differs by at most {np.max(list(moves.values())):.5f}")
    differing = recommendations(screener, server) != recommendations(screener, laptop)
    print(f"  Differing recommendations: {differing.sum()} of {len(differing)}", flush=True)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="lesions", choices=["lesions", "quick"])
    parser.add_argument("--float32", action="store_true", help="the same heads, unrounded networks")
    parser.add_argument("--photographs", type=int, default=40, help="of each camera")
    options = parser.parse_args()
    outputs, cameras = prepare(options.home, options.preset)

    from annotation.models import Photograph, Project
    from annotation.photographs.originals import open_original

    recipes = Project.objects.get().plan.model_recipes
    if options.float32:
        recipes = [replace(each, backbone=each.backbone + IN_FLOAT32) for each in recipes]
    for name, labels in cameras.items():
        held_out = next(iter(folds(labels, options.seeds[0]))).test.ids
        screener = train(outputs, labels.where(~np.isin(labels.ids, held_out)), None)
        drawn = np.random.default_rng(0).permutation(held_out)[: options.photographs]
        test = labels.where(np.isin(labels.ids, drawn))
        sources = [partial(open_original, Photograph.objects.get(pk=pk)) for pk in test.ids]
        bundle = Bundle.of([(recipe, None) for recipe in recipes], screener, {})
        server = bundle.embed(sources, None) if options.float32 else test.vectors
        print(name, flush=True)
        compare(screener, server, in_onnx(bundle).embed(sources, None))


if __name__ == "__main__":
    main()
