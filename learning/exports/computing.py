"""The job that computes whatever an export lacks, so that a download only reads."""

import hashlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, QuerySet
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict
from annotation.grading.consensus import locked
from annotation.models import Camera, Photograph, User
from annotation.models.photographs import PhotographQuerySet
from annotation.typed_json import as_json
from inference.encoders.recipe import Recipe
from jobs.dispatch import enqueue, stop
from jobs.models import UNFINISHED, Job, Queue, Status
from jobs.runner import Attempt
from learning.embeddings.extraction import ids_in, lacking_embeddings, share_out
from learning.embeddings.store import Ensemble
from learning.exports.scores import score_by, score_embedded, with_mask
from learning.models import ModelVersion

COMPUTE, SCORE_FILES = "learning.compute_for_export", "learning.score_files"
RETRY_AFTER = timedelta(minutes=10)
"""How long a file that could not be read is left alone."""


@dataclass(frozen=True)
class Wanted:
    """The version's scores of a camera's photographs or, without a version, their vectors."""

    camera: Camera
    split: str
    recipes: list[Recipe]
    version: ModelVersion | None = None

    @property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.camera, self.recipes)

    @property
    def photographs(self) -> PhotographQuerySet:
        photographs = self.camera.photographs.all()
        return photographs.filter(patient__split=self.split) if self.split else photographs

    @property
    def lacking(self) -> QuerySet[Photograph]:
        admitted = self.photographs.admitted()
        if self.version:
            return with_mask(admitted).filter(~Exists(score_by(self.version)))
        return admitted.filter(~self.ensemble.embedded)

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of its job."""
        return {
            "camera_id": self.camera.pk,
            "split": self.split,
            "recipes": as_json(self.recipes),
            "version_id": self.version.pk if self.version else None,
        }

    @property
    def lock(self) -> str:
        return f"export:{hashlib.sha256(repr(self.arguments).encode()).hexdigest()}"

    @property
    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(lock=self.lock).order_by("-pk")

    def unreadable(self) -> set[int]:
        """The photographs that a job has just tried, and that are still lacking."""
        since = timezone.now() - RETRY_AFTER
        job = self.jobs.filter(status=Status.DONE, finished_at__gte=since).first()
        if job is None:
            return set()
        entries = self.camera.project.audit_entries.filter(created_at__gte=job.created_at)
        if entries.filter(action__in=["camera.mask_set", "photograph.mask_set"]).exists():
            return set()  # What the job computed may have been discarded since.
        tried = ids_in(job.parts.values_list("arguments", flat=True))
        return tried and tried.intersection(self.lacking.values_list("pk", flat=True))


def computing(wanted: Wanted, *, actor: User | None) -> Job | None:
    """The job to wait for, which is started if need be. None once the export can be written.

    A job that went wrong is told once, as a refusal. The call after that carries on from it.
    """
    last = wanted.jobs.first()
    if last and not last.finished:
        return last
    if last and last.status != Status.DONE:
        raise failure_of(last)
    if not (lacking := wanted.lacking.count()) or lacking <= len(wanted.unreadable()):
        return None
    with locked(wanted.camera.project_id) as project:
        if begun := wanted.jobs.filter(status__in=UNFINISHED).first():
            return begun
        audit.record(actor, "export.started", project, **_named(wanted), photographs=lacking)
        # Scoring stored patch features can take minutes, and batches are picked on the short queue.
        queue = Queue.LONG if wanted.ensemble.keeps_patches else Queue.SHORT
        return enqueue(COMPUTE, lock=wanted.lock, queue=queue, **wanted.arguments)


def failure_of(job: Job) -> Conflict:
    """Once it has been told, the job gives up its lock, and `computing` no longer finds it."""
    Job.objects.filter(pk=job.pk).update(lock="")
    why = job.error or "Its job was cancelled."
    return Conflict(f"What the export lacks was not computed. {why}")


def stop_computing(wanted: Wanted, *, actor: User | None) -> None:
    """What has been computed so far is kept for the next export."""
    if begun := wanted.jobs.filter(status__in=UNFINISHED).first():
        stop(wanted.jobs, Status.CANCELLED)
        with locked(wanted.camera.project_id) as project:
            wanted.jobs.filter(pk=begun.pk).update(lock="")
            audit.record(actor, "export.stopped", project, **_named(wanted))


def compute(attempt: Attempt, wanted: Wanted) -> None:
    """The networks work in waves, so that other long jobs get a turn. This runs after each."""
    version, ensemble = wanted.version, wanted.ensemble
    if version:
        score_embedded(attempt, version, wanted.lacking)
    ids = list(wanted.lacking.order_by("pk").values_list("pk", flat=True))
    work = []
    for store in ensemble.stores:
        # A file that could not be read is still lacking, and is not tried again.
        tried = ids_in(part for part in attempt.parts if Recipe(**part["recipe"]) == store.recipe)
        untried = [pk for pk in ids if pk not in tried]
        if ensemble.keeps_patches:
            work += [(store, untried)] if untried else []
        else:
            work += lacking_embeddings(Ensemble(wanted.camera, [store.recipe]), untried)
    if work and version and ensemble.keeps_patches:
        share_out(attempt, work, in_waves=True, task=SCORE_FILES, version_id=version.pk)
    elif work:
        share_out(attempt, work, in_waves=True)


def _named(wanted: Wanted) -> dict[str, Any]:
    number = {"number": wanted.version.number} if wanted.version else {}
    return {"camera": wanted.camera.slug, **number}
