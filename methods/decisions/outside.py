"""Recommendations from a model of which only the answers are known, and those with gaps.

A target that it gave no score for has -inf. Calling a photograph ungradable is an answer, and
leads to a retake. Any other gap is judged as the wrong answer, so that leaving out the hard
photographs can never improve a figure.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from methods.decisions.places import Level, Places, any_in
from methods.decisions.recommendations import (
    RETAKE,
    ROUTINE,
    Decisions,
    Lack,
    Point,
    Rules,
    Thresholds,
    recommend,
)
from methods.decisions.screener import Opinions
from methods.learners.examples import REFERABLE, UNGRADABLE


@dataclass(frozen=True, eq=False)
class OutsideScreener:
    """Decides as a `Screener` does, and cannot look at a photograph."""

    rules: Rules
    thresholds: Thresholds
    calls_only: Collection[str]
    """The targets whose 0 and 1 stand for no and yes, and rank nothing."""

    def decide(
        self, opinions: Opinions, places: Places, point: Point = Point.SENSITIVE
    ) -> dict[Level, Decisions]:
        given = opinions.probabilities
        referring = {REFERABLE, *(name for each in self.rules.referrals for name in each.targets)}
        gaps = np.any([unanswered(given, name) for name in referring & given.keys()], axis=0)
        decided = recommend(self.rules, self.thresholds, given, opinions.lacks, places, point)
        return {level: _never_cleared(each, gaps) for level, each in decided.items()}


def unanswered(probabilities: Mapping[str, np.ndarray], target: str) -> np.ndarray:
    """(n,) Whether the model neither scored the photograph nor called it ungradable."""
    return np.isneginf(probabilities[target]) & np.not_equal(probabilities.get(UNGRADABLE, 0), 1)


def cleared_at_worst(decided: Decisions, due: np.ndarray) -> np.ndarray:
    """(m,) Whether each unit counts as cleared, given whether its referral is `due` (m,).

    A retake is no miss, so a model could otherwise raise its sensitivity by not answering.
    """
    missed = (decided.lacks == Lack.UNANSWERED) & (due == 1) & (decided.recommendations == RETAKE)
    return (decided.recommendations == ROUTINE) | missed


def _never_cleared(decided: Decisions, gaps: np.ndarray) -> Decisions:
    """No other photograph makes up for one of the `gaps` (n,), which might have referred."""
    incomplete = any_in(decided.units, gaps)
    return replace(
        decided,
        recommendations=np.where(incomplete & decided.cleared, RETAKE, decided.recommendations),
        lacks=np.where(incomplete, Lack.UNANSWERED.value, decided.lacks),
    )
