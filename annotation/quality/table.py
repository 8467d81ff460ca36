"""Grades as arrays, read in one query.

Most grades are alike, so each distinct case is parsed once and the rows only point at it.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from annotation.bulk import as_text
from annotation.grading.policies import Resolution, Stage
from annotation.models import Grade, Project, Purpose, User
from annotation.protocols.schema import Protocol
from annotation.quality.measures import Measure, VersionedAnswers

CHUNK = 5000
ROW = np.dtype(
    [(name, int) for name in ("photograph", "request", "patient", "reader")]
    + [("seconds", float), ("case", int)]
)

PHOTOGRAPH = "reading__request__photograph"
CONSENSUS = f"{PHOTOGRAPH}__consensus"


@dataclass(frozen=True)
class GradeAndConsensus:
    """What a grade says, beside what its photograph's consensus says."""

    purpose: Purpose
    resolution: Resolution | None
    own: VersionedAnswers
    reference: VersionedAnswers | None
    judged: VersionedAnswers
    """`own`, without the questions that the reference does not cover."""
    model_consulted: bool
    """Whether a model had a say in its pass's second read. Such pairs are the hard ones, so the
    whole pass is left out of agreement and accuracy."""


@dataclass(frozen=True)
class GradeArrays:
    rows: np.ndarray
    """Of dtype ROW, in order of photograph and then reader."""
    cases: list[GradeAndConsensus]
    names: dict[int, str]
    """By `reader`, in order."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray) -> Self:
        # Of an array with fields, `take` is several times as fast as indexing.
        numbers = np.flatnonzero(index) if index.dtype == bool else index
        return replace(self, rows=self.rows.take(numbers))

    def where(self, wanted: Callable[[GradeAndConsensus], bool]) -> Self:
        return self[self.mask(wanted)]

    def mask(self, wanted: Callable[[GradeAndConsensus], bool]) -> np.ndarray:
        return self._column(map(wanted, self.cases), bool)

    def by(self, reader: int) -> Self:
        return self[self.rows["reader"] == reader]

    def categories(self, measure: Measure, side: str = "own") -> np.ndarray:
        """For each row, the category of one of its case's opinions."""
        return self._column((measure.category(getattr(case, side)) for case in self.cases), int)

    @property
    def photographs(self) -> int:
        return len(np.unique(self.rows["photograph"]))

    @property
    def seconds(self) -> np.ndarray:
        """The seconds spent on each grade that was timed."""
        return self.rows["seconds"][~np.isnan(self.rows["seconds"])]

    @property
    def readers(self) -> dict[int, str]:
        return {reader: self.names[reader] for reader in np.unique(self.rows["reader"]).tolist()}

    def _column(self, by_case: Iterable[object], dtype: type) -> np.ndarray:
        return np.fromiter(by_case, dtype)[self.rows["case"]]


@dataclass(frozen=True)
class RawGrades:
    """Grades as the database has them, in no order. `reader` is a user's id."""

    rows: np.ndarray
    cases: list[tuple[Any, ...]]

    def without(self, photographs: Collection[int]) -> Self:
        left_out = np.isin(self.rows["photograph"], list(photographs))
        return replace(self, rows=self.rows.compress(~left_out))


NO_GRADES = RawGrades(np.empty(0, ROW), [])


def load(project: Project, grades: QuerySet[Grade], *, without: Collection[int]) -> GradeArrays:
    """Those of these grades that people gave as graders, except of the photographs `without`."""
    return as_arrays(project, read(grades).without(without))


def read(grades: QuerySet[Grade], *, onto: RawGrades = NO_GRADES) -> RawGrades:
    """The graders' grades among these, added to any that were read before."""
    peoples = grades.filter(reading__stage=Stage.GRADING, reading__reader__isnull=False)
    records = peoples.values_list(
        *(PHOTOGRAPH, "reading__request", f"{PHOTOGRAPH}__patient__group"),
        *("reading__reader", "seconds"),
        *("reading__request__purpose", "reading__request__protocol_version", as_text("answers")),
        *(f"{CONSENSUS}__resolution", f"{CONSENSUS}__request__protocol_version"),
        *(as_text(f"{CONSENSUS}__{name}") for name in ("answers", "targets", "covers")),
        f"{PHOTOGRAPH}__gold",
        ExpressionWrapper(Q(reading__request__model_findings__isnull=False), BooleanField()),
    )
    distinct = defaultdict(count(len(onto.cases)).__next__, zip(onto.cases, count()))
    rows = np.fromiter(((*each[:5], distinct[each[5:]]) for each in records.iterator(CHUNK)), ROW)
    return RawGrades(np.concatenate([onto.rows, rows]), list(distinct))


def as_arrays(project: Project, grades: RawGrades) -> GradeArrays:
    rows = grades.rows.copy()
    ids, positions = np.unique(rows["reader"], return_inverse=True)
    names = dict(User.objects.filter(pk__in=ids.tolist()).values_list("pk", "username"))
    in_order = sorted(names.values())
    rows["reader"] = np.array([in_order.index(names[pk]) for pk in ids], int)[positions]
    present, rows["case"] = np.unique(rows["case"], return_inverse=True)
    versions = {v.pk: (v.number, v.protocol) for v in project.protocol_versions.all()}
    return GradeArrays(
        rows.take(np.lexsort((rows["reader"], rows["photograph"]))),
        [_case(versions, *grades.cases[number]) for number in present],
        dict(enumerate(in_order)),
    )


def _case(
    versions: dict[int, tuple[int, Protocol]],
    purpose: str,
    version: int,
    given: str,
    resolution: str | None,
    final_version: int,
    final_answers: str,
    final_targets: str,
    covers: str,
    gold: bool,
    model_consulted: bool,
) -> GradeAndConsensus:
    (number, protocol), answers = versions[version], json.loads(given)
    own = judged = VersionedAnswers(number, answers, protocol.findings(answers))
    reference = None
    # One person's grade is no reference, unless a manager has made it gold for the others.
    vouched_for = gold and purpose in (Purpose.GOLD, Purpose.STUDY)
    single = resolution in (Resolution.SINGLE, Resolution.MODEL_AGREED)
    if resolution and not model_consulted and (not single or vouched_for):
        final = json.loads(final_answers), json.loads(final_targets)
        reference = VersionedAnswers(versions[final_version][0], *final)
    if resolution == Resolution.IMPORTED:
        judged = limited(own, protocol, json.loads(covers))
    resolved = Resolution(resolution) if resolution else None
    return GradeAndConsensus(Purpose(purpose), resolved, own, reference, judged, model_consulted)


def limited(opinion: VersionedAnswers, protocol: Protocol, covers: list[str]) -> VersionedAnswers:
    """An opinion, limited to the questions that an imported label covers.

    A sheet that grades retinopathy alone cannot fault a reader for seeing another disease.
    """
    kept = {*covers, *(name for question in protocol.questions for name in question.when)}
    answers = {name: answer for name, answer in opinion.answers.items() if name in kept}
    return VersionedAnswers(opinion.version, answers, protocol.findings(answers, covers))
