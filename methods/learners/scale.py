"""Putting a camera's vectors on the common scale that heads and strategies work in."""

from dataclasses import dataclass

import numpy as np

from methods.learners.patch_features import are_patches


def signed_roots(vectors: np.ndarray) -> np.ndarray:
    """Features that seldom fire have long tails, which would swamp a distance."""
    return np.sign(vectors) * np.sqrt(np.abs(vectors), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Scale:
    """Centres a camera's vectors and gives every feature an equal part of a total variance of 1.

    Two unrelated photographs are then about √2 apart, whatever the camera and the backbone.
    """

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray) -> "Scale":
        """Estimate it from (n, d) vectors, which need no labels."""
        if are_patches(sample):
            return AS_STORED
        n, d = sample.shape
        sample = sample.astype(np.float32)
        variances = sample.var(axis=0, dtype=np.float64)
        # Among a few rows some feature barely varies by chance, and dividing by that would let
        # it swamp the rest on new photographs. One imagined row of typical spread prevents it.
        varying = variances[variances > 0]
        typical = np.median(varying) if varying.size else 1.0
        spread = np.sqrt(d * (variances + typical / n))
        return cls(sample.mean(axis=0), spread.astype(np.float32))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Standardise (n, d) vectors of any float type, as float32."""
        if self is AS_STORED:
            return vectors
        scaled = vectors.reshape(-1, len(self.mean)).astype(np.float32)
        scaled -= self.mean
        scaled /= self.spread
        return scaled


AS_STORED = Scale(np.empty(0), np.empty(0))
"""The scale of patch features, which are too large to copy. Their learner standardises them."""
