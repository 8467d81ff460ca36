"""Photographs in, a recommendation for each out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import FileIO
from itertools import tee
from pathlib import Path
from typing import Literal

from imaging.decode import UnreadablePicture
from inference.bundle import BadBundle, Bundle
from inference.ensemble import embed_jointly
from methods.examples import REFERABLE, UNGRADABLE

Recommendation = Literal["refer", "retake", "routine"]


@dataclass(frozen=True)
class Result:
    """Either probabilities and a recommendation, or an error: what was not seen is not cleared."""

    path: Path
    probabilities: dict[str, float] = field(default_factory=dict)
    """Of every head."""
    recommendation: Recommendation | None = None
    error: str | None = None
    """Completes a sentence that begins with the file's name."""


def screen(bundle: Bundle, paths: Iterable[str | Path]) -> Iterator[Result]:
    """One result for each file, in order."""
    if REFERABLE not in bundle.thresholds:
        raise BadBundle(f"The bundle has no model for the target {REFERABLE!r}.")
    to_report, to_open = tee(map(Path, paths))
    vectors = embed_jointly(bundle.embedders, (partial(FileIO, path) for path in to_open))
    for path, vector in zip(to_report, vectors, strict=True):
        if isinstance(vector, UnreadablePicture):
            yield Result(path, error=str(vector))
        else:
            said = {name: p.item() for name, p in bundle.model.probabilities(vector[None]).items()}
            yield Result(path, said, _recommend(said, bundle.thresholds[REFERABLE]))


def _recommend(probabilities: dict[str, float], threshold: float) -> Recommendation:
    if probabilities[REFERABLE] >= threshold:
        return "refer"
    return "retake" if probabilities.get(UNGRADABLE, 0) > 0.5 else "routine"
