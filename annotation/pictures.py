"""Photographs as they are shown: the retinal field alone, with no metadata and no file name."""

from datetime import timedelta
from typing import BinaryIO, cast

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse
from django.utils import timezone

from annotation.models import AuditEntry, Photograph, User
from imaging.render import as_jpeg, render

SIZES = {"thumbnail": 320, "screen": 1600, "full": None}
VIEWED = "photograph.viewed"
SITTING = timedelta(hours=1)


def open_original(name: str) -> BinaryIO:
    return cast(BinaryIO, default_storage.open(name))


def picture_response(photograph: Photograph, size: str, *, viewer: User) -> HttpResponse:
    """The caller has checked access."""
    if size not in SIZES:
        raise Http404(f"The sizes are: {', '.join(SIZES)}.")
    with open_original(str(photograph.original)) as original:
        image = render(original, SIZES[size], outline=photograph.outline)
    record_view(viewer, photograph)
    return jpeg_response(as_jpeg(image))


def record_view(viewer: User, photograph: Photograph) -> None:
    """One entry stands for a sitting, whatever sizes it takes, so most views write nothing."""
    entry = {"actor": viewer.username, "action": VIEWED, "photograph_id": photograph.pk}
    if not AuditEntry.objects.filter(**entry, created_at__gt=timezone.now() - SITTING).exists():
        AuditEntry.objects.create(**entry, project_id=photograph.project_id)


def jpeg_response(content: bytes) -> HttpResponse:
    # A reading-room computer is shared, so no picture may outlive the page that showed it.
    return HttpResponse(content, "image/jpeg", headers={"Cache-Control": "no-store"})
