"""Photographs in, and out a recommendation for each image, eye and visit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imaging.decode import UnreadablePicture
from inference.backbone import Source
from inference.bundle import Bundle
from inference.ensemble import embed_jointly
from methods.places import Level, Place, Places
from methods.recommendations import Decisions, Point
from methods.screener import Opinions


@dataclass(frozen=True)
class Picture:
    open: Source
    """Opens the file, which is closed after reading."""
    place: Place = Place()  # noqa: RUF009


@dataclass(frozen=True)
class Result:
    """Of an image, an eye or a visit."""

    place: Place
    """An eye's has no field, and a visit's no eye."""
    pictures: list[int]
    """Its places among those that were screened."""
    probabilities: dict[str, float]
    """For each target, the highest of its deciding photographs. Empty if none could be read."""
    recommendation: str
    urgent: bool
    lack: str
    """Why it could not be cleared whatever its probabilities: a `Lack`, or empty."""
    unfamiliarity: float | None = None
    """Of an image. Above 1, it is unlike the camera's training data."""
    error: str | None = None
    """Of an image that could not be read. It completes a sentence that begins with its name."""


@dataclass(frozen=True)
class Results:
    images: list[Result]
    """One for each picture, in order."""
    eyes: list[Result]
    visits: list[Result]


def screen(bundle: Bundle, pictures: Sequence[Picture], point: Point = Point.SENSITIVE) -> Results:
    vectors = embed_jointly(bundle.embedders, (picture.open for picture in pictures))
    return screen_vectors(bundle, vectors, [picture.place for picture in pictures], point)


def screen_vectors(
    bundle: Bundle,
    vectors: Iterator[np.ndarray | UnreadablePicture],
    places: Sequence[Place],
    point: Point = Point.SENSITIVE,
) -> Results:
    """The same from what `embed_jointly` gives, for a caller that reports progress meanwhile."""
    screener = bundle.screener
    parts, errors = [screener.unread(0)], list[str | None]()
    for vector in _without_repeats(vectors, places):
        errors.append(str(vector) if isinstance(vector, UnreadablePicture) else None)
        parts.append(
            screener.look(vector[None]) if isinstance(vector, np.ndarray) else screener.unread()
        )
    opinions = Opinions.joined(parts)
    decisions = screener.decide(opinions, Places.of(places), point)

    def results(level: Level, blanks: dict[str, str]) -> Iterator[Result]:
        decided = decisions[level]
        for unit, rows in enumerate(_members(decided)):
            is_image, error = level == Level.IMAGE, errors[rows[0]]
            scores = {name: float(each[unit]) for name, each in decided.scores.items()}
            yield Result(
                place=places[rows[0]]._replace(**blanks),
                pictures=rows,
                probabilities={name: score for name, score in scores.items() if score >= 0},
                recommendation=str(decided.recommendations[unit]),
                urgent=bool(decided.urgent[unit]),
                lack=str(decided.lacks[unit]),
                unfamiliarity=opinions.unfamiliarity.item(unit) if is_image and not error else None,
                error=error if is_image else None,
            )

    return Results(
        images=list(results(Level.IMAGE, {})),
        eyes=list(results(Level.EYE, {"field": ""})),
        visits=list(results(Level.VISIT, {"field": "", "eye": ""})),
    )


def _without_repeats(
    vectors: Iterator[np.ndarray | UnreadablePicture], places: Sequence[Place]
) -> Iterator[np.ndarray | UnreadablePicture]:
    """One picture given as both eyes, or as two fields, would clear what was never seen."""
    firsts: dict[tuple[str, str, int], Place] = {}
    for vector, place in zip(vectors, places, strict=True):
        if place.patient and isinstance(vector, np.ndarray):
            key = (place.patient, place.visit, hash(vector.tobytes()))
            if firsts.setdefault(key, place) != place:
                yield UnreadablePicture("is the same picture as another eye or field of its visit")
                continue
        yield vector


def _members(decided: Decisions) -> list[list[int]]:
    members: list[list[int]] = [[] for _ in decided.recommendations]
    for row, unit in enumerate(decided.units):
        members[unit].append(row)
    return members
