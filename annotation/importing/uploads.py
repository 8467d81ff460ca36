"""Importing one uploaded file, with its details given beside it."""

from collections.abc import Mapping
from dataclasses import replace

from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone

from annotation.errors import Refusal
from annotation.importing.cells import DetailReader
from annotation.importing.details import as_details
from annotation.importing.names import File
from annotation.importing.options import Options
from annotation.importing.report import Outcome, Result
from annotation.importing.sources import read_limited, relative_name
from annotation.importing.split_notes import moves
from annotation.importing.storing import examine_bytes, store, with_same_bytes
from annotation.models import Photograph, Project, User
from annotation.photographs import unsaved_camera


def import_upload(
    *,
    actor: User,
    project: Project,
    upload: UploadedFile,
    name: str,
    within: str,
    texts: Mapping[str, str],
    attributes: dict[str, str],
) -> tuple[Photograph, Result]:
    if not (name := relative_name(name)):
        raise Refusal("The file needs a name.")
    unsaved_camera(project, texts["camera"])
    began = timezone.now()
    reader = DetailReader(Options(), [texts["visit"]])
    try:
        known = {subject: reader.read(subject, text) for subject, text in texts.items()}
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal}") from None
    try:
        data = read_limited(upload, upload.size or 0)
        photograph, result = store(
            actor=actor,
            project=project,
            camera_name=texts["camera"],
            examined=examine_bytes(data, with_same_bytes(project, data)),
            details=as_details(File(name, within), known, attributes),
        )
    except Refusal as problem:
        raise Refusal(f"{name} {problem}.") from None
    if result.outcome == Outcome.ADDED and not (known["patient"] or known["cohort"]):
        result = replace(result, message="has no patient id, so its split is drawn on its own")
    elif result.outcome == Outcome.COPY and (note := moves(project, since=began)):
        result = replace(result, message=f"{result.message}. {note.rstrip('.')}")
    return photograph, result
