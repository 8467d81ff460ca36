"""A patient's visits in order, each eye's label at each, and how it has changed."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum, auto

from annotation.blinding.disclosure import Disclosure, ShownPhotograph
from annotation.export import roll_ups
from annotation.models import Eye, Membership, Patient, Photograph
from annotation.photographs.patients import spellings_of
from annotation.protocols.question_types.base import is_number
from annotation.protocols.schema import REFERABLE, Answers, Protocol
from methods.decisions.places import day_of, is_dated

MOST_PHOTOGRAPHS = 500
"""More than this under one id are a mistake of import, and are for the gallery to page."""
ONE_EYE = roll_ups.Coverage(of_one_eye=True, complete=True)


class Trend(StrEnum):
    WORSE = auto()
    BETTER = auto()
    SAME = auto()
    CHANGED = auto()
    """In an answer that has no order of severity, or in both directions."""


@dataclass(frozen=True)
class Difference:
    question: str
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    since: str
    """The latest earlier visit at which this eye can be compared."""
    trend: Trend
    differences: list[Difference]


@dataclass(frozen=True)
class EyeAtVisit:
    """Its label is rolled up as in an export. A field whose label is hidden counts as ungraded."""

    side: str
    photographs: list[ShownPhotograph]
    finding: str | None
    """Of the main target."""
    answers: Answers
    change: Change | None = None


@dataclass(frozen=True)
class Visit:
    label: str
    eyes: list[EyeAtVisit]
    """The right, the left, and then any photographs whose eye is not known."""

    @property
    def day(self) -> date | None:
        return day_of(self.label)


@dataclass(frozen=True)
class PatientRecord:
    patient: Patient
    visits: list[Visit]
    """Those with a date from the first on, then those with a name, then one for the rest."""
    photographs: int
    open_split: bool

    @property
    def too_many(self) -> bool:
        return self.photographs > MOST_PHOTOGRAPHS


def show_patient(viewer: Membership, patient: Patient, *, labels: bool) -> PatientRecord:
    spellings = list(spellings_of(patient).values_list("pk", flat=True))
    ids = list(Photograph.objects.filter(patient__in=spellings).values_list("pk", flat=True))
    shown = Disclosure(viewer).show_photographs(
        ids if len(ids) <= MOST_PHOTOGRAPHS else [], labels=labels
    )
    by_visit = defaultdict(list)
    for each in sorted(shown, key=lambda each: _naturally(each.photograph.field)):
        by_visit[each.photograph.visit].append(each)
    protocol, visits = viewer.project.protocol, list[Visit]()
    for label in sorted(by_visit, key=lambda v: (not v, not is_dated(v), _naturally(v))):
        earlier = [visit for visit in visits if _comes_before(visit.label, label)]
        eyes = _eyes(protocol, by_visit[label])
        visits.append(Visit(label, [_compared(protocol, eye, earlier) for eye in eyes]))
    # The row that has the photographs is the one whose split counts.
    patient = shown[0].photograph.patient if shown else patient
    return PatientRecord(patient, visits, len(ids), any(each.open_split for each in shown))


def _naturally(text: str) -> list[tuple[str, int]]:
    """A key by which "month 6" comes before "month 12"."""
    parts = re.findall(r"(\D*)(\d*)", text.casefold())
    return [(words, int(digits or -1)) for words, digits in parts]


def _comes_before(first: str, second: str) -> bool:
    """Whether the labels alone prove it: both are dates, or they differ in one number only."""
    if is_dated(first) and is_dated(second):
        return first < second
    one, other = (re.fullmatch(r"(\D*)(\d+)(\D*)", each.casefold()) for each in (first, second))
    if not (one and other):
        return first.casefold() == "baseline" and bool(other)
    return one.group(1, 3) == other.group(1, 3) and int(one[2]) < int(other[2])


def _eyes(protocol: Protocol, shown: list[ShownPhotograph]) -> list[EyeAtVisit]:
    eyes = []
    for side in [*Eye.values, ""]:
        if theirs := [each for each in shown if each.photograph.eye == side]:
            # Photographs of no known eye may be of both.
            finding, answers = _rolled_up(protocol, theirs) if side else (None, {})
            eyes.append(EyeAtVisit(side, theirs, finding, answers))
    return eyes


def _rolled_up(protocol: Protocol, shown: list[ShownPhotograph]) -> tuple[str | None, Answers]:
    graded = (each for each in shown if each.photograph.state != Photograph.State.SET_ASIDE)
    if not (labels := [each.consensus for each in graded]):
        return None, {}
    answers: Answers = {}
    for question in protocol.questions:
        given = [label.answers.get(question.name) if label else None for label in labels]
        roll_up = roll_ups.answer_to(question, roll_ups.significance_of(question, protocol))
        answer = roll_up(given, ONE_EYE) if question.compared else None
        if answer is not None and (question.options or is_number(answer)):
            answers[question.name] = answer
    findings = [label.targets.get(REFERABLE) if label else None for label in labels]
    return roll_ups.finding(findings, ONE_EYE), protocol.without_aliases(answers)


def _compared(protocol: Protocol, eye: EyeAtVisit, earlier: list[Visit]) -> EyeAtVisit:
    for visit in reversed(earlier):
        for before in (each for each in visit.eyes if each.side == eye.side):
            if steps := _steps(protocol, before, eye):
                differences = _differences(protocol, before, eye)
                change = Change(visit.label, _trend(steps, differences), differences)
                return replace(eye, change=change)
    return eye


def _steps(protocol: Protocol, before: EyeAtVisit, after: EyeAtVisit) -> list[int]:
    """How far it has risen on each scale, and on the main target. What is unknown has no step."""
    measures: list[tuple[list[str], object, object]] = [
        (["no", "yes"], before.finding, after.finding)
    ]
    for scale in protocol.scales:
        levels = [level.value for level in scale.levels]
        measures.append((levels, before.answers.get(scale.name), after.answers.get(scale.name)))
    return [
        levels.index(str(last)) - levels.index(str(first))
        for levels, first, last in measures
        if first in levels and last in levels
    ]


def _differences(protocol: Protocol, before: EyeAtVisit, after: EyeAtVisit) -> list[Difference]:
    return [
        Difference(question.text, question.label(first), question.label(last))
        for question in protocol.questions
        if (first := before.answers.get(question.name)) is not None
        and (last := after.answers.get(question.name)) is not None
        and first != last
    ]


def _trend(steps: list[int], differences: list[Difference]) -> Trend:
    rose, fell = max(steps) > 0, min(steps) < 0
    if rose != fell:
        return Trend.WORSE if rose else Trend.BETTER
    return Trend.CHANGED if rose or differences else Trend.SAME
