"""DICOM ophthalmic photographs: their tags and their pixels."""

import io
import logging
from datetime import date

import numpy as np
import pydicom
from PIL import Image, ImageFile, ImageOps, Jpeg2KImagePlugin, JpegImagePlugin
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_partial
from pydicom.pixels import apply_color_lut
from pydicom.tag import Tag

from imaging.refusals import DAMAGED, UnreadablePicture, check_size, refusing_damage
from imaging.samples import as_rgb, from_deep
from imaging.tags import SIGNED_BY, Tags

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
_GENERAL = {uid.VLPhotographicImageStorage, uid.SecondaryCaptureImageStorage}
_PHOTOGRAPHIC_MODALITIES = {"OP", "XC"}

_JPEG_2000 = {uid.JPEG2000, uid.JPEG2000Lossless}
_SYNTAXES = {
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.RLELossless,
    uid.JPEGBaseline8Bit,
    *_JPEG_2000,
}

_DATES = ["AcquisitionDateTime", "AcquisitionDate", "StudyDate", "ContentDate"]
_EYES = {"R": "right", "L": "left"}
_NOBODY = {"anon", "anonymous", "anonymised", "anonymized", "none", "unknown"}
_LONGEST_CAMERA = 50
_LAST_TAG = Tag("BurnedInAnnotation")


def tags(head: bytes) -> Tags:
    # pydicom has no common error for a malformed file, and parses each tag only when it is used.
    with refusing_damage(Exception):
        header = _header(head)
        patient = _text(header, "PatientID")
        details = {
            "patient": "" if patient.casefold() in _NOBODY else patient,
            "visit": next(filter(None, (_day(_text(header, name)) for name in _DATES)), ""),
            "eye": _EYES.get(_text(header, "ImageLaterality") or _text(header, "Laterality"), ""),
            "camera": _camera(header),
        }
        burned_in = _text(header, "BurnedInAnnotation") == "YES"
    return Tags({subject: text for subject, text in details.items() if text}, burned_in)


class DicomFile:
    """Its pixels are shown as they are stored, whatever EXIF an embedded JPEG has."""

    def __init__(self, data: bytes) -> None:
        with refusing_damage(Exception):
            _header(data)
            self._dataset = pydicom.dcmread(io.BytesIO(data))
            self._syntax = self._dataset.file_meta.TransferSyntaxUID
            self.size: tuple[int, int] = (self._dataset.Columns, self._dataset.Rows)
            self._is_negative = self._dataset.PhotometricInterpretation == "MONOCHROME1"
            self.is_jpeg = self._syntax == uid.JPEGBaseline8Bit
            # The limit on pixels was checked against the tags, and a frame has a size of its own.
            if (self.is_jpeg or self._syntax in _JPEG_2000) and self._frame().size != self.size:
                raise UnreadablePicture(DAMAGED)

    def pixels(self, reduction: int) -> Image.Image:
        with refusing_damage(Exception):
            image = as_rgb(self._jpeg(reduction) if self.is_jpeg else self._samples())
        return ImageOps.invert(image) if self._is_negative else image

    def _frame(self) -> ImageFile.ImageFile:
        frame = io.BytesIO(get_frame(self._dataset.PixelData, 0, number_of_frames=1))
        if self.is_jpeg:
            return JpegImagePlugin.JpegImageFile(frame)
        return Jpeg2KImagePlugin.Jpeg2KImageFile(frame)

    def _jpeg(self, reduction: int) -> Image.Image:
        """Decoded like a JPEG file, and so as quickly and to the same pixels."""
        file = self._frame()
        assert isinstance(file, JpegImagePlugin.JpegImageFile)
        # The tag is often wrong about colour, so it counts only where the JPEG gives no sign.
        is_marked = "jfif" in file.info or "adobe" in file.info
        is_subsampled = JpegImagePlugin.get_sampling(file) != 0
        if self._dataset.PhotometricInterpretation == "RGB" and not (is_marked or is_subsampled):
            file.tile = [file.tile[0]._replace(args=("RGB", "RGB"))]
        file.draft(None, (file.width // reduction, file.height // reduction))
        file.load()
        return file

    def _samples(self) -> Image.Image:
        samples = self._dataset.pixel_array  # RGB, even where the tag says YBR.
        if self._dataset.PhotometricInterpretation == "PALETTE COLOR":
            samples = apply_color_lut(samples, self._dataset)
        return Image.fromarray(samples) if samples.dtype == np.uint8 else from_deep(samples)


def _header(data: bytes) -> Dataset:
    """The tags up to the last that we read, of a file that we can use."""
    stream = io.BytesIO(data)
    stream.seek(SIGNED_BY)
    # This part comes first, because pydicom would inflate a deflated file without any limit.
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    kind, syntax = meta.get("MediaStorageSOPClassUID"), meta.TransferSyntaxUID
    if kind:
        _check_kind(kind)
    if syntax not in _SYNTAXES:
        raise UnreadablePicture(
            f"is DICOM compressed as “{syntax.name}”. Export it uncompressed or as JPEG baseline"
        )
    stream.seek(0)
    header = read_partial(stream, stop_when=lambda tag, *_: tag > _LAST_TAG)
    kind, modality = header.get("SOPClassUID") or kind, _text(header, "Modality")
    _check_kind(kind)
    if kind in _GENERAL and modality not in _PHOTOGRAPHIC_MODALITIES:
        raise _not_a_photograph(f"{kind.name}, modality {modality or 'not stated'}")
    if (frames := int(header.get("NumberOfFrames") or 1)) > 1:
        raise UnreadablePicture(f"is a series of {frames} DICOM frames, and not one photograph")
    check_size(header.Columns, header.Rows)
    if header.BitsAllocated not in (8, 16) or header.get("PixelRepresentation"):
        raise UnreadablePicture("is DICOM whose samples are not unsigned, of 8 or 16 bits")
    if header.SamplesPerPixel not in (1, 3):
        raise UnreadablePicture("is DICOM that is neither grey nor in three colours")
    return header


def _check_kind(kind: uid.UID) -> None:
    if kind == uid.OphthalmicTomographyImageStorage:
        raise UnreadablePicture(f"is an OCT volume or scan ({kind.name}), and not a photograph")
    if kind not in _PHOTOGRAPHS | _GENERAL:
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


def _camera(header: Dataset) -> str:
    """Such as "Topcon TRC-NW400", from "Topcon Corporation" and "TRC-NW400"."""
    maker, model = _text(header, "Manufacturer"), _text(header, "ManufacturerModelName")
    maker = maker.removesuffix(" Corporation").partition(",")[0]
    name = model if model.casefold().startswith(maker.casefold()) else f"{maker} {model}"
    return (name if len(name) <= _LONGEST_CAMERA else model or maker)[:_LONGEST_CAMERA].strip()
