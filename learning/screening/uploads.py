"""A request's files, each with its patient, visit, eye and field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from annotation.bars import refuse_barred
from annotation.errors import Refusal
from annotation.importing.cells import LONGEST, DetailReader
from annotation.importing.options import Options
from annotation.models import Camera
from annotation.splits import loosely
from imaging.refusals import UnreadablePicture, check_length
from imaging.tags import HEAD, read_tags
from methods.places import Place

MOST_FILES = 100
MOST_BYTES = 2_000_000_000
TOO_MUCH = f"One screening takes at most {MOST_FILES} files, and {MOST_BYTES // 10**9} gigabytes."


@dataclass(frozen=True)
class Upload:
    file: UploadedFile
    place: Place
    error: str = ""
    """Why it will not be looked at. It completes a sentence that begins with the file's name."""


def describe(
    camera: Camera, files: Sequence[UploadedFile], texts: Mapping[str, Sequence[str]]
) -> list[Upload]:
    """`texts` has, for each field of `Place`, no value, one for all files, or one for each."""
    if len(files) > MOST_FILES:
        raise Refusal(TOO_MUCH)
    columns = {name: _for_each(len(files), name, texts[name]) for name in Place._fields}
    reader = DetailReader(Options(), columns["visit"])
    uploads = []
    for row, file in enumerate(files):
        try:
            place = Place(*(reader.read(name, column[row]) for name, column in columns.items()))
        except Refusal as refusal:
            raise Refusal(f"{file.name}: {refusal}") from None
        uploads.append(upload := _with_tags(camera, file, place))
        try:
            refuse_barred(camera.project, identifier=upload.place.patient, fingerprint="")
        except Refusal as refusal:
            raise Refusal(f"{file.name} {refusal}.") from None
    return uploads


def _for_each(count: int, name: str, texts: Sequence[str]) -> Sequence[str]:
    if len(texts) not in (0, 1, count):
        raise Refusal(
            f"“{name}” is given {len(texts)} times for {count} files. "
            "Give it once for all, or once for each file in their order."
        )
    return texts if len(texts) == count else [texts[0] if texts else ""] * count


def _with_tags(camera: Camera, file: UploadedFile, given: Place) -> Upload:
    """DICOM's tags fill in what was not given. A file that they contradict is not looked at."""
    try:
        check_length(file.size or 0)
        tagged = dict(read_tags(file.read(HEAD)).details)
    except UnreadablePicture as problem:
        return Upload(file, given, str(problem))
    maker = slugify(tagged.pop("camera", ""), allow_unicode=True)
    known = {name: text[: LONGEST.get(name)] for name, text in tagged.items()}
    place = Place(**known | {name: text for name, text in given._asdict().items() if text})
    # A label such as "baseline" cannot contradict a date.
    is_dated = re.fullmatch(r"\d{4}-\d\d-\d\d", place.visit)
    for name in ("patient", "eye", *(["visit"] if is_dated else [])):
        if name in known and loosely(known[name]) != loosely(getattr(place, name)):
            return Upload(file, place, f"is of another {name}, as its DICOM tags say")
    if maker not in ("", camera.slug) and camera.project.cameras.filter(slug=maker).exists():
        return Upload(file, place, f"is from the camera {maker}, as its DICOM tags say")
    return Upload(file, place)
