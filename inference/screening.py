"""Photographs in, a recommendation for each out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import FileIO
from itertools import tee
from pathlib import Path
from typing import Literal

from imaging.decode import UnreadablePicture
from inference.bundle import BadBundle, Bundle

TARGET = "referable"


@dataclass(frozen=True)
class Result:
    """Either a probability and a recommendation, or an error: what was not seen is not cleared."""

    path: Path
    probability: float | None = None
    recommendation: Literal["refer", "routine"] | None = None
    error: str | None = None
    """Completes a sentence that begins with the file's name."""


def screen(bundle: Bundle, paths: Iterable[str | Path]) -> Iterator[Result]:
    """One result for each file, in order. A probability at the threshold is referred."""
    if TARGET not in bundle.heads:
        raise BadBundle(f"The bundle has no model for the target {TARGET!r}.")
    head, threshold = bundle.heads[TARGET], bundle.thresholds[TARGET]

    to_report, to_open = tee(map(Path, paths))
    vectors = bundle.embedder.embed(partial(FileIO, path) for path in to_open)
    for path, vector in zip(to_report, vectors, strict=True):
        if isinstance(vector, UnreadablePicture):
            yield Result(path, error=str(vector))
        else:
            probability = head.probabilities(vector[None]).item()
            yield Result(path, probability, "routine" if probability < threshold else "refer")
