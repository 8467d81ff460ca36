"""Photographs as they are shown: the retinal field alone, with no metadata and no file name."""

from typing import BinaryIO, cast

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse

from annotation.models import Photograph
from imaging.render import as_jpeg, render

SIZES = {"thumbnail": 320, "screen": 1600, "full": None}


def open_original(name: str) -> BinaryIO:
    return cast(BinaryIO, default_storage.open(name))


def picture_response(photograph: Photograph, size: str) -> HttpResponse:
    """The caller has checked access."""
    if size not in SIZES:
        raise Http404(f"The sizes are: {', '.join(SIZES)}.")
    with open_original(str(photograph.original)) as original:
        image = render(original, SIZES[size], outline=photograph.outline)
    return jpeg_response(as_jpeg(image))


def jpeg_response(content: bytes) -> HttpResponse:
    # A reading-room computer is shared, so no picture may outlive the page that showed it.
    return HttpResponse(content, "image/jpeg", headers={"Cache-Control": "no-store"})
