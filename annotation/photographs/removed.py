"""A picture that was removed may be imported again. It then carries on where it left off."""

from typing import Any

from django.db.models import Q

from annotation.models import Exposure, Photograph, Project, RemovedPhotograph, Split
from annotation.projects.splits import keep_side
from imaging.perceptual_hash import PerceptualHash
from jobs.dispatch import enqueue
from jobs.models import Job

CARRY_LOOKS = "learning.carry_looks"


def find_removed(project: Project, fingerprint: str, sketch_data: bytes) -> list[RemovedPhotograph]:
    """The records of this picture, or of a re-saved or resized copy of it."""
    if not project.removed_photographs.exists():
        return []
    sketch = PerceptualHash(sketch_data)
    # Without the project, SQLite looks both up in their indexes.
    alike = Q(fingerprint=fingerprint) | Q(sketch_key__in=sketch.likely_keys())
    return [
        each
        for each in RemovedPhotograph.objects.filter(alike).select_related("patient")
        if each.project_id == project.pk
        if each.fingerprint == fingerprint or sketch.matches(PerceptualHash(bytes(each.sketch)))
    ]


def carry_over(photograph: Photograph, removed: list[RemovedPhotograph]) -> None:
    """Give a new photograph the side, the viewers and the looks that its picture had before."""
    viewers = {user for each in removed for user in each.seen_by}
    Exposure.objects.bulk_create(Exposure(user_id=user, photograph=photograph) for user in viewers)
    for each in removed:
        if each.binds_split:
            keep_side(photograph.patient, each.patient.split)
            if each.patient.split == Split.TEST:
                _carry_looks(each, photograph.camera_id)


def _carry_looks(removed: RemovedPhotograph, camera_id: int) -> None:
    if removed.camera_id not in (None, camera_id):
        cameras: dict[str, Any] = {"origin_id": removed.camera_id, "camera_id": camera_id}
        asked = Job.objects.filter(task=CARRY_LOOKS, created_at__gte=removed.removed_at)
        if cameras not in asked.values_list("arguments", flat=True):
            enqueue(CARRY_LOOKS, **cameras)
