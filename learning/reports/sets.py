"""The sets of photographs on which a model is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from annotation import bulk
from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.models import Camera, Photograph, Split
from annotation.models.photographs import PhotographQuerySet
from annotation.projects import cohorts
from annotation.projects.cohorts import Reference, Truth
from learning.models import ModelVersion
from learning.reports.samples import Sample
from learning.reports.schemas import SetSummary
from learning.training.outputs import truth_of
from learning.training.provenance import count_identities, count_resolutions
from learning.versions.gate import judged_on, tested
from learning.versions.predictions import Predictions, predict
from methods.learners.examples import REFERABLE
from methods.stats.estimates import FEWEST_PATIENTS

TEST = "test"


@dataclass(frozen=True, eq=False)
class JudgedSet:
    key: str
    label: str
    camera: Camera
    photographs: PhotographQuerySet
    """The photographs that have a reference and count in the figures."""
    among: PhotographQuerySet
    """The same photographs, together with those that are still to be graded."""
    reference: Reference = Reference.CONSENSUS

    @cached_property
    def truths(self) -> dict[int, Truth]:
        return cohorts.truths(self.photographs, self.reference)

    @property
    def heading(self) -> dict[str, Any]:
        return {"key": self.key, "label": self.label, "reference": self.reference.value}

    def summary(self, ids: np.ndarray, groups: np.ndarray) -> SetSummary:
        """Describe those of its photographs that are in `ids`, whose patients are `groups`."""
        photographs = self.photographs.exclude(pk__in=self.truths.keys() - set(ids.tolist()))
        patients, graded = len(np.unique(groups)), self.reference == Reference.CONSENSUS
        return SetSummary(
            **self.heading,
            **count_identities(photographs),
            photographs=len(ids),
            patients=patients,
            more_patients=max(FEWEST_PATIENTS - patients, 0),
            resolutions=count_resolutions(photographs) if graded else [],
            definitions=self.definitions(),
        )

    def predictions(self, version: ModelVersion) -> Predictions:
        """The version's predictions, with the cached `truths`, since grading goes on meanwhile."""
        truths, photographs = self.truths, self.photographs
        if len(truths) <= bulk.MOST_PARAMETERS:  # Looking them up is quicker than finding them.
            photographs = Photograph.objects.filter(pk__in=bulk.among(truths))
        found = predict(version, photographs)
        found = found.where(np.isin(found.ids, list(truths)))
        labels = ((truths[pk].answers, truths[pk].targets) for pk in found.ids.tolist())
        return replace(found, truth=truth_of(self.camera.project.protocol, labels))

    def sample(self, *parts: Predictions) -> Sample:
        if self.reference == Reference.EXAMINATION:
            return Sample(parts, examined=True)
        awaited = self.among.exclude(
            state__in=[Photograph.State.SET_ASIDE, Photograph.State.EXCLUDED]
        )
        rows = awaited.values_list("pk", "patient", "visit", "eye")
        return Sample(
            parts, awaited={(str(p), v, e) for pk, p, v, e in rows if pk not in self.truths}
        )

    def definitions(self) -> list[dict[str, list[str]]]:
        """Each rule for `referable` among the labels: sheets omit questions, protocols change."""
        project = self.camera.project
        rules = {
            each.pk: next(t.yes_if for t in each.protocol.targets if t.name == REFERABLE)
            for each in project.protocol_versions.all()
        }
        versions = {}
        if self.reference == Reference.CONSENSUS:
            rows = self.photographs.values_list("pk", "consensus__request__protocol_version")
            versions = dict(rows)
        kinds = {
            (versions.get(pk) or project.protocol_version.pk, tuple(truth.covers))
            for pk, truth in self.truths.items()
        }
        distinct = {
            tuple((name, *values) for name, values in rules[version].items() if name in covers)
            for version, covers in kinds
        }
        return [{name: values for name, *values in each} for each in sorted(distinct) if each]


def internal_test(camera: Camera) -> JudgedSet:
    among = camera.photographs.filter(patient__split=Split.TEST)
    return JudgedSet(TEST, "Internal test", camera, tested(camera), among)


def sets_of(camera: Camera, *versions: ModelVersion) -> Iterator[JudgedSet]:
    """The internal test, and each cohort against each reference that it has.

    Where all of the `versions` can be judged on everyone, the whole study is their test set.
    """
    if versions and all(each.judged_on_everyone for each in versions):
        among = camera.photographs.in_study()
        yield JudgedSet(TEST, "The whole study", camera, judged_on(versions[0], camera), among)
    else:
        yield internal_test(camera)
    for cohort in cohorts.cohorts_of(camera):
        for reference in cohorts.references_of(cohort, camera):
            judged = cohorts.judged(cohort, camera, reference)
            if reference == Reference.CONSENSUS:
                judged = judged.exclude(undisclosed_to_a_manager(camera.project))
            yield JudgedSet(
                f"cohort-{cohort.slug}-{reference}",
                cohort.name,
                camera,
                judged,
                cohorts.photographs_of(cohort, camera),
                reference,
            )
