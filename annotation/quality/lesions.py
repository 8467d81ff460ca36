"""How well the shapes of two readers of one photograph overlap, class by class."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from annotation.lesions.matching import Match, matches
from annotation.lesions.shapes import Shape, is_drawing
from annotation.protocols.question_types.shapes import ShapeClass, Shapes, drawn
from annotation.protocols.schema import Protocol
from annotation.quality.figures import Pairs
from methods.stats.estimates import FEWEST_PATIENTS, Estimate, median, rate

MOST_SHAPES = 10_000
"""Newer photographs come first, and older ones are left out once this many have been compared."""
KEPT_PAIRS = 2048
"""A process keeps the matches of this many pairs of grades between views."""


@dataclass
class LesionAgreement:
    question: Shapes
    lesion: ShapeClass
    is_partial: bool = False
    """Whether older photographs were left out."""
    hits: list[bool] = field(default_factory=list)
    """For each shape of either reader, whether the other drew it too."""
    patients: list[int] = field(default_factory=list)
    overlaps: list[float] = field(default_factory=list)

    @property
    def shapes(self) -> int:
        return len(self.hits)

    @property
    def enough_patients(self) -> bool:
        return len(set(self.patients)) >= FEWEST_PATIENTS

    @cached_property
    def matched(self) -> Estimate | None:
        """Dice's coefficient over lesions, which is also either reader's F1 against the other."""
        return rate(np.array(self.hits), np.array(self.patients)) if self.enough_patients else None

    @cached_property
    def overlap(self) -> Estimate | None:
        """The median intersection over union of the boxes or outlines that match."""
        return median(np.array(self.overlaps)) if self.enough_patients else None


def lesion_agreements(protocol: Protocol, pairs: Pairs) -> list[LesionAgreement]:
    return [each for asked in drawn(protocol.questions) for each in _of_question(asked, pairs)]


def _of_question(question: Shapes, pairs: Pairs) -> list[LesionAgreement]:
    found = {each.value: LesionAgreement(question, each) for each in question.classes}
    compared = 0
    for patient, first, second in _drawings(question, pairs):
        if compared >= MOST_SHAPES:
            for each in found.values():
                each.is_partial = True
            break
        compared += len(first) + len(second)
        matched = _matches(json.dumps([first, second]), question.min_overlap)
        for side, shapes in enumerate([first, second]):
            hits = {match[side] for match in matched}
            for index, shape in enumerate(shapes):
                found[shape["class"]].hits.append(index in hits)
                found[shape["class"]].patients.append(patient)
        for index, _, overlap in matched:
            if overlap:
                found[first[index]["class"]].overlaps.append(overlap)
    return list(found.values())


@lru_cache(KEPT_PAIRS)
def _matches(pair: str, min_overlap: float) -> list[Match]:
    first, second = json.loads(pair)
    return list(matches(first, second, min_overlap))


def _drawings(question: Shapes, pairs: Pairs) -> Iterator[tuple[int, list[Shape], list[Shape]]]:
    """The patient and the shapes of each pair in which both answered and either drew."""
    grades, name = pairs.grades, question.name
    answered = grades.mask(lambda case: is_drawing(case.own.answers.get(name)))
    drew = grades.mask(lambda case: bool(case.own.answers.get(name)))
    sides = pairs.sides[:, pairs.sides[0] < pairs.sides[1]]  # Nameless pairs come both ways round.
    sides = sides[:, answered[sides].all(axis=0) & drew[sides].any(axis=0)]
    for rows in grades.rows[sides.T[np.argsort(-grades.rows["request"][sides[0]], kind="stable")]]:
        answers = (grades.cases[case].own.answers[name] for case in rows["case"])
        first, second = map(question.shapes_in, answers)
        yield int(rows["patient"][0]), first, second
