"""What comes before and after a network, whether torch or ONNX Runtime runs it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import BinaryIO

import numpy as np

from imaging.errors import UnreadablePicture
from imaging.field.outline import Outline
from imaging.render import render
from inference.encoders.recipe import Recipe

Source = Callable[[], BinaryIO]
"""Opens one picture's file. It is called on a decoding thread, which also closes the file."""


def render_ahead(
    recipe: Recipe,
    sources: Iterable[Source],
    outlines: Iterable[Outline | None] | None,
    *,
    threads: int = 1,
    ahead: int = 2,
) -> Iterator[np.ndarray | UnreadablePicture]:
    """Each source's pixels, decoded while the network runs, and at most `ahead` of it."""
    pending: deque[Future[np.ndarray | UnreadablePicture]] = deque()
    with ThreadPoolExecutor(threads, thread_name_prefix="decode") as decoders:
        for source, outline in zip(sources, outlines or repeat(None), strict=False):
            pending.append(decoders.submit(_pixels, recipe, source, outline))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _pixels(
    recipe: Recipe, source: Source, outline: Outline | None
) -> np.ndarray | UnreadablePicture:
    size, preparation = recipe.size, recipe.preparation
    try:
        with source() as file:
            square = render(file, size, outline=outline, square=True, preparation=preparation)
        return np.asarray(square)
    except UnreadablePicture as error:
        return error
    except OSError as error:
        return UnreadablePicture(f"could not be read: {error.strerror or error}")


def if_finite(recipe: Recipe, output: np.ndarray) -> np.ndarray | UnreadablePicture:
    """The embedding for a network's float16 output."""
    # Half precision can overflow, and a NaN would compare as below any referral threshold.
    if np.isfinite(output).all():
        return as_stored(recipe, output)
    return UnreadablePicture("gives no finite vector in this network")


def as_stored(recipe: Recipe, output: np.ndarray) -> np.ndarray:
    if recipe.keeps_patches:
        return np.rint(output, dtype=np.float32).clip(-127, 127).astype(np.int8)
    return output


def joined(parts: Sequence[np.ndarray | UnreadablePicture]) -> np.ndarray | UnreadablePicture:
    """One picture's embeddings end to end, or the first reason that it lacks one."""
    faults = [part for part in parts if isinstance(part, UnreadablePicture)]
    vectors = [part for part in parts if isinstance(part, np.ndarray)]
    return faults[0] if faults else np.concatenate(vectors)
