"""What a report stores about an outside model."""

from enum import StrEnum

from annotation.typed_json import StoredModel
from methods.decisions.thresholds import OperatingPoint
from methods.learners.examples import REFERABLE


class ThresholdSource(StrEnum):
    GIVEN = "given"
    FITTED = "fitted"
    CALLS = "calls"
    """It answers yes or no, so it has neither a threshold nor AUROC or calibration."""


class OutsideTarget(StoredModel):
    name: str
    label: str
    source: ThresholdSource
    threshold: float | None
    """None for calls, and for one that has yet to be fitted."""
    fitted: OperatingPoint | None


class OutsideCard(StoredModel):
    name: str
    revision: int
    targets: list[OutsideTarget]
    test_only: bool
    judged_on_everyone: bool

    @property
    def referable(self) -> OutsideTarget:
        return next(each for each in self.targets if each.name == REFERABLE)

    @property
    def calls_only(self) -> list[str]:
        """The labels of the targets that it gives no score for."""
        return [each.label for each in self.targets if each.source == ThresholdSource.CALLS]


class AnswerGaps(StoredModel):
    """How many of a set's photographs an outside model did not say were referable or not."""

    model: str
    unanswered: int
    unanswered_referable: int
    """How many of those the reference refers."""
    ungradable: int
    """By the model's word."""
    ungradable_referable: int
