"""Grades as arrays, read in two queries: one for passes, and one for their grades.

Most grades are alike, so each distinct case is parsed once and the rows only point at it.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np
from django.db.models import Case, QuerySet, Value, When

from annotation.bulk import among, as_text
from annotation.chunks import in_chunks
from annotation.grading.policies import Resolution, Stage
from annotation.models import Grade, Project, Purpose, ReadingRequest, User
from annotation.protocols.schema import Protocol
from annotation.quality.measures import Measure, VersionedAnswers

CHUNK = 5000
MOST_LOOKED_UP = 20_000
"""For more passes than this, going through all grades in their order is twice as fast."""
PASS = np.dtype([(name, int) for name in ("request", "photograph", "patient", "outcome")])
GRADE = np.dtype([("request", int), ("reader", int), ("seconds", float), ("answers", int)])
ROW = np.dtype(
    [(name, int) for name in ("photograph", "request", "patient", "reader")]
    + [("seconds", float), ("case", int)]
)

PHOTOGRAPH = "reading__request__photograph"
CONSENSUS = "photograph__consensus"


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
        return int(np.count_nonzero(np.diff(self.rows["photograph"], prepend=0)))

    @property
    def seconds(self) -> np.ndarray:
        """The seconds spent on each grade that was timed."""
        return self.rows["seconds"][~np.isnan(self.rows["seconds"])]

    @property
    def readers(self) -> dict[int, str]:
        return self.names_of(self.rows["reader"])

    def names_of(self, readers: np.ndarray) -> dict[int, str]:
        present = np.flatnonzero(np.bincount(readers.ravel()))
        return {reader: self.names[reader] for reader in present.tolist()}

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


def load(project: Project, passes: Iterable[int], *, without: Collection[int] = ()) -> GradeArrays:
    """The graders' standing grades of these passes, except of the photographs `without`.

    The passes are ids, since PostgreSQL can take minutes over a subquery on new rows.
    """
    grades, found = Grade.objects.standing(), NO_GRADES
    for chunk in in_chunks(sorted(set(passes)), MOST_LOOKED_UP):
        found = read(ReadingRequest.objects.filter(pk__in=among(chunk)), grades, onto=found)
    return as_arrays(project, found.without(without))


def read(
    passes: QuerySet[ReadingRequest], grades: QuerySet[Grade], *, onto: RawGrades = NO_GRADES
) -> RawGrades:
    """The graders' grades among these, of these passes, added to any that were read before."""
    of_passes, outcomes = _read_passes(passes)
    of_grades, answers = _read_grades(grades, of_passes["request"])
    theirs = of_passes.take(of_passes["request"].searchsorted(of_grades["request"]))
    pairs, which = np.unique(
        theirs["outcome"] * len(answers) + of_grades["answers"], return_inverse=True
    )
    cases = _numbering(onto.cases)
    numbers = [
        cases[answers[pair % len(answers)], *outcomes[pair // len(answers)]] for pair in pairs
    ]
    rows = np.empty(len(of_grades), ROW)
    rows[["photograph", "patient"]] = theirs[["photograph", "patient"]]
    rows[["request", "reader", "seconds"]] = of_grades[["request", "reader", "seconds"]]
    rows["case"] = np.array(numbers, int)[which]
    return RawGrades(np.concatenate([onto.rows, rows]), list(cases))


def _read_passes(passes: QuerySet[ReadingRequest]) -> tuple[np.ndarray, list[tuple[Any, ...]]]:
    """Rows of dtype PASS in order of `request`, and the distinct outcomes that they point at."""
    # The flags are text, because Django would convert booleans row by row.
    records = passes.values_list(
        *("pk", "photograph", "photograph__patient__group", "purpose", "protocol_version"),
        *(f"{CONSENSUS}__resolution", f"{CONSENSUS}__request__protocol_version"),
        *(as_text(f"{CONSENSUS}__{name}") for name in ("answers", "targets", "covers")),
        Case(When(photograph__gold=True, then=Value("gold"))),
        Case(When(model_findings__isnull=False, then=Value("consulted"))),
    )
    outcomes = _numbering()
    rows = np.fromiter(((*each[:3], outcomes[each[3:]]) for each in records.iterator(CHUNK)), PASS)
    return rows.take(rows["request"].argsort()), list(outcomes)


def _read_grades(grades: QuerySet[Grade], passes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Rows of dtype GRADE, and the distinct answers that they point at."""
    peoples = grades.filter(reading__stage=Stage.GRADING, reading__reader__isnull=False)
    if len(passes) <= MOST_LOOKED_UP:
        peoples = peoples.filter(reading__request__in=among(passes.tolist()))
    records = peoples.order_by("pk").values_list(
        "reading__request", "reading__reader", "seconds", as_text("answers")
    )
    answers = _numbering()
    rows = np.fromiter(
        (
            (request, reader, seconds, answers[given])
            for request, reader, seconds, given in records.iterator(CHUNK)
        ),
        GRADE,
    )
    return rows.compress(np.isin(rows["request"], passes)), list(answers)


def _numbering(known: Collection[Any] = ()) -> defaultdict[Any, int]:
    """Gives each new key the next number."""
    return defaultdict(count(len(known)).__next__, zip(known, count()))


def as_arrays(project: Project, grades: RawGrades) -> GradeArrays:
    rows = grades.rows.copy()
    ids, positions = _renumbered(rows["reader"])
    names = dict(User.objects.filter(pk__in=ids.tolist()).values_list("pk", "username"))
    in_order = sorted(names.values())
    rows["reader"] = np.array([in_order.index(names[pk]) for pk in ids], int)[positions]
    present, rows["case"] = _renumbered(rows["case"])
    versions = {v.pk: (v.number, v.protocol) for v in project.protocol_versions.all()}
    return GradeArrays(
        rows.take((rows["photograph"] * len(ids) + rows["reader"]).argsort(kind="stable")),
        [_case(versions, *grades.cases[number]) for number in present],
        dict(enumerate(in_order)),
    )


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `np.unique` gives with its inverse, for small numbers and without sorting them."""
    occurs = np.bincount(numbers) > 0
    return np.flatnonzero(occurs), (occurs.cumsum() - 1)[numbers]


def _case(
    versions: dict[int, tuple[int, Protocol]],
    given: str,
    purpose: str,
    version: int,
    resolution: str | None,
    final_version: int,
    final_answers: str,
    final_targets: str,
    covers: str,
    gold: str | None,
    consulted: str | None,
) -> GradeAndConsensus:
    (number, protocol), answers = versions[version], json.loads(given)
    own = judged = VersionedAnswers(number, answers, protocol.findings(answers))
    reference, model_consulted = None, bool(consulted)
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
