"""Questions that are answered by drawing classed points, boxes and outlines on the photograph."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from annotation.errors import Refusal
from annotation.lesions.matching import Lesion, lesions_in, typical
from annotation.lesions.shapes import Kind, Shape, extremes, is_drawing, rounded
from annotation.protocols.question_types.base import (
    LONGEST_CELL,
    Answer,
    Fault,
    Option,
    Question,
    Significance,
)
from annotation.protocols.question_types.choice import ANSWER_KEYS, option_faults, with_keys

# The workstation has these limits too, in drawing/limits.js.
MOST_SHAPES = 1000
MOST_POINTS_IN_AN_OUTLINE = 2000
MOST_POINTS = 30_000
TOO_LONG = "too many for a cell"

CLASS_KEYS = ANSWER_KEYS.replace("0", "")
"""0 answers that there is nothing to draw."""
POINTS_TAKEN: dict[Kind, tuple[int, int, str]] = {
    "point": (1, 1, "one point"),
    "box": (2, 2, "two opposite corners"),
    "outline": (3, MOST_POINTS_IN_AN_OUTLINE, f"3 to {MOST_POINTS_IN_AN_OUTLINE:,} points"),
}

Pixels = Annotated[float, Field(ge=0, le=1e6, strict=True)]


class ShapeClass(Option):
    shape: Kind = "point"


class _GivenShape(BaseModel):
    model_config = ConfigDict(extra="forbid")

    value: str = Field(alias="class", coerce_numbers_to_str=True)
    shape: Kind | None = None
    points: list[tuple[Pixels, Pixels]]
    size: Pixels | None = None


class Shapes(Question):
    widget = "shapes.js"
    identifying = False

    type: str = "shapes"
    classes: list[ShapeClass] = Field(min_length=1, max_length=20)
    compared: bool = False
    min_overlap: float = Field(default=0.5, gt=0, le=1)
    """The intersection over union from which two boxes or outlines show the same lesion."""
    point_size: float = Field(default=1, gt=0, le=20)
    """How wide a dot a point stands for, in percent of the photograph's shorter side."""
    min_agreement: float = Field(default=1, gt=0, le=1)
    """If it is compared, the share of the graders' shapes that every grader must have drawn."""
    keep: Literal["any", "majority"] = "any"
    """Who must have drawn a lesion, for it to be in a label that nobody adjudicated."""

    @field_validator("classes")
    @classmethod
    def _give_keys(cls, classes: list[ShapeClass]) -> list[ShapeClass]:
        return with_keys(classes, CLASS_KEYS)

    def faults(self) -> Iterator[Fault]:
        return option_faults(self.classes, "classes", CLASS_KEYS)

    def class_named(self, code: str) -> ShapeClass | None:
        return next((each for each in self.classes if code in (each.value, *each.aliases)), None)

    def clean(self, given: Any) -> list[Shape]:
        if not is_drawing(given):
            raise Refusal(f"“{self.name}” takes a list of shapes, each with a class and points.")
        if len(given) > MOST_SHAPES:
            raise Refusal(
                f"“{self.name}” takes at most {MOST_SHAPES:,} shapes, not {len(given):,}."
            )
        shapes = []
        for number, each in enumerate(given, 1):
            try:
                shapes.append(self._clean_shape(each))
            except ValueError as problem:
                raise Refusal(f"Shape {number} of “{self.name}” {problem}.") from None
        if (count := sum(len(shape["points"]) for shape in shapes)) > MOST_POINTS:
            raise Refusal(
                f"The shapes of “{self.name}” can have at most {MOST_POINTS:,} points in all, "
                f"not {count:,}."
            )
        return shapes

    def without_aliases(self, answer: Answer) -> Answer:
        if not is_drawing(answer):
            return answer
        values = {alias: each.value for each in self.classes for alias in each.aliases}
        return [
            shape | {"class": values[shape["class"]]} if shape.get("class") in values else shape
            for shape in answer
        ]

    def shapes_in(self, answer: Answer | None) -> list[Shape]:
        """Those of its own classes. An import can carry others over from an earlier version."""
        values = {each.value for each in self.classes}
        shapes = self.without_aliases(answer) if answer and is_drawing(answer) else []
        return [shape for shape in shapes if shape["class"] in values]

    def common_answer(self, answers: Sequence[Answer]) -> Answer | None:
        """Each lesion once. Graders can disagree only if the question is compared."""
        if all(answer == answers[0] for answer in answers) or not all(map(is_drawing, answers)):
            return super().common_answer(answers)
        return self.consensus_of(lesions_in(answers, self.min_overlap), len(answers))

    def consensus_of(self, lesions: Sequence[Lesion], graders: int) -> list[Shape] | None:
        shared = sum(len(lesion) for lesion in lesions if len(lesion) == graders)
        if self.compared and lesions and shared / sum(map(len, lesions)) < self.min_agreement:
            return None
        fewest = 1 if self.keep == "any" else graders // 2 + 1
        return [typical(lesion) for lesion in lesions if len(lesion) >= fewest]

    def label(self, answer: Answer) -> str:
        counts = Counter(shape["class"] for shape in self.shapes_in(answer))
        drawn = [
            f"{each.label} × {counts[each.value]}" for each in self.classes if counts[each.value]
        ]
        return ", ".join(drawn) or "None"

    @property
    def hint(self) -> str:
        return (
            f"drawn on the photograph · shapes match from an overlap of {self.min_overlap:.0%}, "
            f"and points within {self.point_size:g}% of the shorter side"
        )

    def read_cell(self, text: str, value_of: Callable[[str], str | None]) -> Answer:
        if text.endswith(TOO_LONG):
            raise ValueError("stands for shapes that only a COCO file can hold")
        try:
            if is_drawing(shapes := json.loads(text)):
                return shapes
        except (ValueError, RecursionError):
            pass
        raise ValueError("is not a list of shapes")

    def as_text(self, answer: Answer) -> str:
        if not is_drawing(answer):
            return super().as_text(answer)
        text = json.dumps(answer, separators=(",", ":"), sort_keys=True)
        return text if len(text) <= LONGEST_CELL else f"{len(answer)} shapes, {TOO_LONG}"

    def roll_up(
        self, answers: Sequence[Answer], significance: Significance, *, complete: bool
    ) -> Answer | None:
        """Shapes belong to one photograph, so several have an answer only if none has any."""
        return answers[0] if complete and (len(answers) == 1 or not any(answers)) else None

    def _clean_shape(self, fields: dict[str, Any]) -> Shape:
        """A ValueError completes a sentence that begins with the shape."""
        try:
            given = _GivenShape.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(
                f"has a fault in “{first['loc'][0]}”: {first['msg'].lower()}"
            ) from None
        if not (known := self.class_named(given.value)):
            raise ValueError(f"needs a class from: {', '.join(c.value for c in self.classes)}")
        fewest, most, needed = POINTS_TAKEN[known.shape]
        if given.shape not in (None, known.shape) or not fewest <= len(given.points) <= most:
            raise ValueError(f"needs {needed}, since “{known.value}” has the shape “{known.shape}”")
        points = rounded(given.points)
        shape: Shape = {"class": known.value, "shape": known.shape, "points": points}
        if known.shape == "point":
            return shape | {"size": given.size} if given.size else shape
        lowest, highest = corners = extremes(points)
        if any(lowest == highest):
            raise ValueError("has no width or no height")
        return shape | {"points": corners.tolist()} if known.shape == "box" else shape


def drawn(questions: Sequence[Question]) -> list[Shapes]:
    """Those of these questions that are answered with shapes."""
    return [question for question in questions if isinstance(question, Shapes)]
