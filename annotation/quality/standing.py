"""One grader's accuracy, week by week or month by month."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import numpy as np
from django.utils import timezone

from annotation.grading.policies import Stage
from annotation.models import Assignment, Membership
from annotation.quality import figures
from annotation.quality.figures import ReaderAccuracy
from annotation.quality.measures import Measure
from annotation.quality.report import ProjectQuality
from annotation.quality.table import GradeArrays

Length = Literal["week", "month"]
LENGTHS: list[Length] = ["week", "month"]
MOST_WEEKS = 16


@dataclass(frozen=True)
class Period:
    start: date
    grades: int
    """Those that are judged against the consensus."""
    everyday: ReaderAccuracy
    gold: ReaderAccuracy


@dataclass(frozen=True)
class Standing:
    length: Length
    periods: list[Period]
    """Those in which they graded, oldest first."""

    @property
    def has_gold(self) -> bool:
        return any(each.gold.sensitivity or each.gold.specificity for each in self.periods)


def standing_of(
    grader: Membership, panel: ProjectQuality, target: Measure, length: Length | None = None
) -> Standing:
    """The panel has left out what its viewer must not see. A long record is told by month."""
    reader = next((n for n, name in panel.grades.names.items() if name == grader.user.username), -1)
    everyday, gold = panel.decided.by(reader), panel.gold.by(reader)
    counted = {*everyday.rows["request"].tolist(), *gold.rows["request"].tolist()}
    graded = grader.project.assignments.filter(
        state=Assignment.State.GRADED, user=grader.user, stage=Stage.GRADING
    )
    zone = timezone.get_current_timezone()
    days = {
        request: time.astimezone(zone).date()
        for request, time in graded.values_list("request", "ends_at")
        if request in counted
    }
    if not length:
        is_long = days and max(days.values()) - min(days.values()) > timedelta(weeks=MOST_WEEKS)
        length = "month" if is_long else "week"
    passes = defaultdict(list)
    for request, day in days.items():
        start = day.replace(day=1) if length == "month" else day - timedelta(day.weekday())
        passes[start].append(request)

    def period(start: date) -> Period:
        def within(grades: GradeArrays) -> GradeArrays:
            return grades[np.isin(grades.rows["request"], passes[start])]

        accuracies = (figures.accuracy(within(each), target) for each in (everyday, gold))
        return Period(start, len(within(everyday)), *accuracies)

    return Standing(length, [*map(period, sorted(passes))])
