"""Photographs' stored files: reading them, and mending those that are missing or damaged.

A photograph whose file could not be shown keeps its place in the queue, but is given to nobody
while it has a `DamagedOriginal`.
"""

import hashlib
from datetime import timedelta
from typing import BinaryIO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Q
from django.utils import timezone

from annotation import audit
from annotation.files import is_intact, open_hashed
from annotation.grading.consensus import locked, release
from annotation.models import Assignment, DamagedOriginal, Photograph, User
from annotation.photographs.eyes import eye_of
from annotation.photographs.thumbnails import delete_with_thumbnail

REMEDY = "Import the same file again, or ask whoever runs the server to take it from a backup."
RECHECK_EVERY = timedelta(minutes=1)
RECHECKS_AT_ONCE = 50


def open_original(photograph: Photograph) -> BinaryIO:
    """Open the photograph's stored file, after checking its hash.

    Raises `DamagedFile`. It makes no query, so a decoding thread can call it.
    """
    what = f"photograph {photograph.pk}"
    return open_hashed(str(photograph.original), sha256=photograph.sha256, what=what, remedy=REMEDY)


def original_is_intact(photograph: Photograph) -> bool:
    return is_intact(str(photograph.original), sha256=photograph.sha256)


def report_damage(photograph: Photograph, *, viewer: User) -> None:
    """Withhold the photograph from readers, and end the lease of the one who could not see it."""
    with locked(photograph.project_id) as project:
        if not project.photographs.contains(photograph):  # Its patient has just been erased.
            return
        _, is_new = DamagedOriginal.objects.get_or_create(photograph=photograph)
        if is_new:
            audit.record(None, "photograph.damaged", project, photograph_id=photograph.pk)
        held = project.assignments.filter(user=viewer, state=Assignment.State.HELD)
        of_its_eye = Q(request__photograph__in=eye_of(photograph), request__eye_pass__isnull=False)
        for assignment in held.filter(Q(request__photograph=photograph) | of_its_eye):
            release(project, assignment)


def mend_original(*, actor: User | None, photograph: Photograph, content: bytes) -> bool:
    """Put an imported copy of the photograph in place of its stored file, if that is damaged.

    Says whether it was. The copy must have the same pixels. Call this outside a transaction.
    """
    if original_is_intact(photograph):
        return False
    damaged_name = str(photograph.original)
    # The storage picks a new name beside the old one, unless that one is free.
    name = default_storage.save(damaged_name, ContentFile(content))
    sha256 = hashlib.sha256(content).hexdigest()
    with locked(photograph.project_id) as project:
        row = project.photographs.filter(pk=photograph.pk, original=damaged_name)
        if mended := bool(row.update(original=name, sha256=sha256)):
            DamagedOriginal.objects.filter(photograph=photograph).delete()
            audit.record(actor, "photograph.mended", project, photograph_id=photograph.pk)
    if not mended:  # It was erased meanwhile, or another import mended it.
        default_storage.delete(name)
        return False
    if name != damaged_name:
        delete_with_thumbnail(damaged_name)
    photograph.original, photograph.sha256 = name, sha256
    return True


def recheck_damaged_originals() -> None:
    """The periodic sweep: a photograph is given out again once its file is back from a backup."""
    now = timezone.now()
    due = DamagedOriginal.objects.exclude(checked_at__range=(now - RECHECK_EVERY, now))
    for damage in due.select_related("photograph").order_by("checked_at")[:RECHECKS_AT_ONCE]:
        photograph, row = damage.photograph, DamagedOriginal.objects.filter(pk=damage.pk)
        if not original_is_intact(photograph):
            row.update(checked_at=now)
            continue
        with locked(photograph.project_id) as project:
            if row.delete()[0]:
                audit.record(None, "photograph.mended", project, photograph_id=photograph.pk)
