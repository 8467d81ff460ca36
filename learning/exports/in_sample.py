"""Which photographs a model has met, or whose patient it has. Its scores of those flatter it."""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto

from django.db.models import Exists, OuterRef, QuerySet

from annotation.chunks import in_chunks
from annotation.models import Consensus, Photograph, Project, Split
from learning.models import ModelVersion
from learning.starters.starter import fingerprint

CHUNK = 2000

Met = Iterable[tuple[int, int]]
"""Photographs' ids, each with its patient's group."""


class Reason(StrEnum):
    TRAINING = auto()
    BORROWED = auto()
    THRESHOLDS = auto()
    STARTER = auto()
    SPLIT_CHANGED = auto()


class InSample:
    """Where the records leave a doubt, a photograph counts as met."""

    def __init__(self, version: ModelVersion) -> None:
        self._photographs: dict[int, str] = {}
        self._patients: dict[int, str] = {}
        for reason, met in _ways(version):
            of_patient = f"patient_{reason}"
            for photograph, group in met:
                self._photographs.setdefault(photograph, reason.value)
                self._patients.setdefault(group, of_patient)

    def reason(self, photograph: int, group: int) -> str:
        """A `Reason`, after `patient_` if it holds only for another photograph. Empty for none."""
        return self._photographs.get(photograph) or self._patients.get(group, "")


def _ways(version: ModelVersion) -> Iterator[tuple[Reason, Met]]:
    yield Reason.TRAINING, _labelled_by(version.trained_on)
    # A tuned network carries on from earlier ones, and so remembers labels since withdrawn.
    earlier = version.camera.tunings.filter(round__number__lte=version.settings.round)
    tunings = list(earlier) if version.fine_tuned else []
    yield Reason.TRAINING, _labelled_by({pk for each in tunings for pk in each.trained_on})
    # Even a model that prefers its own labels takes from borrowed ones the heads that it lacks.
    yield Reason.BORROWED, _labelled_by(pk for lent in version.borrowed.values() for pk in lent)
    yield Reason.THRESHOLDS, _labelled_by({pk for each in tunings for pk in each.validated_on})
    own = _labelled_before(version, version.camera.photographs.all())
    yield Reason.THRESHOLDS, _met(own.filter(patient__split=Split.VALIDATION, drawn=True))
    yield Reason.STARTER, _learned_by_starter(version)
    # Nothing records the side that a patient has left, and it may have been validation.
    yield Reason.SPLIT_CHANGED, _met(own.filter(patient__moved_at__gt=version.created_at))


def _labelled_by(consensus_ids: Iterable[int]) -> Met:
    for chunk in in_chunks(consensus_ids, CHUNK):
        yield from _met(Photograph.objects.filter(requests__consensuses__in=chunk))


def _labelled_before(
    version: ModelVersion, photographs: QuerySet[Photograph]
) -> QuerySet[Photograph]:
    labels = Consensus.objects.filter(
        request__photograph=OuterRef("pk"), created_at__lte=version.created_at
    )
    return photographs.filter(Exists(labels))


def _learned_by_starter(version: ModelVersion) -> Met:
    """Files that were imported here after training, and are labelled in the starter's project."""
    if not (starter := version.settings.starter):
        return []
    sources = [each for each in Project.objects.all() if fingerprint(each) in starter.projects]
    theirs = _labelled_before(version, Photograph.objects.filter(project__in=sources))
    return _met(version.camera.project.photographs.filter(sha256__in=theirs.values("sha256")))


def _met(photographs: QuerySet[Photograph]) -> Met:
    return photographs.values_list("pk", "patient__group").iterator()
