"""From a file's bytes to upright 8-bit RGB pixels, or a refusal that says why."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, PngImagePlugin

Source = Path | BinaryIO

SUFFIXES = frozenset({".jpg", ".jpeg", ".png"})
MAX_BYTES = 500_000_000
MAX_PIXELS = 150_000_000
MIN_SIDE = 32

# Naming the decoders keeps uploads away from Pillow's other formats, and lets MAX_PIXELS stand
# in for the lower, process-wide limit of `Image.open`. An MPO file begins with a plain JPEG.
_FORMATS: dict[bytes, tuple[str, type[ImageFile.ImageFile]]] = {
    b"\xff\xd8\xff": (".jpg", JpegImagePlugin.JpegImageFile),
    b"\x89PNG\r\n\x1a\n": (".png", PngImagePlugin.PngImageFile),
}

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Of a 16-bit colour PNG, Pillow keeps each sample's high byte, which leaves 12-bit data black.
# Reading the file again in the opposite byte order yields the low bytes.
_LOW_BYTES = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L"}

_DAMAGED = "is cut short or damaged"
_MALFORMED = (OSError, SyntaxError, ValueError, TypeError, EOFError, IndexError, struct.error)


class UnreadablePicture(ValueError):
    """The message completes a sentence that begins with the file's name."""


def decode(source: Source, size: int | None = None) -> Image.Image:
    """The upright RGB frame. A JPEG comes reduced, as far as leaves both sides `size` or more."""
    return PictureFile(source).pixels(size)


class PictureFile:
    """A file within the limits, decoded at most once for each scale that is asked of it.

    A stream is read from its start, and is left open and rewound.
    """

    def __init__(self, source: Source) -> None:
        self._data = _read(source)
        self.suffix, self._decoder = _recognise(self._data)
        with _refusing_damage():
            header = self._open()
        _check_size(*header.size)
        self._decoded: dict[int, Image.Image] = {}
        if self.suffix == ".png":
            # A PNG may state its orientation after its pixels, and has one scale in any case.
            self._decoded[1] = self._decode(1)
            self.size = self._decoded[1].size
        else:
            _check_jpeg_ends(self._data, header)
            sideways = _orientation(header) >= 5
            self.size = (header.height, header.width) if sideways else header.size

    def pixels(self, size: int | None = None) -> Image.Image:
        """See `decode`. The result is shared between calls, so copy it before drawing on it."""
        reduction = 1
        if size and self.suffix == ".jpg":
            reduction = next((n for n in (8, 4, 2) if min(self.size) >= size * n), 1)
        if reduction not in self._decoded:
            self._decoded[reduction] = self._decode(reduction)
        return self._decoded[reduction]

    def _open(self) -> ImageFile.ImageFile:
        return self._decoder(io.BytesIO(self._data))

    def _decode(self, reduction: int) -> Image.Image:
        with _refusing_damage():
            file = self._open()
            file.draft(None, (file.width // reduction, file.height // reduction))
            image = _as_rgb(self._in_eight_bits(file))
        turn = _TO_UPRIGHT.get(_orientation(file))
        image = image if turn is None else image.transpose(turn)
        image.info = {}
        return image

    def _in_eight_bits(self, file: ImageFile.ImageFile) -> Image.Image:
        layout = str(file.tile[0].args)
        file.load()
        if layout == "I;16B":
            return _from_deep(np.asarray(file))
        if layout == "LA;16B":
            grey, alpha = np.moveaxis(self._reread("RGBA").view(">u2"), -1, 0)
            return Image.merge("LA", [_from_deep(grey), _from_deep(alpha)])
        if layout in _LOW_BYTES:
            samples = np.asarray(file, np.uint16) << 8 | self._reread(_LOW_BYTES[layout])
            image = _from_deep(samples[..., :3])
            if file.mode == "RGBA":
                image.putalpha(_from_deep(samples[..., 3]))
            return image
        return file

    def _reread(self, layout: str) -> np.ndarray:
        file = self._open()
        file.tile = [file.tile[0]._replace(args=layout)]
        file.load()
        return np.asarray(file)


def _read(source: Source) -> bytes:
    if isinstance(source, Path):
        with source.open("rb") as stream:
            return _read(stream)
    source.seek(0, io.SEEK_END)
    length = source.tell()
    source.seek(0)
    if length > MAX_BYTES:
        raise UnreadablePicture(
            f"has {math.ceil(length / 1e6)} megabytes; the limit is {MAX_BYTES / 1e6:.0f}"
        )
    data = source.read()
    source.seek(0)
    return data


def _recognise(data: bytes) -> tuple[str, type[ImageFile.ImageFile]]:
    for signature, known in _FORMATS.items():
        if data.startswith(signature):
            return known
    raise UnreadablePicture("is not a JPEG or PNG picture" if data else "is empty")


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadablePicture(
            f"has {math.ceil(width * height / 1e6)} megapixels; the limit is {MAX_PIXELS / 1e6:.0f}"
        )
    if min(width, height) < MIN_SIDE:
        raise UnreadablePicture(f"is {width}×{height} pixels; each side needs at least {MIN_SIDE}")


def _check_jpeg_ends(data: bytes, header: ImageFile.ImageFile) -> None:
    """An interrupted copy can leave a tail of zeros, which the decoder would take for pixels."""
    start_of_scan = header.fp.tell() if header.fp else 0
    if data.endswith(bytes(64)) and data.find(b"\xff\xd9", start_of_scan) < 0:
        raise UnreadablePicture(_DAMAGED)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except _MALFORMED as error:
        raise UnreadablePicture(_DAMAGED) from error


def _orientation(file: Image.Image) -> int:
    """The EXIF orientation. Like browsers, take sound pixels with broken metadata as upright."""
    try:
        orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
    except _MALFORMED:
        return 1
    return int(orientation) if orientation in _TO_UPRIGHT else 1


def _from_deep(samples: np.ndarray) -> Image.Image:
    """Eight bits from 16-bit samples, of which a camera's sensor may fill only 10, 12 or 14."""
    brightest = int(samples.max())
    depth = next(bits for bits in (8, 10, 12, 14, 16) if brightest < 1 << bits)
    return Image.fromarray((samples >> (depth - 8)).astype(np.uint8))


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        translucent = image.convert("RGBA")
        image = Image.new("RGB", image.size)
        image.paste(translucent, mask=translucent)
    return image if image.mode == "RGB" else image.convert("RGB")
