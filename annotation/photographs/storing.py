"""Storing photographs. The same picture twice is stored once."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import BinaryIO

from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q
from django.forms import model_to_dict
from django.utils.text import slugify

from annotation import audit
from annotation.blinding.exposure import recheck_screenings, take_up
from annotation.errors import Refusal
from annotation.files import sha256_of
from annotation.grading.consensus import locked
from annotation.grading.eyes import follow_correction
from annotation.models import (
    Camera,
    Cohort,
    FileName,
    ImportRecord,
    MeasuredTraits,
    Patient,
    Photograph,
    Project,
    Split,
    User,
)
from annotation.photographs.blocklist import refuse_erased_copy
from annotation.photographs.copies import describe_without, is_own
from annotation.photographs.near_copies import file_photograph, find_near_copies
from annotation.photographs.patient_ids import is_placeholder
from annotation.photographs.patients import contradiction, could_be
from annotation.photographs.removed import carry_over, find_removed
from annotation.photographs.set_aside import admit
from annotation.photographs.thumbnails import keep_thumbnail
from annotation.projects.cohorts import cohort_named
from annotation.projects.settings import grades_field
from annotation.projects.splits import (
    confirm,
    give_patient,
    give_split,
    identify,
    join_sharers,
    patient_for,
    regroup,
)
from imaging.render import Facts
from imaging.tags import NO_DEMOGRAPHICS, Demographics

LONGEST_FOLDER = 200
LEARNED = ("patient_id", "visit", "eye", "field", "attributes", "state", "draw")
"""What later details can change of a photograph."""
_learned = attrgetter(*LEARNED)


@dataclass(frozen=True)
class Details:
    """What is known of a photograph apart from its pixels."""

    name: str
    folder: str = ""
    patient: str = ""
    visit: str = ""
    eye: str = ""
    field_name: str = ""
    split: Split | None = None
    cohort: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    demographics: Demographics = NO_DEMOGRAPHICS
    import_record: ImportRecord | None = None
    """The import that brings the file."""


def camera_named(project: Project, name: str) -> Camera:
    """The camera with this name in any letter case, made on first use."""
    camera = unsaved_camera(project, name)
    return project.cameras.get_or_create(slug=camera.slug, defaults={"name": camera.name})[0]


def camera_to_be(project: Project, name: str) -> Camera:
    """The camera with this name, or an unsaved one, which only a new photograph will save."""
    camera = unsaved_camera(project, name)
    return project.cameras.filter(slug=camera.slug).first() or camera


def unsaved_camera(project: Project, name: str) -> Camera:
    camera = Camera(project=project, slug=slugify(name, allow_unicode=True), name=name.strip())
    try:
        camera.clean_fields(exclude=["field_mask", "moved_at"])
    except ValidationError:
        raise Refusal(
            "A camera's name needs a letter or digit, and at most 50 characters."
        ) from None
    return camera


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
                camera = camera if camera.pk else camera_named(project, camera.name)
                photograph = _create(project, camera, unsaved, facts, details)
                audit.record(actor, "photograph.added", project, photograph_id=photograph.pk)
                admit(photograph)
            else:
                _learn(actor, photograph, _copy_named(photograph, camera, details), details)
            take_up(photograph)
        created = photograph is unsaved
    finally:
        if unsaved is not None and not created:
            unsaved.original.delete(save=False)
    if created:
        keep_thumbnail(str(photograph.original), facts.outline, facts.thumbnail)
    return photograph, created


def add_copy(
    *, actor: User | None, camera: Camera, of: Photograph, details: Details
) -> tuple[Photograph, bool]:
    """Record another file with a stored one's very bytes, and say whether it added any details."""
    with locked(camera.project_id) as project:
        photograph = project.photographs.get(pk=of.pk)
        copy = _copy_named(photograph, camera, details)
        take_up(photograph)
        # Where its own tags show it to be a namesake's, it was stored before they were compared.
        claimed, identifier = copy.patient, details.patient
        misfiled = (
            claimed is not None
            and could_be(claimed, identifier)
            and not could_be(claimed, identifier, details.demographics)
        )
        return photograph, _learn(actor, photograph, copy, details, replace=misfiled)


def update_details(
    *, actor: User | None, project: Project, photograph_id: int, details: Details, replace: bool
) -> tuple[Photograph, bool]:
    """Fill in what was not known, or `replace` it, and say whether anything changed.

    The details are of the copy that has their name, or else their patient, or else of the first.
    """
    with locked(project.pk) as project:
        photograph = project.photographs.get(pk=photograph_id)
        copies = list(photograph.file_names.select_related("patient").order_by("pk"))
        named = [c for c in copies if (c.name, c.folder) == (details.name, details.folder)]
        theirs = [c for c in copies if c.patient and could_be(c.patient, details.patient)]
        changes = [
            _learn(actor, photograph, copy, details, replace=replace)
            for copy in named or theirs[:1] or copies[:1]
        ]
        return photograph, any(changes)


