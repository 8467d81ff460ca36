"""The kinds of heatmap, and how one is drawn. Free of torch, so any process can name one."""

import io
from enum import StrEnum

import numpy as np
from PIL import Image

SIZE = 512
"""A heatmap's longer side."""


class HeatmapMethod(StrEnum):
    PATCH_SCORES = "patch_scores"
    CAM = "cam"
    INTEGRATED_GRADIENTS = "integrated_gradients"
    SHAP_CAM = "shap_cam"


ATTRIBUTIONS = [HeatmapMethod.CAM, HeatmapMethod.INTEGRATED_GRADIENTS, HeatmapMethod.SHAP_CAM]
"""The methods that trace a score back through the network, and so explain any model."""
LABELS = {
    HeatmapMethod.PATCH_SCORES: "Patch scores",
    HeatmapMethod.CAM: "CAM",
    HeatmapMethod.INTEGRATED_GRADIENTS: "Integrated Gradients",
    HeatmapMethod.SHAP_CAM: "SHAP-CAM",
}

# Red would vanish on a retina, and yellow or white would pass for exudate.
_RAMP = {
    0.1: (40, 60, 255, 0),
    0.35: (30, 110, 255, 140),
    0.65: (0, 220, 255, 175),
    1.0: (90, 255, 120, 200),
}


def fitted(size: tuple[int, ...], longer: int) -> tuple[int, int]:
    """The width and height of a picture of this `size` when its longer side is `longer`."""
    width, height = (max(1, round(side * longer / max(size))) for side in size)
    return width, height


def as_overlay(heat: np.ndarray) -> bytes:
    """A PNG to lay over the picture. Its palette's indices are the heat, from 0 to 255."""
    levels = np.linspace(0, 1, 256)
    channels = [np.interp(levels, list(_RAMP), each) for each in zip(*_RAMP.values(), strict=True)]
    image = Image.fromarray(np.rint(heat * 255).astype(np.uint8))
    image.putpalette(np.column_stack(channels).astype(np.uint8).tobytes(), "RGBA")
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
