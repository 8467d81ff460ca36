"""Lesion detectors, learned from labels of whole photographs (multiple-instance learning).

A detector is a linear score of one patch. A photograph's evidence is, for each detector, the mean
of its few strongest patches, so a small lesion is not drowned by the healthy retina around it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from methods.learners.patch_features import patches_of
from methods.learners.scale import Scale

STRONGEST = np.array([2, 8, 32])
"""How many patches each mean takes: one lesion, a few, and many."""
DETECTORS = 32
"""In each member of the ensemble."""
BATCH = 16
EPOCHS, MOST_STEPS = 12, 400
RATE, DECAY, DROPOUT = 2e-3, 1.0, 0.2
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
    def of(cls, detectors: np.ndarray, patches: np.ndarray) -> "Detection":
        """Apply `detectors` (detectors, channels) to `patches` (patches, channels)."""
        scores, counts = detectors @ patches.T, STRONGEST.clip(max=len(patches))
        places = np.argpartition(scores, -counts[-1], axis=1)[:, -counts[-1] :]
        strongest = np.take_along_axis(scores, places, axis=1)
        order = np.argsort(-strongest, axis=1)
        shares = np.float32((np.arange(counts[-1])[:, None] < counts) / counts)
        evidence = np.take_along_axis(strongest, order, axis=1) @ shares
        return cls(evidence, np.take_along_axis(places, order, axis=1), shares, len(patches))

    def spread(self, weights: np.ndarray) -> sparse.csr_array:
        """(detectors, patches) The weight of each score in `(weights * evidence).sum()`."""
        count, k = self.places.shape
        entries = ((weights @ self.shares.T).ravel(), self.places.ravel(), k * np.arange(count + 1))
        return sparse.csr_array(entries, shape=(count, self.patches))


def evidence_in(detectors: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """(n, detectors × means) for n grids of patch features."""
    found = [Detection.of(detectors, patches_of(grid)).evidence for grid in grids]
    return np.reshape(found, (len(grids), len(detectors) * len(STRONGEST)))


@dataclass(frozen=True, eq=False)
class Members:
    """Several small networks. Each has detectors, and weighs their evidence for every output."""

    detectors: np.ndarray
    """(members × DETECTORS, channels)"""
    weights: np.ndarray
    """(members, DETECTORS × means, outputs)"""
    bias: np.ndarray
    """(members, outputs)"""

    def scores(self, evidence: np.ndarray) -> np.ndarray:
        """(n, members, outputs), from what `evidence_in` gives."""
        by_member = evidence.reshape(len(evidence), *self.weights.shape[:2])
        return np.einsum("nme,meo->nmo", by_member, self.weights) + self.bias


def fit_members(grids: np.ndarray, targets: np.ndarray, importance: np.ndarray) -> Members:
    """Regress `targets` (n, outputs), which are NaN where unknown, on n grids, by AdamW.

    `importance` (n, members) weighs each photograph for each member, and is 0 for those that it
    must not see. The members learn side by side, so that a photograph is read once for all.
    """
    rng = np.random.default_rng(0)
    sample = rng.permutation(grids)[:SCALE_SAMPLE]
    scale = Scale.of(np.concatenate([patches_of(grid) for grid in sample]))
    spread = scale.spread / np.sqrt(len(scale.spread), dtype=np.float32)
    members, outputs, width = importance.shape[1], targets.shape[1], DETECTORS * len(STRONGEST)
    detectors = _uniform(rng, (members * DETECTORS, len(spread)), len(spread) ** -0.5)
    weights = _uniform(rng, (members, width, outputs), 0.3 * width**-0.5)
    known = importance[:, :, None] * ~np.isnan(targets)[:, None]
    targets = np.nan_to_num(targets)[:, None]
    bias = (known * targets).sum(axis=0) / known.sum(axis=0).clip(1e-9)

    def detect(grid: np.ndarray) -> tuple[np.ndarray, Detection]:
        patches = patches_of(grid)
        patches -= scale.mean
        return patches, Detection.of(detectors / spread, patches)

    usual = np.mean([detect(grid)[1].evidence for grid in sample], axis=0)

    def gradients(row: int) -> tuple[np.ndarray, ...]:
        patches, found = detect(grids[row])
        kept = (rng.random((members, width)) > DROPOUT) / np.float32(1 - DROPOUT)
        evidence = kept * (found.evidence - usual).reshape(members, width)
        errors = known[row] * (np.einsum("me,meo->mo", evidence, weights) + bias - targets[row])
        blame = np.float32(kept * np.einsum("mo,meo->me", errors, weights))
        by_detector = found.spread(blame.reshape(usual.shape)) @ patches / spread
        return by_detector, evidence[:, :, None] * errors[:, None], errors

    optimisers = [_AdamW(detectors, DECAY), _AdamW(weights, DECAY), _AdamW(bias, 0)]
    for rate, rows in _schedule(len(grids), rng):
        for optimiser, *parts in zip(optimisers, *map(gradients, rows), strict=True):
            optimiser.step(sum(parts), rate)

    # Centring shifts all of a detector's scores alike, so the bias can stand in for it.
    detectors /= spread
    centre = (usual + (detectors @ scale.mean)[:, None]).reshape(members, width)
    return Members(detectors, weights, bias - np.einsum("me,meo->mo", centre, weights))


def _uniform(rng: np.random.Generator, shape: tuple[int, ...], reach: float) -> np.ndarray:
    return rng.uniform(-reach, reach, shape).astype(np.float32)


def _schedule(n: int, rng: np.random.Generator) -> Iterator[tuple[float, np.ndarray]]:
    """Each step's learning rate, which rises and then falls to nothing, and its batch."""
    size = min(BATCH, n)
    steps = min(MOST_STEPS, EPOCHS * n // size)
    rows = np.concatenate([rng.permutation(n) for _ in range(EPOCHS)])[: steps * size]
    rates = np.interp(np.arange(steps), [-1, 0.3 * steps, steps], [0, RATE, 0])
    return zip(rates.tolist(), rows.reshape(steps, size), strict=True)


class _AdamW:
    """Loshchilov and Hutter (2019), on one array in place. Workers without torch train too."""

    def __init__(self, values: np.ndarray, decay: float) -> None:
        self.values, self.decay, self.steps = values, decay, 0
        self.mean, self.square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        self.values -= rate * (self.mean / (1 - 0.9**self.steps) / size + self.decay * self.values)
