"""A camera's pooled embeddings as a NumPy archive, which is never held in memory."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from annotation.errors import Conflict, Refusal
from annotation.export.columns import PHOTOGRAPH_COLUMNS
from annotation.export.formats import headers
from annotation.export.selection import Selection
from annotation.export.unsent import Unsent
from annotation.models import Camera, User
from learning.exports.computing import Wanted
from learning.exports.rows import CameraRows
from learning.rounds.lifecycle import plan_of

BYTES_AT_ONCE = 1 << 20
AS_STORED = np.dtype(np.float16)
CHANGED = "Photographs were erased, moved or embedded anew during the export. Try again."
"""The number of rows has been sent by then, so the download is broken off."""


class Array(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    blocks: Iterable[bytes]


class EmbeddingsExport(CameraRows):
    content_type = "application/octet-stream"

    def __init__(self, *, actor: User | None, camera: Camera, selection: Selection) -> None:
        """It takes the networks of the newest round that has embedded, or else of the plan."""
        embedded = (each for each in camera.rounds.all() if "embed" in each.notes)
        recipes = (next(embedded, None) or plan_of(camera.project)).pool_recipes
        super().__init__(Wanted(camera, selection.split, recipes), selection, actor)
        self.file_name = f"{self.project.slug}-{camera.slug}-embeddings.npz"

    def notes(self) -> Iterator[str]:
        recipes = self.wanted.recipes
        yield f"They come from {' and '.join(recipe.backbone for recipe in recipes)}."
        if any(recipe.weights for recipe in recipes):
            yield "The network is fine-tuned, so the training patients' embeddings are in-sample."

    def download(self) -> Iterator[bytes]:
        """Call it once `computing` has nothing left to wait for.

        Shards are in no order, so the vectors are first put in place in a temporary file.
        """
        widths, photographs = self._widths(), self.wanted.photographs.order_by("pk")
        ids = np.fromiter(photographs.values_list("pk", flat=True).iterator(), np.int64)
        with ExitStack() as closing:
            vectors = closing.enter_context(TemporaryFile())
            found = self._put_in_order(vectors, ids, sum(widths))
            names = [*headers(PHOTOGRAPH_COLUMNS), "missing"]
            columns = {name: _Column(closing.enter_context(TemporaryFile())) for name in names}
            blocks = self._shown(vectors, ids, found, sum(widths), columns)
            arrays = chain(
                [("embeddings", Array(AS_STORED, (len(ids), sum(widths)), blocks))],
                # A generator, since the columns are filled while the embeddings are sent.
                ((name, column.array()) for name, column in columns.items()),
                [("recipes", self._recipes(widths))],
            )
            self.record_download("embeddings.exported")
            return _as_npz(arrays, closing.pop_all())

    def _widths(self) -> list[int]:
        ensemble = self.wanted.ensemble
        if not (sample := self.wanted.photographs.filter(ensemble.embedded).first()):
            raise Refusal(f"None of these photographs of {self.wanted.camera} has an embedding.")
        return [store.load([sample.pk])[1].shape[1] for store in ensemble.stores]

    def _recipes(self, widths: list[int]) -> Array:
        recipes = zip(self.wanted.recipes, widths, strict=True)
        text = np.array(json.dumps([asdict(each) | {"columns": width} for each, width in recipes]))
        return Array(text.dtype, (), [text.tobytes()])

    def _put_in_order(self, file: IO[bytes], ids: np.ndarray, width: int) -> np.ndarray:
        """Give the file a row for each of the rising `ids`, and say which have a vector."""
        found, row_bytes = np.zeros(len(ids), bool), width * AS_STORED.itemsize
        file.truncate(len(ids) * row_bytes)
        for theirs, vectors in self.wanted.ensemble.stream(self.wanted.photographs):
            places = ids.searchsorted(theirs).clip(max=len(ids) - 1)
            asked = ids[places] == theirs
            for place, vector in zip(places[asked].tolist(), vectors[asked], strict=True):
                file.seek(place * row_bytes)
                file.write(vector.tobytes())
            found[places[asked]] = True
        file.seek(0)
        return found

    def _shown(
        self,
        file: IO[bytes],
        ids: np.ndarray,
        found: np.ndarray,
        width: int,
        columns: dict[str, "_Column"],
    ) -> Iterator[bytes]:
        """The file's vectors as the viewer may see them. Their rows are added to `columns`."""
        photographs, start = self.wanted.photographs.filter(pk__lte=int(ids[-1])), 0
        for chunk in self.chunks(photographs.annotate(computed=self.wanted.ensemble.embedded)):
            here = slice(start, start := start + len(chunk))
            shown = np.array([not entry.missing for entry in chunk])
            if ids[here].tolist() != [e.record.pk for e in chunk] or not found[here][shown].all():
                raise Conflict(CHANGED)
            rows = [entry.row | {"missing": entry.missing} for entry in chunk]
            for name, column in columns.items():
                column.extend(np.array([row[name] or "" for row in rows]))
            stored = file.read(len(chunk) * width * AS_STORED.itemsize)
            vectors = np.frombuffer(stored, AS_STORED).reshape(len(chunk), width).copy()
            vectors[~shown] = np.nan
            yield vectors.tobytes()
        if start != len(ids):
            raise Conflict(CHANGED)


class _Column:
    """An array that waits in a file, because its header needs the length of its longest text."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._rows = file, 0
        self._dtypes: list[np.dtype[Any]] = []

    def extend(self, values: np.ndarray) -> None:
        np.save(self._file, values)
        self._rows += len(values)
        self._dtypes.append(values.dtype)

    def array(self) -> Array:
        self._file.seek(0)
        dtype = np.result_type(*set(self._dtypes))
        blocks = (np.load(self._file).astype(dtype).tobytes() for _ in self._dtypes)
        return Array(dtype, (self._rows,), blocks)


def _as_npz(arrays: Iterable[tuple[str, Array]], closing: ExitStack) -> Iterator[bytes]:
    """What `numpy.savez` would write, a block at a time."""
    written = Unsent()
    with closing, ZipFile(written, "w") as archive:
        for name, (dtype, shape, blocks) in arrays:
            entry = ZipInfo(f"{name}.npy")
            # Text is padded to its longest value. Vectors would hardly shrink.
            entry.compress_type = ZIP_DEFLATED if dtype.kind == "U" else ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as file:
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for block in blocks:
                    file.write(block)
                    if ready := written.take(BYTES_AT_ONCE):
                        yield ready
    yield written.take()
