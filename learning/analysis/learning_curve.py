"""A camera's learning curve, and whether more grading still pays. Test is never looked at."""

import math
from dataclasses import asdict, dataclass, replace
from enum import StrEnum, auto
from typing import Any

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper

from annotation.files import DamagedFile
from annotation.models import Camera, Split
from annotation.models.photographs import PhotographQuerySet
from annotation.protocols.schema import REFERABLE
from inference.encoders.recipe import Recipe
from learning.cached_jobs import cached_answer
from learning.embeddings.store import Ensemble
from learning.models import ModelVersion
from learning.rounds.lifecycle import plan_of
from learning.training.dataset import FINDING, load_labels, usable
from learning.versions.gate import left_to_grade
from learning.versions.predictions import load_model
from methods.stats.estimates import FEW_PATIENTS, Estimate, auroc, auroc_gain, difference

WORTHWHILE = 0.02
"""The least gain in AUROC for which doubling the training labels is worth it."""
FEWEST_LABELS = 100
"""With fewer, a curve can lie flat only because it has yet to rise."""


@dataclass(frozen=True)
class CurvePoint:
    number: int
    labels: int
    auroc: Estimate
    gain: Estimate | None
    """The newest version's on this one. Only for those scored on the same validation set."""
    same_method: bool = True
    """Whether it has the newest version's learner and backbones, and so differs only by labels."""
    out_of_fold: bool = False
    """Whether, for want of validation labels, it was scored on the random training ones."""


class Outlook(StrEnum):
    PAYS = auto()
    LEVEL = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class CurveVerdict:
    outlook: Outlook
    needs: str = ""
    """What it would take to tell."""
    earlier: CurvePoint | None = None
    gain: Estimate | None = None
    lacking: Split | None = None
    """Where more has to be graded, if anywhere."""
    wanted: int = 0
    """How many more: labels in training, and patients in validation."""
    left: str = ""
    """Whether that many are left to grade."""


@dataclass(frozen=True)
class LabelCounts:
    """What a camera's labels hold today, whether or not a round has taken them in."""

    training_labels: int
    validation_patients: int
    referable_validation_patients: int


@dataclass(frozen=True)
class ValidationCounts:
    labels: int
    patients: int
    referable_patients: int
    checksum: int | None
    """It changes whenever a label does."""


@dataclass(frozen=True)
class LearningCurve:
    version: ModelVersion
    """The newest."""
    points: list[CurvePoint]
    verdict: CurveVerdict
    waiting: bool
    """Whether a worker is still scoring the versions on today's validation labels."""
    error: str
    """Why that failed, if it did."""
    unscored: int
    """How many validation labels are left out, because no round has embedded them yet."""

    @property
    def mixed(self) -> bool:
        """Whether some points were scored on the validation labels of an earlier day."""
        return any(point.gain is None for point in self.points)

    @property
    def out_of_fold(self) -> bool:
        return any(point.out_of_fold for point in self.points)

    @property
    def method_changed(self) -> bool:
        return not all(point.same_method for point in self.points)


def validation_labels(camera: Camera) -> PhotographQuerySet:
    return usable(camera).filter(patient__split=Split.VALIDATION)


def scorable(newest: ModelVersion) -> PhotographQuerySet:
    """The validation labels that have embeddings, on which the curve is scored."""
    return validation_labels(newest.camera).filter(Ensemble(newest.camera, newest.recipes).embedded)


def curve_today(camera: Camera, *, renew: bool) -> LearningCurve | None:
    """The curve, or None before the first model. With `renew`, old scores are asked for anew."""
    if not (newest := camera.versions.first()):
        return None
    slow = Ensemble(camera, newest.recipes).keeps_patches
    subject, task = f"curve:{camera.pk}", "learning.rescore_patches" if slow else "learning.rescore"
    graded, scored = _count_validation(newest)
    basis = f"{newest.pk}:{scored.labels}:{scored.checksum}:{scored.patients}"
    scoring = cached_answer(camera.project, subject, basis, renew, task, camera_id=camera.pk)
    # A round may have ended since the worker was asked, and gains are the newest version's.
    current = scoring.basis.startswith(f"{newest.pk}:")
    points = _points(newest, (scoring.answer or {}) if current else {})
    verdict, unscored = _verdict(camera, points, graded, scored), graded.labels - scored.labels
    return LearningCurve(newest, points, verdict, scoring.waiting, scoring.job.error, unscored)


def _count_validation(newest: ModelVersion) -> tuple[ValidationCounts, ValidationCounts]:
    """Of all validation labels and of the `scorable` ones, in one pass over the camera."""

    def counts(rows: list[tuple[int, int, str, bool]]) -> ValidationCounts:
        patients = {group for _, group, *_ in rows}
        referable = {group for _, group, finding, _ in rows if finding == "yes"}
        checksum = sum(consensus for consensus, *_ in rows) or None
        return ValidationCounts(len(rows), len(patients), len(referable), checksum)

    embedded = ExpressionWrapper(Ensemble(newest.camera, newest.recipes).embedded, BooleanField())
    labels = validation_labels(newest.camera)
    rows = list(labels.values_list("consensus", "patient__group", FINDING, embedded))
    return counts(rows), counts([row for row in rows if row[-1]])


def _points(newest: ModelVersion, rescored: dict[str, Any]) -> list[CurvePoint]:
    """Oldest first. A version that is not in `rescored` keeps the figure of its own day."""
    points, columns = [], ("camera", "number", "evaluation", "kind", "recipes")
    for version in newest.camera.versions.order_by("number").only(*columns):
        number, labels = version.number, version.evaluation.train.photographs
        same_method = _method(version) == _method(newest)
        if again := rescored.get(str(number)):
            figures = Estimate(**again["auroc"]), Estimate(**again["gain"])
            points.append(CurvePoint(number, labels, *figures, same_method))
        elif recorded := version.evaluation.validation.auroc:
            points.append(CurvePoint(number, labels, recorded, None, same_method))
        elif recorded := version.evaluation.out_of_fold_auroc:
            points.append(CurvePoint(number, labels, recorded, None, same_method, out_of_fold=True))
    return points


