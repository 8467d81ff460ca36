"""Learning curves of several strategies over seeds and folds, and the labels that each saves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import scipy

from methods.learners.examples import Output
from methods.learners.interface import Learner
from methods.selection.replay import Fold, compact, replay
from methods.selection.strategies.registry import RANDOM
from methods.stats.estimates import TAIL, Estimate

RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Curves:
    """Its intervals cover the luck of folds and draws on these photographs, not another clinic."""

    labels: np.ndarray
    """(budgets,)"""
    aurocs: dict[str, np.ndarray]
    """(runs, budgets) for each strategy. Every strategy's run k is on the same fold."""

    def auroc(self, strategy: str) -> list[Estimate]:
        """Student's interval of a few runs can reach past the AUROC's range, so it is clipped."""
        means = map(mean_of_runs, self.aurocs[strategy].T)
        return [replace(each, low=max(each.low, 0.0), high=min(each.high, 1.0)) for each in means]

    def gain(self, strategy: str, over: str = RANDOM) -> list[Estimate]:
        return list(map(mean_of_runs, (self.aurocs[strategy] - self.aurocs[over]).T))

    def saved(self, strategy: str) -> list[Estimate]:
        """At each budget, how many fewer labels reach the AUROC that random has there.

        Both curves are smoothed alike, so a dip in random is no saving and random saves nothing
        against itself. It is minus infinity where the strategy's curve ends too low.
        """
        ours, random = self.aurocs[strategy], self.aurocs[RANDOM]

        def saving(runs: np.ndarray | slice) -> np.ndarray:
            theirs, mine = (_rising(curves[runs]) for curves in (random, ours))
            return self._labels_to_reach(theirs, theirs) - self._labels_to_reach(theirs, mine)

        resamples = np.random.default_rng(0).integers(len(ours), size=(RESAMPLES, len(ours)))
        bounds = np.quantile(list(map(saving, resamples)), [TAIL, 1 - TAIL], 0, method="nearest")
        rows = np.column_stack([saving(slice(None)), *bounds]).tolist()
        return [Estimate(value, low, high, len(ours)) for value, low, high in rows]

    def _labels_to_reach(self, goals: np.ndarray, curve: np.ndarray) -> np.ndarray:
        """Where a rising curve first reaches each goal, between the budgets on either side."""
        crossings = [
            np.interp(
                goal, curve[max(end - 1, 0) : end + 1], self.labels[max(end - 1, 0) : end + 1]
            )
            for goal, end in zip(goals, curve.searchsorted(goals), strict=True)
        ]
        return np.where(goals > curve[-1], np.inf, crossings)


def _rising(runs: np.ndarray) -> np.ndarray:
    """The nearest curve to the mean of these that never falls."""
    return scipy.optimize.isotonic_regression(runs.mean(axis=0)).x


def measure_curves(
    learner: Learner,
    folds: Iterable[Fold],
    outputs: Sequence[Output],
    strategies: Sequence[str],
    batch_size: int,
    most_labels: int,
) -> Curves:
    """Replay random and every other strategy on each fold, as far as the smallest pool goes."""
    runs: dict[str, list[list[float]]] = {name: [] for name in [RANDOM, *strategies]}
    for fold in map(compact, folds) if learner.rotation_invariant else folds:
        rounds = min(most_labels, len(fold.pool)) // batch_size
        for strategy, curves in runs.items():
            models = islice(replay(learner, fold, outputs, strategy, batch_size), rounds)
            curves.append([fold.auroc(model) for _, model in models])
    rounds = min(map(len, runs[RANDOM]))
    return Curves(
        batch_size * np.arange(1, rounds + 1),
        {name: np.array([curve[:rounds] for curve in curves]) for name, curves in runs.items()},
    )


def mean_of_runs(values: Sequence[float] | np.ndarray) -> Estimate:
    """With Student's interval."""
    n, mean = len(values), float(np.mean(values))
    margin = float(scipy.special.stdtrit(n - 1, 1 - TAIL) * np.std(values, ddof=1) / np.sqrt(n))
    return Estimate(mean, mean - margin, mean + margin, n)
