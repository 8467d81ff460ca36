"""DICOM ophthalmic photographs: their tags and their pixels."""

import io
import logging
import math
import zlib
from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
import pydicom
from PIL import Image, ImageOps
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_partial
from pydicom.pixels import apply_color_lut, convert_color_space, get_decoder
from pydicom.tag import Tag

from imaging.decoding import dicom_plugin
from imaging.decoding.colours import Decoded, is_mostly_paper, likelier_reading, to_srgb
from imaging.decoding.jpeg import Jpeg
from imaging.decoding.samples import as_rgb, from_deep
from imaging.errors import DAMAGED, MAX_BYTES, UnreadablePicture, check_size, refusing_damage
from imaging.tags import HEAD, SIGNED_BY, Demographics, Tags

# Cameras break the standard in small ways, and pydicom's complaints would quote patients' data.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
# It also logs a traceback for a file that it cannot decode, which we refuse by name.
logging.getLogger("pydicom").setLevel(logging.CRITICAL)

_PHOTOGRAPHS = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
}
# Older cameras use these, but so do scanned letters and screenshots of reports.
_GENERAL = {
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
_PHOTOGRAPHIC_MODALITIES = {"OP", "XC"}
_VAGUE_MODALITIES = {"OT", "SC", ""}

SOP_CLASSES = _PHOTOGRAPHS | _GENERAL
TRANSFER_SYNTAXES = {
    *uid.UncompressedTransferSyntaxes,
    uid.RLELossless,
    *dicom_plugin.DECODER_DEPENDENCIES,
}

_DATES = ["AcquisitionDateTime", "AcquisitionDate", "StudyDate", "ContentDate"]
_EYES = {"R": "right", "L": "left"}
_LONGEST_ISSUER = 100
_STAND_IN_BIRTHS = {"1901-01-01", "1970-01-01"}
_LONGEST_CAMERA = 50
_LAST_TAG = Tag("BurnedInAnnotation")


def tags(head: bytes) -> Tags:
    # pydicom has no common error for a malformed file, and parses each tag only when it is used.
    with refusing_damage(Exception):
        header = _header(head)
        patient = _text(header, "PatientID")
        details = {
            "patient": patient if patient != "0" else "",  # Only data sets count from 0.
            "visit": next(filter(None, (_day(_text(header, name)) for name in _DATES)), ""),
            "eye": _EYES.get(_text(header, "ImageLaterality") or _text(header, "Laterality"), ""),
            "camera": _camera(header),
        }
        burned_in = _text(header, "BurnedInAnnotation") == "YES"
        issuer = _text(header, "IssuerOfPatientID")[:_LONGEST_ISSUER]
        demographics = Demographics(issuer, _birth_date(header))
    known = {subject: text for subject, text in details.items() if text}
    return Tags(known, burned_in, demographics)


class DicomFile:
    """A DICOM picture. Its pixels are shown as stored, whatever EXIF an embedded JPEG has."""

    encoding = "DICOM"

    def __init__(self, data: bytes) -> None:
        self._jpeg_stream = b""
        with refusing_damage(Exception):
            self.device = _camera(_header(data))
            self._dataset = _read(data, inflating=MAX_BYTES)
            self._syntax = self._dataset.file_meta.TransferSyntaxUID
            self.size: tuple[int, int] = (self._dataset.Columns, self._dataset.Rows)
            self._colours = self._dataset.PhotometricInterpretation
            self._profile = self._dataset.get("ICCProfile")
            if self._syntax in dicom_plugin.DECODER_DEPENDENCIES:
                self._inspect_frame(get_frame(self._dataset.PixelData, 0, number_of_frames=1))
            # Some converters declare one sample for each pixel of a colour picture.
            colour_length = 3 * math.prod(self.size) * self._dataset.BitsAllocated // 8
            if self._colours == "RGB" and len(self._dataset.PixelData) >= colour_length:
                self._dataset.SamplesPerPixel = 3
            if self._dataset.get("PlanarConfiguration") is None:
                self._dataset.PlanarConfiguration = 0
        self.is_scalable = bool(self._jpeg_stream)

    def decode(self, reduction: int) -> Decoded:
        with refusing_damage(Exception):
            stated, read_otherwise = self._jpeg(reduction) if self.is_scalable else self._samples()
            stated = as_rgb(stated)
            if self._colours == "MONOCHROME1":
                stated = ImageOps.invert(stated)
            is_colour = self._dataset.SamplesPerPixel == 3
            image = likelier_reading(stated, read_otherwise) if is_colour else stated
            if _text(self._dataset, "Modality") in _VAGUE_MODALITIES:
                self._refuse_document(image)
            return Decoded(stated, to_srgb(image, self._profile))

    def _inspect_frame(self, frame: bytes) -> None:
        jpeg = None if self._syntax in dicom_plugin.JPEG_2000 else Jpeg(frame)
        # The limit on pixels was checked against the tags, and a frame has a size of its own.
        if (jpeg or Jpeg2KImageFile(io.BytesIO(frame))).size != self.size:
            raise UnreadablePicture(DAMAGED)
        if jpeg and self._syntax in dicom_plugin.JPEG and jpeg.bits == 8 and jpeg.is_scalable:
            self._jpeg_stream = jpeg.for_pillow()
            self._profile = self._profile or self._open_jpeg().info.get("icc_profile")

    def _open_jpeg(self) -> JpegImageFile:
        return JpegImageFile(io.BytesIO(self._jpeg_stream))

    def _jpeg(self, reduction: int) -> tuple[Image.Image, Callable[[], Image.Image]]:
        """Decoded like a JPEG file, and so as quickly and to the same pixels."""

        def read_as(colour_space: str | None) -> Image.Image:
            file = self._open_jpeg()
            if colour_space:
                file.tile = [file.tile[0]._replace(args=("RGB", colour_space))]
            file.draft(None, (file.width // reduction, file.height // reduction))
            file.load()
            return file

        def read_otherwise() -> Image.Image:
            unconverted = read_as("RGB")
            return read_as("YCbCr") if unconverted.tobytes() == stated.tobytes() else unconverted

        # The tag is often wrong about colour, so it counts only where the JPEG gives no sign.
        header = self._open_jpeg()
        gives_sign = "jfif" in header.info or "adobe" in header.info or get_sampling(header) != 0
        stated = read_as("RGB" if self._colours == "RGB" and not gives_sign else None)
        return stated, read_otherwise

    def _samples(self) -> tuple[Image.Image, Callable[[], Image.Image]]:
        samples, found = get_decoder(self._syntax).as_array(
            self._dataset, raw=True, decoding_plugin=self._plugin()
        )
        if self._colours == "PALETTE COLOR":
            samples = apply_color_lut(samples, self._dataset)
        unconverted = Image.fromarray(samples) if samples.dtype == np.uint8 else from_deep(samples)

        def converted() -> Image.Image:
            return Image.fromarray(convert_color_space(np.array(unconverted), "YBR_FULL", "RGB"))

        if found["photometric_interpretation"] in ("YBR_FULL", "YBR_FULL_422"):
            return converted(), lambda: unconverted
        return unconverted, converted

    def _plugin(self) -> str:
        """The decoder plugin to use. Naming it keeps pixels the same whatever else is installed."""
        is_deep_colour = self._dataset.BitsAllocated > 8 and self._dataset.SamplesPerPixel == 3
        if self._syntax in (uid.JPEG2000, uid.JPEG2000Lossless) and not is_deep_colour:
            return "pillow"
        return dicom_plugin.NAME if self._syntax in dicom_plugin.DECODER_DEPENDENCIES else ""

    def _refuse_document(self, image: Image.Image) -> None:
        """Refuse a scanned letter or report, which would show a grader the patient's name."""
        if self._dataset.get("SOPClassUID") in _GENERAL and is_mostly_paper(image):
            raise _not_a_photograph("a scanned letter or a report, by its look")


def _read(data: bytes, *, inflating: int, **options: Any) -> Dataset:
    """The tags of a file. Of a deflated one, at most so many bytes are inflated."""
    stream = io.BytesIO(data)
    stream.seek(SIGNED_BY)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if kind := meta.get("MediaStorageSOPClassUID"):
        _check_class(kind)
    syntax = meta.TransferSyntaxUID
    if syntax not in TRANSFER_SYNTAXES:
        raise UnreadablePicture(
            f"is DICOM compressed as “{syntax.name}”. Export it uncompressed or as JPEG"
        )
    if not syntax.is_deflated:
        stream.seek(0)
        return read_partial(stream, **options)
    # pydicom would inflate it without any limit.
    inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream.read(), inflating)
    dataset = read_dataset(io.BytesIO(inflated), False, True, **options)
    dataset.file_meta = FileMetaDataset(meta)
    return dataset


def _header(data: bytes) -> Dataset:
    """The tags up to the last that we read, of a file that we can use."""
    header = _read(data, inflating=HEAD, stop_when=lambda tag, *_: tag > _LAST_TAG)
    kind = header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID
    modality, frames = _text(header, "Modality"), int(header.get("NumberOfFrames") or 1)
    _check_class(kind)
    # Converters of OCT exports file the fundus photograph under the volume's class.
    if kind == uid.OphthalmicTomographyImageStorage and (modality != "OP" or frames > 1):
        raise UnreadablePicture(f"is an OCT volume or scan ({kind.name}), and not a photograph")
    if kind in _GENERAL and modality not in _PHOTOGRAPHIC_MODALITIES | _VAGUE_MODALITIES:
        raise _not_a_photograph(f"{kind.name}, modality {modality}")
    if frames > 1:
        raise UnreadablePicture(f"is a series of {frames} DICOM frames, and not one photograph")
    check_size(header.Columns, header.Rows)
    if header.BitsAllocated not in (8, 16) or header.get("PixelRepresentation"):
        raise UnreadablePicture("is DICOM whose samples are not unsigned, of 8 or 16 bits")
    if header.SamplesPerPixel not in (1, 3):
        raise UnreadablePicture("is DICOM that is neither grey nor in three colours")
    return header


def _check_class(kind: uid.UID) -> None:
    if kind not in {*_PHOTOGRAPHS, *_GENERAL, uid.OphthalmicTomographyImageStorage}:
        raise _not_a_photograph(kind.name)


def _not_a_photograph(kind: str) -> UnreadablePicture:
    return UnreadablePicture(f"is DICOM of another kind than ophthalmic photography ({kind})")


def _text(header: Dataset, name: str) -> str:
    return str(header.get(name) or "").replace("\0", "").strip()


def _day(text: str) -> str:
    try:
        return date.fromisoformat(text.replace(".", "").replace("-", "")[:8]).isoformat()
    except ValueError:
        return ""


def _birth_date(header: Dataset) -> str:
    """The birth date, or nothing for the placeholders that cameras and anonymisers write."""
    day = _day(_text(header, "PatientBirthDate"))
    return "" if not "1901" < day < "2100" or day in _STAND_IN_BIRTHS else day


def _camera(header: Dataset) -> str:
    """The camera's name, such as "Topcon TRC-NW400" from "Topcon Corporation" and "TRC-NW400"."""
    maker, model = _text(header, "Manufacturer"), _text(header, "ManufacturerModelName")
    maker = maker.removesuffix(" Corporation").partition(",")[0]
    name = model if model.casefold().startswith(maker.casefold()) else f"{maker} {model}"
    return (name if len(name) <= _LONGEST_CAMERA else model or maker)[:_LONGEST_CAMERA].strip()
