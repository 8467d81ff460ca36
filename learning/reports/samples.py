"""A set of photographs with a model's opinions and their reference, as images, eyes and visits."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from learning.training.outputs import to_retake
from learning.versions.predictions import Predictions
from methods.decisions.outside import OutsideScreener, cleared_at_worst, unanswered
from methods.decisions.places import Level, Places, any_in, first_rows, truth_in
from methods.decisions.recommendations import RETAKE, Decisions, Lack, Point
from methods.learners.examples import REFERABLE
from methods.stats.ranking import Scored

POOR = [Lack.UNGRADABLE, Lack.UNFAMILIAR, Lack.UNREADABLE]


@dataclass(frozen=True, eq=False)
class Trial:
    """One target on m units, of which only those with a known truth are judged."""

    truth: np.ndarray
    """(m,) 0, 1 or NaN."""
    scores: np.ndarray
    """(m,) NaN where an outside model gave none. Ranking and calibration need `with_scores`."""
    called: dict[Point, np.ndarray]
    groups: np.ndarray

    def where(self, rows: np.ndarray) -> "Trial":
        called = {point: each[rows] for point, each in self.called.items()}
        return Trial(self.truth[rows], self.scores[rows], called, self.groups[rows])

    def known(self) -> "Trial":
        return self.where(~np.isnan(self.truth))

    def with_scores(self) -> "Trial":
        return self.where(~np.isnan(self.scores))

    @property
    def labels(self) -> np.ndarray:
        return self.truth == 1

    @property
    def scored(self) -> Scored:
        return Scored(self.labels, self.scores, self.groups)

    @property
    def patients(self) -> int:
        return len(np.unique(self.groups))

    @property
    def counts(self) -> dict[str, int]:
        """The fields of `UnitCounts`."""
        return {
            "n": len(self.truth),
            "positives": int(self.labels.sum()),
            "patients": self.patients,
            "positive_patients": len(np.unique(self.groups[self.labels])),
        }


class Sample:
    """The predictions of one model on a set or, in cross-validation, those of every fold.

    `awaited` are the (patient, visit, eye) of photographs that have no reference yet. Their eyes
    and visits are not judged, as what is late is more often disputed, and sick.
    """

    def __init__(
        self,
        parts: Sequence[Predictions],
        *,
        awaited: Collection[tuple[str, ...]] = (),
        examined: bool = False,
    ) -> None:
        self.parts, self.examined = parts, examined
        self.ids = np.concatenate([part.ids for part in parts])
        self.groups = np.concatenate([part.groups for part in parts])
        self.places = Places(**_joined(vars(part.places) for part in parts))
        self.truth = _joined(part.truth for part in parts)
        self.probabilities = _joined(part.probabilities for part in parts)
        self.thresholds = {
            point: _joined(
                {
                    name: np.full(len(p), limit)
                    for name, limit in p.screener.thresholds[point].items()
                }
                for p in parts
            )
            for point in Point
        }
        self.units = {level: self.places.units(level) for level in Level}
        """(n,) No patient is in two parts, so these number the parts' decisions end to end."""
        self.firsts = {level: first_rows(units) for level, units in self.units.items()}
        self._decided = {
            point: [part.screener.decide(part.opinions, part.places, point) for part in parts]
            for point in Point
        }
        self._unfinished = _unfinished(self.places, awaited)

    @property
    def patients(self) -> int:
        return len(np.unique(self.groups))

    def knows(self, target: str) -> bool:
        return target in self.thresholds[Point.SENSITIVE]

    def gradable(self, target: str, level: Level) -> Trial:
        """Judge by the thresholds alone, on the units that could be graded.

        An examination knows nothing of the picture's quality, so there the model's word is taken.
        """
        truth = self._truth(self.truth[target], level)
        if self.examined:
            truth[self._turned_away(level)] = np.nan
        return self._trial(target, level, truth)

    def ungradable_referred(self, level: Level) -> Trial:
        """Ungradable is a reason to refer, for the reference and for the model."""
        truth = self.truth[REFERABLE]
        truth = np.where(np.isnan(truth) & (to_retake(self.truth) == 1), 1, truth)
        trial = self._trial(REFERABLE, level, self._truth(truth, level))
        for called in trial.called.values():
            called |= self._turned_away(level)
        return trial

    def as_screened(self, level: Level) -> Trial:
        """The final recommendation: whatever is not cleared as routine. The gate judges this."""
        due = self.parts[0].screener.rules.due(self.truth)
        trial = self._trial(REFERABLE, level, self._truth(due, level))
        for point in Point:
            decided = self._at(level, point)
            ends = np.cumsum([len(each.lacks) for each in decided])
            cleared = map(cleared_at_worst, decided, np.split(trial.truth, ends))
            trial.called[point] = ~np.concatenate(list(cleared))
        return trial

    def with_gaps(
        self, trial: Trial, target: str, level: Level, used: np.ndarray | bool = True
    ) -> Trial:
        """Allow for the scores that an outside model did not give, among the `used` photographs.

        No answer counts as the wrong call, and "ungradable" in place of a score as a positive one.
        """
        screener, units = self.parts[0].screener, self.units[level]
        if not isinstance(screener, OutsideScreener):
            return trial
        silent = any_in(units, used & unanswered(self.probabilities, target))
        rejected = any_in(units, used & np.isneginf(self.probabilities[target]))
        rejected &= self._turned_away(level) | (trial.scores < 0)
        positive = np.where(silent, trial.truth == 0, rejected)
        unranked = silent | rejected | (target in screener.calls_only)
        called = {point: each | positive for point, each in trial.called.items()}
        return replace(trial, scores=np.where(unranked, np.nan, trial.scores), called=called)

    def retaken(self, level: Level) -> np.ndarray:
        """Whether the final recommendation is a retake, at the sensitive point."""
        return np.concatenate([each.recommendations for each in self._at(level)]) == RETAKE

    def finished(self, level: Level) -> np.ndarray:
        return ~self._unfinished[level][self.firsts[level]]

    def _trial(self, target: str, level: Level, truth: np.ndarray) -> Trial:
        firsts = self.firsts[level]
        scores = np.concatenate([each.scores[target] for each in self._at(level)])
        called = {point: scores >= self.thresholds[point][target][firsts] for point in Point}
        return self.with_gaps(Trial(truth, scores, called, self.groups[firsts]), target, level)

    def _truth(self, of_photographs: np.ndarray, level: Level) -> np.ndarray:
        return np.where(self.finished(level), truth_in(self.units[level], of_photographs), np.nan)

    def _turned_away(self, level: Level) -> np.ndarray:
        return np.isin(np.concatenate([each.lacks for each in self._at(level)]), POOR)

    def _at(self, level: Level, point: Point = Point.SENSITIVE) -> list[Decisions]:
        return [decisions[level] for decisions in self._decided[point]]


def _joined(tables: Iterable[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The columns that all have. A fold may have seen no example of a rare target."""
    first, *others = tables
    shared = [name for name in first if all(name in other for other in others)]
    return {name: np.concatenate([each[name] for each in (first, *others)]) for name in shared}


def _unfinished(places: Places, awaited: Collection[tuple[str, ...]]) -> dict[Level, np.ndarray]:
    eyes, visits = {each for each in awaited if each[2]}, {each[:2] for each in awaited}
    rows = list(
        zip(*(c.tolist() for c in (places.patients, places.visits, places.eyes)), strict=True)
    )
    return {
        Level.IMAGE: np.zeros(len(places), bool),
        Level.EYE: np.array([row in eyes for row in rows], bool),
        Level.VISIT: np.array([row[:2] in visits for row in rows], bool),
    }
