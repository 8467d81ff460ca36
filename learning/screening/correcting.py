"""Correcting whose pictures a screening's are: their patient, visit, eye and field."""

from collections.abc import Mapping

from django.utils import timezone

from annotation import audit
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.models import Camera, User
from annotation.photographs.storing import Details, update_details
from imaging.details.cells import DetailReader
from imaging.details.options import Options
from imaging.tags import HEAD, Tags, read_tags
from learning.models import ScreenedImage, Screening
from learning.screening.explaining import check_done
from learning.screening.results import screenings_with_copies, update_results
from learning.screening.uploads import UploadDescription, with_tags
from learning.screening.visits import create_eyes, delete_empty, patient_of
from methods.decisions.places import Place

Correction = Mapping[str, str]
"""The text of each field of `Place` that is to change. Empty text removes one."""


def correct_details(
    *, actor: User, screening: Screening, for_all: Correction, for_each: Mapping[int, Correction]
) -> int:
    """Bring the results up to date, and count the images whose details changed.

    `for_each` is by image id, and wins over `for_all`.
    Even without a change, the pictures are compared again with what the project now holds.
    """
    check_done(screening)
    images = screening.images.select_related("eye__visit__patient", "sighting")
    ids = set(images.values_list("pk", flat=True))
    if unknown := for_each.keys() - ids:
        raise Refusal(f"The screening has no image {min(unknown)}.")
    corrections = {pk: texts for pk in ids if (texts := {**for_all, **for_each.get(pk, {})})}
    # The files are read before the transaction opens, so that graders never wait for a disk.
    tags = {image.pk: _tags(image) for image in images.filter(pk__in=corrections)}
    reader = DetailReader(Options(), [each.get("visit", "") for each in corrections.values()])

    with locked(screening.camera.project_id) as project:
        changed = {}
        for image in images.filter(pk__in=corrections):
            given = _read(reader, image, corrections[image.pk])
            if given != image.details:
                changed[image] = _checked(screening.camera, image, given, tags[image.pk])
        names = {name for image, to in changed.items() for name in _differing(image, to.place)}
        for image, description in changed.items():
            if image.sent and image.photograph_id:
                _correct_photograph(actor, screening.camera, image, description)
        if changed:
            _rearrange(screening, changed)
            screening.corrected_at = timezone.now()
            screening.save(update_fields=["corrected_at"])
        others = screenings_with_copies(screening, changed)
        # This one is checked again last, in case it was in conflict only with one of the others.
        for each in [screening, *others, screening] if others else [screening]:
            update_results(each)
        audit.record(
            actor,
            "screening.corrected",
            project,
            number=screening.pk,
            count=len(changed),
            details=sorted(names),
            rechecked=[each.pk for each in others],
        )
    return len(changed)


def _tags(image: ScreenedImage) -> Tags:
    if not image.original:
        return Tags()
    with image.open() as file:
        return read_tags(file.read(HEAD))


def _read(reader: DetailReader, image: ScreenedImage, texts: Correction) -> Place:
    try:
        given = {
            name: reader.read(name, text.strip())
            for name, text in texts.items()
            if text != getattr(image.details, name)
        }
    except Refusal as refusal:
        raise Refusal(f"{image.name}: {refusal}") from None
    return image.details._replace(**given)


def _checked(camera: Camera, image: ScreenedImage, given: Place, tags: Tags) -> UploadDescription:
    description = with_tags(camera, given, tags)
    if description.error:
        raise Refusal(f"{image.name} {description.error}.")
    return description


def _differing(image: ScreenedImage, place: Place) -> list[str]:
    return [name for name in Place._fields if getattr(image.details, name) != getattr(place, name)]


def _rearrange(screening: Screening, changed: Mapping[ScreenedImage, UploadDescription]) -> None:
    """Sort all of its images into visits and new eyes, and delete those that are left empty."""
    images = list(screening.images.select_related("eye__visit__patient"))
    patients, details = [], []
    for image in images:
        place = changed[image].place if image in changed else image.details
        patient = image.eye.visit.patient
        if place.patient != image.details.patient:
            patient = patient_of(screening.camera.project, image.name, changed[image])
        patients.append(patient)
        details.append(place)
    # A visit stays with the images that still have its patient and label, if any do.
    moved = [
        (place.patient, place.visit) != (image.details.patient, image.details.visit)
        for image, place in zip(images, details, strict=True)
    ]
    former = [(n, images[n].eye.visit) for n in sorted(range(len(images)), key=moved.__getitem__)]
    eyes = create_eyes(screening, patients, details, former)
    for image, eye, place in zip(images, eyes, details, strict=True):
        image.eye, image.field = eye, place.field
    ScreenedImage.objects.bulk_update(images, ["eye", "field"])
    delete_empty(screening)


def _correct_photograph(
    actor: User, camera: Camera, image: ScreenedImage, description: UploadDescription
) -> None:
    """The photograph took its details from this image, so it has the same mistake."""
    assert image.photograph_id is not None
    place = description.place
    if removed := [name for name in _differing(image, place) if not getattr(place, name)]:
        raise Refusal(
            f"{image.name} has been sent to graders, so its {removed[0]} can be replaced, "
            "but not removed."
        )
    details = Details(
        name=image.name,
        patient=place.patient,
        demographics=description.demographics,
        visit=place.visit,
        eye=place.eye,
        field_name=place.field,
    )
    try:
        update_details(
            actor=actor,
            project=camera.project,
            photograph_id=image.photograph_id,
            details=details,
            replace=True,
        )
    except Refusal as refusal:
        raise Refusal(f"{image.name} {refusal}.") from None
