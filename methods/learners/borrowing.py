"""Whether a camera learns from its own labels, from other cameras', or from both."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from methods.learners.examples import REFERABLE, Examples, Output
from methods.learners.implications import Implications
from methods.learners.interface import Fit, Learner, Model
from methods.learners.training_set import TrainingSet
from methods.stats.estimates import FEW_PATIENTS, Estimate, Z, auroc, auroc_gain


class LabelSource(StrEnum):
    OWN = "own"
    MERGED = "merged"
    BORROWED = "borrowed"


@dataclass(frozen=True, eq=False)
class Contest:
    winner: LabelSource
    fit: Fit
    aurocs: dict[LabelSource, Estimate]
    """Each source's AUROC on validation. It is empty when no comparison could be made."""


def fit_best(
    learner: Learner,
    outputs: Sequence[Output],
    own: Examples,
    validation: Examples,
    lenders: Sequence[Examples] = (),
    *,
    tuned: bool = False,
    starter: Model[Any] | None = None,
) -> Contest:
    """Fit to all the labels, unless own or borrowed ones alone are clearly better on validation.

    Taking the plain highest AUROC would let a few validation patients throw labels away.
    Whichever learner it is, the model respects what the outputs imply about each other.
    """
    implications = Implications({k: v for output in outputs for k, v in output.implies.items()})

    def fit(source: LabelSource) -> Fit:
        others = () if source == LabelSource.OWN else lenders
        learn_own = source != LabelSource.BORROWED
        training = TrainingSet(
            outputs, own, validation, others, learn_own=learn_own, tuned=tuned, starter=starter
        )
        return learner.fit(training).respecting(implications)

    winner = (
        LabelSource.OWN if not lenders else LabelSource.MERGED if len(own) else LabelSource.BORROWED
    )
    judges = validation.knowing(REFERABLE)
    if winner != LabelSource.MERGED or min(judges.patients(REFERABLE)) < FEW_PATIENTS:
        return Contest(winner, fit(winner), {})

    fits = {source: fit(source) for source in LabelSource}
    scores = {
        source: each.model.probabilities(judges.vectors)[REFERABLE]
        for source, each in fits.items()
        if REFERABLE in each.model.heads
    }
    aurocs = {
        source: estimate
        for source, each in scores.items()
        if (estimate := auroc(judges.truth[REFERABLE], each, judges.groups))
    }
    better = [source for source in scores if _beats(scores[source], scores[winner], judges)]
    winner = max(better, key=lambda source: aurocs[source].value, default=winner)
    # The contest was about one head. What only the loser's labels can teach is still wanted.
    return Contest(winner, fits[winner].completed_by(fits[LabelSource.MERGED]), aurocs)


def _beats(challenger: np.ndarray, holder: np.ndarray, judges: Examples) -> bool:
    """Whether its gain in AUROC exceeds the standard error, paired and clustered by patient."""
    gain = auroc_gain(judges.truth[REFERABLE], holder, challenger, judges.groups)
    return gain is not None and gain.value > (gain.value - gain.low) / Z
