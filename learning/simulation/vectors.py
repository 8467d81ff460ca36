"""A folder's embeddings, cached under each file's hash so that no run embeds a file again."""

import hashlib
import io
import multiprocessing
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import django
import numpy as np
from tqdm import tqdm

from annotation.errors import Refusal
from annotation.importing.sources import Source, from_path
from annotation.importing.storing import FILE_FAULTS
from inference.encoders.recipe import Recipe


def cached_vectors(
    path: Path, sources: Sequence[Source], recipes: Sequence[Recipe], cache: Path
) -> dict[int, np.ndarray]:
    """The joined embeddings of those of `path`'s `sources` that can be read, by their position."""
    files = {}
    for row, source in enumerate(sources):
        with suppress(*FILE_FAULTS):
            digest = hashlib.sha256(source.read()).hexdigest()
            files[row] = [cache / recipe.key / f"{digest}.npz" for recipe in recipes]
    for member, recipe in enumerate(recipes):
        wanted = {each[member]: sources[row].file.name for row, each in files.items()}
        if missing := {file: name for file, name in wanted.items() if _cached(file) is None}:
            # This process may go on to load FAISS, so torch gets one of its own.
            fresh = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(1, fresh, initializer=django.setup) as worker:
                worker.submit(_embed, path, recipe, missing).result()
    # One photograph at a time, since a folder's patch features can take gigabytes.
    found = ((row, [v for v in map(_cached, each) if v is not None]) for row, each in files.items())
    return {row: np.concatenate(each) for row, each in found if len(each) == len(recipes)}


def _cached(file: Path) -> np.ndarray | None:
    """None for a file that is missing or damaged. An .npz file has a checksum, unlike an .npy."""
    with suppress(OSError, EOFError, KeyError, ValueError, BadZipFile), np.load(file) as arrays:
        return arrays["vector"]
    return None


def _embed(path: Path, recipe: Recipe, missing: Mapping[Path, str]) -> None:
    from inference.encoders.embedder import Embedder
    from inference.encoders.network import BackboneUnavailable

    try:
        embedder = Embedder(recipe)
    except BackboneUnavailable as error:
        raise Refusal(str(error)) from None
    sources = {source.file.name: source for source in from_path(path).sources}
    vectors = embedder.embed(partial(_open, sources[name]) for name in missing.values())
    bar = tqdm(missing, desc=recipe.backbone, disable=None, leave=False)
    for file, vector in zip(bar, vectors, strict=True):
        if isinstance(vector, np.ndarray):
            file.parent.mkdir(parents=True, exist_ok=True)
            np.savez(partly := file.with_suffix(".partial.npz"), vector=vector)
            partly.replace(file)


def _open(source: Source) -> io.BytesIO:
    return io.BytesIO(source.read())
