"""One camera's embeddings by one recipe: float16 shards in file storage, streamed in chunks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np
import safetensors.numpy
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.errors import Conflict
from annotation.files import DamagedFile, deleted_if_superseded, is_intact, read_hashed, save_hashed
from annotation.grading.consensus import locked
from annotation.models import Camera, Photograph
from inference.encoders.recipe import Recipe
from inference.model_file import to_safetensors
from jobs.dispatch import enqueue
from jobs.models import UNFINISHED, Job
from jobs.runner import Attempt, Prerequisite
from learning.models import Embedding
from methods.learners.patch_features import are_patches, by_reference
from methods.learners.scale import AS_STORED, Scale

SCALE_SAMPLE = 1000
SHARDS_AT_ONCE = 8
READ_AHEAD = 3
REBUILD = "learning.rebuild_shard"

Wanted = QuerySet[Photograph] | list[int]
Chunk = tuple[np.ndarray, np.ndarray]

# Checking a file's hash is most of the work of reading it, and leaves the interpreter free.
_readers = ThreadPoolExecutor(READ_AHEAD, "shards")


class LostVectors(Prerequisite, Conflict):
    """Shards are missing or damaged. A job waits while they are rebuilt, and a page says so."""


@dataclass(frozen=True)
class Store:
    camera: Camera
    recipe: Recipe

    @property
    def embedded(self) -> Exists:
        """A filter for photographs that have a vector."""
        return Exists(
            Embedding.objects.filter(photograph=OuterRef("pk"), recipe_key=self.recipe.key)
        )

    def add(self, attempt: Attempt, ids: Sequence[int], vectors: np.ndarray) -> None:
        """The file comes first and its rows after, so a row never names half a file."""
        key = self.recipe.key
        arrays: dict[str, np.ndarray] = {
            "ids": np.array(ids, np.int64),
            "vectors": vectors.astype(np.int8 if self.recipe.keeps_patches else np.float16),
        }
        name = save_hashed(f"embeddings/{self.camera.pk}/{key}", to_safetensors(arrays))
        with deleted_if_superseded(name), attempt.writing():
            shard = self.camera.shards.create(recipe_key=key, file=name)
            rows = (Embedding(photograph_id=pk, recipe_key=key, shard=shard) for pk in ids)
            # Some may have a row already: in a damaged shard, or from another camera's round.
            Embedding.objects.bulk_create(
                rows,
                update_conflicts=True,
                unique_fields=["photograph", "recipe_key"],
                update_fields=["shard"],
            )

    def stream(self, photographs: Wanted) -> Iterator[Chunk]:
        """Ids (n,) and vectors (n, d) of those photographs that have one, a shard at a time."""
        rows = Embedding.objects.filter(recipe_key=self.recipe.key, photograph__in=photographs)
        places = np.fromiter(rows.values_list("shard", "photograph").iterator(), (np.int64, 2))
        shard_ids, wanted = places[places[:, 0].argsort()].T.copy()
        shards = self.camera.shards.filter(recipe_key=self.recipe.key)
        reading: deque[tuple[int, Future[Chunk]]] = deque()
        for pk, name in shards.order_by("pk").values_list("pk", "file"):
            start, end = shard_ids.searchsorted([pk, pk + 1])
            if start < end:
                reading.append((pk, _readers.submit(_read, name, wanted[start:end])))
            if len(reading) > READ_AHEAD:
                yield self._once_read(*reading.popleft())
        while reading:
            yield self._once_read(*reading.popleft())

    def _once_read(self, shard_id: int, chunk: Future[Chunk]) -> Chunk:
        try:
            return chunk.result()
        except DamagedFile as damage:
            raise self._start_rebuilding(shard_id) from damage

    def load(self, photographs: Wanted) -> Chunk:
        """What `stream` gives, all at once. It must fit in memory."""
        return _joined(self.stream(photographs))

    def _start_rebuilding(self, shard_id: int) -> LostVectors:
        """Queue the rebuilding of this shard and of any other damaged ones, as few are lost alone.

        Their rows stay until then, so that nobody takes the remaining vectors for all of them.
        """
        others = self.camera.shards.filter(recipe_key=self.recipe.key).exclude(pk=shard_id)
        lost = [shard_id, *(shard.pk for shard in others if not is_intact(str(shard.file)))]
        place: dict[str, Any] = {"camera_id": self.camera.pk, "recipe": asdict(self.recipe)}
        parts: dict[str, dict[str, Any]] = {f"shard:{pk}": place | {"shard_id": pk} for pk in lost}
        with locked(self.camera.project_id):
            begun = Job.objects.filter(task=REBUILD, status__in=UNFINISHED)
            for lock in parts.keys() - set(begun.values_list("lock", flat=True)):
                enqueue(REBUILD, lock=lock, **parts[lock])
        message = (
            f"Some stored embeddings of {self.camera} are missing or damaged. "
            "A worker is computing them again. Try again in a few minutes."
        )
        return LostVectors(message, task=REBUILD, parts=list(parts.values()))


class Ensemble:
    """One camera's embeddings by several recipes, each photograph's joined end to end."""

    def __init__(self, camera: Camera, recipes: Iterable[Recipe]) -> None:
        self.camera = camera
        self.stores = [Store(camera, recipe) for recipe in recipes]
        self.keeps_patches = any(store.recipe.keeps_patches for store in self.stores)
        """Patch features cannot be joined, so their recipe is the only member."""

    @property
    def embedded(self) -> Q:
        """A filter for photographs that have every member's vector."""
        return Q(*(store.embedded for store in self.stores))

    def among(self, photographs: QuerySet[Photograph]) -> list[int]:
        """The ids of those that are embedded. It is quick where they are a few among many."""
        shards = self.camera.shards.filter(recipe_key=self.stores[0].recipe.key)
        few = Embedding.objects.filter(shard__in=shards).values("photograph")
        return list(photographs.filter(self.embedded, pk__in=few).values_list("pk", flat=True))

    def stream(self, photographs: Wanted) -> Iterator[Chunk]:
        first, *others = self.stores
        chunks = first.stream(photographs)
        # Members' shards need not line up, so a few at a time saves reading the others' again.
        while batch := list(islice(chunks, SHARDS_AT_ONCE if others else 1)):
            ids, vectors = _joined(batch)
            for store in others:
                their_ids, theirs = store.load(ids.tolist())
                ids, ours, places = np.intersect1d(ids, their_ids, return_indices=True)
                vectors = np.hstack([vectors[ours], theirs[places]])
            if len(ids):
                yield ids, vectors

    def load(self, photographs: Wanted) -> Chunk:
        ids, vectors = _joined(self.stream(photographs))
        return ids, by_reference(vectors) if self.keeps_patches else vectors

    def scale(self) -> Scale | None:
        """The scaling of a random sample of the training photographs, graded or not.

        None without any.
        """
        if self.keeps_patches:
            return AS_STORED
        sample = self.camera.photographs.training().filter(self.embedded).order_by("draw", "pk")
        # The same sample, without sorting every photograph: the index on `draw` begins with state.
        draws = sample.in_pool().order_by("draw").values_list("draw", flat=True)
        for last in draws[SCALE_SAMPLE : SCALE_SAMPLE + 1]:
            sample = sample.filter(state__in=Photograph.State.values, draw__lte=last)
        _, vectors = self.load(list(sample.values_list("pk", flat=True)[:SCALE_SAMPLE]))
        return Scale.of(vectors) if len(vectors) else None


def _read(name: str, wanted: np.ndarray) -> Chunk:
    arrays = safetensors.numpy.load(read_hashed(name))
    found = np.isin(arrays["ids"], wanted)
    vectors = arrays["vectors"][found]
    return arrays["ids"][found], by_reference(vectors) if are_patches(vectors) else vectors


def _joined(chunks: Iterable[Chunk]) -> Chunk:
    if not (chunks := list(chunks)):
        return np.empty(0, np.int64), np.empty((0, 0), np.float16)
    ids, vectors = zip(*chunks, strict=True)
    return np.concatenate(ids), np.concatenate(vectors)
