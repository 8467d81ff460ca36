"""A new camera's AUROC by round, from a starter that has seen only the other camera."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.cameras import CAMERAS, parser_for, prepare, starter_without
from learning.simulation.results import with_interval
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, count_positives
from methods.learners.linear import RidgeModel
from methods.learners.patch_model import PatchModel
from methods.selection.batch import Candidates, choose
from methods.selection.learning_curves import mean_of_runs
from methods.selection.replay import folds
from methods.selection.shortlist import rescore, shortlist, shortlist_length
from methods.selection.strategies.registry import DEFAULT_STRATEGY, RANDOM

BATCH, ROUNDS = 20, 5


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--cameras", nargs="+", choices=CAMERAS, default=CAMERAS)
    options = parser.parse_args()
    _, pooled = prepare(options.home, "quick")
    outputs, patches = prepare(options.home, "lesions")
    for name in options.cameras:
        starter, areas = starter_without(name, options.home), defaultdict(list)
        for seed in options.seeds:
            for fold, quick in zip(
                folds(patches[name], seed), folds(pooled[name], seed), strict=True
            ):
                for count, model in replay(fold, quick.pool, outputs, starter):
                    areas[count].append(fold.auroc(model))
        print(name)
        for count, runs in areas.items():
            gains = mean_of_runs(np.subtract(runs, areas[0]).tolist())
            area = with_interval(mean_of_runs(runs), 4)
            print(f"  {count:>3} labels: {area}, a gain of {with_interval(gains, 4)}", flush=True)


def replay(fold, pooled, outputs, starter):
    """Yield the count of labels and their model after each round.

    As on a server, a round picks before it trains. So its shortlist, and the patch model that
    rescores it, know the labels of one batch fewer than the quick model does.
    """
    rng, grids = np.random.default_rng(fold.seed), fold.pool
    taken, drawn = np.zeros((2, len(grids)), bool)
    model, listed = starter, None
    for _ in range(ROUNDS + 1):
        labelled, free = replace(pooled, representative=drawn).where(taken), np.flatnonzero(~taken)
        quick = fit_best(RidgeModel, outputs, labelled, labelled.where(slice(0))).fit.model
        vectors = pooled.vectors[free]
        ranked = quick.probabilities(vectors) if REFERABLE in quick.heads else {}
        candidates = Candidates(len(free), ranked, vectors.__getitem__)
        upcoming = free[shortlist(candidates, shortlist_length(BATCH), rng)]
        rows = np.flatnonzero(np.isin(free, upcoming if listed is None else listed))
        candidates = rescore(candidates, rows, model.probabilities(grids.vectors[free[rows]]))
        positives = count_positives(outputs, labelled.truth)
        batch = choose(DEFAULT_STRATEGY, candidates, labelled.vectors, positives, (BATCH, 0), rng)

        own = replace(grids, representative=drawn).where(taken)
        model = fit_best(PatchModel, outputs, own, own.where(slice(0)), starter=starter).fit.model
        yield len(own), model
        for choice in batch:
            taken[free[choice.row]], drawn[free[choice.row]] = True, choice.strategy == RANDOM
        listed = upcoming


if __name__ == "__main__":
    main()
