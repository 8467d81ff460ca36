"""The pace of grading, the balance of classes and the graders' agreement.

Each leaves out the photographs whose grade the viewer can still amend.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

import numpy as np
from django.db.models import Count, Q

from annotation.blinding.amending import undisclosed_to
from annotation.bulk import as_text
from annotation.clock import start_of_today
from annotation.models import Assignment, Membership, Photograph
from annotation.protocols.schema import REFERABLE
from annotation.protocols.wording import FINDING_NAMES
from annotation.quality.measures import Kind
from annotation.quality.report import ProjectQuality
from methods.stats.estimates import FEWEST_PATIENTS, Estimate, rate

DAYS, WEEK = 14, 7


@dataclass(frozen=True)
class Day:
    date: date
    readings: int


@dataclass(frozen=True)
class Pace:
    days: list[Day]
    """Up to today. Grades and rulings count alike, and imported grades do not."""
    seconds: Estimate | None
    """The median time for a grade."""

    @property
    def last_week(self) -> int:
        return sum(day.readings for day in self.days[-WEEK:])

    @property
    def week_before(self) -> int:
        return sum(day.readings for day in self.days[:-WEEK])


@dataclass(frozen=True)
class LabelClass:
    value: str
    label: str
    photographs: int
    share: Estimate | None


@dataclass(frozen=True)
class Balance:
    """The labels, by the main target and by the protocol's first scale.

    Rounds pick the doubtful photographs, so this is no prevalence.
    """

    findings: list[LabelClass]
    scale: str
    grades: list[LabelClass]


@dataclass(frozen=True)
class GraderAgreement:
    """The same figures as the Quality page has."""

    target: str
    kappa: Estimate | None
    same_finding: Estimate | None
    scale: str
    weighted_kappa: Estimate | None
    adjudication_rate: Estimate | None


@dataclass(frozen=True)
class GradingFigures:
    pace: Pace
    balance: Balance | None
    """None while so few patients are labelled that a share would come close to a label."""
    agreement: GraderAgreement


def grading_figures(viewer: Membership) -> GradingFigures:
    quality = ProjectQuality(viewer)
    pace = Pace(_readings_by_day(viewer), quality.seconds)
    return GradingFigures(pace, _balance(viewer), _agreement(quality))


def _readings_by_day(viewer: Membership) -> list[Day]:
    midnight = start_of_today()
    starts = [midnight - timedelta(days) for days in reversed(range(DAYS))]
    # With the people named, the index of assignments answers this alone.
    read = viewer.project.assignments.filter(state=Assignment.State.GRADED, ends_at__gte=starts[0])
    people = list(read.values_list("user", flat=True).distinct())
    read = read.filter(user__in=people)
    since = {f"{day}": Count("ends_at", filter=Q(ends_at__gte=at)) for day, at in enumerate(starts)}
    undisclosed = Assignment.objects.filter(undisclosed_to(viewer, "request__photograph"))
    # The double negative keeps SQLite from starting at every graded assignment.
    amendable = undisclosed.filter(~Q(~Q(state=Assignment.State.GRADED))).aggregate(**since)
    totals = [count - amendable[day] for day, count in read.aggregate(**since).items()]
    return [
        Day(start.date(), total - later)
        for start, total, later in zip(starts, totals, [*totals[1:], 0], strict=True)
    ]


def _balance(viewer: Membership) -> Balance | None:
    project, protocol = viewer.project, viewer.project.protocol
    # By camera and state, the `camera_census` index has all that is needed of a photograph.
    labelled = Photograph.objects.labelled()
    labelled = labelled.filter(camera__in=list(project.cameras.all()))
    rows = labelled.exclude(undisclosed_to(viewer)).values_list(
        "patient", as_text("consensus__targets"), as_text("consensus__answers")
    )
    if not rows:
        return None
    patients, targets, answers = zip(*rows, strict=True)
    if len(set(patients)) < FEWEST_PATIENTS:
        return None

    def classes(
        labels: dict[str, str], texts: tuple[str, ...], read: Callable[[str], object]
    ) -> list[LabelClass]:
        places = {value: place for place, value in enumerate(labels)}
        place_of = cache(lambda text: places.get(str(read(text)), -1))  # Most labels are alike.
        found = np.fromiter(map(place_of, texts), int)
        groups, found = np.array(patients)[found >= 0], found[found >= 0]
        return [
            LabelClass(value, labels[value], int((found == n).sum()), rate(found == n, groups))
            for value, n in places.items()
        ]

    names = {finding: protocol.reword(name) for finding, name in FINDING_NAMES.items()}
    findings = classes(names, targets, lambda text: json.loads(text).get(REFERABLE))
    if not protocol.scales:
        return Balance(findings, "", [])
    scale = protocol.scales[0]
    grades = classes(
        {level.value: level.label for level in scale.levels},
        answers,
        lambda text: protocol.without_aliases(json.loads(text)).get(scale.name),
    )
    return Balance(findings, scale.text, grades)


def _agreement(quality: ProjectQuality) -> GraderAgreement:
    target = next(each for each in quality.targets if each.name == REFERABLE)
    scales = (m for m in quality.measures if m.kind == Kind.QUESTION and m.ordinal and m.current)
    on_target, scale = quality.pairs.overall(target), next(scales, None)
    return GraderAgreement(
        target.label,
        kappa=on_target.kappa,
        same_finding=on_target.agreement,
        scale=scale.label if scale else "",
        weighted_kappa=quality.pairs.overall(scale).weighted_kappa if scale else None,
        adjudication_rate=quality.adjudication_rate,
    )
