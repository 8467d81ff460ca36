"""Thumbnails, which are stored so that a page of them decodes no original.

They are a cache. Each is named after its original and deleted with it, no row names it, and no
backup holds it. Its file begins with a hash of the JPEG and of all that decides its pixels, so one
that is damaged, or was drawn with another outline or preparation, is drawn again.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from imaging.field.outline import Outline
from imaging.render import PREPARATION, THUMBNAIL_SIZE, as_jpeg, render
from jobs.outages import Outage

FOLDER = "thumbnails/"
HASH_BYTES = hashlib.sha256().digest_size

_drawing = threading.Lock()
"""A browser asks for many at once, and each original can take hundreds of megabytes to decode."""


def thumbnail_of(original: str, outline: Outline, open_original: Callable[[], BinaryIO]) -> bytes:
    """The JPEG for the stored file named `original`, which is opened only if need be."""
    if jpeg := _stored(original, outline):
        return jpeg
    with _drawing, open_original() as file:
        jpeg = as_jpeg(render(file, THUMBNAIL_SIZE, outline=outline))
    keep_thumbnail(original, outline, jpeg)
    return jpeg


def keep_thumbnail(original: str, outline: Outline, jpeg: bytes) -> None:
    """Store it if storage will take it. Call this once a row names the original."""
    name, content = FOLDER + original, _hash(original, outline, jpeg) + jpeg
    with suppress(OSError, Outage):
        default_storage.delete(name)
        saved = default_storage.save(name, ContentFile(content))
        # Somebody else may have stored it first, or an erasure may have come and gone meanwhile.
        if saved != name or not default_storage.exists(original):
            default_storage.delete(saved)


def delete_with_thumbnail(name: str) -> None:
    """Delete a stored file, and then any thumbnail of it: `keep_thumbnail` needs that order."""
    default_storage.delete(name)
    default_storage.delete(FOLDER + name)


def _stored(original: str, outline: Outline) -> bytes | None:
    with suppress(OSError), default_storage.open(FOLDER + original) as file:
        stated, jpeg = file.read(HASH_BYTES), file.read()
        if stated == _hash(original, outline, jpeg):
            return bytes(jpeg)
    return None


def _hash(original: str, outline: Outline, jpeg: bytes) -> bytes:
    drawn_from = repr((original, outline, PREPARATION, THUMBNAIL_SIZE))
    return hashlib.sha256(drawn_from.encode() + jpeg).digest()
