"""A classed point, box or outline, as it is stored and sent.

Coordinates are pixels of the whole original, turned upright, from its top left corner. No field
mask moves them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from methods.stats.overlap import area

Kind = Literal["point", "box", "outline"]
Points = list[list[float]]
Shape = TypedDict(
    "Shape", {"class": str, "shape": Kind, "points": Points, "size": NotRequired[float]}
)
"""A box has its top left and bottom right corners. A point has a `size`: how wide a dot it is."""

DECIMALS = 2


def is_drawing(answer: Any) -> bool:
    """Whether an answer is a list of shapes, even an empty one. No other type's answer is empty."""
    return isinstance(answer, list) and all(isinstance(each, dict) for each in answer)


def drawings_in(answers: Mapping[str, Any]) -> dict[str, list[Shape]]:
    """The answers that have at least one shape."""
    return {name: answer for name, answer in answers.items() if answer and is_drawing(answer)}


def rounded(points: np.ndarray | Sequence[Sequence[float]]) -> Points:
    # Adding zero turns a negative zero, which JSON would keep, into a plain one.
    return (np.round(np.array(points, float), DECIMALS) + 0).tolist()


def extremes(points: np.ndarray | Points) -> np.ndarray:
    """(2, 2) The top left and bottom right corners of the box around these points."""
    return np.array([np.min(points, axis=0), np.max(points, axis=0)])


def rectangle(points: np.ndarray | Points) -> np.ndarray:
    """(4, 2) The corners of the box around these points."""
    (left, top), (right, bottom) = extremes(points)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def polygon_of(shape: Shape) -> np.ndarray:
    """(n, 2) What it covers. A point covers a square of its size."""
    points = np.array(shape["points"])
    if shape["shape"] == "point":
        return rectangle(points + np.array([[-0.5], [0.5]]) * shape.get("size", 1))
    return rectangle(points) if shape["shape"] == "box" else points


def area_of(shape: Shape) -> float:
    return area(polygon_of(shape))
