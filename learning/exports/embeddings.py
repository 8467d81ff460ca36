"""A camera's pooled embeddings as a NumPy archive, which is never held in memory."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO, Any, NamedTuple, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from annotation.errors import Conflict, Refusal
from annotation.export.columns import PHOTOGRAPH_COLUMNS
from annotation.export.formats import BYTES_AT_ONCE, headers
from annotation.export.selection import Selection
from annotation.models import Camera, User
from learning.exports.computing import Wanted
from learning.exports.rows import CameraRows
from learning.rounds.lifecycle import plan_of

AS_STORED = np.dtype(np.float16)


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

        Shards are in no order, so the rows are put in place in a temporary file. Any refusal comes
        before the first byte.
        """
        widths = self._widths()
        with ExitStack() as closing:
            names = [*headers(PHOTOGRAPH_COLUMNS), "missing"]
            columns = {name: _Column(closing.enter_context(TemporaryFile())) for name in names}
            ids, shown = self._write_columns(columns)
            vectors = closing.enter_context(TemporaryFile())
            self._write_vectors(vectors, ids, shown, sum(widths))
            self.record_download("embeddings.exported")
            blocks = iter(partial(vectors.read, BYTES_AT_ONCE), b"")
            arrays = {
                "embeddings": Array(AS_STORED, (len(ids), sum(widths)), blocks),
                **{name: column.array() for name, column in columns.items()},
                "recipes": self._recipes(widths),
            }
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

    def _write_columns(self, columns: dict[str, "_Column"]) -> tuple[np.ndarray, np.ndarray]:
        """Give the rows' ids, which rise, and whether each has values."""
        ids, shown = [np.empty(0, np.int64)], [np.empty(0, bool)]
        photographs = self.wanted.photographs.annotate(computed=self.wanted.ensemble.embedded)
        for chunk in self.chunks(photographs):
            rows = [entry.row | {"missing": entry.missing} for entry in chunk]
            for name, column in columns.items():
                column.extend(np.array([row[name] or "" for row in rows]))
            ids.append(np.array([entry.record.pk for entry in chunk]))
            shown.append(np.array([not entry.missing for entry in chunk]))
        return np.concatenate(ids), np.concatenate(shown)

    def _write_vectors(
        self, file: IO[bytes], ids: np.ndarray, shown: np.ndarray, width: int
    ) -> None:
        def put(place: int, vector: np.ndarray) -> None:
            file.seek(place * width * AS_STORED.itemsize)
            file.write(vector.tobytes())

        awaited = shown.copy()
        for found, vectors in self.wanted.ensemble.stream(self.wanted.photographs):
            places = ids.searchsorted(found).clip(max=len(ids) - 1)
            asked = (ids[places] == found) & shown[places]
            for place, vector in zip(places[asked].tolist(), vectors[asked], strict=True):
                put(place, vector)
            awaited[places[asked]] = False
        if awaited.any():
            raise Conflict("Some embeddings were discarded during the export. Try again.")
        for place in np.flatnonzero(~shown).tolist():
            put(place, np.full(width, np.nan, AS_STORED))
        file.seek(0)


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


def _as_npz(arrays: dict[str, Array], closing: ExitStack) -> Iterator[bytes]:
    """What `numpy.savez` would write, a block at a time."""
    written = bytearray()

    def write(block: bytes) -> int:
        written.extend(block)
        return len(block)

    pipe = cast(IO[bytes], SimpleNamespace(write=write, flush=lambda: None))
    with closing, ZipFile(pipe, "w") as archive:
        for name, (dtype, shape, blocks) in arrays.items():
            entry = ZipInfo(f"{name}.npy")
            # Text is padded to its longest value. Vectors would hardly shrink.
            entry.compress_type = ZIP_DEFLATED if dtype.kind == "U" else ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as file:
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                for block in blocks:
                    file.write(block)
                    if len(written) >= BYTES_AT_ONCE:
                        yield bytes(written)
                        written.clear()
    yield bytes(written)
