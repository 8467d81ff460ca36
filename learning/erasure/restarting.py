"""Stopping a project's running jobs from writing back what they read before an erasure."""

from django.db.models import QuerySet

from annotation.models import Camera, Erasure, Import, Photograph, Project, Snapshot
from jobs.models import UNFINISHED, Job, Status
from learning.models import Heatmap, ModelVersion, Report, RobustnessTest, Round, Screening

_BY_ARGUMENT = {
    "project_id": (Project, "pk"),
    "camera_id": (Camera, "project"),
    "erasure_id": (Erasure, "project"),
    "import_id": (Import, "project"),
    "photograph_id": (Photograph, "project"),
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
