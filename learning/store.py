"""One camera's embeddings by one recipe: float16 shards in file storage, streamed in chunks."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.numpy
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef, QuerySet

from annotation.models import Camera, Photograph
from inference.recipe import Recipe
from jobs.runner import Attempt
from learning.models import Embedding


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
            "vectors": vectors.astype(np.float16),
        }
        name = default_storage.save(
            f"embeddings/{self.camera.pk}/{key}/{uuid.uuid4().hex}.safetensors",
            ContentFile(safetensors.numpy.save(arrays)),
        )
        with attempt.writing():
            shard = self.camera.shards.create(recipe_key=key, file=name)
            Embedding.objects.bulk_create(
                Embedding(photograph_id=pk, recipe_key=key, shard=shard) for pk in ids
            )

    def stream(self, photographs: QuerySet[Photograph]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ids (n,) and vectors (n, d) of those photographs that have one, a shard at a time."""
        wanted = np.sort(np.fromiter(photographs.values_list("pk", flat=True).iterator(), np.int64))
        if not len(wanted):
            return
        for shard in self.camera.shards.filter(recipe_key=self.recipe.key).order_by("pk"):
            with shard.file.open("rb") as file:
                arrays = safetensors.numpy.load(file.read())
            ids = arrays["ids"]
            found = wanted[wanted.searchsorted(ids).clip(max=len(wanted) - 1)] == ids
            if found.any():
                yield ids[found], arrays["vectors"][found]

    def load(self, photographs: QuerySet[Photograph]) -> tuple[np.ndarray, np.ndarray]:
        """The same all at once, for a number that fits in memory."""
        chunks = list(self.stream(photographs))
        if not chunks:
            return np.empty(0, np.int64), np.empty((0, 0), np.float16)
        ids, vectors = zip(*chunks, strict=True)
        return np.concatenate(ids), np.concatenate(vectors)
