"""Which of several graders' shapes show the same lesion, and the one shape that stands for them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from annotation.lesions.shapes import Shape, area_of, polygon_of, rounded
from methods.stats.overlap import best_pairs, overlaps

Lesion = list[Shape]
"""The shapes that show one lesion, each by another grader."""


class Match(NamedTuple):
    first: int
    second: int
    """Indexes into the two lists of shapes."""
    overlap: float | None
    """Intersection over union. Points have none."""


def matches(first: Sequence[Shape], second: Sequence[Shape], min_overlap: float) -> Iterator[Match]:
    """Pair shapes of one class, the closest first: points that touch, and areas that overlap."""
    theirs = _comparable(second)
    for key, rows in _comparable(first).items():
        if not (columns := theirs.get(key)):
            continue
        sides = [first[row] for row in rows], [second[column] for column in columns]
        _, are_points = key
        scores = _closeness(*sides) if are_points else overlaps(*map(_polygons, sides))
        for row, column in best_pairs(scores, 0 if are_points else min_overlap):
            yield Match(rows[row], columns[column], None if are_points else scores[row, column])


def lesions_in(drawings: Sequence[list[Shape]], min_overlap: float) -> list[Lesion]:
    """Every lesion that anybody drew. The order of the graders plays no part."""
    lesions: list[Lesion] = []
    for drawing in sorted(drawings, key=lambda each: json.dumps(each, sort_keys=True)):
        found = matches(drawing, [typical(lesion) for lesion in lesions], min_overlap)
        known = {match.first: lesions[match.second] for match in found}
        for index, shape in enumerate(drawing):
            if index in known:
                known[index].append(shape)
            else:
                lesions.append([shape])
    return lesions


def typical(lesion: Lesion) -> Shape:
    """The mean of points or of boxes. Of outlines, the middle one in size, or the larger of two."""
    first, *others = lesion
    if not others:
        return first
    if any(shape["shape"] == "outline" for shape in lesion):
        return sorted(lesion, key=area_of)[len(lesion) // 2]
    return first | {"points": rounded(np.mean([shape["points"] for shape in lesion], axis=0))}


def _comparable(shapes: Sequence[Shape]) -> dict[tuple[str, bool], list[int]]:
    """The shapes' indexes, by their class and by whether they are points."""
    indexes = defaultdict(list)
    for index, shape in enumerate(shapes):
        indexes[shape["class"], shape["shape"] == "point"].append(index)
    return indexes


def _polygons(shapes: Sequence[Shape]) -> list[np.ndarray]:
    return [polygon_of(shape) for shape in shapes]


def _closeness(first: Sequence[Shape], second: Sequence[Shape]) -> np.ndarray:
    """How deeply each two dots run into each other, which is negative if they do not touch."""
    ours, theirs = (
        np.array([(*shape["points"][0], shape.get("size", 0)) for shape in side])
        for side in (first, second)
    )
    apart = np.linalg.norm(ours[:, None, :2] - theirs[:, :2], axis=2)
    return (ours[:, None, 2] + theirs[:, 2]) / 2 - apart