def refuse_contradiction(photograph: Photograph, copy: FileName, details: Details) -> None:
    """Refuse details that contradict what is stored of this copy of the picture.

    Under a name that has no patient yet, another id makes the picture a shared one.
    """
    is_anothers = not is_own(copy, photograph) or names_another(photograph, details)
    described = copy if is_anothers or not photograph.is_personal else photograph
    cause = contradiction(
        stored=(copy.patient, described.visit, described.eye),
        given=(details.patient, details.visit, details.eye),
        demographics=details.demographics,
    )
    if cause:
        renamed = copy.name != photograph.name
        same = f"is the same picture as {photograph.name}, and " if renamed else ""
        raise Refusal(
            f"{same}contradicts what is stored: {cause}. If what is stored is wrong, an import of "
            "details can replace it (--replace)"
        )


def names_another(photograph: Photograph, details: Details) -> bool:
    """Whether the details are of somebody else than the photograph's patient."""
    owner = photograph.patient
    if is_placeholder(details.patient) or not owner.identifier:
        return False
    return not could_be(owner, details.patient, details.demographics)


def differing(photograph: Photograph, details: Details) -> list[str]:
    """The names of the details that were given but not stored, although they contradict nothing."""
    pairs = {
        "visit": (details.visit, photograph.visit),
        "field": (details.field_name, photograph.field),
        "split": (details.split, photograph.patient.split),
    }
    return [name for name, (given, stored) in pairs.items() if given and given != stored]


def update_state(photograph: Photograph) -> None:
    """Bring its state in line with its field. The caller saves it."""
    unqueued = photograph.state in (Photograph.State.POOL, Photograph.State.SET_ASIDE)
    if unqueued and not photograph.set_aside_reason:
        graded = grades_field(photograph.project, photograph.field)
        photograph.state = Photograph.State.POOL if graded else Photograph.State.SET_ASIDE


def draw_visit(photograph: Photograph) -> None:
    """Give it the place of its patient's visit in the random order. The caller saves it."""
    visitor = photograph.patient.identifier or photograph.fingerprint
    photograph.draw = photograph.project.lot("draw", visitor, photograph.visit)


def _copy_named(photograph: Photograph, camera: Camera, details: Details) -> FileName:
    """The record of this name for the picture. It is unsaved if the name is new."""
    name = {
        "camera": camera if camera.pk else photograph.camera,
        "name": details.name,
        "folder": details.folder[-LONGEST_FOLDER:],
    }
    new = FileName(photograph=photograph, import_record=details.import_record, **name)
    return photograph.file_names.filter(**name).first() or new


def _store_original(project: Project, file: BinaryIO, facts: Facts) -> Photograph:
    sha256 = sha256_of(file)
    # Unique, or on S3 two uploads at once would share a file, which the loser then deletes.
    name = f"originals/{project.pk}/{sha256[:2]}/{uuid.uuid4().hex}{facts.suffix}"
    return Photograph(
        original=default_storage.save(name, File(file)),
        sha256=sha256,
        fingerprint=facts.fingerprint,
        width=facts.width,
        height=facts.height,
        outline=facts.outline,
        modality=facts.modality,
    )


def _create(
    project: Project, camera: Camera, photograph: Photograph, facts: Facts, details: Details
) -> Photograph:
    photograph.project, photograph.camera, photograph.name = project, camera, details.name
    copies, removed = [], []
    if photograph.is_personal:
        refuse_erased_copy(project, facts.sketch, identifier=details.patient)
        copies = find_near_copies(project, facts.sketch)
        removed = find_removed(project, photograph.fingerprint, facts.sketch)
    # A new patient joins the earlier copy's side, so that nobody has to move.
    owners = [each.patient for each in copies] + [r.patient for r in removed if r.binds_split]
    earlier = owners[0] if owners and not details.split else None
    photograph.patient = patient_for(
        project,
        details.patient,
        fingerprint=photograph.fingerprint,
        demographics=details.demographics,
        split=details.split,
        otherwise=Split(earlier.split) if earlier else None,
        cohort=earlier.cohort if earlier else _cohort(project, details),
    )
    _refuse_as_other_eye(photograph.patient, details.eye, copies)
    _describe(photograph, details)
    draw_visit(photograph)
    update_state(photograph)
    photograph.save()
    MeasuredTraits.objects.create(photograph=photograph, traits=facts.traits)
    copy = FileName(photograph=photograph, camera=camera, name=details.name)
    copy.folder, copy.import_record = details.folder[-LONGEST_FOLDER:], details.import_record
    copy.patient = photograph.patient if photograph.patient.identifier else None
    _describe(copy, details)
    copy.save()
    carry_over(photograph, removed)
    if photograph.is_personal:
        file_photograph(photograph, facts.sketch, copies)
    return photograph


