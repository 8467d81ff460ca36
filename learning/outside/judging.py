"""Making an outside model ready for the gate and for reports."""

from importlib import metadata

import numpy as np
from django.db.models import Q

from annotation.errors import Refusal
from annotation.grading.policies import Resolution
from annotation.grading.requests import picked
from annotation.models import Camera, Photograph, Split
from annotation.models.photographs import PhotographQuerySet
from learning.models import Gate, ModelVersion, OutsideModel
from learning.outside.lookup import cameras_of
from learning.training.dataset import counted
from learning.training.thresholds import rules_of
from learning.versions.predictions import predict
from learning.versions.schemas import Evaluation, OperatingPoints, VersionSettings
from methods.decisions.recommendations import Point
from methods.decisions.thresholds import EVEN_ODDS, OperatingPoint, fit_points
from methods.learners.examples import REFERABLE

FEWEST_TO_FIT = 2
"""Patients of each kind. With fewer, a threshold would refer everyone or nobody."""


def drawn_in_order(camera: Camera) -> PhotographQuerySet:
    """The labels that are a random sample of the clinic, on every side of the split.

    Rounds pick training photographs for being hard. So those count, as held-out ones do, only as
    far as the fixed random order has been followed without a gap.
    """
    # A label that stands because a model agreed with its one grader would flatter a like model.
    gaps = Q(state=Photograph.State.POOL) | Q(consensus__resolution=Resolution.MODEL_AGREED)
    gap = camera.photographs.training().filter(gaps).order_by("draw").first()
    reached = ~picked() & Q(draw__lt=gap.draw) if gap else ~picked()
    return counted(camera).filter(~Q(patient__split=Split.TRAIN) | reached)


def stand_in(model: OutsideModel, camera: Camera) -> ModelVersion:
    """The version that stands for the model on this camera, made on first use."""
    if not cameras_of(model).contains(camera):
        raise Refusal(f"{model} has no answer for any photograph of {camera}.")
    untrained = {
        "number": 0,
        "kind": "",
        "recipes": [],
        "trained_on": [],
        "evaluation": Evaluation.of_nothing(),
        "operating_points": {point: {} for point in Point},
        "settings": _settings(camera, Gate()),
        "code_version": metadata.version("retiloop"),
        "created_at": model.created_at,
    }
    return ModelVersion.with_outside.get_or_create(untrained, outside=model, camera=camera)[0]


def set_thresholds(version: ModelVersion, gate: Gate) -> None:
    """Give an outside model today's rules and thresholds. A trained one keeps its own.

    Predictions often come before any grade, so this cannot be done once at their import.
    """
    if not (model := version.outside):
        return
    version.rules = rules_of(version.camera.project.protocol)
    version.settings = _settings(version.camera, gate)
    aims = {Point.SENSITIVE: gate.aimed_sensitivity, Point.SPECIFIC: gate.aimed_specificity}
    given = model.thresholds | dict.fromkeys(model.calls_only, EVEN_ODDS)
    fitted = _fitted(version, model.without_threshold, gate)
    version.operating_points = {
        point: fitted[point]
        | {name: OperatingPoint(given[name], aim, 0, 0, False) for name in given}
        for point, aim in aims.items()
    }
    if REFERABLE not in version.thresholds:
        referable = model.project.protocol.reword("referable")
        raise Refusal(
            f"{model} came without a threshold. Fitting one needs {FEWEST_TO_FIT} {referable} "
            f"patients and as many others, drawn at random for training or validation, whom it has "
            "scored. Have more graded, or import it again with its maker's threshold."
        )
    version.save(update_fields=["rules", "settings", "operating_points"])


def _fitted(version: ModelVersion, targets: list[str], gate: Gate) -> OperatingPoints:
    points: OperatingPoints = {point: {} for point in Point}
    if not targets:
        return points
    known = predict(version, drawn_in_order(version.camera).exclude(patient__split=Split.TEST))
    for name in known.truth.keys() & set(targets):
        scored = known.where(np.isfinite(known.probabilities[name]))
        found = fit_points(
            *(version.rules, scored.probabilities[name], scored.truth[name], scored.places),
            sensitivity=gate.aimed_sensitivity,
            specificity=gate.aimed_specificity,
        )
        for point, each in found.items():
            if min(each.positive_patients, each.negative_patients) >= FEWEST_TO_FIT:
                points[point][name] = each
    return points


def _settings(camera: Camera, gate: Gate) -> VersionSettings:
    project = camera.project
    return VersionSettings(
        protocol=project.protocol.name,
        protocol_version=project.protocol_version.number,
        round=0,
        strategy="",
        fine_tune={},
        field_mask=camera.field_mask,
        aimed_sensitivity=gate.aimed_sensitivity,
        aimed_specificity=gate.aimed_specificity,
    )
