"""Lesion detectors, learned from the labels of whole photographs (multiple-instance learning).

A detector is a linear score of one patch. Its evidence in a photograph is the mean score of a few
of the strongest patches, so a small lesion is not drowned by the healthy retina around it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from methods import scipy
from methods.learners.patch_features import patches_of
from methods.learners.scale import Scale

STRONGEST = np.array([2, 8, 32])
"""How many patches each of a detector's means takes: for one lesion, a few, and many."""
MEMBERS, DETECTORS = 5, 32
"""The members of an ensemble, and the detectors of each."""
BATCH, EPOCHS, MOST_STEPS = 16, 14, 900
RATE, DECAY, DROPOUT = 3e-3, 3.0, 0.2
SCALE_SAMPLE = 64


@dataclass(frozen=True, eq=False)
class Detection:
    """What some detectors find among one photograph's patches."""

    evidence: np.ndarray
    """(detectors, means)"""
    places: np.ndarray
    """(detectors, k) Each one's strongest patches, the strongest first."""
    shares: np.ndarray
    """(k, means) The weight of each of those in each mean."""
    patches: int

    @classmethod
    def of(cls, detectors: np.ndarray, patches: np.ndarray) -> Self:
        """Apply `detectors` (detectors, channels) to `patches` (patches, channels)."""
        scores, counts = detectors @ patches.T, STRONGEST.clip(max=len(patches))
        places = np.argpartition(scores, -counts[-1], axis=1)[:, -counts[-1] :]
        strongest = np.take_along_axis(scores, places, axis=1)
        order = np.argsort(-strongest, axis=1)
        shares = ((np.arange(counts[-1])[:, None] < counts) / counts).astype(np.float32)
        evidence = np.take_along_axis(strongest, order, axis=1) @ shares
        return cls(evidence, np.take_along_axis(places, order, axis=1), shares, len(patches))

    def by_patch(self, weights: np.ndarray) -> "scipy.sparse.csr_array":
        """(detectors, patches) The weight of each score in a weighted sum of the evidence."""
        count, k = self.places.shape
        by_rank = weights.reshape(self.evidence.shape).astype(np.float32) @ self.shares.T
        entries = (by_rank.ravel(), self.places.ravel(), k * np.arange(count + 1))
        return scipy.sparse.csr_array(entries, shape=(count, self.patches))


@dataclass(frozen=True, eq=False)
class DetectorEnsemble:
    """Several small networks. Each has its own detectors, and weighs them for every output."""

    detectors: np.ndarray
    """(members × detectors, channels)"""
    weights: np.ndarray
    """(members, detectors × means, outputs)"""
    bias: np.ndarray
    """(members, outputs)"""

    def __post_init__(self) -> None:
        shapes = (MEMBERS * DETECTORS,), (MEMBERS, DETECTORS * len(STRONGEST), self.bias.shape[-1])
        if (self.detectors.shape[:-1], self.weights.shape) != shapes or not all(
            np.isfinite(each).all() for each in vars(self).values()
        ):
            raise ValueError("Its detectors and their weights are not finite, or do not fit.")

    def scores(self, grids: np.ndarray) -> np.ndarray:
        """(n, members, outputs) for n grids of patch features."""
        found = [Detection.of(self.detectors, patches_of(grid)).evidence for grid in grids]
        evidence = np.reshape(found, (len(grids), *self.weights.shape[:2])).astype(float)
        return np.einsum("nme,meo->nmo", evidence, self.weights) + self.bias


