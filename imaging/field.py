"""Tell the retinal field from its surround, and from the text that cameras burn into it.

The field is the largest broad region that differs from the frame's corners; text is made of
strokes, and so is never broad. The hard case is a faint region, which may be unlit retina or the
camera's own glow. It counts as retina unless it lies behind a sharp stretch of the aperture's rim.
"""

import numpy as np
from PIL import Image

from imaging.outline import Outline, enclosing, whole_frame
from imaging.rim import Rim, fit_rim

__all__ = ["Outline", "find_outline"]

_GRID = 256  # The frame's longer side while searching. Lengths below are in these pixels.
_STROKE = 6  # Half the width of the boldest text.
_TAB = 5  # How far a camera's orientation tab may stand out from the rim.
_MARGIN = 0.9
_WELL_LIT = 0.2  # Share of the field's usual contrast above which a region is not glow.
_MIN_AREA = 0.04  # Share of the frame.


def find_outline(image: Image.Image) -> Outline:
    """The outline of an RGB frame's retinal field, or of the frame if there is none to be told."""
    scale = _GRID / max(image.size)
    grid = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    # Averaging lifts dim retina out of the noise, while sampling keeps the gaps in small text.
    averaged = _planes(image.resize(grid, Image.Resampling.BOX, reducing_gap=1))
    sampled = _planes(image.resize(grid, Image.Resampling.NEAREST))

    surround, noise = _surround(averaged)
    contrast = np.abs(averaged - surround[:, None, None]).max(axis=0)
    faint = _largest_broad(contrast > noise)
    if faint.mean() < _MIN_AREA:
        return whole_frame()

    threshold = max(noise, _WELL_LIT * np.percentile(contrast[faint], 75))
    lit = np.abs(sampled - surround[:, None, None]).max(axis=0) > threshold
    body = _largest_broad(lit)
    rim = fit_rim(_sharp_edge(body, contrast), min_radius=0.2 * min(grid))
    if rim is None:
        red, _, blue = surround
        corners_may_be_retina = red > blue + 4 or (surround.max() > 60 and surround.min() < 200)
        return whole_frame() if corners_may_be_retina else _around(_edge(faint), grid)

    doubtful = _edge(faint)
    parts = [
        _edge(_with_tab(body, lit, green=sampled[1])),
        _aperture(rim, body),
        doubtful[~rim.is_seen_towards(doubtful)],
    ]
    return _around(np.concatenate(parts), grid)


def _planes(image: Image.Image) -> np.ndarray:
    return np.stack([np.asarray(band, np.int16) for band in image.split()])


def _surround(planes: np.ndarray) -> tuple[np.ndarray, float]:
    """The colour of the frame's corners, and the contrast that their noise stays below."""
    ends = np.r_[0 : _GRID // 32, -(_GRID // 32) : 0]
    corners = planes.take(ends, axis=1, mode="wrap").take(ends, axis=2, mode="wrap").reshape(3, -1)
    colour = np.median(corners, axis=1).astype(np.int16)
    # A low percentile, because text may cover much of the corners.
    spread = np.percentile(np.abs(corners - colour[:, None]).max(axis=0), 30)
    return colour, 1 + 2 * float(spread)


def _largest_broad(mask: np.ndarray) -> np.ndarray:
    """The largest connected part of the mask that a brush wider than any text can paint."""
    return _grow(_largest(_shrink(mask, _STROKE)), _STROKE)


def _with_tab(body: np.ndarray, lit: np.ndarray, green: np.ndarray) -> np.ndarray:
    """Add the tab that marks which way is up: retina shows through it, so it matches the rim."""
    matching = lit & _grow(body, _TAB) & (green <= 1.25 * _grow(green * body, _TAB) + 8)
    return _grow(_largest(_shrink(matching | body, 1)), 1)


def _aperture(rim: Rim, body: np.ndarray) -> np.ndarray:
    """Points on the rim, held within the frame and within any side where the field is cut flat."""
    low, high = np.zeros(2), np.array(body.shape[::-1]) - 1.0
    for axis in (0, 1):
        chords = body.sum(axis=axis)
        first, last = np.flatnonzero(chords)[[0, -1]]
        centre, radius, flat = rim.centre[axis], rim.radii[axis], 0.3 * chords.max()
        if chords[first] > flat and centre - first > radius / 2:
            low[axis] = first
        if chords[last] > flat and last - centre > radius / 2:
            high[axis] = last
    return rim.points().clip(low, high)


def _edge(mask: np.ndarray) -> np.ndarray:
    """The first and last pixel of each row and column, as (n, 2) x and y."""
    return np.concatenate([points for points, _ in _sides(mask)])


def _sharp_edge(mask: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """The points of `_edge` where the picture ends abruptly, as at an aperture and not a shadow."""

    def contrast_at(points: np.ndarray) -> np.ndarray:
        x, y = points.clip(0, np.array(mask.shape[::-1]) - 1).T
        return contrast[y, x]

    sharp = [
        points[contrast_at(points + 2 * outward) < 0.4 * contrast_at(points - outward)]
        for points, outward in _sides(mask)
    ]
    edge = np.concatenate(sharp)
    inside_frame = ((edge > 0) & (edge < np.array(mask.shape[::-1]) - 1)).all(axis=1)
    return edge[inside_frame].astype(float)


def _sides(mask: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The mask's edge as seen from the left, right, top and bottom, each with its outward step."""
    height, width = mask.shape
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return [
        (np.c_[mask[rows].argmax(axis=1), rows], np.array([-1, 0])),
        (np.c_[width - 1 - mask[rows, ::-1].argmax(axis=1), rows], np.array([1, 0])),
        (np.c_[columns, mask[:, columns].argmax(axis=0)], np.array([0, -1])),
        (np.c_[columns, height - 1 - mask[::-1, columns].argmax(axis=0)], np.array([0, 1])),
    ]


def _around(pixels: np.ndarray, grid: tuple[int, int]) -> Outline:
    return enclosing((pixels + 0.5) / grid, margin=_MARGIN / np.array(grid))


def _largest(mask: np.ndarray) -> np.ndarray:
    # SciPy takes 0.3 s to import, which callers that bring their own outline need not pay.
    from scipy import ndimage

    labels, count = ndimage.label(mask)
    return labels == 1 + np.bincount(labels.ravel())[1:].argmax() if count > 1 else mask


def _grow(plane: np.ndarray, radius: int) -> np.ndarray:
    """The maximum over a square around each pixel; on masks, many times faster than SciPy's."""
    grown = plane.copy()
    for lines in (grown, grown.T):
        for _ in range(radius):
            lines[1:] = np.maximum(lines[1:], lines[:-1])
            lines[:-1] = np.maximum(lines[:-1], lines[1:])
    return grown


def _shrink(mask: np.ndarray, radius: int) -> np.ndarray:
    return ~_grow(~mask, radius)
