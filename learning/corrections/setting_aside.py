"""A manager sets photographs aside, or brings them back. Nothing is deleted."""

from collections.abc import Collection

from annotation.chunks import in_chunks
from annotation.grading.eyes import fields_left_behind
from annotation.importing.report import counted
from annotation.models import Project, User
from annotation.models.photographs import SetAsideReason
from annotation.photographs.set_aside import CHUNK, set_aside
from jobs.models import Job
from learning.corrections.photographs import LEFT_BEHIND
from learning.corrections.preview import GRADED, Preview, ids_and_patients, in_slices
from learning.corrections.staleness import Staleness, labels_of
from learning.erasure.restarting import restarting_jobs


def preview_setting_aside(*, project: Project, ids: Collection[int]) -> Preview:
    ids, patients = ids_and_patients(each.admitted() for each in in_slices(project, ids))
    graded = sum(each.filter(GRADED).count() for each in in_slices(project, ids))
    of_grading = [f"With a grade: {graded:,}."]
    if parted := fields_left_behind(project, ids):
        of_grading.append(f"{LEFT_BEHIND}: {parted:,}.")
    return Preview(
        project,
        f"Set aside {counted(len(ids), 'photograph')}",
        ids,
        patients,
        effects=[
            "They are no longer queued, trained on, counted or exported.",
            "No grade is lost, and you can bring them back.",
        ],
        stale_versions=_staleness(project, ids).versions,
        of_grading=of_grading,
    )


def set_photographs_aside(*, actor: User | None, project: Project, ids: Collection[int]) -> int:
    """Set these aside, and count those that were not already."""
    staleness, count = _staleness(project, ids), 0
    # A job that has read their labels would write a model or a report that seems to be fresh.
    jobs = Job.objects.all() if staleness.labels else Job.objects.none()
    for chunk in in_chunks(ids, CHUNK):
        with restarting_jobs(project, jobs):
            count += set_aside(actor=actor, project=project, ids=chunk)
            staleness.record()
    return count


def preview_bringing_back(*, project: Project, ids: Collection[int]) -> Preview:
    staying = ["", SetAsideReason.CUT_SHORT]
    aside = (each.exclude(set_aside_reason__in=staying) for each in in_slices(project, ids))
    ids, patients = ids_and_patients(aside)
    return Preview(
        project,
        f"Bring back {counted(len(ids), 'photograph')}",
        ids,
        patients,
        effects=["Each gets back its label or its place in the queue, or else joins the pool."],
    )


def _staleness(project: Project, ids: Collection[int]) -> Staleness:
    return Staleness.without(project, map(labels_of, in_slices(project, ids)))
