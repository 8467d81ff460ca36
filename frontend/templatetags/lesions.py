"""Shapes over a page's picture, in the colours that the workstation gives their classes."""

from typing import Any

import numpy as np
from django import template

from annotation.lesions.placing import Crop
from annotation.lesions.shapes import polygon_of
from annotation.protocols.question_types.shapes import ShapeClass, drawn
from annotation.protocols.schema import Answers, Protocol

register = template.Library()

COLOURS = 8
"""As in workstation/drawing/classes.css."""


@register.inclusion_tag("frontend/parts/shapes.html")
def shapes(answers: Answers, protocol: Protocol, crop: Crop, style: str = "") -> dict[str, Any]:
    colours, dots, polygons = _colours(protocol), [], []
    for question in drawn(protocol.questions):
        for shape in question.shapes_in(answers.get(question.name)):
            _, colour = colours[question.name, shape["class"]]
            if shape["shape"] == "point":
                [(x, y)] = crop.fractions(np.array(shape["points"]))
                dots.append((colour, f"{x:.3%}", f"{y:.3%}"))
            else:
                corners = crop.fractions(polygon_of(shape))
                polygons.append((colour, " ".join(f"{x:.5f},{y:.5f}" for x, y in corners)))
    return {"dots": dots, "polygons": polygons, "style": style}


@register.inclusion_tag("frontend/parts/shape_classes.html")
def shape_classes(protocol: Protocol) -> dict[str, Any]:
    return {"classes": _colours(protocol).values()}


def _colours(protocol: Protocol) -> dict[tuple[str, str], tuple[ShapeClass, int]]:
    classes = [(asked.name, each) for asked in drawn(protocol.questions) for each in asked.classes]
    return {(name, each.value): (each, n % COLOURS) for n, (name, each) in enumerate(classes)}
