"""What a report says of an outside model, beyond the figures that every model gets."""

from collections.abc import Mapping

from learning.models import ModelVersion, OutsideModel
from learning.outside.schemas import AnswerGaps, OutsideCard, OutsideTarget, ThresholdSource
from learning.reports.samples import Sample
from methods.decisions.outside import unanswered
from methods.decisions.recommendations import Point
from methods.learners.examples import REFERABLE, UNGRADABLE


def outside_card(version: ModelVersion) -> OutsideCard | None:
    return describe(version.outside, version) if version.outside else None


def describe(model: OutsideModel, version: ModelVersion | None = None) -> OutsideCard:
    """Thresholds are fitted for each camera, so only its `version` there knows those."""
    points = version.operating_points[Point.SENSITIVE] if version else {}
    fitted = {name: points[name] for name in model.without_threshold if name in points}
    thresholds = model.thresholds | {name: each.threshold for name, each in fitted.items()}
    sources = dict.fromkeys(model.targets, ThresholdSource.FITTED)
    sources |= dict.fromkeys(model.thresholds, ThresholdSource.GIVEN)
    sources |= dict.fromkeys(model.calls_only, ThresholdSource.CALLS)
    targets = [
        OutsideTarget(
            name=target.name,
            label=target.label,
            source=sources[target.name],
            threshold=thresholds.get(target.name),
            fitted=fitted.get(target.name),
        )
        for target in model.project.protocol.targets
        if target.name in sources
    ]
    return OutsideCard(
        name=str(model),
        revision=model.revision,
        targets=targets,
        test_only=model.test_only,
        judged_on_everyone=model.judged_on_everyone,
    )


def gaps_in(samples: Mapping[ModelVersion, Sample]) -> list[AnswerGaps]:
    """The gaps of each outside model among these."""
    return [_gaps(version.title, sample) for version, sample in samples.items() if version.outside]


def _gaps(name: str, sample: Sample) -> AnswerGaps:
    referable = sample.truth[REFERABLE] == 1
    silent = unanswered(sample.probabilities, REFERABLE)
    rejected = sample.probabilities[UNGRADABLE] == 1
    return AnswerGaps(
        model=name,
        unanswered=int(silent.sum()),
        unanswered_referable=int(silent[referable].sum()),
        ungradable=int(rejected.sum()),
        ungradable_referable=int(rejected[referable].sum()),
    )
