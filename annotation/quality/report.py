"""The figures of everyday grading, and of a reader study, as one viewer may see them."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from annotation.blinding.amending import undisclosed_to
from annotation.blinding.disclosure import Disclosure
from annotation.grading.policies import Resolution
from annotation.models import Membership, Photograph, Purpose, ReaderStudy
from annotation.models.readings import CHECKS
from annotation.protocols.schema import Protocol
from annotation.quality import figures
from annotation.quality.everyday import disputes_of, everyday_grades
from annotation.quality.figures import Agreement, Pairs, ReaderAccuracy
from annotation.quality.measurements import MeasurementAgreement, measurement_agreements
from annotation.quality.measures import Kind, Measure, measures_of
from annotation.quality.table import GradeArrays, as_arrays, load
from methods.stats.estimates import Estimate, median, proportion


@dataclass(frozen=True)
class ReaderFigures:
    """One person's figures on one target."""

    name: str
    grades: int
    timed: int
    seconds: Estimate | None
    with_colleagues: Agreement
    accuracy: ReaderAccuracy


@dataclass(frozen=True)
class CheckFigures:
    """One person's gold photographs and repeats, on one target."""

    name: str
    gold: int
    accuracy: ReaderAccuracy
    repeats: int
    on_repeats: Agreement


class Panel:
    """Readers who graded the same photographs."""

    def __init__(
        self, protocol: Protocol, grades: GradeArrays, measures: list[Measure], withheld: int
    ) -> None:
        self.protocol = protocol
        self.grades, self.measures, self.pairs = grades, measures, Pairs(grades)
        self.withheld = withheld
        """How many photographs are left out to keep the viewer blind."""
        self.named = self.pairs
        """The pairs behind the figures that name a person."""
        self.decided = grades
        """The grades that are judged against the consensus."""

    @property
    def targets(self) -> list[Measure]:
        return [measure for measure in self.measures if measure.kind == Kind.TARGET]

    @property
    def seconds(self) -> Estimate | None:
        return median(self.grades.seconds)

    @property
    def timed_grades(self) -> int:
        return len(self.grades.seconds)

    def by_question(self) -> list[Agreement]:
        questions = (measure for measure in self.measures if measure.kind != Kind.TARGET)
        found = map(self.pairs.overall, questions)
        return [each for each in found if each.measure.current or each.n]

    def measurements(self) -> list[MeasurementAgreement]:
        return measurement_agreements(self.protocol, self.pairs)

    def readers(self, target: Measure) -> list[ReaderFigures]:
        grades = self.named.grades
        return [
            ReaderFigures(
                agreement.rows,
                len(own := grades.by(reader)),
                len(own.seconds),
                median(own.seconds),
                agreement,
                figures.accuracy(self.decided.by(reader), target),
            )
            for reader, agreement in zip(grades.readers, self.named.by_reader(target), strict=True)
        ]

    def with_consensus(self, measure: Measure) -> list[Agreement]:
        return _each_with_consensus(self.decided, measure)


class ProjectQuality(Panel):
    """The passes whose graders have all read, with the gold photographs and repeats kept apart."""

    def __init__(self, viewer: Membership) -> None:
        project, disclosure = viewer.project, Disclosure(viewer)
        disputes = disputes_of(project)
        in_dispute = Q(pk__in=disputes.values("request__photograph"))
        counted = in_dispute | ~Q(consensus=None) | undisclosed_to(viewer)
        withheld = disclosure.withheld(project.photographs.filter(counted))
        grades = as_arrays(project, everyday_grades(project).without(withheld))
        counting = grades.where(lambda case: case.purpose not in CHECKS)
        super().__init__(project.protocol, counting, measures_of(project), len(withheld))
        self.gold = grades.where(lambda case: case.purpose == Purpose.GOLD)
        self.repeats = grades.where(lambda case: case.purpose == Purpose.REPEAT)

        waiting = counting.where(lambda case: case.resolution is None)
        self.waiting = waiting.photographs
        """How many await an adjudicator."""
        if self.waiting:
            # To drop the disputes alone would keep the agreements made beside them, and flatter.
            self.decided = counting[counting.rows["request"] < waiting.rows["request"].min()]
            if project.photographs.filter(in_dispute, disclosure.adjudicable()).exists():
                self.pairs, self.named = Pairs(counting, nameless=True), Pairs(self.decided)

    @property
    def single_grades(self) -> int:
        return self._resolved(Resolution.SINGLE)

    @property
    def model_consulted(self) -> int:
        """Photographs that count only towards time, as a model decided on their second read."""
        return self.grades.where(lambda case: case.model_consulted).photographs

    @property
    def adjudication_rate(self) -> Estimate | None:
        """The share of photographs with several graders that need or needed an adjudicator."""
        compared = self.grades[np.sort(self.pairs.sides[0])]
        sent = compared.where(lambda case: case.resolution in (Resolution.ADJUDICATED, None))
        return proportion(sent.photographs, compared.photographs) if len(compared) else None

    @property
    def unsettled(self) -> int:
        """Photographs whose graders differed, and that no adjudicator saw."""
        return self._resolved(Resolution.UNRESOLVED, Resolution.EXCLUDED)

    def on_gold(self, measure: Measure) -> list[Agreement]:
        return _each_with_consensus(self.gold, measure)

    def on_repeats(self, measure: Measure) -> list[Agreement]:
        return [self._on_repeats(reader, measure) for reader in self.repeats.readers]

    def checks(self, target: Measure) -> list[CheckFigures]:
        return [
            CheckFigures(
                name,
                len(gold := self.gold.by(reader)),
                figures.accuracy(gold, target),
                len(self.repeats.by(reader)),
                self._on_repeats(reader, target),
            )
            for reader, name in sorted((self.gold.readers | self.repeats.readers).items())
        ]

    def _on_repeats(self, reader: int, measure: Measure) -> Agreement:
        earlier, later = self.grades.by(reader), self.repeats.by(reader)
        return figures.with_oneself(earlier, later, measure, self.grades.names[reader])

    def _resolved(self, *resolutions: Resolution) -> int:
        return self.grades.where(lambda case: case.resolution in resolutions).photographs


def study_panel(study: ReaderStudy, viewer: Membership) -> Panel:
    photographs = Photograph.objects.filter(pk__in=study.requests.values("photograph"))
    withheld = Disclosure(viewer).withheld(photographs, unread=True)
    grades = load(viewer.project, study.requests.values_list("pk", flat=True), without=withheld)
    versions = {case.own.version for case in grades.cases}
    measures = measures_of(viewer.project)
    asked = [measure for measure in measures if versions <= set(measure.versions)]
    return Panel(viewer.project.protocol, grades, asked, len(withheld))


def _each_with_consensus(grades: GradeArrays, measure: Measure) -> list[Agreement]:
    return [
        figures.with_consensus(grades.by(reader), measure, name)
        for reader, name in grades.readers.items()
    ]
