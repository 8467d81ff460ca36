"""A camera's learning curve, and whether more grading still pays. Test is never looked at."""

import math
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from annotation.models import Camera
from learning.models import Enquiry, ModelVersion
from methods.statistics import FEW_PATIENTS, Estimate, difference

WORTHWHILE = 0.02
"""The least gain in AUROC for which doubling the training labels is worth it."""
FEWEST_LABELS = 100
"""With fewer, a curve can lie flat only because it has yet to rise."""


@dataclass(frozen=True)
class Point:
    number: int
    labels: int
    auroc: Estimate
    gain: Estimate | None
    """The newest version's on this one. Only for those scored on the same validation set."""


class Outlook(StrEnum):
    PAYS = auto()
    LEVEL = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Verdict:
    outlook: Outlook
    needs: str = ""
    """What it would take to tell."""
    earlier: Point | None = None
    gain: Estimate | None = None


def rescored(enquiry: Enquiry, newest: ModelVersion) -> dict[str, Any]:
    """A round may have ended since it was asked, and gains are the newest version's."""
    return (enquiry.answer or {}) if enquiry.basis == str(newest.pk) else {}


def learning_curve(camera: Camera, rescored: dict[str, Any]) -> list[Point]:
    """Oldest first. A version that is not in `rescored` keeps the figure of its own day."""
    points = []
    for number, labels, recorded in camera.versions.order_by("number").values_list(
        "number", "evaluation__train__photographs", "evaluation__validation__auroc"
    ):
        if again := rescored.get(str(number)):
            figures = Estimate(**again["auroc"]), Estimate(**again["gain"])
            points.append(Point(number, labels, *figures))
        elif recorded:
            points.append(Point(number, labels, Estimate(**recorded), None))
    return points


def judge(points: list[Point], validation: dict[str, Any]) -> Verdict:
    """By what the last doubling of the labels gained. Curves flatten, so the next gains no more.

    `validation` is that part of the newest version's evaluation.
    """
    referable = validation["referable_patients"]
    other = validation["patients"] - referable
    if not points or min(referable, other) < FEW_PATIENTS:
        short = {"referable": FEW_PATIENTS - referable, "other": FEW_PATIENTS - other}
        wanted = " and ".join(f"{n} more {kind}" for kind, n in short.items() if n > 0)
        return Verdict(Outlook.UNKNOWN, f"at least {wanted} patients graded in validation")

    newest = points[-1]
    taught = [point for point in points if point.labels]  # A first model may only have borrowed.
    halves = [point for point in taught if 2 * point.labels <= newest.labels]
    if not halves:
        more = min((2 * point.labels for point in taught), default=FEWEST_LABELS) - newest.labels
        return Verdict(Outlook.UNKNOWN, f"{more:,} more training labels, and a round on them")

    earlier = halves[-1]
    gain = earlier.gain or difference(earlier.auroc, newest.auroc)
    if gain.high < WORTHWHILE:
        if (more := FEWEST_LABELS - newest.labels) > 0:
            return Verdict(Outlook.UNKNOWN, f"{more:,} more training labels", earlier, gain)
        return Verdict(Outlook.LEVEL, "", earlier, gain)
    if 4 * earlier.labels < newest.labels:
        # Any model beats one with a sliver of its labels, which says nothing of the curve's end.
        needs = f"{newest.labels:,} more training labels, and a round on them"
        return Verdict(Outlook.UNKNOWN, needs, earlier, gain)
    if gain.low > 0:
        return Verdict(Outlook.PAYS, "", earlier, gain)
    more = _more_patients(gain, validation["patients"])
    return Verdict(Outlook.UNKNOWN, f"about {more:,} more validation patients", earlier, gain)


def _more_patients(gain: Estimate, patients: int) -> int:
    """Until the interval, narrowing with the root of their number, would allow either verdict."""
    narrowing = (gain.high - gain.low) / 2 / max(gain.value, WORTHWHILE - gain.value)
    return 10 * max(math.ceil(patients * (narrowing**2 - 1) / 10), 1)
