"""Checking a field mask that a manager describes, and previewing it. `learning` applies it.

A mask decides which rectangle of the frame is shown, and marks are sent and shown as fractions of
that rectangle. They are stored as fractions of the first automatic mask's, which never changes.
"""

from collections.abc import Mapping, Sequence

from django.db.models import QuerySet

from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.models import Grade, Membership, Photograph
from annotation.photographs.originals import open_original
from imaging.field.outline import Outline, bounds
from imaging.field.override import FieldMask, Shape
from imaging.render import as_jpeg, preview_mask

PREVIEW_SIZE = 640
EDGES = ("left", "top", "right", "bottom")
LOWEST_EDGE, HIGHEST_EDGE = -50, 150
NARROWEST = 10
"""Percent of the frame, either way."""


def checked_mask(shape: str, **edges: float | None) -> FieldMask:
    """Only an ellipse or a box has edges, and any that are given for another shape are ignored."""
    if shape not in (Shape.ELLIPSE, Shape.BOX):
        return FieldMask(shape)
    given = {name: edge for name, edge in edges.items() if edge is not None}
    if len(given) < len(EDGES):
        raise Refusal("An ellipse or a box needs its left, top, right and bottom edges.")
    mask = FieldMask(shape, **given)
    width = min(mask.right, 100) - max(mask.left, 0)
    height = min(mask.bottom, 100) - max(mask.top, 0)
    if min(width, height) < NARROWEST:
        raise Refusal(
            f"The mask must keep at least {NARROWEST}% of the frame's width and height. "
            "Each edge is a percentage, measured from the frame's left or top."
        )
    return mask


def safe_to_unmask(member: Membership) -> QuerySet[Photograph]:
    return member.project.photographs.exclude(Disclosure(member).unread())


def mask_preview(photograph: Photograph, proposed: FieldMask | None = None) -> bytes:
    """The whole frame, tinted where the mask would blank it.

    Burned-in text shows, so it is not for anybody who may still read the photograph.
    """
    outline = (proposed.outline or photograph.outline) if proposed else photograph.shown_outline
    with open_original(photograph) as original:
        return as_jpeg(preview_mask(original, PREVIEW_SIZE, outline=outline))


Marks = Sequence[Mapping[str, float]]

DECIMALS = 6


def marks_to_store(photograph: Photograph, marks: Marks) -> list[dict[str, float]]:
    return _moved(marks, photograph.shown_outline, marks_outline_of(photograph)) if marks else []


def shown_marks(grade: Grade) -> list[dict[str, float]]:
    """The grade's marks on the picture as it is shown, without those that lie beyond its edges."""
    if not (marks := grade.marks):
        return []
    photograph = grade.reading.request.photograph
    marks = _moved(marks, marks_outline_of(photograph), photograph.shown_outline)
    return [dict(mark) for mark in marks if 0 <= mark["x"] <= 1 and 0 <= mark["y"] <= 1]


def marks_outline_of(photograph: Photograph) -> Outline:
    """The outline of whose rectangle its stored marks are fractions."""
    return photograph.marks_outline or photograph.outline


def _moved(marks: Marks, source: Outline, target: Outline) -> list[dict[str, float]]:
    if source == target:
        return list(map(dict, marks))
    old, new = bounds(source), bounds(target)

    def moved(fraction: float, axis: int) -> float:
        in_frame = old[axis] + fraction * (old[axis + 2] - old[axis])
        return round((in_frame - new[axis]) / (new[axis + 2] - new[axis]), DECIMALS)

    return [{"x": moved(mark["x"], 0), "y": moved(mark["y"], 1)} for mark in marks]
