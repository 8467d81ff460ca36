"""Stopping a project's running jobs from writing back what they read before an erasure."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from annotation.grading.consensus import locked
from annotation.models import Camera, Erasure, Import, Photograph, Project, Removal, Snapshot
from jobs.models import UNFINISHED, Job, Status
from learning.models import Heatmap, ModelVersion, Report, RobustnessTest, Round, Screening

_BY_ARGUMENT = {
    "project_id": (Project, "pk"),
    "camera_id": (Camera, "project"),
    "erasure_id": (Erasure, "project"),
    "import_id": (Import, "project"),
    "photograph_id": (Photograph, "project"),
    "removal_id": (Removal, "project"),
    "snapshot_id": (Snapshot, "project"),
    "round_id": (Round, "camera__project"),
    "version_id": (ModelVersion, "camera__project"),
    "report_id": (Report, "version__camera__project"),
}
_BY_OWNER = {
    Heatmap: "photograph__project",
    Screening: "camera__project",
    RobustnessTest: "version__camera__project",
}


@contextmanager
def restarting_jobs(project: Project, among: QuerySet[Job]) -> Iterator[Project]:
    """As `locked`, for a change that these jobs must not write over."""
    with transaction.atomic():
        # Jobs are locked before the project, in the order that a job's own writes lock them.
        restart_jobs(project, among)
        with locked(project.pk) as project:
            yield project


def jobs_of(project: Project, among: QuerySet[Job]) -> QuerySet[Job]:
    """The unfinished ones that are known to be the project's."""
    unfinished = among.filter(status__in=UNFINISHED)
    return unfinished.filter(pk__in=[j.pk for j in unfinished if _project_of(j) == project.pk])


def restart_jobs(project: Project, among: QuerySet[Job]) -> None:
    """Refuse the writes of those that are running, and have them start again from what is left.

    Waiting jobs are locked too, so that none can start before the caller commits.
    """
    unfinished = among.filter(status__in=UNFINISHED)
    ours = [job.pk for job in unfinished if _project_of(job) in (project.pk, None)]
    held = unfinished.filter(pk__in=ours).select_for_update().order_by("pk")
    running = [job.pk for job in held if job.status == Status.RUNNING and job.heartbeat_at]
    Job.objects.filter(pk__in=running).update(status=Status.QUEUED, sent_at=None)


def _project_of(job: Job) -> int | None:
    """None for a kind of job that is not listed here, which is then restarted to be safe."""
    found = [
        model._default_manager.filter(pk=job.arguments[name]).values_list(path, flat=True)
        for name, (model, path) in _BY_ARGUMENT.items()
        if name in job.arguments
    ] or [
        model._default_manager.filter(job=job).values_list(path, flat=True)
        for model, path in _BY_OWNER.items()
    ]
    return next((pk for projects in found for pk in projects), None)
