"""What the adjudicator is told of the graders' shapes, besides the shapes themselves."""

from collections.abc import Sequence
from typing import TypedDict

from annotation.lesions.matching import Lesion, lesions_in, typical
from annotation.lesions.shapes import Shape
from annotation.protocols.question_types.shapes import drawn
from annotation.protocols.schema import Answers, Protocol


class ComparedShapes(TypedDict):
    lesions: list[Lesion]
    """The graders' shapes, grouped by the lesion that they show."""
    all: list[Shape]
    """One shape for each of those."""
    shared: list[Shape]
    """Those that everybody drew."""
    consensus: list[Shape] | None
    """What the label would have without a ruling. None if the graders disagree."""


def compare_shapes(protocol: Protocol, grades: Sequence[Answers]) -> dict[str, ComparedShapes]:
    """For each question that is answered with shapes, of the graders who reached it."""
    compared: dict[str, ComparedShapes] = {}
    for question in drawn(protocol.questions):
        answers = [grade[question.name] for grade in grades if question.name in grade]
        if given := [question.shapes_in(answer) for answer in answers]:
            lesions = lesions_in(given, question.min_overlap)
            compared[question.name] = {
                "lesions": lesions,
                "all": [typical(lesion) for lesion in lesions],
                "shared": [typical(lesion) for lesion in lesions if len(lesion) == len(given)],
                "consensus": question.consensus_of(lesions, len(given)),
            }
    return compared
