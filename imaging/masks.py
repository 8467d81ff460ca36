"""Shape operations on small boolean masks. Points are (n, 2) arrays of x and y."""

import numpy as np


def grow(plane: np.ndarray, radius: int) -> np.ndarray:
    """The maximum over a square around each pixel."""
    for _axis in range(2):
        plane = plane.T.copy()
        for _ in range(radius):
            plane[1:] = np.maximum(plane[1:], plane[:-1])
            plane[:-1] = np.maximum(plane[:-1], plane[1:])
    return plane


def shrink(plane: np.ndarray, radius: int) -> np.ndarray:
    """The minimum over a square around each pixel, of a mask or of whole numbers."""
    return ~grow(~plane, radius)


def largest_broad(mask: np.ndarray, radius: int) -> np.ndarray:
    """The largest part of the mask that a square brush can paint without being lifted."""
    # SciPy takes 0.3 s to import, which callers that bring their own outline need not pay.
    from scipy import ndimage

    core = shrink(mask, radius)
    labels, count = ndimage.label(core)
    if count > 1:
        core = labels == np.bincount(labels[core]).argmax()
    return grow(core, radius)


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
