"""What bfloat16 costs against float32: AUROC, and how far one model's probabilities move.

The second is why a machine without bfloat16 imitates it, which is measured last.
"""

from functools import partial
from unittest import mock

import numpy as np
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.cameras import CAMERAS, parser_for
from benchmarks.sheets import folds, read_sheet
from inference.encoders.embedder import Embedder
from inference.encoders.recipe import Recipe
from methods.learners.linear import fit_head

SAMPLE = 30


def embedder_on(precision):
    """As Retiloop builds it on a CPU whose native precision this is."""
    with mock.patch("inference.encoders.embedder.cpu_precision", return_value=precision):
        return Embedder(Recipe())


def embedded(paths, precision, file):
    if not file.exists():
        embedder = Embedder(Recipe(), precision=getattr(torch, precision))
        np.save(file, np.stack(list(embedder.embed(partial(path.open, "rb") for path in paths))))
    return np.load(file)


def scores(vectors, exact, examples, seeds):
    """The mean AUROC; and for heads fitted to `vectors`, how `exact` changes each probability."""
    areas, moves = [], []
    for seed in seeds:
        for training, test in folds(examples, seed):
            head = fit_head(vectors[training.numbers], training.labels, training.groups)
            own, other = (
                expit(each[test.numbers] @ head.weights + head.bias) for each in (vectors, exact)
            )
            areas.append(roc_auc_score(test.labels, own))
            moves.append(np.abs(own - other))
    return np.mean(areas), np.concatenate(moves)


def between_machines(paths, vectors, examples, seed):
    """How one fold's head moves from a CPU with bfloat16 to one that imitates it, on a sample."""
    training, test = next(folds(examples, seed))
    head = fit_head(vectors[training.numbers], training.labels, training.groups)
    sample = [partial(paths[n].open, "rb") for n in test.numbers[:: len(test) // SAMPLE][:SAMPLE]]
    native, imitated = (
        expit(np.stack(list(embedder_on(each).embed(sample))) @ head.weights + head.bias)
        for each in (torch.bfloat16, torch.float32)
    )
    return np.abs(native - imitated)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--cameras", nargs="+", choices=CAMERAS, default=CAMERAS)
    options = parser.parse_args()
    options.home.mkdir(parents=True, exist_ok=True)
    for camera in options.cameras:
        paths, examples = read_sheet(camera)
        vectors = {
            precision: embedded(paths, precision, options.home / f"{camera}-{precision}.npy")
            for precision in ("float32", "bfloat16")
        }
        for precision, each in vectors.items():
            area, moves = scores(each, vectors["float32"], examples, options.seeds)
            median, high, most = np.percentile(moves, [50, 99, 100])
            print(
                f"{camera}, {len(examples):,} photographs, {precision}: AUROC {area:.4f}; in "
                f"float32 its probabilities move by {median:.4f} (median), {high:.4f} (99th "
                f"percentile), {most:.4f} (most)",
                flush=True,
            )
        moves = between_machines(paths, vectors["bfloat16"], examples, options.seeds[0])
        print(
            f"{camera}, {len(moves)} photographs: with bfloat16 imitated, probabilities move by "
            f"{np.median(moves):.4f} (median), {moves.max():.4f} (most)"
        )


if __name__ == "__main__":
    main()
