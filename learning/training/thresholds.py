"""Fitting what turns a new model's probabilities into decisions. Test patients play no part."""

from dataclasses import replace

import numpy as np

from annotation.models import Split
from annotation.protocols.schema import Protocol
from learning.models import Gate
from learning.training.dataset import Labels
from learning.training.outputs import to_retake
from learning.versions.schemas import OperatingPoints
from methods.decisions.out_of_distribution import (
    OutOfDistributionCheck,
    fit_out_of_distribution_check,
)
from methods.decisions.places import Places
from methods.decisions.recommendations import Point, Rules
from methods.decisions.thresholds import (
    allowing_for_picks,
    consistent_points,
    fit_points,
    urgency_point,
)
from methods.learners.examples import REFERABLE, URGENT
from methods.learners.interface import Fit
from methods.learners.patch_features import pooled


def rules_of(protocol: Protocol) -> Rules:
    return Rules.from_json(protocol.screening.model_dump(exclude={"retake_if"}))


def operating_points(
    protocol: Protocol, gate: Gate, fit: Fit, training: Labels | None, validation: Labels
) -> OperatingPoints:
    """Fit each target's thresholds.

    Validation alone has few positives, so `training` joins in unless the network has seen it.
    """
    parts = [(validation, fit.model.probabilities(validation.vectors))]
    if training is not None:
        parts.append((training, fit.out_of_fold))
    places = Places(*np.concatenate([rows.places for rows, _ in parts]).T)
    rules, targets = rules_of(protocol), (*(each.name for each in protocol.targets), URGENT)
    truth = {
        name: np.concatenate([rows.truth[name] for rows, _ in parts]) for name in validation.truth
    }
    scores = {
        name: np.concatenate([each[name] for _, each in parts])
        for name in targets
        if name in fit.model.heads
    }
    aims = {"sensitivity": gate.aimed_sensitivity, "specificity": gate.aimed_specificity}
    fitted = {name: fit_points(rules, scores[name], truth[name], places, **aims) for name in scores}
    if referable := fitted.get(REFERABLE):
        referable[Point.SENSITIVE] = allowing_for_picks(
            *(rules, scores[REFERABLE], truth[REFERABLE], places),
            np.concatenate([rows.representative for rows, _ in parts]),
            referable[Point.SENSITIVE],
            least_specificity=gate.specificity,
        )
    if urgent := fitted.get(URGENT):
        specific = urgent[Point.SPECIFIC]
        urgent[Point.SPECIFIC] = urgency_point(rules, scores[URGENT], truth, places, specific)
    return consistent_points(rules, fitted)


def out_of_distribution_check(labels: Labels, *, tuned: bool) -> OutOfDistributionCheck:
    """Fit it to graded photographs' stored vectors, since ungraded ones could be of anything."""
    poor = to_retake(labels.truth) == 1
    labels = replace(labels, vectors=pooled(labels.vectors))
    rows = labels.where(np.isin(labels.splits, [Split.TRAIN.value, Split.VALIDATION.value]) & ~poor)
    judges = (rows.splits == Split.VALIDATION.value) | (not tuned)
    return fit_out_of_distribution_check(rows.vectors, rows.groups, judges)
