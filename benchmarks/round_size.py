"""How many labels frequent rounds save against rare ones and random picking, on the real cameras.

It replays the loop as `simulate` does, on the same folds for every size of round.
"""

from itertools import islice

import numpy as np

from benchmarks.cameras import parser_for, prepare
from learning.simulation.results import with_interval
from methods.learners.linear import RidgeModel
from methods.selection.learning_curves import mean_of_runs
from methods.selection.replay import compact, folds, replay
from methods.selection.strategies.registry import DEFAULT_STRATEGY, RANDOM

STEP = 75
"""Every size of round divides it, so that all are compared with the same numbers of labels."""
SCHEDULES = {
    "random picks": (RANDOM, STEP, False),
    "a round every 75": (DEFAULT_STRATEGY, 75, False),
    "a round every 25": (DEFAULT_STRATEGY, 25, False),
    "automatic, every 25": (DEFAULT_STRATEGY, 25, True),
    "automatic, every 5": (DEFAULT_STRATEGY, 5, True),
}
BUDGETS = {"idrid": 150, "deepdrid": 300}


def curve(fold, outputs, budget, strategy, size, automatic):
    """The AUROC after every `STEP` labels."""
    rounds = STEP // size
    models = replay(RidgeModel, fold, outputs, strategy, size, automatic=automatic)
    return [fold.auroc(model) for _, model in islice(models, rounds - 1, budget // size, rounds)]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--prevalence", type=float, help="thin the pool to this share referable")
    options = parser.parse_args()
    outputs, cameras = prepare(options.home, "quick")
    for name, labels in cameras.items():
        runs = [
            compact(fold)
            for seed in options.seeds
            for fold in folds(labels, seed, options.prevalence)
        ]
        aurocs = {
            schedule: np.array([curve(fold, outputs, BUDGETS[name], *how) for fold in runs])
            for schedule, how in SCHEDULES.items()
        }
        print(f"{name}: AUROC after every {STEP} labels, and its mean gain")
        for schedule, ours in aurocs.items():
            print(f"  {schedule}: {ours.mean(axis=0).round(4)}")
            for other in list(aurocs)[: min(3, list(aurocs).index(schedule))]:
                gain = mean_of_runs((ours - aurocs[other]).mean(axis=1))
                print(f"    over {other}: {with_interval(gain, 4)}", flush=True)


if __name__ == "__main__":
    main()