def fit_detectors(
    grids: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    start: DetectorEnsemble | None = None,
) -> DetectorEnsemble:
    """Regress `targets` (n, outputs), which are NaN where unknown, on n grids.

    `importance` (n, members) weighs each photograph for each member, and is 0 where the member must
    not see it. The members learn side by side, so that a photograph is read once for all of them.
    Weight decay pulls back to `start`, so a few labels adjust it and cannot undo it.
    """
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(grids))[:SCALE_SAMPLE]
    scale = Scale.of(np.concatenate([patches_of(grid) for grid in grids[sample]]))
    channels, outputs, width = len(scale.mean), targets.shape[1], DETECTORS * len(STRONGEST)
    spread = scale.spread / np.float32(channels**0.5)
    known = importance[:, :, None] * ~np.isnan(targets)[:, None]
    targets = np.nan_to_num(targets)[:, None]

    if start:
        detectors = _Parameter(start.detectors * spread, rest=start.detectors * spread)
        weights = _Parameter(start.weights, rest=start.weights)
    else:
        detectors = _Parameter(rng.uniform(-1, 1, (MEMBERS * DETECTORS, channels)) / channels**0.5)
        weights = _Parameter(rng.uniform(-0.3, 0.3, (MEMBERS, width, outputs)) / width**0.5)

    def detect(row: int) -> tuple[np.ndarray, Detection]:
        patches = patches_of(grids[row])
        patches -= scale.mean
        return patches, Detection.of(detectors.values / spread, patches)

    usual = np.mean([detect(row)[1].evidence for row in sample], axis=0).reshape(MEMBERS, width)
    bias = _Parameter((known * targets).sum(axis=0) / known.sum(axis=0).clip(1e-9), decay=0)

    def gradients(row: int) -> tuple[np.ndarray, ...]:
        patches, found = detect(row)
        kept = (rng.random(usual.shape) > DROPOUT) / (1 - DROPOUT)
        evidence = kept * (found.evidence.reshape(usual.shape) - usual)
        scores = np.einsum("me,meo->mo", evidence, weights.values) + bias.values
        errors = known[row] * (scores - targets[row])
        by_evidence = kept * np.einsum("mo,meo->me", errors, weights.values)
        by_detector = found.by_patch(by_evidence) @ patches / spread
        return by_detector, evidence[:, :, None] * errors[:, None], errors

    for rate, rows in _schedule(len(grids), 0.5 if start else 1, rng):
        batch = zip(*map(gradients, rows), strict=True)
        for parameter, parts in zip((detectors, weights, bias), batch, strict=True):
            parameter.step(reduce(np.add, parts), rate)

    # Centring the patches shifts all of a detector's scores alike, so the bias can do it instead.
    unscaled = detectors.values / spread
    centre = usual + np.repeat(unscaled @ scale.mean, len(STRONGEST)).reshape(usual.shape)
    shift = np.einsum("me,meo->mo", centre, weights.values)
    return DetectorEnsemble(unscaled, weights.values, bias.values - shift)


def _schedule(n: int, pace: float, rng: np.random.Generator) -> Iterator[tuple[float, np.ndarray]]:
    """Each step's learning rate, which rises to its peak and falls to nothing, and its batch.

    `pace` scales both that peak and the most steps.
    """
    size = min(BATCH, n)
    steps = min(round(pace * MOST_STEPS), EPOCHS * n // size)
    rows = np.concatenate([rng.permutation(n) for _ in range(EPOCHS)])[: steps * size]
    rates = np.interp(np.arange(steps), [-1, 0.3 * steps, steps], [0, pace * RATE, 0])
    return zip(rates.tolist(), rows.reshape(steps, size), strict=True)


class _Parameter:
    """An array that AdamW trains (Loshchilov and Hutter, 2019). No worker needs torch for it."""

    def __init__(self, values: np.ndarray, rest: np.ndarray | float = 0, decay: float = DECAY):
        self.values, self.rest, self.decay = values.astype(np.float32), rest, decay
        self.mean, self.square = np.zeros((2, *values.shape), np.float32)
        self.steps = 0

    def step(self, gradient: np.ndarray, rate: float) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        direction = self.mean / (1 - 0.9**self.steps) / size
        self.values -= rate * (direction + self.decay * (self.values - self.rest))
