"""A model's figures within each group of a shortcut, for the gate and for a report."""

from dataclasses import replace

import numpy as np

from annotation.models import Camera
from learning.reports.samples import Sample
from learning.sources.shortcuts import ShortcutCheck
from learning.versions.schemas import GateJudgement
from methods.decisions.places import Level
from methods.decisions.recommendations import Point
from methods.decisions.shortcuts import Shortcut, held_to_groups
from methods.learners.examples import REFERABLE


def judge_within_groups(
    pooled: GateJudgement,
    camera: Camera,
    ids: np.ndarray,
    truth: np.ndarray,
    cleared: np.ndarray,
    patients: np.ndarray,
) -> GateJudgement:
    """The arrays are those that `pooled` was made from. `ids` has a photograph of each eye."""
    check = ShortcutCheck(camera, ids.tolist())
    shortcuts = check.of_calls(ids, patients, truth, ~cleared, criteria=pooled.criteria)
    return held_to_groups(replace(pooled, shortcuts=shortcuts), shortcuts)


def check_for(camera: Camera, sample: Sample) -> ShortcutCheck:
    """It serves every model that is judged on the sample's photographs."""
    return ShortcutCheck(camera, sample.ids[sample.firsts[Level.EYE]].tolist())


def shortcuts_in(check: ShortcutCheck, sample: Sample) -> list[Shortcut]:
    """For referable eyes at the sensitive operating point, as a report's first figures are."""
    if not sample.knows(REFERABLE):
        return []
    trial, ids = sample.gradable(REFERABLE, Level.EYE), sample.ids[sample.firsts[Level.EYE]]
    return check.of_calls(
        ids, trial.groups, trial.truth, trial.called[Point.SENSITIVE], scores=trial.scores
    )
