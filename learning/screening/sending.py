"""Sending screened pictures to graders, which makes them photographs of the project."""

from collections.abc import Collection
from dataclasses import dataclass

from annotation.errors import Conflict, Refusal
from annotation.models import Camera, Photograph, User
from annotation.photographs import Details, add_photograph
from annotation.pictures import open_original
from annotation.queue.managing import queue_photographs
from annotation.queue.passes import locked
from imaging.render import examine
from learning.models import ScreenedImage, Screening


@dataclass(frozen=True)
class Sent:
    photographs: list[int]
    queued: int
    """The rest were already queued or graded, or are of a field that is not graded."""
    complete: bool
    """Whether all that the camera has screened is now in the project."""


def send_to_graders(
    *, actor: User, screening: Screening, image_ids: Collection[int] | None = None
) -> Sent:
    """By default every picture of the screening that could be read."""
    if not screening.done:
        raise Conflict("The screening has no results yet.")
    images = screening.images.exclude(sighting=None).select_related("eye__visit__patient")
    if image_ids is not None:
        images = images.filter(pk__in=image_ids)
        if unknown := set(image_ids) - {image.pk for image in images}:
            raise Refusal(f"The screening has no readable image {min(unknown)}.")
    if not images:
        raise Refusal("There is no photograph to send. Choose one that could be read.")
    ids = list(dict.fromkeys(_bring_in(actor, screening, image).pk for image in images))
    queued = queue_photographs(actor=actor, project=screening.camera.project, ids=ids)
    return Sent(ids, queued, _count_if_complete(screening.camera))


def _bring_in(actor: User, screening: Screening, image: ScreenedImage) -> Photograph:
    project, visit = screening.camera.project, image.eye.visit
    assert image.sighting_id is not None
    sighting = project.sightings.filter(pk=image.sighting_id)
    if stored := project.photographs.filter(sightings__in=sighting).first():
        return stored
    # Marked before it exists, so that no round can take it for a random one in between.
    sighting.update(picked=True)
    details = Details(
        name=image.name,
        patient=visit.identifier,
        # Without a label it would be pooled with the patient's other unlabelled visits.
        visit=visit.label or screening.created_at.date().isoformat(),
        eye=image.eye.side,
        field_name=image.field,
    )
    with open_original(str(image.original)) as file:
        return add_photograph(
            actor=actor, camera=screening.camera, file=file, facts=examine(file), details=details
        )[0]


def _count_if_complete(camera: Camera) -> bool:
    """With nothing left behind, nothing was picked: they are a consecutive series."""
    images = ScreenedImage.objects.filter(screening__camera=camera).exclude(sighting=None)
    with locked(camera.project_id) as project:
        if images.filter(sighting__photograph=None).exists():
            return False
        project.sightings.filter(pk__in=images.values("sighting"), picked=True).update(picked=False)
    return True
