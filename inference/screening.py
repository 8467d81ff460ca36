"""Photographs in, and out a recommendation for each image, eye and visit."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from imaging.errors import UnreadablePicture
from imaging.field.outline import Outline
from imaging.modality import refuse_other_modality
from imaging.render import Facts, examine
from inference.bundle import Bundle
from inference.copies import Signature, object_to_copies
from inference.encoders.embedder import Source, embed_jointly
from inference.explain.patch_scores import patch_heat
from methods.decisions.places import Place
from methods.decisions.recommendations import Lack, Point
from methods.decisions.results import Opinion, Results, results_of
from methods.learners.examples import REFERABLE
from methods.learners.patch_model import PatchModel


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
    bundle: Bundle,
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
    ):
        opinions.append(assessment.opinion)
        signatures.append(assessment.signature)
        on_each()
    places, names = [each.place for each in pictures], [each.name for each in pictures]
    for row, objection in object_to_copies(signatures, places, names).items():
        opinions[row] = objection
    return results_of(bundle.screener.rules, bundle.screener.thresholds, opinions, places, point)


def assess(
    bundle: Bundle, sources: Sequence[Source], *, monochrome_camera: bool, outline: Outline | None
) -> Iterator[Assessment]:
    """For each file in order. `outline` is the camera's field mask, if a manager has set one."""
    beside = ThreadPoolExecutor(1, thread_name_prefix="examine")
    try:
        examined = beside.map(_examine, sources)
        vectors = embed_jointly(bundle.embedders, sources, outline=outline)
        for vector, facts in zip(vectors, examined, strict=True):
            if isinstance(vector, UnreadablePicture):
                yield Assessment(Opinion(Lack.UNREADABLE, str(vector)))
            elif isinstance(facts, UnreadablePicture):
                yield Assessment(Opinion(Lack.UNREADABLE, str(facts)))
            else:
                yield _assess(bundle, vector, facts, monochrome_camera)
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
    bundle: Bundle, vector: np.ndarray, facts: Facts, monochrome_camera: bool
) -> Assessment:
    try:
        refuse_other_modality(facts.modality, monochrome_camera=monochrome_camera)
    except UnreadablePicture as problem:
        return Assessment(Opinion(Lack.OTHER_MODALITY, str(problem)))
    looked = bundle.screener.look(vector[None])
    opinion = Opinion(
        lack=looked.lacks.item(),
        probabilities={name: each.item() for name, each in looked.probabilities.items()},
        unfamiliarity=looked.unfamiliarity.item(),
    )
    if not isinstance(bundle.model, PatchModel):
        return Assessment(opinion, facts)
    threshold = bundle.screener.thresholds[Point.SENSITIVE][REFERABLE]
    return Assessment(opinion, facts, patch_heat(bundle.model, REFERABLE, vector, threshold))
