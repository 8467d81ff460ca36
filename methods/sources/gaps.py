"""Gaps in a distribution: along one measure, or along some direction of several."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # Its slow `cluster` module is then loaded on first use.
from scipy import special

DEPTH = 0.2
"""A gap holds at most this share of the patients in the lower of the peaks beside it."""
CHANCE = 0.005
"""An empty gap needs a peak of eight patients on either side."""
APART = 6.5
"""Standard deviations between two sides. Groups within one real camera reach about 6."""
CLUSTERS = 8
MOST_CLUSTERED = 1000
REFINEMENTS = 10
GAP = 1.5


@dataclass(frozen=True)
class Gap:
    middle: float
    chance: float
    """Of so few patients in it, were it as full as the lower peak."""


def find_gap(values: np.ndarray, least: float) -> Gap | None:
    """The clearest gap, at least `least` wide, among `values` (n,) of different patients."""
    ordered, gaps = np.sort(values), []
    for width in (least, 2 * least, 4 * least):
        middles = np.arange(ordered[0], ordered[-1] + width, width / 4)
        counts = ordered.searchsorted(middles + width / 2) - ordered.searchsorted(
            middles - width / 2
        )
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        chances = np.where(counts <= DEPTH * peaks, special.bdtr(counts, counts + peaks, 0.5), 1)
        if (chance := chances.min()) <= CHANCE:
            best = np.flatnonzero(chances == chance)
            gaps.append(Gap(float(middles[best[len(best) // 2]]), float(chance)))
    return min(gaps, key=lambda gap: gap.chance, default=None)


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Fisher's direction between two groups, in units of the spread within them."""

    direction: np.ndarray
    middle: float

    @classmethod
    def between(cls, points: np.ndarray, side: np.ndarray, *, least: float) -> "Discriminant":
        """`least` is a spread that is granted to every measure, so no smaller difference counts."""
        one, other = points[side].mean(axis=0), points[~side].mean(axis=0)
        within = points - np.where(side[:, None], one, other)
        covariance = within.T @ within / len(points) + least**2 * np.eye(points.shape[1])
        direction = np.linalg.solve(covariance, one - other)
        direction /= np.sqrt(direction @ covariance @ direction) + 1e-12
        return cls(direction, float((one + other) @ direction / 2))

    def side_of(self, points: np.ndarray) -> np.ndarray:
        return points @ self.direction > self.middle


def find_divides(points: np.ndarray, counted: np.ndarray, *, least: float) -> list[Discriminant]:
    """Planes that run through a wide gap among `points` (n, k), the widest first.

    Each large branch of Ward's clustering proposes one. Clustering always gives branches, so only
    a gap is evidence, and only among the rows `counted`, which are of different patients.
    """
    fitted, found = points[:MOST_CLUSTERED], []
    for side in _branches(fitted):
        for _ in range(REFINEMENTS):
            plane = Discriminant.between(fitted, side, least=least)
            before, side = side, plane.side_of(fitted)
            if (side == before).all() or not 0 < side.sum() < len(side):
                break
        along = points[counted] @ plane.direction
        if gap := find_gap(along, least=GAP):
            separation = _separation(along, along > gap.middle, points.shape[1])
            found.append((separation, Discriminant(plane.direction, gap.middle)))
    found.sort(key=lambda each: -each[0])
    return [plane for separation, plane in found if separation >= APART]


def _separation(along: np.ndarray, side: np.ndarray, measures: int) -> float:
    """The distance between two sides' means, in standard deviations within them.

    A direction that was fitted to few patients flatters it, which the last factor takes back.
    """
    one, other = along[side], along[~side]
    spread = np.sqrt((len(one) * one.var() + len(other) * other.var()) / len(along))
    return float((one.mean() - other.mean()) / max(spread, 1) * (1 - measures / len(along)))


def _branches(points: np.ndarray) -> Iterator[np.ndarray]:
    hierarchy = scipy.cluster.hierarchy
    merges = hierarchy.ward(points)
    _, nodes = hierarchy.to_tree(merges, rd=True)
    for branch in merges[1 - CLUSTERS :, :2].astype(int).ravel():
        yield np.isin(np.arange(len(points)), nodes[branch].pre_order())
