"""The int8 ResNet against the unquantised one: features, held-out probabilities and decisions.

A model is trained on each kind of vector, as a round of the quick preset trains it.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.cameras import parser_for, prepare
from benchmarks.model_quality import recommendations, train
from inference.encoders.embedder import Embedder
from inference.encoders.recipe import INT8_RESNET
from learning.simulation.results import with_interval
from methods.learners.examples import REFERABLE
from methods.selection.learning_curves import mean_of_runs
from methods.selection.replay import folds
from methods.stats.estimates import rate


def in_int8(labels, file):
    from annotation.models import Photograph
    from annotation.photographs.originals import open_original

    if not file.exists():
        photographs = Photograph.objects.in_bulk(labels.ids.tolist())
        sources = [partial(open_original, photographs[pk]) for pk in labels.ids]
        np.save(file, np.stack(list(Embedder(INT8_RESNET).embed(sources))))
    return replace(labels, vectors=np.load(file))


def held_out(outputs, labels, rows):
    """The probabilities of `referable` and the recommendations, by a model of the other rows."""
    screener = train(outputs, labels.where(~rows), None)
    opinions = screener.look(labels.vectors[rows])
    return opinions.probabilities[REFERABLE], recommendations(screener, opinions)


def compare(outputs, exact, int8, seeds):
    vectors = exact.vectors.astype(float)
    varying = vectors.std(axis=0) > 0
    noise = (int8.vectors - vectors).std(axis=0)[varying] / vectors.std(axis=0)[varying]
    print(f"  Noise in the median feature, against its spread: {np.median(noise):.1%}")

    areas, parts = defaultdict(list), []
    for fold in (fold for seed in seeds for fold in folds(exact, seed)):
        rows = np.isin(exact.ids, fold.test.ids)
        (before, said), (after, says) = (held_out(outputs, each, rows) for each in (exact, int8))
        old, new = (roc_auc_score(exact.truth[REFERABLE][rows], each) for each in (before, after))
        for name, area in {"unquantised": old, "int8": new, "difference": new - old}.items():
            areas[name].append(area)
        parts.append((np.abs(after - before), says != said, exact.groups[rows]))
    for name, values in areas.items():
        print(f"  AUROC, {name}: {with_interval(mean_of_runs(values), 4)}")
    moves, changed, groups = map(np.concatenate, zip(*parts, strict=True))
    median, high = np.percentile(moves, [50, 99])
    print(f"  Probabilities move by {median:.4f} (median), {high:.4f} (99th percentile)")
    share = rate(changed, groups)
    print(f"  Recommendations changed: {share.value:.1%} ({share.low:.1%}–{share.high:.1%})")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--photographs", type=int, default=400, help="of each camera")
    options = parser.parse_args()
    outputs, cameras = prepare(options.home, "quick")
    for name, labels in cameras.items():
        drawn = np.random.default_rng(0).permutation(len(labels))[: options.photographs]
        sample = labels.where(np.sort(drawn))
        print(f"{name}: {len(sample):,} photographs", flush=True)
        file = options.home / f"{name}-{INT8_RESNET.key}-{len(sample)}.npy"
        compare(outputs, sample, in_int8(sample, file), options.seeds)


if __name__ == "__main__":
    main()
