"""Taking a screening in, waiting for it, and deleting it."""

import time
from collections.abc import Sequence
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
from learning.models import (
    Promotion,
    ScreenedImage,
    Screening,
)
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
    promotion, project = promotion_for(camera), camera.project
    originals: list[str] = []
    try:
        # The files are written before the transaction opens, so that graders never wait for a disk.
        for upload in uploads:
            originals.append("" if upload.description.error else _save(project, upload))
        with locked(project.pk):
            screening = camera.screenings.create(
                promotion=promotion, point=point, actor=actor.username, job=enqueue(TASK)
            )
            _lay_out(project, screening, uploads, originals)
            audit.record(
                actor, "screening.started", project, camera=camera.slug, count=len(uploads)
            )
    except Exception:
        _delete_files(originals)
        raise
    return screening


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


def _lay_out(
    project: Project, screening: Screening, uploads: Sequence[Upload], originals: Sequence[str]
) -> None:
    names = [upload.file.name or "" for upload in uploads]
    described = [upload.description for upload in uploads]
    patients = list(map(partial(patient_of, project), names, described))
    eyes = create_eyes(screening, patients, [each.place for each in described])
    ScreenedImage.objects.bulk_create(
        ScreenedImage(
            screening=screening,
            eye=eye,
            field=description.place.field,
            name=name,
            original=original,
            lack=description.lack,
            error=description.error,
        )
        for name, description, eye, original in zip(names, described, eyes, originals, strict=True)
    )


def _delete_files(names: Sequence[str]) -> None:
    for name in filter(None, names):
        delete_with_thumbnail(name)
