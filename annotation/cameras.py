"""Renaming a camera, and showing what its photographs' field masks hide."""

from django.db.models import QuerySet

from annotation import audit
from annotation.errors import Refusal
from annotation.models import Camera, Membership, Photograph, User
from annotation.photographs import unsaved_camera
from annotation.pictures import open_original
from annotation.queue.passes import locked
from annotation.sight import may_read, one_of
from imaging.render import as_jpeg, preview_mask

PREVIEW_SIZE = 640


def rename_camera(*, actor: User | None, camera: Camera, name: str) -> None:
    """The slug follows the name, because imports and commands find a camera by either."""
    new = unsaved_camera(camera.project, name)
    with locked(camera.project_id) as project:
        if project.cameras.filter(slug=new.slug).exclude(pk=camera.pk).exists():
            raise Refusal(f"Another camera is already called “{new.name}”.")
        project.cameras.filter(pk=camera.pk).update(slug=new.slug, name=new.name)
        audit.record(actor, "camera.renamed", project, camera=camera.name, name=new.name)


def safe_to_unmask(member: Membership) -> QuerySet[Photograph]:
    return member.project.photographs.exclude(one_of(may_read(member)))


def mask_preview(photograph: Photograph) -> bytes:
    """Burned-in text shows, so it is not for anybody who may still read the photograph."""
    with open_original(str(photograph.original)) as original:
        return as_jpeg(preview_mask(original, PREVIEW_SIZE, outline=photograph.outline))
