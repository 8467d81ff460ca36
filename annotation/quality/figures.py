"""From tables of grades to agreement, accuracy and speed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, count

import numpy as np

from annotation.quality.measures import NO, UNANSWERED, YES, Measure
from annotation.quality.table import GradeArrays
from methods.stats.agreement import cohen_kappa, gwet_ac1, percent_agreement, quadratic_kappa
from methods.stats.estimates import Estimate, rate


@dataclass(frozen=True)
class Agreement:
    """A confusion matrix, and its figures. Their intervals are costly, so each waits to be read."""

    measure: Measure
    rows: str
    columns: str
    """Whose answers each side of the matrix holds."""
    counts: list[list[float]]
    """A photograph adds up to one, however many pairs of grades it has."""

    @property
    def n(self) -> int:
        return round(sum(map(sum, self.counts)))

    @cached_property
    def agreement(self) -> Estimate | None:
        return percent_agreement(self.counts)

    @cached_property
    def kappa(self) -> Estimate | None:
        return cohen_kappa(self.counts)

    @cached_property
    def weighted_kappa(self) -> Estimate | None:
        return quadratic_kappa(self.counts) if self.measure.ordinal else None

    @cached_property
    def ac1(self) -> Estimate | None:
        return gwet_ac1(self.counts)


@dataclass(frozen=True)
class ReaderAccuracy:
    sensitivity: Estimate | None
    specificity: Estimate | None
    undecided: int
    """Photographs that the consensus decides and the reader could not. They are in neither."""


class Pairs:
    """Every two grades of one photograph, and the category that each gives on a measure."""

    def __init__(self, grades: GradeArrays, *, nameless: bool = False) -> None:
        self.grades, self.nameless = grades, nameless
        photographs = grades.rows["photograph"]
        pairs = []
        for gap in count(1):
            firsts = np.flatnonzero(photographs[:-gap] == photographs[gap:])
            pairs.append(np.stack([firsts, firsts + gap]))
            if not len(firsts):
                break
        sides = np.concatenate(pairs, axis=1)
        self.sides = sides[:, ~grades.mask(lambda case: case.model_consulted)[sides[0]]]
        """Row numbers, (2, pairs). The first of each pair is the reader whose name comes first."""
        if nameless:  # Each pair counts both ways round, or a row would tell whose answer it is.
            self.sides = np.concatenate([self.sides, self.sides[::-1]], axis=1)
        self.readers = grades.rows["reader"][self.sides]
        self.photographs = photographs[self.sides[0]]

    def overall(self, measure: Measure) -> Agreement:
        names = list(self.grades.names_of(self.readers).values())
        named = len(names) == 2 and not self.nameless
        rows, columns = names if named else ("one reader", "another")
        return _tally(measure, rows, columns, self._categories(measure), self.photographs)

    def by_reader(self, measure: Measure) -> list[Agreement]:
        """Each reader against whoever else read the same photographs."""
        categories, found = self._categories(measure), []
        for reader, name in self.grades.readers.items():
            first, second = self.readers == reader
            theirs = np.where(second, categories[::-1], categories)[:, first | second]
            photographs = self.photographs[first | second]
            found.append(_tally(measure, name, "colleagues", theirs, photographs))
        return found

    def by_pair(self, measure: Measure) -> list[Agreement]:
        categories, found = self._categories(measure), []
        for (one, name), (other, other_name) in combinations(self.grades.readers.items(), 2):
            theirs = (self.readers[0] == one) & (self.readers[1] == other)
            if theirs.any():
                photographs = self.photographs[theirs]
                found.append(_tally(measure, name, other_name, categories[:, theirs], photographs))
        return found

    def _categories(self, measure: Measure) -> np.ndarray:
        return self.grades.categories(measure)[self.sides]


def with_consensus(grades: GradeArrays, measure: Measure, name: str) -> Agreement:
    categories = np.stack([grades.categories(measure, side) for side in ("judged", "reference")])
    return _tally(measure, name, "the consensus", categories, grades.rows["photograph"])


def with_oneself(
    earlier: GradeArrays, later: GradeArrays, measure: Measure, name: str
) -> Agreement:
    """A reader's agreement with themselves. Both tables hold that reader's grades."""
    photographs, first, second = np.intersect1d(
        earlier.rows["photograph"], later.rows["photograph"], return_indices=True
    )
    categories = np.stack([earlier.categories(measure)[first], later.categories(measure)[second]])
    return _tally(measure, name, "their repeat", categories, photographs)


def accuracy(grades: GradeArrays, target: Measure) -> ReaderAccuracy:
    """One reader's sensitivity and specificity against the consensus."""
    asked = grades.where(lambda case: case.own.version in target.versions)
    given, truth = asked.categories(target, "judged"), asked.categories(target, "reference")

    def share_right(finding: int) -> Estimate | None:
        cases = (truth == finding) & (given != UNANSWERED)
        return rate(given[cases] == finding, asked.rows["patient"][cases])

    undecided = np.count_nonzero((truth != UNANSWERED) & (given == UNANSWERED))
    return ReaderAccuracy(share_right(YES), share_right(NO), int(undecided))


def _tally(
    measure: Measure, rows: str, columns: str, categories: np.ndarray, photographs: np.ndarray
) -> Agreement:
    """`categories` is (2, pairs). Pairs in which both answered share their photograph's weight."""
    answered, size = (categories != UNANSWERED).all(axis=0), len(measure.categories)
    cells, theirs = (categories[0] * size + categories[1])[answered], photographs[answered]
    which = theirs - theirs.min(initial=photographs.max(initial=0))
    counts = np.bincount(cells, 1 / np.bincount(which)[which], size**2).astype(float)
    return Agreement(measure, rows, columns, counts.reshape(size, size).tolist())
