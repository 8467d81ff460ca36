"""The one path from file to pixels, for the viewer, training and screening alike."""

import hashlib
import io
import math
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from imaging.decoding.picture_file import PictureFile, Source
from imaging.field.aperture import find_largest_field
from imaging.field.detection import find_outline
from imaging.field.outline import Outline, bounds, outside
from imaging.modality import Modality, modality_of
from imaging.perceptual_hash import perceptual_hash_of
from imaging.preparations import PREPARATION, PREPARATIONS, UNCORRECTED
from imaging.traits import Traits, traits_of

__all__ = [
    "PREPARATION",
    "PREPARATIONS",
    "THUMBNAIL_SIZE",
    "Facts",
    "as_jpeg",
    "examine",
    "field_box",
    "preview_mask",
    "render",
    "rendered_field",
]

# Outlines and fingerprints come from one scale of decoding, whatever size is being rendered.
_WORKING_SIZE = 512
THUMBNAIL_SIZE = 320

_TINT = (40, 110, 255)
_LINE = (90, 255, 160)

_Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Facts:
    """What an import records of a file. The sides are those of the upright, full-size frame."""

    width: int
    height: int
    suffix: str
    fingerprint: str
    outline: Outline
    sketch: bytes
    traits: Traits
    modality: Modality = Modality.COLOUR
    thumbnail: bytes = field(default=b"", repr=False)
    """A JPEG of the field within `outline`, which costs little while the picture is decoded."""


def examine(source: Source) -> Facts:
    """Read the whole picture, so that a damaged file is refused now and not before a grader."""
    file = PictureFile(source)
    # Fingerprints and sketches are stored, and bar erased pictures, so no correction may move them.
    stated, image = file.decoded(_WORKING_SIZE)
    reduced = stated.reduce(max(1, min(stated.size) // _WORKING_SIZE))
    digest = hashlib.sha256(b"%dx%d" % file.size)
    digest.update(reduced.tobytes())
    outline, sketch, modality = find_outline(image), perceptual_hash_of(stated), modality_of(image)
    traits = traits_of(image, outline, device=file.device, encoding=file.encoding)
    thumbnail = as_jpeg(_field(file, outline, THUMBNAIL_SIZE, enlarge=False))
    return Facts(
        *file.size, file.suffix, digest.hexdigest(), outline, sketch, traits, modality, thumbnail
    )


def render(
    source: Source,
    size: int | None,
    *,
    outline: Outline | None = None,
    square: bool = False,
    preparation: str = PREPARATION,
) -> Image.Image:
    """The retinal field on black, with a longer side of `size`, or as large as the file has it.

    With `square` the result is exactly `size` by `size`, padded and if need be enlarged.
    Renditions from one outline show the same rectangle of the frame at every size.
    A model is given pixels by the `preparation` that it learned on.
    """
    file = PictureFile(source, preparation)
    find = find_largest_field if preparation == UNCORRECTED else find_outline
    outline = outline or find(file.pixels(_WORKING_SIZE))
    image = _field(file, outline, size, enlarge=square)
    return _pad_to_square(image) if square else image


def rendered_field(outline: Outline, frame: tuple[int, int], size: int) -> np.ndarray:
    """(height, width) Where a rendition with a longer side of `size` shows the retinal field.

    `frame` is the picture's upright width and height, so no file is read.
    """
    left, top, right, bottom = box = field_box(outline, frame)
    scale = size / max(right - left, bottom - top)
    shape = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    return ~np.asarray(_outside(outline, frame, box, shape))


def preview_mask(source: Source, size: int | None, *, outline: Outline) -> Image.Image:
    """The whole frame, tinted where `render` blanks it. Burned-in text shows: not for graders."""
    file = PictureFile(source)
    box = (0, 0, *file.size)
    image = _view(file, box, size, enlarge=False)
    blanked = _outside(outline, file.size, box, image.size).convert("L")
    image.paste(_TINT, mask=blanked.point(lambda value: value * 2 // 5))
    # The line lies just inside the outline, and so also runs along a frame that is kept whole.
    edge = ImageOps.expand(ImageOps.invert(blanked), 1).filter(ImageFilter.FIND_EDGES)
    image.paste(_LINE, mask=ImageOps.crop(edge, 1))
    return image


def as_jpeg(image: Image.Image) -> bytes:
    """A JPEG with no metadata, and with colour at full resolution for the smallest lesions."""
    bare = image.convert("RGB")
    bare.info = {}
    buffer = io.BytesIO()
    bare.save(buffer, "JPEG", quality=92, subsampling="4:4:4")
    return buffer.getvalue()


def _field(file: PictureFile, outline: Outline, size: int | None, *, enlarge: bool) -> Image.Image:
    box = field_box(outline, file.size)
    image = _view(file, box, size, enlarge=enlarge)
    image.paste(0, mask=_outside(outline, file.size, box, image.size))
    return image


def field_box(outline: Outline, frame: tuple[int, int]) -> _Box:
    """Left, top, right and bottom of what renditions show, in pixels of the upright frame."""
    left, top, right, bottom = bounds(outline)
    width, height = frame
    return (
        int(left * width),
        int(top * height),
        math.ceil(right * width),
        math.ceil(bottom * height),
    )


def _view(file: PictureFile, box: _Box, size: int | None, *, enlarge: bool) -> Image.Image:
    """A box of the full-size frame at a longer side of `size`, from the cheapest decoding."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    scale = size / max(width, height) if size else 1
    if not enlarge:
        scale = min(scale, 1)
    image = file.pixels(max(_WORKING_SIZE, math.ceil(min(file.size) * scale)))
    x, y = image.width / file.size[0], image.height / file.size[1]
    view = image.resize(
        (max(1, round(width * scale)), max(1, round(height * scale))),
        Image.Resampling.BICUBIC,
        box=(left * x, top * y, min(right * x, image.width), min(bottom * y, image.height)),
        reducing_gap=3,
    )
    view.info = {}  # Not on the decoded file, whose reader keeps its own state there.
    return view


def _outside(
    outline: Outline, frame: tuple[int, int], box: _Box, size: tuple[int, int]
) -> Image.Image:
    """A mask of all beyond the outline, for a box of the frame that is shown at `size`."""
    left, top, right, bottom = box
    xs = (left + (np.arange(size[0]) + 0.5) * (right - left) / size[0]) / frame[0]
    ys = (top + (np.arange(size[1]) + 0.5) * (bottom - top) / size[1]) / frame[1]
    return Image.fromarray(outside(outline, xs, ys))


def _pad_to_square(image: Image.Image) -> Image.Image:
    side = max(image.size)
    padded = Image.new("RGB", (side, side))
    padded.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    return padded
