"""Photographs made worse in set ways, as a network would be given them. Free of torch."""

import bisect
import io
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from imaging.decoding.picture_file import decode
from imaging.field.outline import Outline
from imaging.render import PREPARATION, render

SIGMA = 3
QUALITIES = range(1, 96)


class Harm(StrEnum):
    JPEG = "jpeg"
    FIELD_OF_VIEW = "field_of_view"
    MEAN_BLUR = "mean_blur"
    GAUSSIAN_BLUR = "gaussian_blur"


class Condition(NamedTuple):
    harm: Harm
    level: int
    """Kilobytes, percent of the field's diameter, or a kernel's side in the network's pixels."""


LEVELS = {
    Harm.JPEG: (300, 250, 200, 150, 100, 50, 25),
    Harm.FIELD_OF_VIEW: (90, 80, 70, 60, 50, 40, 30, 20),
    Harm.MEAN_BLUR: (3, 5, 7, 9),
    Harm.GAUSSIAN_BLUR: (3, 5, 7, 9),
}
CONDITIONS = [Condition(harm, level) for harm, levels in LEVELS.items() for level in levels]


class Versions:
    """One file under each corruption. `outline` is a field that a manager chose, if any."""

    def __init__(self, file: bytes, outline: Outline | None) -> None:
        self._file, self._outline = file, outline
        self._encoder_for = cache(partial(_encoder, file))

    def original(self, size: int, preparation: str = PREPARATION) -> np.ndarray:
        return self._square(self._file, size, preparation)

    def compressed(self, kilobytes: int, preparation: str = PREPARATION) -> bytes:
        """The best JPEG that fits, or else the smallest. A file that fits stays as it is."""
        if len(self._file) <= 1000 * kilobytes:
            return self._file
        at_quality = self._encoder_for(preparation)
        fitting = bisect.bisect(QUALITIES, 1000 * kilobytes, key=lambda q: len(at_quality(q)))
        return at_quality(QUALITIES[max(fitting - 1, 0)])

    def degraded(
        self, size: int, preparation: str = PREPARATION
    ) -> Iterator[tuple[Condition, np.ndarray]]:
        """(size, size, 3) under each of the conditions that change it."""
        original = self.original(size, preparation)
        for condition in CONDITIONS:
            harm, level = condition
            if harm == Harm.FIELD_OF_VIEW:
                enlarged = self.original(round(size * 100 / level), preparation)
                yield condition, _middle(enlarged, size)
            elif harm != Harm.JPEG:
                yield condition, _blurred(original, harm, level)
            elif (file := self.compressed(level, preparation)) is not self._file:
                yield condition, self._square(file, size, preparation)

    def _square(self, file: bytes, size: int, preparation: str) -> np.ndarray:
        source, outline = io.BytesIO(file), self._outline
        return np.asarray(
            render(source, size, outline=outline, square=True, preparation=preparation)
        )


def _encoder(file: bytes, preparation: str) -> Callable[[int], bytes]:
    """Its JPEGs carry no colour profile, so they hold the colours as this preparation has them."""
    frame = decode(io.BytesIO(file), preparation=preparation)

    @cache
    def at_quality(quality: int) -> bytes:
        buffer = io.BytesIO()
        frame.save(buffer, "JPEG", quality=quality, comment=None)
        return buffer.getvalue()

    return at_quality


def _middle(pixels: np.ndarray, size: int) -> np.ndarray:
    """The central circle of this diameter, on black."""
    start = (len(pixels) - size) // 2
    inside = np.hypot(*(np.indices((size, size)) + 0.5 - size / 2)) <= size / 2
    return pixels[start : start + size, start : start + size] * inside[..., None]


def _blurred(pixels: np.ndarray, harm: Harm, side: int) -> np.ndarray:
    """The field's edge stays sharp, as it does when a lens is out of focus."""

    def blur(values: np.ndarray) -> np.ndarray:
        values = values.astype(np.float32)
        if harm == Harm.MEAN_BLUR:
            return ndimage.uniform_filter(values, side, axes=(0, 1))
        return ndimage.gaussian_filter(values, SIGMA, radius=side // 2, axes=(0, 1))

    field = pixels.max(axis=2, keepdims=True) > 0
    return np.rint(field * blur(pixels) / blur(field).clip(1e-6)).clip(0, 255).astype(np.uint8)
