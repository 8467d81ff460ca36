"""Screened pictures, shown as the project's photographs are."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from annotation import audit
from annotation.models import AuditEntry, User
from annotation.pictures import SITTING, SIZES, jpeg_response, open_original
from imaging.render import as_jpeg, render
from learning.models import Screening


def screened_picture(user: User, screening: Screening, image_id: int, size: str) -> HttpResponse:
    """One entry in the audit trail stands for a sitting with the screening's pictures."""
    image = get_object_or_404(screening.images.exclude(sighting=None), pk=image_id)
    if size not in SIZES:
        raise Http404(f"The sizes are: {', '.join(SIZES)}.")
    with open_original(str(image.original)) as original:
        picture = render(original, SIZES[size], outline=image.outline)
    viewed = AuditEntry.objects.filter(
        actor=user.username,
        action="screening.viewed",
        photograph_id=None,
        details__number=screening.pk,
        created_at__gt=timezone.now() - SITTING,
    )
    if not viewed.exists():
        audit.record(user, "screening.viewed", screening.camera.project, number=screening.pk)
    return jpeg_response(as_jpeg(picture))
