"""Taking a screening in, waiting for it, and deleting it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from django.db import transaction
from django.utils import timezone

from annotation import audit
from annotation.errors import Refusal
from annotation.files import save_hashed
from annotation.grading.consensus import locked
from annotation.models import Camera, Project, User
from annotation.photographs.thumbnails import delete_with_thumbnail
from jobs.dispatch import enqueue, stop
from jobs.models import UNFINISHED, Job, Status
from learning.models import Promotion, ScreenedEye, ScreenedImage, ScreenedVisit, Screening
from learning.screening.results import screenings_with_copies, update_results
from learning.screening.uploads import Upload
from learning.screening.visits import create_eyes, patient_of
from learning.versions.promotion import promotions_in_force
from methods.decisions.recommendations import Point

TASK = "learning.screen"
WAIT_SECONDS = 10
POLL_SECONDS = 0.02
MOST_WAITING = 4
"""A request that waits holds a web thread, and graders need those too."""


def promotion_for(camera: Camera) -> Promotion:
    if promotion := promotions_in_force(camera).first():
        return promotion
    raise Refusal(
        f"The camera “{camera}” has no promoted model, and no other camera's model is used for it. "
        "Promote one of its own."
    )


def start_screening(
    *, actor: User, camera: Camera, uploads: Sequence[Upload], point: Point = Point.SENSITIVE
) -> Screening:
    promotion_for(camera)  # Before any file is written.
    with saved(camera.project, uploads) as originals, locked(camera.project_id):
        return open_screening(actor, camera, uploads, originals, point)


@contextmanager
def saved(project: Project, uploads: Sequence[Upload]) -> Iterator[list[str]]:
    """The names of the uploads' stored files, which are deleted again if the block fails.

    They are written before the block's transaction opens, so that graders never wait for a disk.
    """
    originals: list[str] = []
    try:
        for upload in uploads:
            originals.append("" if upload.description.error else _save(project, upload))
        yield originals
    except Exception:
        _delete_files(originals)
        raise


def open_screening(
    actor: User, camera: Camera, uploads: Sequence[Upload], originals: Sequence[str], point: Point
) -> Screening:
    """A new screening of files that are `saved`. Call this under the project's lock."""
    project = camera.project
    screening = camera.screenings.create(
        promotion=promotion_for(camera), point=point, actor=actor.username, job=enqueue(TASK)
    )
    patients = [patient_of(project, each.file.name or "", each.description) for each in uploads]
    eyes = create_eyes(screening, patients, [each.description.place for each in uploads])
    _add_images(screening, uploads, eyes, originals)
    audit.record(actor, "screening.started", project, camera=camera.slug, count=len(uploads))
    return screening


def add_to_visit(
    actor: User, visit_id: int, uploads: Sequence[Upload], originals: Sequence[str]
) -> None:
    """Add `saved` files that name their eyes to a visit whose job has ended, under the lock.

    Its result stands until the new job has screened all of its pictures, but no sign-off does.
    """
    visit = ScreenedVisit.objects.get(pk=visit_id)
    screening, camera = visit.screening, visit.screening.camera
    screening.job, visit.signed = enqueue(TASK), False
    screening.save(update_fields=["job"])
    visit.save(update_fields=["signed"])
    sides = [upload.description.place.eye for upload in uploads]
    eyes = {side: visit.eyes.get_or_create(side=side)[0] for side in dict.fromkeys(sides)}
    _add_images(screening, uploads, [eyes[side] for side in sides], originals)
    audit.record(
        actor, "screening.extended", camera.project, number=screening.pk, count=len(uploads)
    )


def wait_for_screening(screening: Screening) -> None:
    """Wait until the screening's job has ended, or it is clear that it will take long."""
    unfinished = Job.objects.filter(task=TASK, status__in=UNFINISHED)
    if unfinished.count() <= MOST_WAITING:
        deadline = time.monotonic() + WAIT_SECONDS
        while unfinished.filter(pk=screening.job_id).exists() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
    screening.job.refresh_from_db()


def delete_screening(*, actor: User, screening: Screening) -> None:
    """Delete a screening.

    Photographs that were sent to graders stay, and so does who has seen what.

    Pictures of other screenings that were in conflict only with this one begin to count.
    """
    originals = list(screening.images.values_list("original", flat=True))
    stop(Job.objects.filter(pk=screening.job_id), Status.CANCELLED)
    with locked(screening.camera.project_id) as project:
        others = screenings_with_copies(screening, screening.images.all())
        screening.delete()
        for other in others:
            update_results(other)
        audit.record(actor, "screening.deleted", project, count=len(originals))
        transaction.on_commit(partial(_delete_files, originals))


def _save(project: Project, upload: Upload) -> str:
    upload.file.seek(0)
    return save_hashed(f"screened/{project.pk}/{timezone.now():%Y-%m}", upload.file.read(), "")


def _add_images(
    screening: Screening,
    uploads: Sequence[Upload],
    eyes: Sequence[ScreenedEye],
    originals: Sequence[str],
) -> None:
    ScreenedImage.objects.bulk_create(
        ScreenedImage(
            screening=screening,
            eye=eye,
            field=upload.description.place.field,
            name=upload.file.name or "",
            original=original,
            lack=upload.description.lack,
            error=upload.description.error,
        )
        for upload, eye, original in zip(uploads, eyes, originals, strict=True)
    )


def _delete_files(names: Sequence[str]) -> None:
    for name in filter(None, names):
        delete_with_thumbnail(name)
