"""The scores that the gallery filters and sorts by: those that exports of predictions keep too."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from django.db.models import (
    BigIntegerField,
    Case,
    Exists,
    FloatField,
    OuterRef,
    QuerySet,
    Subquery,
    When,
)
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from annotation.models import Photograph, Project, Split, User
from annotation.protocols.schema import REFERABLE
from jobs.models import UNFINISHED, Job
from learning.exports.computing import Wanted, computing
from learning.exports.scores import MASK_IN_FORCE
from learning.models import ModelVersion, Score
from learning.versions.gate import record_first_look
from learning.versions.lookup import versions_of

LOOK = "gallery"


class StoredScores:
    """Each camera's probabilities of the main target, by its newest model that has stored any."""

    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def versions(self) -> list[ModelVersion]:
        scored = Exists(Score.objects.filter(version=OuterRef("pk")))
        return self._newest(versions_of(self.project).filter(scored))

    @cached_property
    def wanted(self) -> list[Wanted]:
        """The scores of each camera's very newest model."""
        newest = self._newest(versions_of(self.project))
        return [Wanted(version.camera, "", version.recipes, version) for version in newest]

    @property
    def incomplete(self) -> bool:
        return any(each.lacking.exists() for each in self.wanted)

    @property
    def under_way(self) -> bool:
        return any(each.jobs.filter(status__in=UNFINISHED).exists() for each in self.wanted)

    def bring_up_to_date(self, *, actor: User) -> list[Job]:
        """The jobs to wait for, which are started if need be."""
        return [job for each in self.wanted if (job := computing(each, actor=actor))]

    def attached_to(self, photographs: QuerySet[Photograph]) -> QuerySet[Any]:
        # A photograph that has moved keeps the scores of its former camera's models.
        by_camera = (When(camera=each.camera_id, then=each.pk) for each in self.versions)
        scorer = Case(*by_camera, output_field=BigIntegerField())
        own = Score.objects.filter(
            photograph=OuterRef("pk"), version=OuterRef("scorer"), field_mask=OuterRef("mask")
        )
        probability = Cast(KT(f"probabilities__{REFERABLE}"), FloatField())
        return photographs.alias(scorer=scorer, mask=MASK_IN_FORCE).alias(
            score=Subquery(own.values_list(probability))
        )

    def record_shown(self, ids: Collection[int], viewer: User) -> None:
        """Scores of test photographs, beside their labels, are a look at the test set."""
        shown = Photograph.objects.filter(pk__in=ids).values_list("camera", "patient__split")
        cameras = {camera for camera, split in shown if split == Split.TEST}
        for version in self.versions:
            if version.camera_id in cameras:
                record_first_look(version, actor=viewer, purpose=LOOK)

    def _newest(self, versions: QuerySet[ModelVersion]) -> list[ModelVersion]:
        found = (versions.filter(camera=camera).first() for camera in self.project.cameras.all())
        return [version for version in found if version]
