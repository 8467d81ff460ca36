"""The guard that keeps an archived project read-only.

Every page, call and command that may change something passes it. Each is refused unless it is
listed here, so a new one is safe from the start.
"""

from django.db.models import QuerySet

from annotation.compiled import compiled_once
from annotation.errors import Conflict
from annotation.models import Project

_READING = """
    export snapshots export-predictions export-embeddings predictions-file embeddings-file
    photograph-reveal urgent-reveal urgent-unseen heatmaps study-answers finish-amending
    add_snapshot export_snapshot export_model export_predictions export_embeddings
    export-coco export_coco plan_study draw_thumbnails tray
"""
_ERASING = """
    erasures erase-patient resume-erasure erasure-preview erasure-resume erase_patient
"""
_GIVING_ACCESS = """
    people members member member-roles member-link member-deactivate add_member
"""
_LEAVING_THE_ARCHIVE = """
    archive-project restore-project delete-project archive_project delete_project
"""
STILL_ALLOWED = frozenset(f"{_READING} {_ERASING} {_GIVING_ACCESS} {_LEAVING_THE_ARCHIVE}".split())
"""The names of routes and commands."""


def archived_projects() -> set[str]:
    """Their slugs."""
    return {project.slug for project in _archived()}


@compiled_once
def _archived() -> QuerySet[Project]:
    return Project.objects.exclude(archived_at=None).order_by()


def refuse_if_archived(action: str | None, archived: bool) -> None:
    if archived and action not in STILL_ALLOWED:
        raise Conflict(
            "This project is archived, so nothing in it can be changed. "
            "A manager can restore it in its settings."
        )
