"""What a model version stores as JSON: its settings, its evaluation and the gate's judgement."""

from dataclasses import dataclass
from operator import not_
from typing import Any, Self

import pydantic

from annotation.models import Split
from annotation.typed_json import StoredModel
from methods.decisions.gate import Judgement, Verdict
from methods.decisions.recommendations import Lack, Point
from methods.decisions.shortcuts import GroupFigures, Shortcut
from methods.decisions.thresholds import OperatingPoint
from methods.learners.borrowing import LabelSource
from methods.stats.estimates import Estimate

OperatingPoints = dict[Point, dict[str, OperatingPoint]]
"""By point, and then by target."""


class StarterSource(StoredModel):
    """Where a starter came from. It says nothing about single photographs."""

    title: str
    photographs: int
    """How many it learned from, with those of any starter that it built on."""
    credits: str = ""
    terms: str = ""
    projects: list[str] = []
    """The fingerprint of each project whose patients it learned from."""


class StarterUsed(StarterSource):
    """The starter that a version built on."""

    checksum: str
    """It names the project's `StarterFile`."""


class VersionSettings(StoredModel):
    """The settings of the project and the round when the version was trained."""

    protocol: str
    protocol_version: int
    round: int
    strategy: str
    fine_tune: dict[str, float | int]
    """A copy of the plan's. It is empty for frozen networks."""
    field_mask: dict[str, Any] | None = None
    aimed_sensitivity: float
    aimed_specificity: float
    starter: StarterUsed | None = None


class TrainingCounts(StoredModel):
    """The training photographs for which `referable` is known, and how many of them are."""

    photographs: int
    referable: int


class HeldOutFigures(StoredModel):
    """Figures per photograph. Only the test split has a sensitivity and a specificity."""

    photographs: int
    patients: int
    auroc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None


class OutputFigures(HeldOutFigures):
    positive_patients: int


class SplitFigures(HeldOutFigures):
    """The figures for `referable` on one split, with those of the model's other outputs."""

    referable_patients: int
    referable_patients_short: int
    """How many more it takes for figures that can be relied on."""
    other_patients_short: int
    being_read: int
    """This and the next two count the photographs that were left out."""
    out_of_turn: int
    unknown: int
    targets: dict[str, OutputFigures]
    answers: dict[str, OutputFigures]
    grades: dict[str, Estimate | None]
    """Quadratic κ for each ordinal question."""


class LabelSources(StoredModel):
    """Whether the version learned from its camera's labels, from other cameras', or from both."""

    used: LabelSource
    lenders: dict[str, int]
    """How many labels each other camera offered, by its slug."""
    validation_auroc: dict[LabelSource, Estimate]

    def borrowed_from(self, camera_slug: str) -> bool:
        return self.used != LabelSource.OWN and camera_slug in self.lenders


class Evaluation(StoredModel):
    """How a version did on held-out patients on the day that it was trained."""

    train: TrainingCounts
    definitions: list[list[str]]
    """Each set of questions that `referable` rests on among the labels."""
    without_patient_id: int = 0
    """Photographs of the project that had none. Release 0.1.0 did not count them."""
    validation: SplitFigures
    test: SplitFigures
    positives: dict[str, int]
    """Positive training labels, for each head that batches look for."""
    sources: LabelSources
    out_of_fold_auroc: Estimate | None = None
    """On the random training labels, which stand in where there is no validation."""

    @classmethod
    def of_nothing(cls) -> Self:
        """For a model that was not trained here."""
        figures = SplitFigures(
            **dict.fromkeys(["photographs", "patients", "referable_patients"], 0),
            **dict.fromkeys(["referable_patients_short", "other_patients_short"], 0),
            **dict.fromkeys(["being_read", "out_of_turn", "unknown"], 0),
            auroc=None,
            sensitivity=None,
            specificity=None,
            targets={},
            answers={},
            grades={},
        )
        return cls(
            train=TrainingCounts(photographs=0, referable=0),
            definitions=[],
            validation=figures,
            test=figures,
            positives={},
            sources=LabelSources(used=LabelSource.OWN, lenders={}, validation_auroc={}),
        )

    @property
    def held_out(self) -> dict[Split, SplitFigures]:
        return {Split.VALIDATION: self.validation, Split.TEST: self.test}


@dataclass(frozen=True)
class RecommendedEyes:
    """The test eyes that got one recommendation, counted by their reference."""

    recommendation: str
    referable: int
    other: int
    unknown: int


@pydantic.dataclasses.dataclass(frozen=True)
class GateJudgement(Judgement):
    """The gate's judgement, with an account of the test eyes that it rests on."""

    eyes: list[RecommendedEyes]
    lacks: dict[Lack, int]
    """Eyes that could not be cleared, by the reason."""
    without_vectors: int
    """Photographs that were left out because they have no embedding."""
    shortcuts: list[Shortcut] = pydantic.Field(default_factory=list, exclude_if=not_)
    """What predicts the label. While it is empty, it stays out of the JSON."""

    @property
    def failed_groups(self) -> list[GroupFigures]:
        return self._groups(Verdict.FAIL)

    @property
    def open_groups(self) -> list[GroupFigures]:
        """Those that need more patients of their own."""
        return self._groups(Verdict.MORE)

    def _groups(self, verdict: Verdict) -> list[GroupFigures]:
        return [g for each in self.shortcuts for g in each.groups if g.verdict == verdict]

    @property
    def eyes_judged(self) -> int:
        return sum(row.referable + row.other + row.unknown for row in self.eyes)
