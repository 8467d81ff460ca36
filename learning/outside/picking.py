"""Letting an outside model's uncertainty decide a round's picks."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from annotation.models.photographs import PhotographQuerySet
from learning.embeddings.store import Ensemble
from learning.models import OutsideModel, Round
from learning.outside.answers import opinions_of
from learning.outside.lookup import cameras_of, find_model
from methods.decisions.thresholds import EVEN_ODDS
from methods.learners.examples import REFERABLE, UNGRADABLE
from methods.selection.batch import Candidates, by_uncertainty

MOST_CONSIDERED = 5000
"""Of a pool that is scored only in part. It is enough for the largest batch and its reserve."""
NEARLY_CERTAIN = 1e-6


@dataclass(frozen=True)
class OutsideScorer:
    """Serves a round as a `Scorer` does."""

    model: OutsideModel
    version: None = None

    @property
    def name(self) -> str:
        return str(self.model)

    @property
    def targets(self) -> list[str]:
        return [name for name in self.model.targets if name not in self.model.calls_only]

    def score(
        self, ensemble: Ensemble, photographs: PhotographQuerySet, sought: list[str]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The ids of those that are embedded, and their scores, with NaN where there is none.

        A model is least sure at its threshold, so the scores are shifted to give that even odds.
        """
        ids, opinions = opinions_of(self.model, photographs.filter(ensemble.embedded))
        given = opinions.probabilities
        shifted = {UNGRADABLE: given[UNGRADABLE]}
        for name in sought:
            scores = np.where(np.isneginf(given[name]), np.nan, given[name])
            threshold = self.model.thresholds.get(name, EVEN_ODDS)
            shifted[name] = scipy.special.expit(_logit(scores) - _logit(threshold))
        return ids, shifted


def outside_scorer(round: Round) -> OutsideScorer | None:
    """The model that the round's plan names, if it has scores for the camera."""
    model = find_model(round.camera.project, round.pick_by) if round.pick_by else None
    if not model or REFERABLE in model.calls_only or not cameras_of(model).contains(round.camera):
        return None
    return OutsideScorer(model)


def scored_first(candidates: Candidates) -> Candidates:
    """Where some have no score, a batch takes those that have one, and only then the others."""
    scored = by_uncertainty(candidates, np.arange(candidates.size), REFERABLE)
    if len(scored) == candidates.size:
        return candidates
    return replace(candidates, rescored=scored[:MOST_CONSIDERED])


def _logit(scores: np.ndarray | float) -> np.ndarray:
    return scipy.special.logit(np.clip(scores, NEARLY_CERTAIN, 1 - NEARLY_CERTAIN))
