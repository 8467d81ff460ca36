"""How much drawn shapes overlap, and which of two people's shapes show the same thing.

A polygon is an (n, 2) array of its corners' x and y.
"""

from collections.abc import Sequence

import numpy as np

GRID = 128
"""Two polygons are compared at this many points each way, across the box that holds both."""
CANDIDATES = 4
"""A polygon is compared with those whose boxes fit its own best, so that a heap costs little."""


def area(polygon: np.ndarray) -> float:
    x, y = polygon.T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def overlaps(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """(len(first), len(second)) Intersection over union. It is exact for upright rectangles."""
    (ours, our_fill), (theirs, their_fill) = _boxes(first), _boxes(second)
    low = np.maximum(ours[:, None, 0], theirs[None, :, 0])
    high = np.minimum(ours[:, None, 1], theirs[None, :, 1])
    shared = (high - low).clip(min=0).prod(axis=2)
    of_boxes = shared / (_areas(ours)[:, None] + _areas(theirs) - shared)
    found = of_boxes * np.outer(our_fill, their_fill)
    for row, columns in enumerate(np.argsort(-of_boxes, axis=1, kind="stable")[:, :CANDIDATES]):
        for column in columns:
            if of_boxes[row, column] and not found[row, column]:
                found[row, column] = _sampled_overlap(first[row], second[column])
    return found


def best_pairs(scores: np.ndarray, least: float) -> list[tuple[int, int]]:
    """Rows paired with columns, each at most once, from the highest score down to the `least`."""
    rows, columns = np.nonzero(scores >= least)
    order = np.argsort(-scores[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs.items())


def _boxes(polygons: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2, 2) Each one's lowest and highest corner, and (n,) whether it fills that box."""
    boxes = np.array([(each.min(axis=0), each.max(axis=0)) for each in polygons])
    filled = [area(each) if len(each) == 4 else 0 for each in polygons]
    return boxes, np.isclose(filled, _areas(boxes))


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 1] - boxes[:, 0]).prod(axis=1)


def _sampled_overlap(first: np.ndarray, second: np.ndarray) -> float:
    if np.array_equal(first, second):  # It may be too thin for any point of the grid to be in it.
        return 1
    corners = np.concatenate([first, second])
    low, scale = corners.min(axis=0), GRID / np.ptp(corners, axis=0)
    ours, theirs = (_inside((each - low) * scale) for each in (first, second))
    return int((ours & theirs).sum()) / max(1, int((ours | theirs).sum()))


def _inside(polygon: np.ndarray) -> np.ndarray:
    """(GRID, GRID + 1) The cells whose centres have an odd number of its sides to their left."""
    (x, y), (next_x, next_y) = polygon.T, np.concatenate([polygon[1:], polygon[:1]]).T
    heights = np.arange(GRID)[:, None] + 0.5
    rows, sides = np.nonzero((y <= heights) != (next_y <= heights))
    along = (rows + 0.5 - y[sides]) / (next_y - y)[sides]
    columns = np.rint(x[sides] + along * (next_x - x)[sides]).astype(int)
    crossings = np.zeros((GRID, GRID + 1), bool)
    np.logical_xor.at(crossings, (rows, columns), True)
    return np.logical_xor.accumulate(crossings, axis=1)