def _method(version: ModelVersion) -> tuple[str, list[Recipe]]:
    """The learner and the networks. Fine-tuning gives other weights in every round."""
    return version.kind, [replace(recipe, weights="") for recipe in version.recipes]


def _verdict(
    camera: Camera, points: list[CurvePoint], graded: ValidationCounts, scored: ValidationCounts
) -> CurveVerdict:
    """The verdict, asking for nothing that is graded already, and saying what is left to grade."""
    today = LabelCounts(0, graded.patients, graded.referable_patients)
    verdict = judge(points, asdict(scored), today)
    if verdict.lacking == Split.TRAIN:  # Only now is it worth counting the training labels.
        today = replace(today, training_labels=usable(camera).training().count())
        verdict = judge(points, asdict(scored), today)
    if verdict.lacking is None:
        return verdict
    left = left_to_grade(camera, verdict.lacking, wanted=verdict.wanted)
    if verdict.lacking == Split.VALIDATION and plan_of(camera.project).fixed_goal is None:
        left += " Rounds draw none until you set a number of referable patients in their settings."
    reword = camera.project.protocol.reword
    return replace(verdict, needs=reword(verdict.needs), left=reword(left))


def judge(
    points: list[CurvePoint], validation: dict[str, Any], graded: LabelCounts | None = None
) -> CurveVerdict:
    """By what the last doubling of the labels gained. Curves flatten, so the next gains no more.

    `validation` counts the patients that the points were scored on. By default, nothing more has
    been `graded`. A gain over a model of another method is not the labels' doing, and is ignored.
    """
    points = [point for point in points if point.same_method]
    patients, referable = validation["patients"], validation["referable_patients"]
    graded = graded or LabelCounts(points[-1].labels if points else 0, patients, referable)
    if not points or min(referable, patients - referable) < FEW_PATIENTS:
        return _needing_both_kinds(graded)

    newest = points[-1]
    taught = [point for point in points if point.labels]  # A first model may only have borrowed.
    halves = [point for point in taught if 2 * point.labels <= newest.labels]
    if not halves:
        doubled = min((2 * point.labels for point in taught), default=FEWEST_LABELS)
        return _needing_labels(doubled, graded)

    earlier = halves[-1]
    gain = earlier.gain or difference(earlier.auroc, newest.auroc)
    if gain.high < WORTHWHILE:
        enough = newest.labels >= FEWEST_LABELS
        verdict = CurveVerdict(Outlook.LEVEL) if enough else _needing_labels(FEWEST_LABELS, graded)
    elif 4 * earlier.labels < newest.labels:
        # Any model beats one with a sliver of its labels, which says nothing of the curve's end.
        verdict = _needing_labels(2 * newest.labels, graded)
    elif gain.low > 0:
        verdict = CurveVerdict(Outlook.PAYS)
    else:
        more = patients + _more_patients(gain, patients) - graded.validation_patients
        verdict = _needing(f"about {more:,} more validation patients", Split.VALIDATION, more)
    return replace(verdict, earlier=earlier, gain=gain)


def _needing_both_kinds(graded: LabelCounts) -> CurveVerdict:
    referable = graded.referable_validation_patients
    found = {"referable": referable, "other": graded.validation_patients - referable}
    short = {kind: FEW_PATIENTS - count for kind, count in found.items() if count < FEW_PATIENTS}
    wanted = " and ".join(f"{count} more {kind}" for kind, count in short.items())
    needs = f"at least {wanted} patients graded in validation"
    return _needing(needs, Split.VALIDATION, sum(short.values()))


def _needing_labels(total: int, graded: LabelCounts) -> CurveVerdict:
    more = total - graded.training_labels
    return _needing(f"{more:,} more training labels", Split.TRAIN, more)


def _needing(needs: str, split: Split, more: int) -> CurveVerdict:
    if more <= 0:
        return CurveVerdict(Outlook.UNKNOWN, "a round, to take in the labels that have come since")
    return CurveVerdict(Outlook.UNKNOWN, needs, lacking=split, wanted=more)


def _more_patients(gain: Estimate, patients: int) -> int:
    """How many more patients would narrow the interval enough to allow a verdict."""
    narrowing = (gain.high - gain.low) / 2 / max(gain.value, WORTHWHILE - gain.value)
    return 10 * max(math.ceil(patients * (narrowing**2 - 1) / 10), 1)


def rescore(camera: Camera) -> dict[str, Any]:
    """By version number: its AUROC, and the newest version's gain on it.

    A version by other recipes than the newest's is left out: it has no vectors for later labels.
    So is an earlier one whose file is damaged.
    """
    versions = list(camera.versions.defer("trained_on", "doubts"))
    newest = versions[0]
    labels = load_labels(Ensemble(camera, newest.recipes), scorable(newest))
    truth, groups = labels.truth[REFERABLE], labels.groups

    def scores(version: ModelVersion) -> np.ndarray:
        return load_model(version).probabilities(labels.vectors)[REFERABLE]

    figures, latest = {}, scores(newest)
    for version in (each for each in versions if each.recipes == newest.recipes):
        try:
            own = scores(version)
        except DamagedFile:
            continue
        area, gain = auroc(truth, own, groups), auroc_gain(truth, own, latest, groups)
        if area and gain:
            figures[str(version.number)] = {"auroc": asdict(area), "gain": asdict(gain)}
    return figures
