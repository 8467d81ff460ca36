"""Storing photographs. The same picture twice is stored once."""

import hashlib
from dataclasses import dataclass, field
from typing import BinaryIO

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.utils.text import slugify

from annotation import audit
from annotation.errors import Refusal
from annotation.models import Camera, Patient, Photograph, Project, Split, User
from annotation.projects import grades_field
from annotation.queue.passes import locked
from annotation.splits import join_patients, patient_for
from imaging.render import Facts


@dataclass(frozen=True)
class Details:
    """What is known of a photograph apart from its pixels."""

    name: str
    patient: str = ""
    visit: str = ""
    eye: str = ""
    field_name: str = ""
    split: Split | None = None
    attributes: dict[str, str] = field(default_factory=dict)


def camera_named(project: Project, name: str) -> Camera:
    """The camera with this name in any letter case, made on first use."""
    slug = slugify(name, allow_unicode=True)
    camera = Camera(project=project, slug=slug, name=name.strip())
    try:
        camera.clean_fields()
    except ValidationError:
        raise Refusal(
            "A camera's name needs a letter or digit, and at most 50 characters."
        ) from None
    return project.cameras.get_or_create(slug=slug, defaults={"name": camera.name})[0]


def find_camera(project: Project, name: str) -> Camera:
    if camera := project.cameras.filter(slug=slugify(name, allow_unicode=True)).first():
        return camera
    known = ", ".join(project.cameras.values_list("slug", flat=True)) or "none yet"
    raise Refusal(f"The project has no camera “{name}”. Its cameras: {known}.")


def add_photograph(
    *, actor: User | None, camera: Camera, file: BinaryIO, facts: Facts, details: Details
) -> tuple[Photograph, bool]:
    """Store a file that `imaging.render.examine` has passed, and say whether it is new.

    A refusal's message completes a sentence that begins with the file's name.
    """
    project = camera.project
    copies = project.photographs.filter(fingerprint=facts.fingerprint)
    # The file is written before the transaction opens, so that graders never wait for a disk.
    unsaved = None if copies.exists() else _store_original(project, file, facts)
    created = False
    try:
        with locked(project.pk) as project:
            photograph = copies.first()
            if photograph is None:
                assert unsaved is not None
                photograph = _create(project, camera, unsaved, details)
                audit.record(actor, "photograph.added", project, photograph_id=photograph.pk)
            else:
                _learn_from_copy(project, photograph, details)
            photograph.file_names.get_or_create(camera=camera, name=details.name)
        created = photograph is unsaved
    finally:
        if unsaved is not None and not created:
            unsaved.original.delete(save=False)
    return photograph, created


def _store_original(project: Project, file: BinaryIO, facts: Facts) -> Photograph:
    digest = hashlib.sha256()
    for chunk in File(file).chunks():
        digest.update(chunk)
    sha256 = digest.hexdigest()
    name = f"originals/{project.pk}/{sha256[:2]}/{sha256}{facts.suffix}"
    return Photograph(
        original=default_storage.save(name, File(file)),
        sha256=sha256,
        fingerprint=facts.fingerprint,
        width=facts.width,
        height=facts.height,
        outline=facts.outline,
    )


def _create(
    project: Project, camera: Camera, photograph: Photograph, details: Details
) -> Photograph:
    photograph.project, photograph.camera, photograph.name = project, camera, details.name
    photograph.patient = patient_for(
        project, details.patient, fingerprint=photograph.fingerprint, split=details.split
    )
    _describe(project, photograph, details)
    return photograph


def _learn_from_copy(project: Project, photograph: Photograph, details: Details) -> None:
    """A copy may fill in what was not known, or show that two patient ids are one person."""
    known: Patient = photograph.patient
    if details.patient and details.patient != known.identifier:
        named = patient_for(
            project,
            details.patient,
            fingerprint=photograph.fingerprint,
            split=details.split,
            otherwise=Split(known.split),
        )
        join_patients(known, named)
        if not known.identifier:
            photograph.patient = named
    _describe(project, photograph, details)


def _describe(project: Project, photograph: Photograph, details: Details) -> None:
    photograph.visit = photograph.visit or details.visit
    photograph.eye = photograph.eye or details.eye
    photograph.field = photograph.field or details.field_name
    photograph.attributes = details.attributes | photograph.attributes
    visitor = photograph.patient.identifier or photograph.fingerprint
    photograph.draw = project.lot("draw", visitor, photograph.visit)
    if photograph.state in (Photograph.State.POOL, Photograph.State.SET_ASIDE):
        graded = grades_field(project, photograph.field)
        photograph.state = Photograph.State.POOL if graded else Photograph.State.SET_ASIDE
    photograph.save()
