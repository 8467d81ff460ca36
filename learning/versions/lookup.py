"""Finding model versions, and what a manager should know of one."""

from collections.abc import Iterator

from django.db.models import Count, QuerySet
from django.shortcuts import get_object_or_404

from annotation.models import Camera, Project
from learning.models import ModelVersion
from learning.versions.promotion import Standing, version_standing
from methods.decisions.recommendations import Point
from methods.learners.examples import URGENT


def versions_of(project: Project) -> QuerySet[ModelVersion]:
    versions = ModelVersion.objects.filter(camera__project=project)
    return versions.select_related("camera__project").defer("trained_on", "borrowed", "doubts")


def find_version(project: Project, version_id: int) -> ModelVersion:
    return get_object_or_404(versions_of(project), pk=version_id)


def looks_at(camera: Camera) -> dict[str, int]:
    """How often the camera's test patients have been looked at, by purpose."""
    counts = camera.looks.order_by("purpose").values_list("purpose").annotate(Count("pk"))
    return dict(counts)


def warnings(version: ModelVersion) -> Iterator[str]:
    if version.holds_erased:
        yield "It learned from a patient who has since been erased, and cannot pass. Train another."
    if version.stale:
        yield (
            "It is stale, and cannot pass: the split or the camera's data have since "
            "changed. Train a new model."
        )
    standing = version_standing(version)
    if standing == Standing.MASK_CHANGED:
        yield "The camera's field mask has changed since it was trained. Train a new model."
    if standing == Standing.GATE_RAISED:
        yield "The gate has been made stricter since it passed. Judge it again."
    if not version.threshold:
        referable = version.camera.project.protocol.reword("referable")
        yield f"It refers everyone: a threshold needs two {referable} eyes from this camera."
    learned = version.thresholds_at(Point.SENSITIVE)
    for referral in version.rules.referrals:
        if not learned.keys() & set(referral.targets):
            yield f"It never recommends “{referral.label}”: it had no example to learn from."
    if URGENT not in learned and version.camera.project.protocol.urgent_if:
        yield "It cannot tell what is urgent: it had no example to learn from."
