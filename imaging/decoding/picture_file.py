"""From a file's bytes to upright 8-bit RGB pixels, or a refusal that says why."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from PIL import ExifTags, Image, ImageFile, ImageOps
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from PIL.TiffImagePlugin import TiffImageFile

from imaging.decoding.colours import Decoded, to_srgb
from imaging.decoding.formats import DICOM_SUFFIX, PictureFormat, recognise
from imaging.decoding.jpeg import Jpeg
from imaging.decoding.samples import as_rgb, load_in_eight_bits
from imaging.errors import MALFORMED, UnreadablePicture, check_length, check_size, refusing_damage
from imaging.preparations import PREPARATION, PREPARATIONS, UNCORRECTED
from imaging.tags import is_dicom

if TYPE_CHECKING:
    from imaging.decoding.dicom import DicomFile

Source = Path | BinaryIO

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SUBSAMPLINGS = {0: "4:4:4", 1: "4:2:2", 2: "4:2:0"}
_LONGEST_DEVICE = 60


def decode(
    source: Source, size: int | None = None, *, preparation: str = PREPARATION
) -> Image.Image:
    """The upright RGB frame. A JPEG is decoded smaller, while both sides stay at least `size`."""
    return PictureFile(source, preparation).pixels(size)


def exif_orientation(source: Source) -> int:
    """From 1 to 8: how `decode` turns what Pillow reads. Pillow turns a TIFF itself."""
    data = _read(source)
    return 1 if is_dicom(data) else _PlainFile(data, recognise(data)).orientation


class PictureFile:
    """A file within the limits, decoded at most once for each scale that is asked of it.

    A stream is read from its start, and is left open and rewound.
    """

    def __init__(self, source: Source, preparation: str = PREPARATION) -> None:
        if preparation not in PREPARATIONS:
            raise ValueError(f"This version of Retiloop cannot prepare pixels as {preparation!r}.")
        self._preparation = preparation
        data = _read(source)
        self._file: DicomFile | _PlainFile
        if is_dicom(data):
            from imaging.decoding import dicom  # pydicom is slow to load.

            self._file, self.suffix = dicom.DicomFile(data), DICOM_SUFFIX
        else:
            format = recognise(data)
            self._file, self.suffix = _PlainFile(data, format), format.suffixes.split()[0]
        self._decoded: dict[int, Decoded] = {}
        # A PNG may state its orientation after its pixels, and only JPEG has several scales.
        self.size: tuple[int, int] = (self._file if self._file.is_scalable else self.pixels()).size

    @property
    def device(self) -> str:
        """The maker and model that the file names. In EXIF, that is often the camera's back."""
        printable = "".join(filter(str.isprintable, self._file.device))
        return " ".join(dict.fromkeys(printable.split()))[:_LONGEST_DEVICE]

    @property
    def encoding(self) -> str:
        return self._file.encoding

    def pixels(self, size: int | None = None) -> Image.Image:
        """See `decode`. The result is shared between calls, so copy it before drawing on it."""
        decoded = self.decoded(size)
        return decoded.stated if self._preparation == UNCORRECTED else decoded.corrected

    def decoded(self, size: int | None = None) -> Decoded:
        reduction = 1
        if size and self._file.is_scalable:
            reduction = next((n for n in (8, 4, 2) if min(self.size) >= size * n), 1)
        if reduction not in self._decoded:
            self._decoded[reduction] = self._file.decode(reduction)
        return self._decoded[reduction]


class _PlainFile:
    """A file that Pillow reads."""

    def __init__(self, data: bytes, format: PictureFormat) -> None:
        self._data, self._decoder, self._format = data, format.decoder, format.name
        self.is_scalable = False
        with refusing_damage():
            if self._decoder is JpegImageFile:
                jpeg = Jpeg(data)
                self._data, self.is_scalable = jpeg.for_pillow(), jpeg.is_scalable
            header = self._open()
            check_size(*header.size)
            self.size = header.size
            if isinstance(header, TiffImageFile):
                _check_tiff(header)
            # An animated PNG has a still picture for readers that do not play it.
            elif header.format != "PNG" and getattr(header, "is_animated", False):
                raise UnreadablePicture("is an animation, and not one photograph")
        if self.is_scalable and _orientation(header) >= 5:
            self.size = (header.height, header.width)

    @property
    def device(self) -> str:
        if self._decoder not in (JpegImageFile, TiffImageFile):
            return ""  # To find a PNG's EXIF, Pillow would decode its pixels once more.
        try:
            exif = self._open().getexif()
            return f"{exif.get(ExifTags.Base.Make, '')} {exif.get(ExifTags.Base.Model, '')}"
        except MALFORMED:
            return ""

    @property
    def orientation(self) -> int:
        return 1 if self._decoder is TiffImageFile else _orientation(self._open())

    @property
    def encoding(self) -> str:
        return f"{self._format} {_SUBSAMPLINGS.get(get_sampling(self._open()), '')}".strip()

    def decode(self, reduction: int) -> Decoded:
        with refusing_damage():
            file = self._open()
            file.draft(None, (file.width // reduction, file.height // reduction))
            image = load_in_eight_bits(file, self._open)
            if isinstance(file, TiffImageFile):
                # Pillow turns a TIFF upright itself, but inverts a negative only of eight bits.
                is_negative = file.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == 0
                image = ImageOps.invert(image) if is_negative and file.mode == "I;16" else image
            elif (turn := _TO_UPRIGHT.get(_orientation(file))) is not None:
                image = image.transpose(turn)
            stated, managed = as_rgb(image), to_srgb(image, file.info.get("icc_profile"))
        return Decoded(stated, stated if managed is image else managed)

    def _open(self) -> ImageFile.ImageFile:
        return self._decoder(io.BytesIO(self._data))


def _read(source: Source) -> bytes:
    if isinstance(source, Path):
        with source.open("rb") as stream:
            return _read(stream)
    source.seek(0, io.SEEK_END)
    length = source.tell()
    source.seek(0)
    check_length(length)
    data = source.read()
    source.seek(0)
    return data


def _check_tiff(header: TiffImageFile) -> None:
    """Refuse what Pillow would misread, or show only a part of."""
    tags, size, names = header.tag_v2, header.size, ExifTags.Base
    is_deep_colour = header.mode.startswith("RGB") and max(tags[names.BitsPerSample]) > 8
    is_planar = tags.get(names.PlanarConfiguration) == 2
    is_premultiplied = tags.get(names.ExtraSamples) == (1,)
    if header.mode in ("I", "F") or (is_deep_colour and (is_planar or is_premultiplied)):
        raise UnreadablePicture(
            "is a TIFF with an unusual layout. Save it with 8 or 16 bits, interleaved"
        )
    if tags.get(names.NewSubfileType, 0) & 1:
        raise UnreadablePicture("is a camera's raw file, or begins with a thumbnail")
    if header.is_animated:
        header.seek(1)
        if header.size == size:
            raise UnreadablePicture("is a stack of TIFF pages, and not one photograph")


def _orientation(file: Image.Image) -> int:
    """The EXIF orientation. Like browsers, take sound pixels with broken metadata as upright."""
    try:
        orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
    except MALFORMED:
        return 1
    return int(orientation) if orientation in _TO_UPRIGHT else 1