def _refuse_as_other_eye(patient: Patient, eye: str, copies: list[Photograph]) -> None:
    """Refuse a re-saved copy that would let one picture pass for both of a patient's eyes."""
    for copy in copies:
        if eye and copy.eye not in ("", eye) and copy.patient.person == patient.person:
            raise Refusal(
                f"is given as the {eye} eye, but is a re-saved or resized copy of {copy.name}, "
                f"which is stored as the {copy.eye}"
            )


def take_details(
    photograph: Photograph,
    copy: FileName,
    details: Details,
    attribute: Callable[[Photograph, FileName, Details], None],
    *,
    replace: bool,
) -> bool:
    """Describe the copy and its photograph, and say whether the photograph changed.

    `attribute` settles whose the copy is. The caller saves both.
    """
    if not replace:
        refuse_contradiction(photograph, copy, details)
    before, visit_before = _as_it_stands(photograph), (photograph.patient_id, photograph.visit)
    _describe(copy, details, replace=replace)
    attribute(photograph, copy, details)
    if is_own(copy, photograph):
        _describe(photograph, details, replace=replace)
    if (photograph.patient_id, photograph.visit) != visit_before:
        draw_visit(photograph)
    update_state(photograph)
    return _as_it_stands(photograph) != before


def _learn(
    actor: User | None,
    photograph: Photograph,
    copy: FileName,
    details: Details,
    *,
    replace: bool = False,
) -> bool:
    """A copy or a later sheet may fill in what was not known, or show a picture to be shared."""
    former, visit, copy_before = photograph.patient, photograph.visit, model_to_dict(copy)
    if not take_details(photograph, copy, details, _attribute, replace=replace):
        return not is_own(copy, photograph) and model_to_dict(copy) != copy_before
    photograph.save()
    follow_correction(photograph)
    changed = [photograph.pk]
    if former.identifier and former != photograph.patient:
        # The exported row of the visit that it left has changed too.
        changed += former.photographs.filter(visit=visit).values_list("pk", flat=True)
    for pk in changed:
        audit.record(actor, "photograph.described", photograph.project, photograph_id=pk)
    recheck_screenings(photograph)
    return True


def _attribute(photograph: Photograph, copy: FileName, details: Details) -> None:
    """Store whose the copy is, and keep all who have the picture on one side of the split."""
    copy.save()
    project, claimed = photograph.project, copy.patient
    split, cohort = details.split, _cohort(project, details)
    identifier, demographics = details.patient, details.demographics
    if is_placeholder(identifier):
        if split:
            give_split(photograph, split, cohort)
        return
    if could_be(patient := claimed or photograph.patient, identifier, demographics):
        confirm(patient, demographics=demographics, split=split, cohort=cohort)
    else:
        patient = identify(
            photograph, identifier, demographics=demographics, split=split, cohort=cohort
        )
    if patient != claimed:
        _claim(photograph, copy, patient)


def _claim(photograph: Photograph, copy: FileName, patient: Patient) -> None:
    copies, former, owner = photograph.file_names, copy.patient, photograph.patient
    # A folder that was moved and imported again gives the same file a second row.
    same_file = Q(name=copy.name, patient=former) if former else Q(pk=copy.pk)
    claimed = list(copies.filter(same_file).values_list("pk", flat=True))
    copies.filter(pk__in=claimed).update(patient=patient)
    copy.patient = patient
    is_first = copies.earliest("pk").pk in claimed
    if not owner.identifier or (is_first and owner.person != patient.person):
        give_patient(photograph, patient)
    if former:
        former.refresh_from_db()
        regroup(photograph.project, former.group)
    if photograph.is_personal:
        join_sharers(photograph)
    photograph.patient.refresh_from_db()
    foreign = [each for each in copies.select_related("patient") if not is_own(each, photograph)]
    describe_without(photograph, foreign)


def _as_it_stands(photograph: Photograph) -> object:
    return _learned(photograph), photograph.patient.split


def _cohort(project: Project, details: Details) -> Cohort | None:
    return cohort_named(project, details.cohort) if details.cohort else None


def _describe(row: Photograph | FileName, details: Details, *, replace: bool = False) -> None:
    given = {"visit": details.visit, "eye": details.eye, "field": details.field_name}
    for name, text in given.items():
        if text and (replace or not getattr(row, name)):
            setattr(row, name, text)
    stored = row.attributes
    row.attributes = stored | details.attributes if replace else details.attributes | stored
