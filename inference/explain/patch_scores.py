"""A patch model's own scores as a heatmap. It needs neither torch nor the photograph's file."""

import numpy as np

from imaging.field.outline import Outline
from imaging.render import rendered_field
from inference.explain.methods import SIZE, fitted
from methods.learners.patch_model import PatchModel

SMOOTHING = 0.4
"""The deviation of the blur that rounds off the patches' corners, in patches."""


def patch_heat(model: PatchModel, head: str, grid: np.ndarray, threshold: float) -> np.ndarray:
    """Give (rows, columns) heat from 0 to 1, for a grid of patch features.

    Every retina has some strongest patches, so the peak follows the photograph's probability. It is
    one half at the `threshold`, and falls to nothing for a photograph that is clearly negative.
    """
    evidence = model.patch_scores(head, grid).clip(0)
    [probability] = model.probabilities(grid[None])[head]
    # A model that has no threshold yet refers everyone, which says nothing about this photograph.
    threshold = threshold if 0 < threshold < 1 else 0.5
    above, below = probability * (1 - threshold), threshold * (1 - probability)
    return evidence / (evidence.max() or 1) * above / (above + below)


def over_field(heat: np.ndarray, side: int, outline: Outline, frame: tuple[int, int]) -> np.ndarray:
    """Enlarge a grid's heat to the rendition of a picture of the size `frame`, keeping its peak.

    The grid lies over the network's input, which is the rendition centred in a square of `side`
    pixels. Any pixels that do not fill a last patch are left over at the right and the bottom.
    """
    field, patch = rendered_field(outline, frame, SIZE), side // len(heat)
    width, height = fitted(field.shape[::-1], side)
    rows, columns = (
        ((side - length) // 2 + (np.arange(count) + 0.5) * length / count) / patch - 0.5
        for length, count in zip((height, width), field.shape, strict=True)
    )
    enlarged = _blend(rows, heat.shape[0]) @ heat @ _blend(columns, heat.shape[1]).T * field
    return enlarged * heat.max() / (enlarged.max() or 1)


def _blend(places: np.ndarray, patches: int) -> np.ndarray:
    """(places, patches) Gaussian weights of the patches along one axis, for places between them."""
    weights = np.exp(-0.5 * ((places[:, None] - np.arange(patches)) / SMOOTHING) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
