"""From a model's opinion of each picture to a result for each image, eye and visit.

An opinion does not depend on whose picture it is, so results can be worked out again without the
model when a patient id or an eye is corrected.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from methods.decisions.out_of_distribution import is_far_out
from methods.decisions.places import Level, Place, Places
from methods.decisions.recommendations import Decisions, Lack, Point, Rules, Thresholds, recommend


@dataclass(frozen=True)
class Opinion:
    """The model's opinion of one picture.

    One that is not scored has only a `lack` and an `error`.
    """

    lack: str = Lack.NOTHING
    error: str | None = None
    """Why it is not scored. It completes a sentence that begins with the file's name."""
    probabilities: dict[str, float] = field(default_factory=dict)
    unfamiliarity: float | None = None


@dataclass(frozen=True)
class Result:
    """The result for an image, an eye or a visit."""

    place: Place
    """An eye's has no field, and a visit's no eye."""
    pictures: list[int]
    """Its places among those that were screened."""
    probabilities: dict[str, float]
    """For each target, the highest of its deciding photographs. Empty if none was scored."""
    recommendation: str
    urgent: bool
    lack: str
    """Why it could not be cleared whatever its probabilities: a `Lack`, or empty."""
    unfamiliarity: float | None = None
    """Of an image. Above 1, it is unlike the camera's training data."""
    error: str | None = None
    """Of an image that was not scored. It completes a sentence that begins with its name."""


@dataclass(frozen=True)
class Results:
    images: list[Result]
    """One for each picture, in order."""
    eyes: list[Result]
    visits: list[Result]


def results_of(
    rules: Rules,
    thresholds: Thresholds,
    opinions: Sequence[Opinion],
    places: Sequence[Place],
    point: Point = Point.SENSITIVE,
) -> Results:
    probabilities = {
        target: np.array([each.probabilities.get(target, -np.inf) for each in opinions])
        for limits in thresholds.values()
        for target in limits
    }
    lacks = np.array([each.lack for each in opinions], str)
    far_out = is_far_out(np.array([each.unfamiliarity for each in opinions], float))
    decisions = recommend(
        rules, thresholds, probabilities, lacks, Places.of(places), point, far_out
    )

    def results(level: Level, **blanks: str) -> Iterator[Result]:
        decided = decisions[level]
        for unit, rows in enumerate(_members(decided)):
            own = opinions[unit] if level == Level.IMAGE else Opinion()
            scores = {name: float(each[unit]) for name, each in decided.scores.items()}
            yield Result(
                place=places[rows[0]]._replace(**blanks),
                pictures=rows,
                probabilities={name: score for name, score in scores.items() if score >= 0},
                recommendation=str(decided.recommendations[unit]),
                urgent=bool(decided.urgent[unit]),
                lack=str(decided.lacks[unit]),
                unfamiliarity=own.unfamiliarity,
                error=own.error,
            )

    return Results(
        images=list(results(Level.IMAGE)),
        eyes=list(results(Level.EYE, field="")),
        visits=list(results(Level.VISIT, field="", eye="")),
    )


def _members(decided: Decisions) -> list[list[int]]:
    members: list[list[int]] = [[] for _ in decided.recommendations]
    for row, unit in enumerate(decided.units):
        members[unit].append(row)
    return members
