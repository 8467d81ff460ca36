"""Photographs as they are shown: the retinal field alone, with no metadata and no file name."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import BinaryIO

from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponse, JsonResponse
from django.utils import timezone

from annotation import audit
from annotation.compiled import compiled_once
from annotation.files import DamagedFile
from annotation.lesions.placing import crop_of
from annotation.models import AuditEntry, Photograph, User
from annotation.photographs.originals import open_original, report_damage
from annotation.photographs.thumbnails import thumbnail_of
from imaging.errors import UnreadablePicture
from imaging.field.outline import Outline
from imaging.render import THUMBNAIL_SIZE, as_jpeg, render

SIZES = {"thumbnail": THUMBNAIL_SIZE, "screen": 1600, "full": None}
VIEWED = "photograph.viewed"
SITTING = timedelta(hours=1)
CROP = "X-Crop"
NOT_STORED = {"Cache-Control": "no-store"}
DAMAGED = (
    "This photograph's stored file is missing or damaged. The project's managers have been told, "
    "and nobody is asked to read it until it is mended."
)


def picture_response(photograph: Photograph, size: str, *, viewer: User) -> HttpResponse:
    """The photograph as a JPEG of this size, for a viewer whose access has been checked."""
    try:
        jpeg = rendition(photograph, checked_size(size))
    except (DamagedFile, UnreadablePicture) as problem:
        report_damage(photograph, viewer=viewer)
        # A `DamagedFile`'s message has the photograph's id, which a grader must not learn.
        is_undecodable = isinstance(problem, UnreadablePicture)  # An earlier release stored it.
        detail = f"This photograph's file {problem}." if is_undecodable else DAMAGED
        return JsonResponse({"detail": detail}, status=409, headers=NOT_STORED)
    record_view(viewer, photograph)
    response = jpeg_response(jpeg)
    if size != "thumbnail":
        # It comes with the pixels, since a field mask may change between any two requests.
        response[CROP] = ",".join(map(str, crop_of(photograph)))
    return response


def checked_size(size: str) -> str:
    if size not in SIZES:
        raise Http404(f"The sizes are: {', '.join(SIZES)}.")
    return size


def rendition(photograph: Photograph, size: str) -> bytes:
    """A JPEG in one of `SIZES`. Raises `DamagedFile` or `UnreadablePicture`."""
    original = partial(open_original, photograph)
    return rendition_of(str(photograph.original), photograph.shown_outline, original, size)


def rendition_of(name: str, outline: Outline, opener: Callable[[], BinaryIO], size: str) -> bytes:
    """Only thumbnails are stored. A larger one that came quickly would betray an earlier reader."""
    if size == "thumbnail":
        return thumbnail_of(name, outline, opener)
    with opener() as original:
        return as_jpeg(render(original, SIZES[size], outline=outline))


def record_view(viewer: User, photograph: Photograph) -> None:
    """Record a view in the audit trail, once a sitting, so that most views write nothing."""
    if not _views(viewer.username, photograph.pk, *_sitting()):
        audit.record(viewer, VIEWED, photograph.project, photograph_id=photograph.pk)


@compiled_once
def _views(actor: str, photograph: int, start: datetime, end: datetime) -> QuerySet[AuditEntry]:
    views = AuditEntry.objects.filter(actor=actor, action=VIEWED, photograph_id=photograph)
    return views.filter(created_at__range=(start, end)).only("pk")[:1]


def this_sitting() -> Q:
    """A filter for audit entries. One from before the clock was set back does not count."""
    return Q(created_at__range=_sitting())


def _sitting() -> tuple[datetime, datetime]:
    now = timezone.now()
    return now - SITTING, now


def jpeg_response(content: bytes) -> HttpResponse:
    # A reading-room computer is shared, so no picture may outlive the page that showed it.
    return HttpResponse(content, "image/jpeg", headers=NOT_STORED)
