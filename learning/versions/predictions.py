"""What a model version says of stored photographs. It reads their vectors, and needs no torch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import safetensors.numpy
from django.db.models import QuerySet

from annotation.errors import Refusal
from annotation.files import is_intact, read_hashed
from annotation.models import Camera, Photograph
from learning.embeddings.store import Ensemble, Store
from learning.models import Embedding, ModelVersion
from learning.outside.answers import opinions_of
from learning.training.outputs import truth_of
from methods.decisions.out_of_distribution import OutOfDistributionCheck
from methods.decisions.outside import OutsideScreener, cleared_at_worst
from methods.decisions.places import Level, Places, truth_in
from methods.decisions.recommendations import Decisions, Point, Thresholds
from methods.decisions.screener import Opinions, Screener
from methods.learners.interface import Model
from methods.learners.registry import learner_named

RETRAIN = "Have it taken from a backup, or run a round and use the new model that it trains."
SHARDS_REMEMBERED = 1000


@dataclass(frozen=True, eq=False)
class Outcomes(Decisions):
    """Decisions beside the reference, with one row for each image, eye or visit."""

    groups: np.ndarray
    """(m,) The patient."""
    truth: dict[str, np.ndarray]
    """(m,) for each target: 1 if any photograph has it, 0 if none does, and otherwise NaN."""
    due: np.ndarray
    """(m,) The same for any of the rules' referrals."""

    @property
    def cleared(self) -> np.ndarray:
        return cleared_at_worst(self, self.due)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row for each photograph, in order of id."""

    screener: Screener | OutsideScreener
    ids: np.ndarray
    groups: np.ndarray
    """(n,) The patient, for resampling."""
    places: Places
    truth: dict[str, np.ndarray]
    """(n,) for each of `outputs_of` the protocol. NaN where unknown or not graded."""
    opinions: Opinions

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def probabilities(self) -> dict[str, np.ndarray]:
        return self.opinions.probabilities

    @property
    def turned_away(self) -> np.ndarray:
        """(n,) Whether the model finds it ungradable or unfamiliar."""
        return self.opinions.lacks != ""

    def where(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            ids=self.ids[rows],
            groups=self.groups[rows],
            places=self.places[rows],
            truth={name: values[rows] for name, values in self.truth.items()},
            opinions=self.opinions[rows],
        )

    def with_vectors(self, vectors: np.ndarray) -> Self:
        """Score the same photographs from other (n, d) vectors, such as those after blurring."""
        assert isinstance(self.screener, Screener)
        return replace(self, opinions=self.screener.look(vectors))

    def at(self, level: Level, point: Point = Point.SENSITIVE) -> Outcomes:
        """The final recommendations, exactly as screening would give them."""
        decided = self.screener.decide(self.opinions, self.places, point)[level]
        targets = decided.scores.keys() & self.truth.keys()
        return Outcomes(
            **vars(decided),
            groups=self.groups[decided.rows],
            truth={name: truth_in(decided.units, self.truth[name]) for name in targets},
            due=truth_in(decided.units, self.screener.rules.due(self.truth)),
        )


def predict(version: ModelVersion, photographs: QuerySet[Photograph]) -> Predictions:
    """Score those of the photographs, of any camera, that have vectors by the version's recipes.

    An outside model has a row for every photograph, also where it gave no answer.
    """
    screener: Screener | OutsideScreener
    if outside := version.outside:
        screener = OutsideScreener(version.rules, _thresholds(version), outside.calls_only)
        ids, opinions = opinions_of(outside, photographs)
    else:
        screener = load_screener(version)
        ids, opinions = _look(version, screener, photographs)
    columns = ("patient", "visit", "eye", "field", "patient__group")
    labels = ("consensus__answers", "consensus__targets")
    rows = {pk: row for pk, *row in photographs.values_list("pk", *columns, *labels)}

    # Grading goes on meanwhile, so a photograph may have left the set between the two queries.
    order = ids.argsort()[np.isin(np.sort(ids), list(rows))]
    table = [rows[pk] for pk in ids[order]]
    return Predictions(
        screener=screener,
        ids=ids[order],
        groups=np.array([row[4] for row in table], np.int64),
        places=Places.of((row[0], row[1], row[2], row[3]) for row in table),
        truth=truth_of(
            version.camera.project.protocol, ((row[5] or {}, row[6] or {}) for row in table)
        ),
        opinions=opinions[order],
    )


def _look(
    version: ModelVersion, screener: Screener, photographs: QuerySet[Photograph]
) -> tuple[np.ndarray, Opinions]:
    found, parts = [np.empty(0, np.int64)], [screener.unread(0)]
    for camera in Camera.objects.filter(pk__in=photographs.values("camera")):
        for chunk, opinions in _score(version, screener, camera, photographs):
            found.append(chunk)
            parts.append(opinions)
    return np.concatenate(found), Opinions.joined(parts)


def _score(
    version: ModelVersion, screener: Screener, camera: Camera, photographs: QuerySet[Photograph]
) -> Iterator[tuple[np.ndarray, Opinions]]:
    """The ids of the camera's photographs and the model's opinions, a chunk at a time."""
    ensemble = Ensemble(camera, version.recipes)
    if not ensemble.keeps_patches:
        yield from ((ids, screener.look(vectors)) for ids, vectors in ensemble.stream(photographs))
        return
    [store], by_shard = ensemble.stores, defaultdict(list)
    rows = Embedding.objects.filter(
        shard__camera=camera, recipe_key=store.recipe.key, photograph__in=photographs
    )
    for shard, pk in rows.order_by("photograph").values_list("shard__file", "photograph"):
        by_shard[shard].append(pk)
    for shard, ids in by_shard.items():
        yield from _score_patches(version.pk, store, shard, tuple(ids))


@lru_cache(maxsize=SHARDS_REMEMBERED)
def _score_patches(
    version_id: int, store: Store, shard: str, ids: tuple[int, ...]
) -> list[tuple[np.ndarray, Opinions]]:
    """Score the patch features of these photographs, which lie in the file named `shard`.

    That takes seconds for a test set, and the gallery of mistakes asks at every click. The answer
    can be remembered, because neither a version nor a shard's file ever changes.
    """
    screener = load_screener(ModelVersion.objects.get(pk=version_id))
    return [(found, screener.look(grids)) for found, grids in store.stream(list(ids))]


def load_screener(version: ModelVersion) -> Screener:
    guard = OutOfDistributionCheck.from_arrays(_arrays_in(str(version.guard), version))
    return Screener(load_model(version), guard, version.rules, _thresholds(version))


def _thresholds(version: ModelVersion) -> Thresholds:
    return {point.value: version.thresholds_at(point) for point in Point}


def load_model(version: ModelVersion) -> Model:
    """The model takes the vectors of the version's recipes as stored, joined end to end."""
    return learner_named(version.kind).deserialize(_arrays_in(str(version.heads), version))


def files_are_intact(version: ModelVersion) -> bool:
    return is_intact(str(version.heads)) and is_intact(str(version.guard))


def _arrays_in(name: str, version: ModelVersion) -> dict[str, np.ndarray]:
    if version.outside:
        raise Refusal(f"{version.outside} is an outside model, of which only answers are stored.")
    return safetensors.numpy.load(read_hashed(name, remedy=f"{version} needs it. {RETRAIN}"))
