"""Photographs in, and out a recommendation for each image, eye and visit."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from imaging.errors import UnreadablePicture
from imaging.field.outline import Outline
from imaging.modality import refuse_other_modality
from imaging.render import Facts, examine
from inference.copies import Signature, object_to_copies
from inference.encoders.pipeline import Source
from inference.explain.patch_scores import patch_heat
from methods.decisions.places import Place
from methods.decisions.recommendations import Lack, Point
from methods.decisions.results import Opinion, Results, results_of
from methods.decisions.screener import Screener
from methods.learners.examples import REFERABLE
from methods.learners.patch_model import PatchModel


class AnyBundle(Protocol):
    """A `Bundle`, whose networks torch runs, or an `OnnxBundle`."""

    @property
    def screener(self) -> Screener: ...

    @property
    def about(self) -> dict[str, Any]: ...

    def embed(
        self, sources: Sequence[Source], outline: Outline | None
    ) -> Iterator[np.ndarray | UnreadablePicture]:
        """For each source in order, its joined embeddings or the first reason that it has none."""


@dataclass(frozen=True)
class Picture:
    open: Source
    """Opens the file, which is closed after reading."""
    place: Place = Place()  # noqa: RUF009
    name: str = "another file"


@dataclass(frozen=True)
class Assessment:
    """Of one file, whoever's it is. One that is not scored has no facts."""

    opinion: Opinion
    facts: Facts | None = None
    heat: np.ndarray | None = None
    """(rows, columns) A patch-level model's evidence for `referable`, from 0 to 1."""

    @property
    def signature(self) -> Signature | None:
        return Signature(self.facts.fingerprint, self.facts.sketch) if self.facts else None


def screen(
    bundle: AnyBundle,
    pictures: Sequence[Picture],
    point: Point = Point.SENSITIVE,
    *,
    on_each: Callable[[], object] = lambda: None,
) -> Results:
    """`on_each` is called after each picture, to show progress."""
    opinions, signatures = [], []
    for assessment in assess(
        bundle,
        [picture.open for picture in pictures],
        monochrome_camera=bundle.about.get("monochrome", False),
        outline=bundle.about.get("outline"),
        with_heat=False,
    ):
        opinions.append(assessment.opinion)
        signatures.append(assessment.signature)
        on_each()
    places, names = [each.place for each in pictures], [each.name for each in pictures]
    for row, objection in object_to_copies(signatures, places, names).items():
        opinions[row] = objection
    return results_of(bundle.screener.rules, bundle.screener.thresholds, opinions, places, point)


def assess(
    bundle: AnyBundle,
    sources: Sequence[Source],
    *,
    monochrome_camera: bool,
    outline: Outline | None,
    with_heat: bool = True,
) -> Iterator[Assessment]:
    """For each file in order. `outline` is the camera's field mask, if a manager has set one."""
    beside = ThreadPoolExecutor(1, thread_name_prefix="examine")
    try:
        examined = beside.map(_examine, sources)
        vectors = bundle.embed(sources, outline)
        for vector, facts in zip(vectors, examined, strict=True):
            if isinstance(vector, UnreadablePicture):
                yield Assessment(Opinion(Lack.UNREADABLE, str(vector)))
            elif isinstance(facts, UnreadablePicture):
                yield Assessment(Opinion(Lack.UNREADABLE, str(facts)))
            else:
                yield _assess(bundle.screener, vector, facts, monochrome_camera, with_heat)
    finally:
        beside.shutdown(cancel_futures=True)


def _examine(source: Source) -> Facts | UnreadablePicture:
    try:
        with source() as file:
            return examine(file)
    except UnreadablePicture as problem:
        return problem
    except OSError as error:
        return UnreadablePicture(f"could not be read: {error.strerror or error}")


def _assess(
    screener: Screener, vector: np.ndarray, facts: Facts, monochrome_camera: bool, with_heat: bool
) -> Assessment:
    try:
        refuse_other_modality(facts.modality, monochrome_camera=monochrome_camera)
    except UnreadablePicture as problem:
        return Assessment(Opinion(Lack.OTHER_MODALITY, str(problem)))
    looked = screener.look(vector[None])
    opinion = Opinion(
        lack=looked.lacks.item(),
        probabilities={name: each.item() for name, each in looked.probabilities.items()},
        unfamiliarity=looked.unfamiliarity.item(),
    )
    if not (with_heat and isinstance(screener.model, PatchModel)):
        return Assessment(opinion, facts)
    threshold = screener.thresholds[Point.SENSITIVE][REFERABLE]
    return Assessment(opinion, facts, patch_heat(screener.model, REFERABLE, vector, threshold))
