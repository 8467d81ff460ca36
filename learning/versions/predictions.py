"""What a model version says of stored photographs. It reads their vectors, and needs no torch."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Self

import numpy as np
import safetensors.numpy
from django.db.models import QuerySet

from annotation.bulk import MOST_PARAMETERS, among, as_text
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

RETRAIN = "Have it taken from a backup, or train a new model and use that."
SHARDS_REMEMBERED = 1000
SETS_REMEMBERED = 4
WORTH_REMEMBERING = range(1000, MOST_PARAMETERS)
"""Sizes of sets. Fewer photographs are scored in a moment, and more are a whole camera's."""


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
    columns = ("patient", "visit", "eye", "field", "patient__group", "camera")
    labels = (as_text("consensus__answers"), as_text("consensus__targets"))
    rows = {pk: row for pk, *row in photographs.values_list("pk", *columns, *labels)}
    screener: Screener | OutsideScreener
    if outside := version.outside:
        screener = OutsideScreener(version.rules, _thresholds(version), outside.calls_only)
        ids, opinions = opinions_of(outside, photographs)
    else:
        screener = load_screener(version)
        cameras = Counter(row[5] for row in rows.values())
        ids, opinions = _look(version, screener, cameras, photographs)

    # Grading goes on meanwhile, so a photograph may have joined the set between the two queries.
    order = ids.argsort()[np.isin(np.sort(ids), list(rows))]
    table = [rows[pk] for pk in ids[order].tolist()]
    parsed = cache(lambda text: json.loads(text or "{}"))  # Most labels are alike.
    return Predictions(
        screener=screener,
        ids=ids[order],
        groups=np.array([row[4] for row in table], np.int64),
        places=Places.of((row[0], row[1], row[2], row[3]) for row in table),
        truth=truth_of(
            version.camera.project.protocol, ((parsed(row[6]), parsed(row[7])) for row in table)
        ),
        opinions=opinions[order],
    )


def _look(
    version: ModelVersion,
    screener: Screener,
    cameras: Counter[int],
    photographs: QuerySet[Photograph],
) -> tuple[np.ndarray, Opinions]:
    """`cameras` counts the photographs, by their camera's id."""
    found, parts = [np.empty(0, np.int64)], [screener.unread(0)]
    for camera in Camera.objects.filter(pk__in=cameras):
        ensemble = Ensemble(camera, version.recipes)
        if ensemble.keeps_patches or cameras[camera.pk] in WORTH_REMEMBERING:
            chunks = _remembered(version, ensemble, photographs)
        else:
            chunks = (
                (ids, screener.look(vectors)) for ids, vectors in ensemble.stream(photographs)
            )
        for chunk, opinions in chunks:
            found.append(chunk)
            parts.append(opinions)
    return np.concatenate(found), Opinions.joined(parts)


def _remembered(
    version: ModelVersion, ensemble: Ensemble, photographs: QuerySet[Photograph]
) -> Iterator[tuple[np.ndarray, Opinions]]:
    """The ids of the ensemble's photographs and the model's opinions, a chunk at a time.

    A test set takes long to read and score, and the gallery of mistakes asks at every click. The
    answer can be remembered, because neither a version nor a shard's file ever changes.
    """
    rows = Embedding.objects.filter(
        recipe_key__in=[store.recipe.key for store in ensemble.stores], photograph__in=photographs
    )
    files = dict(ensemble.camera.shards.values_list("pk", "file"))
    by_shard = defaultdict(list)
    for shard, pk in rows.order_by("photograph").values_list("shard", "photograph"):
        by_shard[shard].append(pk)
    places = [(files[shard], tuple(ids)) for shard, ids in by_shard.items() if shard in files]
    if not ensemble.keeps_patches:
        yield from _score_vectors(version, ensemble.camera, frozenset(places))
        return
    for file, ids in places:
        yield from _score_patches(version.pk, ensemble.stores[0], file, ids)


@lru_cache(maxsize=SETS_REMEMBERED)
def _score_vectors(
    version: ModelVersion, camera: Camera, places: frozenset[tuple[str, tuple[int, ...]]]
) -> list[tuple[np.ndarray, Opinions]]:
    """Score the photographs of these `places`, each of which is a shard's file and their ids."""
    screener, ids = load_screener(version), {pk for _, ids in places for pk in ids}
    chunks = Ensemble(camera, version.recipes).stream(Photograph.objects.filter(pk__in=among(ids)))
    return [(found, screener.look(vectors)) for found, vectors in chunks]


@lru_cache(maxsize=SHARDS_REMEMBERED)
def _score_patches(
    version_id: int, store: Store, shard: str, ids: tuple[int, ...]
) -> list[tuple[np.ndarray, Opinions]]:
    """Score the patch features of these photographs, which lie in the file named `shard`."""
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
