"""Shape operations on small boolean masks. Points are (n, 2) arrays of x and y.

They need NumPy alone: SciPy would take a third of the light install, and 0.3 s of every start.
"""

import numpy as np


def grow(plane: np.ndarray, radius: int) -> np.ndarray:
    """The maximum over a square around each pixel."""
    for _axis in range(2):
        plane = plane.T.copy()
        reached = 0
        while reached < radius:
            step = min(reached + 1, radius - reached)
            plane[step:] = np.maximum(plane[step:], plane[:-step])
            plane[:-step] = np.maximum(plane[:-step], plane[step:])
            reached += step
    return plane


def shrink(plane: np.ndarray, radius: int) -> np.ndarray:
    """The minimum over a square around each pixel, of a mask or of whole numbers."""
    return ~grow(~plane, radius)


def label_parts(mask: np.ndarray) -> np.ndarray:
    """Number from 1, in reading order, the parts whose pixels join side to side. The rest is 0."""
    begins = mask & ~np.pad(mask, ((0, 0), (1, 0)))[:, :-1]
    runs = np.cumsum(begins).reshape(mask.shape) * mask
    # Two runs in neighbouring rows first touch where one of them begins.
    touch = mask[:-1] & mask[1:] & (begins[:-1] | begins[1:])
    upper, lower = runs[:-1][touch], runs[1:][touch]
    first = np.arange(begins.sum() + 1)  # For each run, the first that it is known to join.
    while (first[upper] != first[lower]).any():
        one, other = first[upper], first[lower]
        np.minimum.at(first, np.maximum(one, other), np.minimum(one, other))
        while (first[first] != first).any():
            first = first[first]
    return np.unique(first, return_inverse=True)[1][runs]


def nearest_in(mask: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """Each pixel's distance to the mask, and the row and column of the mask's nearest pixel.

    Of two that are as near, it takes the left one, and then the upper one.
    """
    height, width = mask.shape
    row, column, far = np.arange(height)[:, None], np.arange(width), 2 * (height + width)
    above = np.maximum.accumulate(np.where(mask, row, -far))
    below = np.minimum.accumulate(np.where(mask, row, far)[::-1])[::-1]
    in_column = np.where(row - above <= below - row, above, below)
    down = np.square(in_column - row, dtype=np.int32)
    across = np.square(column[:, None] - column, dtype=np.int32)
    columns = np.array([(across + each).argmin(axis=1) for each in down])
    rows = in_column[row, columns]
    return np.sqrt((rows - row) ** 2 + (columns - column) ** 2), (rows, columns)


def broad_parts(mask: np.ndarray, radius: int) -> list[np.ndarray]:
    """The parts that a square brush can paint without being lifted, the largest first."""
    core = shrink(mask, radius)
    labels = label_parts(core)
    by_size = np.argsort(-np.bincount(labels[core])[1:], kind="stable") + 1
    return [grow(labels == label, radius) for label in by_size]


def largest_broad(mask: np.ndarray, radius: int) -> np.ndarray:
    """The first of `broad_parts`, or an empty mask."""
    return next(iter(broad_parts(mask, radius)), np.zeros_like(mask))


def round_lobes(mask: np.ndarray) -> list[np.ndarray]:
    """The discs, touching or overlapping, that make up the mask. Empty if it has another shape."""
    if is_round(mask):
        return [mask]
    depth = nearest_in(~np.pad(mask, 1))[0][1:-1, 1:-1]
    # A shallow cut finds a small disc beside a large one, and a deep one parts a broad neck.
    for cut in (0.4, 0.8):
        cores = label_parts(depth > cut * depth.max())
        if (count := cores.max()) > 1:
            owners = cores[nearest_in(cores > 0)[1]] * mask
            lobes = [owners == label for label in range(1, count + 1)]
            if all(map(is_round, lobes)):
                return lobes
    return []


def extent(mask: np.ndarray) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, the last two just beyond the mask."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def is_round(mask: np.ndarray) -> bool:
    """Whether it is a disc or an oval, perhaps cut flat at its sides, and not a box or crescent."""
    left, top, right, bottom = extent(mask)
    box = mask[top:bottom, left:right]
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in box.shape)
    radius = np.sqrt(down[:, None] + across)
    is_compact = max(box.shape) < 1.6 * min(box.shape)
    return bool(is_compact and box[radius < 0.95].mean() > 0.97 and box[radius > 1.25].mean() < 0.3)


def sides(mask: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The mask's edge as seen from the left, right, top and bottom, each with its outward step."""
    height, width = mask.shape
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    left, right = mask.argmax(axis=1), width - 1 - mask[:, ::-1].argmax(axis=1)
    top, bottom = mask.argmax(axis=0), height - 1 - mask[::-1].argmax(axis=0)
    return [
        (np.column_stack([left[rows], rows]), np.array([-1, 0])),
        (np.column_stack([right[rows], rows]), np.array([1, 0])),
        (np.column_stack([columns, top[columns]]), np.array([0, -1])),
        (np.column_stack([columns, bottom[columns]]), np.array([0, 1])),
    ]


def edge(mask: np.ndarray) -> np.ndarray:
    """The first and last pixel of each row and column."""
    return np.concatenate([points for points, _ in sides(mask)])


def values_at(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A point beyond the frame takes the nearest value within it."""
    height, width = plane.shape
    return plane[points[:, 1].clip(0, height - 1), points[:, 0].clip(0, width - 1)]
