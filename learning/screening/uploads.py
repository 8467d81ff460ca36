"""A request's files, each with its patient, visit, eye and field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from annotation.errors import Refusal
from annotation.models import Camera, Project
from annotation.photographs.blocklist import refuse_erased
from annotation.photographs.patient_ids import is_placeholder, same_id
from annotation.photographs.patients import could_be, patients_with_id
from imaging.details.cells import LONGEST, DetailReader
from imaging.details.options import Options
from imaging.errors import UnreadablePicture, check_length
from imaging.tags import HEAD, NO_DEMOGRAPHICS, Demographics, Tags, read_tags
from inference.copies import contradicted_detail
from methods.decisions.places import Place
from methods.decisions.recommendations import Lack

MOST_FILES = 100
MOST_BYTES = 2_000_000_000
TOO_MUCH = f"One screening takes at most {MOST_FILES} files, and {MOST_BYTES // 10**9} gigabytes."


@dataclass(frozen=True)
class UploadDescription:
    """Whose a file is, by what was given and by its own tags."""

    place: Place
    demographics: Demographics = NO_DEMOGRAPHICS
    lack: Lack = Lack.NOTHING
    error: str = ""
    """Why it will not be looked at. It completes a sentence that begins with the file's name."""


@dataclass(frozen=True)
class Upload:
    file: UploadedFile
    description: UploadDescription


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
        uploads.append(upload := _upload(camera, file, place))
        try:
            refuse_erased(
                camera.project,
                identifier=upload.description.place.patient,
                fingerprint="",
                demographics=upload.description.demographics,
            )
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


def _upload(camera: Camera, file: UploadedFile, given: Place) -> Upload:
    try:
        check_length(file.size or 0)
        tags = read_tags(file.read(HEAD))
    except UnreadablePicture as problem:
        return Upload(file, UploadDescription(given, lack=Lack.UNREADABLE, error=str(problem)))
    return Upload(file, with_tags(camera, given, tags))


def with_tags(camera: Camera, given: Place, tags: Tags) -> UploadDescription:
    """DICOM's tags fill in what was not given. A file that they contradict is not looked at."""
    texts = {name: text[: LONGEST.get(name)] for name, text in tags.details.items()}
    maker = slugify(texts.pop("camera", ""), allow_unicode=True)
    if is_placeholder(texts.get("patient", "")):
        texts.pop("patient", None)
    tagged = Place(**texts)
    place = Place(*(ours or theirs for ours, theirs in zip(given, tagged, strict=True)))

    if tagged.patient and _is_same_patient(
        camera.project, place.patient, tagged.patient, tags.demographics
    ):
        tagged = tagged._replace(patient=place.patient)
    if detail := contradicted_detail(place, tagged):
        error = f"is of another {detail}, as its DICOM tags say"
    elif maker not in ("", camera.slug) and camera.project.cameras.filter(slug=maker).exists():
        error = f"is from the camera {maker}, as its DICOM tags say"
    else:
        return UploadDescription(place, tags.demographics)
    demographics = NO_DEMOGRAPHICS if detail == "patient" else tags.demographics
    return UploadDescription(place, demographics, Lack.CONFLICT, error)


def _is_same_patient(project: Project, given: str, tagged: str, demographics: Demographics) -> bool:
    """A namesake is given as "4711 (2)", while their files' tags say "4711"."""
    return same_id(given, tagged) or any(
        could_be(patient, tagged, demographics) for patient in patients_with_id(project, given)
    )
