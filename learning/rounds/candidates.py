"""The photographs that a round picks among, and what its models say of them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from annotation.models import Camera, Split
from annotation.models.photographs import PhotographQuerySet
from learning.embeddings.store import Ensemble, Wanted
from learning.models import ModelVersion, Round
from learning.outside.picking import OutsideScorer, outside_scorer, scored_first
from learning.rounds.lifecycle import newest_version
from learning.starters.serving import starter_for
from learning.training.dataset import (
    counted,
    disclosed_labels,
    load_labels,
    load_lenders,
    referable_answers,
)
from learning.training.outputs import outputs_of, truth_of
from learning.versions.predictions import load_model
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, UNGRADABLE, count_positives
from methods.learners.interface import Model
from methods.learners.linear import RidgeModel
from methods.learners.scale import Scale
from methods.selection.batch import Candidates
from methods.selection.shortlist import rescore


@dataclass(frozen=True)
class Scorer:
    """A model whose uncertainty decides picks."""

    model: Model
    version: ModelVersion | None = None
    name: str = ""
    """What notes and a photograph's history call a model that is not a version."""

    def score(
        self, ensemble: Ensemble, photographs: Wanted, sought: list[str]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The ids of those that are embedded, and their probabilities, read a shard at a time."""
        model = self.model.only([*sought, REFERABLE, UNGRADABLE])
        ids, chunks = [np.empty(0, np.int64)], defaultdict(list)
        for chunk_ids, vectors in ensemble.stream(photographs):
            ids.append(chunk_ids)
            for name, probabilities in model.probabilities(vectors).items():
                chunks[name].append(probabilities.astype(np.float32))
        return np.concatenate(ids), {name: np.concatenate(each) for name, each in chunks.items()}


@dataclass(frozen=True, eq=False)
class ScoredPool:
    ids: np.ndarray
    """The photograph in each row of `candidates`."""
    candidates: Candidates
    scale: Scale
    positives: dict[str, int]
    """How many training examples there are of each head that batches look for."""
    scorer: Scorer | OutsideScorer | None
    rescorer: Scorer | None = None

    def rescored_by(self, scorer: Scorer, features: Ensemble, shortlist: list[int]) -> Self:
        """Let a patch model score the candidates that have patch features."""
        ids, probabilities = scorer.score(features, shortlist, list(self.positives))
        _, rows, found = np.intersect1d(self.ids, ids, return_indices=True)
        better = {name: values[found] for name, values in probabilities.items()}
        return replace(self, candidates=rescore(self.candidates, rows, better), rescorer=scorer)

    def scorer_of(self, row: int, head: str) -> Scorer | OutsideScorer | None:
        """The model that gave this row its probability for a head."""
        if self.rescorer and row in self.candidates.rescored and head in self.rescorer.model.heads:
            return self.rescorer
        return self.scorer if head else None


def score_pool(
    round: Round, pool: PhotographQuerySet, *, left_to: Scorer | None = None
) -> ScoredPool | None:
    """Score the embedded part of the pool from its pooled vectors. None if none of it is.

    A pool that is `left_to` a patch model is only listed, for that model to score its shortlist.
    """
    ensemble = Ensemble(round.camera, round.pool_recipes)
    if not (scale := ensemble.scale()):
        return None
    scorer: Scorer | OutsideScorer | None
    if left_to:
        scorer, positives = None, _positives(round.camera, left_to)
    elif scorer := outside_scorer(round):
        positives = dict.fromkeys(scorer.targets, 0)
    elif round.keeps_patches:
        scorer, positives = _quick_model(ensemble, scale)
    else:
        scorer, positives = _own_model(round)
    if scorer:
        ids, probabilities = scorer.score(ensemble, pool, list(positives))
    else:
        embedded = pool.filter(ensemble.embedded).order_by("pk").values_list("pk", flat=True)
        ids, probabilities = np.fromiter(embedded.iterator(), np.int64), {}
    if not len(ids):
        return None

    def fetch(rows: np.ndarray) -> np.ndarray:
        found, vectors = ensemble.load(ids[rows].tolist())
        order = found.argsort()
        return scale(vectors[order[found.searchsorted(ids[rows], sorter=order)]])

    candidates = Candidates(len(ids), probabilities, fetch)
    if isinstance(scorer, OutsideScorer):
        candidates = scored_first(candidates)
    return ScoredPool(ids, candidates, scale, positives, scorer)


def patch_scorer(round: Round) -> Scorer | None:
    """The camera's newest model for the round's patch features, or else the starter."""
    if outside_scorer(round):
        return None
    if version := newest_version(round):
        return Scorer(load_model(version), version)
    starter = starter_for(round).starter
    return Scorer(starter.model, name="the starter model") if starter else None


def _own_model(round: Round) -> tuple[Scorer | None, dict[str, int]]:
    if not (version := round.version if "train" in round.notes else newest_version(round)):
        return None, {}
    return Scorer(load_model(version), version), version.evaluation.positives


def _positives(camera: Camera, scorer: Scorer) -> dict[str, int]:
    if scorer.version:
        return scorer.version.evaluation.positives
    protocol, labelled = camera.project.protocol, disclosed_labels(camera).training()
    labels = labelled.values_list("consensus__answers", "consensus__targets")
    return count_positives(outputs_of(protocol), truth_of(protocol, labels))


def _quick_model(ensemble: Ensemble, scale: Scale) -> tuple[Scorer | None, dict[str, int]]:
    """Fit ridge to the labels of this moment. It only ranks the pool, and is never stored."""
    outputs = outputs_of(ensemble.camera.project.protocol)
    labelled = counted(ensemble.camera).exclude(patient__split=Split.TEST)
    labels = load_labels(ensemble, labelled).on(scale)
    training, lenders = labels.of(Split.TRAIN), list(load_lenders(ensemble).values())
    positives = count_positives(outputs, training.truth)
    if len(referable_answers([training, *lenders])) < 2:
        return None, positives
    fit = fit_best(RidgeModel, outputs, training, labels.of(Split.VALIDATION), lenders).fit
    return Scorer(fit.model.unscaled(scale), name="a quick ridge model"), positives
