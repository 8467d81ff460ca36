"""The rim of a camera's aperture: an ellipse, fitted to as much of it as can be seen."""

from dataclasses import dataclass

import numpy as np

_TRIALS = 96
_TOLERANCE = 1.2  # pixels
_SECTORS = 36
_MIN_SECTORS = 9
_MAX_STRETCH = 1.8


@dataclass(frozen=True)
class Rim:
    centre: np.ndarray
    radii: np.ndarray
    seen: np.ndarray
    """For each sector around the centre, whether a sharp edge there lies on the ellipse."""

    def points(self) -> np.ndarray:
        angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)
        return self.centre + self.radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)

    def is_seen_towards(self, points: np.ndarray) -> np.ndarray:
        """Whether the rim shows in each point's direction, give or take a sector."""
        nearby = self.seen | np.roll(self.seen, 1) | np.roll(self.seen, -1)
        return nearby[_sector(points - self.centre)]


def fit_rim(edge: np.ndarray, min_radius: float) -> Rim | None:
    """The upright ellipse through most of the (n, 2) edge points, if a quarter of it shows.

    RANSAC, since clipped sides, eyelids and shadows make edges too.
    """
    if len(edge) < 2 * _MIN_SECTORS:
        return None
    trials = np.random.default_rng(0).integers(len(edge), size=(_TRIALS, 5))
    centres, radii = _ellipses(edge[trials])
    plausible = _is_plausible(radii, min_radius)
    if not plausible.any():
        return None
    agreeing = _lies_on(edge, centres[plausible], radii[plausible])
    on_rim = agreeing[agreeing.sum(axis=1).argmax()]
    for _ in range(2):
        centres, radii = _ellipses(edge[None, on_rim])
        if not _is_plausible(radii, min_radius).all():
            return None
        on_rim = _lies_on(edge, centres, radii)[0]
    seen = np.bincount(_sector(edge[on_rim] - centres[0]), minlength=_SECTORS) > 1
    return Rim(centres[0], radii[0], seen) if seen.sum() >= _MIN_SECTORS else None


def _ellipses(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii by least squares on x² + ay² + bx + cy + d = 0, for (k, n, 2) points."""
    x, y = groups[..., 0], groups[..., 1]
    terms = np.stack([y * y, x, y, np.ones_like(x)], axis=-1)
    a, b, c, d = (np.linalg.pinv(terms) @ -(x * x)[..., None])[..., 0].T
    with np.errstate(all="ignore"):  # Points on no ellipse give NaN, which is not plausible.
        centres = np.stack([-b / 2, -c / (2 * a)], axis=1)
        square = centres[:, 0] ** 2 + a * centres[:, 1] ** 2 - d
        return centres, np.sqrt(np.stack([square, square / a], axis=1))


def _is_plausible(radii: np.ndarray, min_radius: float) -> np.ndarray:
    short, long = radii.min(axis=1), radii.max(axis=1)
    return (short >= min_radius) & (long < _MAX_STRETCH * short)


def _lies_on(points: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    x, y = ((points[:, axis] - centres[:, axis, None]) / radii[:, axis, None] for axis in (0, 1))
    return np.abs(np.sqrt(x * x + y * y) - 1) * radii.mean(axis=1, keepdims=True) < _TOLERANCE


def _sector(offsets: np.ndarray) -> np.ndarray:
    turns = np.arctan2(offsets[:, 1], offsets[:, 0]) / (2 * np.pi)
    return np.floor(turns * _SECTORS).astype(int) % _SECTORS
