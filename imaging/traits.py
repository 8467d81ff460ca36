"""What a picture shows of the device that took it, and hardly of the eye.

Every measure is a median over a wide area, so lesions do not move it, and it is the same for a
picture and its mirror image, so left and right eyes agree.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from imaging.field.outline import Outline, bounds, outside

_SIDE = 96
_STEPS = (np.arange(_SIDE) + 0.5) / _SIDE
_RADII = np.hypot(*np.meshgrid(2 * _STEPS - 1, 2 * _STEPS - 1))
_DARK = 4
"""Levels of 255 that are added before a logarithm, which would otherwise magnify noise."""


@dataclass(frozen=True)
class Traits:
    device: str
    """The maker and model that the file names, if any."""
    encoding: str
    """The file's format, such as "PNG" or "JPEG 4:2:0"."""
    surround: float
    """The level of the frame around the field, from 0 to 255."""
    detail: float
    """The contrast of fine structure, such as vessels. Blur and haze lower it."""
    colours: tuple[float, ...]
    """The logarithms of red, green and blue in the field's centre, middle ring and rim."""


def traits_of(image: Image.Image, outline: Outline, *, device: str, encoding: str) -> Traits:
    frame = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.NEAREST))
    beyond = frame[outside(outline, _STEPS, _STEPS)]

    left, top, right, bottom = box = bounds(outline)
    corners = tuple(np.multiply(box, 2 * image.size).tolist())
    field = image.resize((_SIDE, _SIDE), Image.Resampling.BOX, corners, reducing_gap=1)
    levels = np.log(np.asarray(field, np.float32) + _DARK)
    within = ~outside(outline, left + _STEPS * (right - left), top + _STEPS * (bottom - top))
    zones = (_RADII < 0.45, (_RADII >= 0.45) & (_RADII < 0.75), (_RADII >= 0.75) & (_RADII < 0.92))
    colours = [_median(levels[zone & within]) for zone in zones]

    green = levels[..., 1]
    around = (green[:-2, 1:-1] + green[2:, 1:-1] + green[1:-1, :-2] + green[1:-1, 2:]) / 4
    ripples = np.abs(green[1:-1, 1:-1] - around)[_RADII[1:-1, 1:-1] < 0.75]
    return Traits(
        device,
        encoding,
        surround=float(_median(beyond).max()),
        detail=round(float(np.quantile(ripples, 0.75)), 5),
        colours=tuple(round(each, 3) for each in np.concatenate(colours).tolist()),
    )


def _median(pixels: np.ndarray) -> np.ndarray:
    """(3,) The median of (n, 3) pixels, or black if there are none."""
    return np.median(pixels, axis=0) if len(pixels) else np.zeros(3)
