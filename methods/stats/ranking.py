"""How well scores rank, whatever the threshold: AUROC, AUPRC and the equal error rate.

A replicate of the bootstrap only reweights patients. Scores are therefore sorted once, and the
counts at every threshold are one sparse product with the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from methods.stats.bootstrap import patient_weights
from methods.stats.estimates import FEW_EVENTS, Figure, IntervalMethod, around, auroc, exact

CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Scored:
    """Bool `labels`, their `scores` and their patients, each (n,)."""

    labels: np.ndarray
    scores: np.ndarray
    groups: np.ndarray

    @cached_property
    def patients(self) -> tuple[int, int]:
        """How many have a positive row, and how many a negative one."""
        return len(np.unique(self.groups[self.labels])), len(np.unique(self.groups[~self.labels]))

    @property
    def clustered(self) -> bool:
        return len(np.unique(self.groups)) < len(self.groups)


@dataclass(frozen=True, eq=False)
class Ranking:
    auroc: Figure
    auprc: Figure
    """Average precision: the steps of the curve, with no interpolation."""
    eer: Figure
    positive_patients: int
    resampled_auprc: np.ndarray


def rankings(targets: Sequence[Scored]) -> list[Ranking | None]:
    """Each target's figures, from the same replicates. None for one without both classes."""
    rankable = [each for each in targets if min(each.patients)]
    if not rankable:
        return [None] * len(targets)
    patients = np.unique(np.concatenate([each.groups for each in rankable]))
    ladders = [_Ladder(each, patients) for each in rankable]
    drawn = [
        [each.figures(weights) for each in ladders] for weights in patient_weights(len(patients))
    ]
    found = {
        each: _ranking(each, ladder.figures(np.ones((len(patients), 1)))[:, 0], replicates)
        for each, ladder, replicates in zip(
            rankable, ladders, np.concatenate(drawn, -1), strict=True
        )
    }
    return [found.get(each) for each in targets]


def mean_average_precision(labels: Sequence[Ranking]) -> Figure:
    """The mean average precision of labels that were ranked together."""
    auprcs = [each.auprc for each in labels]
    value, n = float(np.mean([each.value for each in auprcs])), max(each.n for each in auprcs)
    if all(each.method == IntervalMethod.BOOTSTRAP for each in auprcs):
        error = float(np.nanstd(np.mean([each.resampled_auprc for each in labels], axis=0)))
        return Figure(**vars(around(value, error, n)), method=IntervalMethod.BOOTSTRAP)
    # Every label weighs the same, so the rarest ones decide what the mean is worth.
    worth = len(labels) ** 2 / sum(1 / each.positive_patients for each in labels)
    return Figure(**vars(exact(value, worth, n)), method=IntervalMethod.EXACT)


def curves(scored: Scored) -> dict[str, list[float]]:
    """Sensitivity, specificity and PPV from the highest threshold down, thinned for a plot."""
    _, steps = np.unique(-scored.scores, return_inverse=True)
    hits, alarms = (
        np.bincount(steps, weights=each).cumsum() for each in (scored.labels, ~scored.labels)
    )
    travelled = np.floor((hits / hits[-1] + alarms / alarms[-1]) * CURVE_POINTS / 2)
    kept = np.diff(travelled, prepend=-1) > 0
    points = {
        "sensitivity": hits / hits[-1],
        "specificity": 1 - alarms / alarms[-1],
        "ppv": hits / (hits + alarms),
    }
    return {name: values[kept].round(4).tolist() for name, values in points.items()}


class _Ladder:
    """For each distinct score of a positive, highest first, who is at it and just above it."""

    def __init__(self, scored: Scored, patients: np.ndarray) -> None:
        labels, falling = scored.labels, -scored.scores
        rungs, owners = np.unique(falling[labels]), patients.searchsorted(scored.groups)
        places, tied = rungs.searchsorted(falling), np.isin(falling, rungs)

        def counts(rows: np.ndarray) -> "scipy.sparse.csr_array":
            cells = np.ones(rows.sum(), np.float32), (places[rows], owners[rows])
            return scipy.sparse.csr_array(cells, shape=(len(rungs) + 1, len(patients)))

        self.positives, self.negatives = counts(labels), counts(~labels)
        self.ties = counts(~labels & tied)

    def figures(self, weights: np.ndarray) -> np.ndarray:
        """(3, replicates) AUROC, AUPRC and EER, under `weights` (patients, replicates)."""
        gained, ties = self.positives @ weights, self.ties @ weights
        hits, alarms = gained.cumsum(axis=0), (self.negatives @ weights).cumsum(axis=0)
        positives, negatives = hits[-1], alarms[-1]

        # A replicate that lacks a class has no figures.
        with np.errstate(invalid="ignore", divide="ignore"):
            beaten = np.einsum("kr,kr->r", gained, alarms - ties / 2)
            precision = np.einsum("kr,kr->r", gained, hits / np.maximum(hits + alarms, 1))
            # The ROC curve crosses the equal errors on this rung's own segment, or just before it.
            crossing = (hits * negatives + alarms * positives >= positives * negatives).argmax(0)
            at = crossing, np.arange(weights.shape[1])
            rise, run = gained[at] / positives, ties[at] / negatives
            missed, alarmed = 1 - hits[at] / positives + rise, alarms[at] / negatives - run
            along = np.where(missed > alarmed, (missed - alarmed) / (rise + run), 0)
            eer = missed - along * rise
            return np.array([1 - beaten / (positives * negatives), precision / positives, eer])


def _ranking(scored: Scored, values: np.ndarray, replicates: np.ndarray) -> Ranking:
    n, positives, fewer = len(scored.labels), scored.patients[0], min(scored.patients)
    delong = auroc(scored.labels, scored.scores, scored.groups)
    assert delong, "It has both classes."
    area = Figure(**vars(delong), method=IntervalMethod.DELONG)
    _, precision, eer = values.clip(0, 1).tolist()
    errors = np.nanstd(replicates, axis=1).tolist()
    if min(eer, 1 - eer) * fewer < FEW_EVENTS or min(errors) < 1e-6:
        auprc = Figure(**vars(exact(precision, positives, n)), method=IntervalMethod.EXACT)
        equal = Figure(**vars(exact(eer, fewer, n)), method=IntervalMethod.EXACT)
    else:
        resampled, auprc, equal = (
            Figure(**vars(around(value, error, n)), method=IntervalMethod.BOOTSTRAP)
            for value, error in zip([delong.value, precision, eer], errors, strict=True)
        )
        area = resampled if scored.clustered else area
    return Ranking(area, auprc, equal, positives, replicates[1])
