"""The layout of a set's flow diagram. SVG wraps no text, so that is done here."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from annotation.importing.report import counted
from annotation.protocols.schema import Protocol
from frontend.templatetags.provenance import patients
from learning.reports.paper.schemas import FlowStep
from learning.reports.schemas import EvaluatedSet
from methods.decisions.recommendations import Point

WIDTH, MARGIN, GAP, PADDING, LINE = 560, 8, 24, 8, 17
LETTER = 7
"""A generous mean width of a letter, since the reader's font is not known."""
STEP_WIDTH, EXCLUSION_LEFT, COUNT_WIDTH = 268, 248, 46


class Text(NamedTuple):
    x: int
    y: int
    words: str
    anchor: str = "middle"
    bold: bool = False


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    shaded: bool = False

    @property
    def centre(self) -> int:
        return self.x + self.width // 2

    @property
    def bottom(self) -> int:
        return self.y + self.height


@dataclass
class FlowDiagram:
    title: str
    width: int = WIDTH
    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    arrows: list[str] = field(default_factory=list)
    """SVG paths, each with its head."""

    @property
    def height(self) -> int:
        return max(box.bottom for box in self.boxes) + MARGIN

    def add_box(self, x: int, y: int, width: int, heading: str, lines: Iterable[str]) -> Box:
        rows = [(words, True) for words in _wrapped(heading, width, bold=True)]
        rows += [(words, False) for line in lines for words in _wrapped(line, width)]
        self.boxes.append(box := Box(x, y, width, len(rows) * LINE + 2 * PADDING))
        for row, (words, bold) in enumerate(rows):
            self.texts.append(Text(box.centre, _baseline(y, row), words, bold=bold))
        return box

    def add_exclusions(self, above: Box, heading: str, reasons: Iterable[tuple[int, str]]) -> Box:
        """A box of counts and reasons, beside the arrow that leaves `above`."""
        x, y, width = EXCLUSION_LEFT, above.bottom + GAP // 2, WIDTH - MARGIN - EXCLUSION_LEFT
        left, row = x + PADDING + COUNT_WIDTH, 1
        self.texts.append(Text(x + PADDING, _baseline(y, 0), heading, "start", bold=True))
        for count, reason in reasons:
            self.texts.append(Text(left, _baseline(y, row), f"{count:,}", "end"))
            for words in _wrapped(reason, width - COUNT_WIDTH - PADDING):
                self.texts.append(Text(left + PADDING, _baseline(y, row), words, "start"))
                row += 1
        self.boxes.append(box := Box(x, y, width, row * LINE + 2 * PADDING, shaded=True))
        self.arrows.append(f"M{above.centre} {y + box.height // 2} H{x} m-6 -4 l6 4 l-6 4")
        return box

    def join(self, above: Box, below: Box) -> None:
        start, turn = f"M{above.centre} {above.bottom}", below.y - GAP // 2 - 2
        self.arrows.append(f"{start} V{turn} H{below.centre} V{below.y} m-4 -6 l4 6 l4 -6")

    def add_row(self, parents: Sequence[Box], cells: Sequence[tuple[str, ...]]) -> list[Box]:
        """Boxes of one height across the page, two under each parent."""
        top, pitch = parents[0].bottom + GAP + PADDING, (WIDTH - MARGIN) // len(cells)
        row = [
            self.add_box(MARGIN + index * pitch, top, pitch - MARGIN, heading, lines)
            for index, (heading, *lines) in enumerate(cells)
        ]
        row = [box._replace(height=max(each.height for each in row)) for box in row]
        self.boxes[-len(row) :] = row
        for index, box in enumerate(row):
            self.join(parents[index // 2], box)
        return row


def flow_diagram(judged: EvaluatedSet, protocol: Protocol, *, presumed: bool) -> FlowDiagram | None:
    """None for a set with no figures, and for one from a release that recorded no flow."""
    if not judged.flow:
        return None
    diagram, top = FlowDiagram(f"Flow of participants: {judged.title}"), MARGIN
    boxes: list[Box] = []
    for step in judged.flow.steps:
        box = diagram.add_box(MARGIN, top, STEP_WIDTH, step.label, _counts(step, presumed))
        if boxes:
            diagram.join(boxes[-1], box)
        boxes.append(box)
        top = box.bottom + GAP
        if total := sum(each.count for each in step.excluded):
            what = counted(total, "photograph" if step.eyes is None else "eye")
            heading = f"{'Excluded' if boxes[1:] else 'In other sets'}: {what}"
            reasons = [(each.count, each.reason) for each in step.excluded]
            top = diagram.add_exclusions(box, heading, reasons).bottom + GAP // 2

    cells, retakes = judged.as_screened["eye"].points[Point.SENSITIVE], judged.flow.retakes
    referred = counted(cells.tp + cells.fp, "eye")
    if retakes:
        referred += f", {retakes:,} of them for a retake"
    calls = [("Model refers", referred), ("Model clears", counted(cells.fn + cells.tn, "eye"))]
    positive, negative = map(protocol.reword, ["Referable", "Not referable"])
    outcomes = [
        (positive, counted(cells.tp, "eye"), "True positive"),
        (negative, counted(cells.fp, "eye"), "False positive"),
        (positive, counted(cells.fn, "eye"), "False negative"),
        (negative, counted(cells.tn, "eye"), "True negative"),
    ]
    diagram.add_row(diagram.add_row(boxes[-1:], calls), outcomes)
    return diagram


def _counts(step: FlowStep, presumed: bool) -> list[str]:
    units = (step.photographs, "photograph"), (step.eyes, "eye")
    counts = [counted(count, noun) for count, noun in units if count is not None]
    return [", ".join(counts), patients(step.patients, presumed)]


def _wrapped(text: str, width: int, *, bold: bool = False) -> list[str]:
    return textwrap.wrap(text, (width - 2 * PADDING) // (LETTER + bold))


def _baseline(top: int, row: int) -> int:
    return top + PADDING + (row + 1) * LINE - 4
