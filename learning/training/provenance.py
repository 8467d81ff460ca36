"""Whom figures count as patients, and where their labels came from.

Nothing joins a photograph without a patient id to the same person's others. The split and every
interval must then take it for a patient of its own, so counts of patients are only presumed.
"""

from datetime import datetime
from typing import Any

from django.db.models import Count, Q, QuerySet

from annotation.grading.policies import Resolution
from annotation.models import Consensus, Photograph, Project
from learning.models import ModelVersion
from learning.reports.schemas import ResolutionCount

WITHOUT_ID = Q(patient__identifier="")


def count_identities(photographs: QuerySet[Photograph]) -> dict[str, Any]:
    """The fields of `IdentityCounts`."""
    return photographs.aggregate(
        identified_patients=Count("patient__group", distinct=True, filter=~WITHOUT_ID),
        without_patient_id=Count("pk", filter=WITHOUT_ID),
    )


def count_resolutions(photographs: QuerySet[Photograph]) -> list[ResolutionCount]:
    """How many of their labels were reached in each way."""
    ways = photographs.exclude(consensus=None).values_list("consensus__resolution")
    return [
        ResolutionCount(resolution=way, photographs=count)
        for way, count in sorted(ways.annotate(Count("pk")))
    ]


def count_model_agreed(version: ModelVersion) -> int:
    """How many of its own training labels are single grades with which a model agreed."""
    labels = Consensus.objects.filter(
        request__photograph__project=version.camera.project_id, resolution=Resolution.MODEL_AGREED
    )
    return len(set(labels.values_list("pk", flat=True)).intersection(version.trained_on))


def without_patient_id(project: Project, *, imported_by: datetime) -> QuerySet[Photograph]:
    """The photographs that lack one on any camera, since a person can be on several."""
    return Photograph.objects.filter(
        WITHOUT_ID, patient__project=project, created_at__lte=imported_by
    )


def presumes_patients(version: ModelVersion, *, at: datetime | None = None) -> bool:
    """Whether photographs without an id bear on its figures: a round's, or those taken `at`."""
    lacking = without_patient_id(version.camera.project, imported_by=at or version.created_at)
    return bool(version.evaluation.without_patient_id) or lacking.exists()
