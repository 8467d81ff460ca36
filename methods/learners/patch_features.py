"""Patch features: a photograph's embedding before it is pooled.

They are an int8 grid of (rows, columns, channels), which is zero outside the retinal field.
Wherever (n, d) vectors are taken, a learner that `reads_patches` takes n grids instead.
"""

from collections.abc import Collection

import numpy as np


def are_patches(embeddings: np.ndarray) -> bool:
    """Whether these n embeddings are grids, and not (n, d) vectors."""
    return embeddings.ndim != 2


def by_reference(grids: Collection[np.ndarray]) -> np.ndarray:
    """Put grids in an (n,) array of objects, so that selecting or joining rows copies none."""
    return np.fromiter(grids, object, len(grids))


def in_field(grid: np.ndarray) -> np.ndarray:
    """(rows, columns) Whether each patch shows retina."""
    return np.asarray(grid.any(axis=2))


def patches_of(grid: np.ndarray) -> np.ndarray:
    """(patches, channels) The features of the patches in the field, as float32."""
    return grid[in_field(grid)].astype(np.float32)


def pooled(embeddings: np.ndarray) -> np.ndarray:
    """Give (n, d) vectors: a summary of each grid, and vectors as they are."""
    return np.array([_summary(g) for g in embeddings]) if are_patches(embeddings) else embeddings


def _summary(grid: np.ndarray) -> np.ndarray:
    """Each channel's mean and deviation over the field, and then over the field's edge alone.

    Retinas look alike to these features whatever took them. The edge tells cameras apart.
    """
    field = in_field(grid)
    around = np.pad(field, 1)
    edge = field & ~(around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:])
    regions = (grid[mask].astype(np.float32) for mask in (field, edge))
    return np.concatenate([(each.mean(axis=0), each.std(axis=0)) for each in regions], axis=None)
