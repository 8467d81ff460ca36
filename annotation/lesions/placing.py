"""Shapes on their photograph: within its frame, on its renditions, and in its file's own pixels."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from annotation.errors import Refusal
from annotation.lesions.shapes import DECIMALS, Shape, extremes, rounded
from annotation.models import Photograph, Project
from annotation.protocols.question_types.shapes import Shapes, drawn
from annotation.protocols.schema import Answers, Protocol
from imaging.field.outline import Outline
from imaging.render import field_box

Size = tuple[int, int]


class Crop(NamedTuple):
    """The rectangle of the upright original that a rendition shows, in pixels."""

    left: int
    top: int
    right: int
    bottom: int

    def fractions(self, points: np.ndarray) -> np.ndarray:
        return (points - self[:2]) / np.subtract(self[2:], self[:2])

    def pixels(self, fractions: np.ndarray) -> np.ndarray:
        return fractions * np.subtract(self[2:], self[:2]) + self[:2]


def crop_of(photograph: Photograph, outline: Outline | None = None) -> Crop:
    """By default, under the field mask that is now in force."""
    frame = photograph.width, photograph.height
    return Crop(*field_box(outline or photograph.shown_outline, frame))


def frames_for(project: Project, questions: Collection[str]) -> dict[int, Size]:
    """Each photograph's size by its id, or nothing unless one of these questions takes shapes."""
    if not any(question.name in questions for question in drawn(project.protocol.questions)):
        return {}
    sizes = project.photographs.values_list("pk", "width", "height")
    return {pk: (width, height) for pk, width, height in sizes}


def placed(protocol: Protocol, answers: Answers, frame: Size) -> Answers:
    """Clean answers as they are stored for a photograph of this size. Shapes must lie on it."""
    return answers | {
        question.name: _placed(question, answers[question.name], frame)
        for question in drawn(protocol.questions)
        if question.name in answers
    }


def _placed(question: Shapes, shapes: list[Shape], frame: Size) -> list[Shape]:
    width, height = frame
    for number, shape in enumerate(shapes, 1):
        if any(x > width or y > height for x, y in shape["points"]):
            raise Refusal(
                f"Shape {number} of “{question.name}” lies outside the photograph, which is "
                f"{width} by {height} pixels."
            )
    size = round(min(frame) * question.point_size / 100, DECIMALS)
    return [shape | {"size": size} if shape["shape"] == "point" else shape for shape in shapes]


class Orientation(NamedTuple):
    """How an EXIF orientation turns a file's pixels upright: a transposition, and then mirrors."""

    transposes: bool
    mirrors_x: bool
    mirrors_y: bool

    def stored_size(self, frame: Size) -> Size:
        width, height = frame
        return (height, width) if self.transposes else frame

    def to_upright(self, points: np.ndarray, frame: Size) -> np.ndarray:
        return self._mirrored(self._transposed(points), frame)

    def to_stored(self, shape: Shape, frame: Size) -> Shape:
        points = self._transposed(self._mirrored(np.array(shape["points"]), frame))
        return shape | {"points": rounded(extremes(points) if shape["shape"] == "box" else points)}

    def _transposed(self, points: np.ndarray) -> np.ndarray:
        return points[:, ::-1] if self.transposes else points

    def _mirrored(self, points: np.ndarray, frame: Size) -> np.ndarray:
        return np.where([self.mirrors_x, self.mirrors_y], frame - points, points)


ORIENTATIONS = {
    1: Orientation(False, False, False),
    2: Orientation(False, True, False),
    3: Orientation(False, True, True),
    4: Orientation(False, False, True),
    5: Orientation(True, False, False),
    6: Orientation(True, True, False),
    7: Orientation(True, True, True),
    8: Orientation(True, False, True),
}
UPRIGHT = ORIENTATIONS[1]
