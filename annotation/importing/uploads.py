"""Importing one uploaded file, with its details given beside it."""

from collections.abc import Mapping
from dataclasses import replace
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile

from annotation import clock
from annotation.errors import Refusal
from annotation.importing.class_folders import grade_given
from annotation.importing.grades import import_grade_of
from annotation.importing.history import record_of_upload
from annotation.importing.metadata import as_details
from annotation.importing.notes import moves
from annotation.importing.report import ImportResult, Outcome
from annotation.importing.sources import relative_name
from annotation.importing.storing import (
    FILE_FAULTS,
    NO_CAMERA,
    examine_bytes,
    store,
    with_same_bytes,
)
from annotation.models import Photograph, Project, User
from annotation.photographs.storing import unsaved_camera
from imaging.details.cells import DetailReader
from imaging.details.descriptions import demographics_of, with_tags
from imaging.details.matching import File
from imaging.details.options import Options
from imaging.errors import UnreadablePicture, check_length
from imaging.tags import read_tags


def import_upload(
    *,
    actor: User,
    project: Project,
    upload: UploadedFile,
    name: str,
    within: str,
    texts: Mapping[str, str],
    attributes: dict[str, str],
    answers: Mapping[str, str],
    override_tags: bool,
    key: UUID | None = None,
) -> tuple[Photograph, ImportResult]:
    if not (name := relative_name(name)):
        raise Refusal("The file needs a name.")
    began = clock.now()
    reader = DetailReader(Options(), [texts["visit"]])
    try:
        check_length(upload.size or 0)
        data = upload.read()
        given = {subject: reader.read(subject, text) for subject, text in texts.items()}
        grade = grade_given(answers, project.protocol) if answers else None
        tags = read_tags(data)
        known = with_tags(given, tags, override=override_tags)
    except UnreadablePicture as problem:
        raise Refusal(f"{name} {problem}.") from None
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal}") from None
    if not (camera := texts["camera"] or known.get("camera")):
        raise Refusal(f"{name} {NO_CAMERA}.")
    unsaved_camera(project, camera)
    record = record_of_upload(project, actor, key)
    try:
        details = as_details(File(name, within), known, attributes, demographics_of(known, tags))
        photograph, result = store(
            actor=actor,
            project=project,
            camera_name=camera,
            examined=examine_bytes(data, with_same_bytes(project, data)),
            details=replace(details, import_record=record),
        )
    except FILE_FAULTS as problem:
        raise Refusal(f"{name} {problem}.") from None
    if result.outcome == Outcome.ADDED and not {"patient", "cohort"} & known.keys():
        result = replace(result, message="has no patient id, so its split is drawn on its own")
    elif result.outcome in (Outcome.COPY, Outcome.NEAR_COPY) and (
        note := moves(project, since=began)
    ):
        result = replace(result, message=f"{result.message}. {note.rstrip('.')}")
    if grade:
        result = import_grade_of(
            File(name, within),
            actor=actor,
            project=project,
            photograph=photograph,
            label=grade.label,
            stored=result,
            record=record,
        )
    return photograph, result
