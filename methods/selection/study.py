"""A whole study on simulated patients: every reading, from the first batch to the gate's answer.

The patients are drawn again and again from real ones, with the scores that a model gave them out
of fold. That model does not learn any further. Quotas, thresholds and the gate are those of rounds.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from methods.decisions.gate import Criteria, Judgement, Verdict, judge, referable_patients_wanted
from methods.decisions.places import Level, Places, any_in, first_rows, highest_in, truth_in
from methods.decisions.recommendations import Point, Rules
from methods.decisions.second_reads import has_a_say
from methods.decisions.thresholds import (
    EVEN_ODDS,
    allowing_for_picks,
    consistent_points,
    fit_points,
    threshold_for_sensitivity,
)
from methods.learners.examples import REFERABLE
from methods.selection.batch import RANDOM_SHARE
from methods.selection.quota import Progress, Quota, quota_for_gate, quota_for_goal
from methods.stats.estimates import TAIL, Estimate

PICKING_NOISE = 1.5
"""In logits: how far the earlier model that picked a photograph differs from the final one."""


class Part(StrEnum):
    TRAINING = "training"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True, eq=False)
class Clinic:
    """Real photographs to draw patients from. Each array is (n,), in order of patient."""

    scores: np.ndarray
    """The probability of `referable`, by a model that never saw the patient."""
    truth: np.ndarray
    """0, 1 or NaN."""
    turned_away: np.ndarray
    patients: np.ndarray
    """Numbered from 0, in order."""
    sides: np.ndarray
    """The eye, as text. A photograph without one is an eye of its own."""
    chances: np.ndarray
    """(patients,) Each one's chance of being drawn."""

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        truth: np.ndarray,
        groups: np.ndarray,
        sides: np.ndarray,
        turned_away: np.ndarray | None = None,
    ) -> Self:
        order = groups.argsort(kind="stable")
        names, patients = np.unique(groups[order], return_inverse=True)
        away = np.zeros(len(order), bool) if turned_away is None else turned_away[order]
        chances = np.full(len(names), 1 / len(names))
        return cls(scores[order], truth[order], away, patients, sides[order], chances)

    def at_prevalence(self, prevalence: float) -> Self:
        """With this share of patients referable, and the scores calibrated to that."""
        sick = any_in(self.patients, self.truth == 1)
        chances = np.where(sick, prevalence / sick.sum(), (1 - prevalence) / (~sick).sum())
        before, after = (
            scipy.special.logit(np.average(self.truth == 1, weights=each[self.patients]))
            for each in (self.chances, chances)
        )
        scores = scipy.special.expit(scipy.special.logit(self.scores) + after - before)
        return replace(self, scores=scores, chances=chances)

    @property
    def prevalence(self) -> float:
        return float(self.chances @ any_in(self.patients, self.truth == 1))

    @cached_property
    def eyes(self) -> np.ndarray:
        return _places(self.patients, self.sides).units(Level.EYE)

    def accuracy(self, threshold: float) -> tuple[float, float]:
        """The true sensitivity and specificity per eye, among all who could be drawn."""
        referred = any_in(self.eyes, (self.scores >= threshold) | self.turned_away)
        truth = truth_in(self.eyes, self.truth)
        weights = self.chances[self.patients[first_rows(self.eyes)]]
        return (
            float(np.average(referred, weights=weights * (truth == 1))),
            float(np.average(~referred, weights=weights * (truth == 0))),
        )


@dataclass(frozen=True)
class Design:
    """A project's settings, and its graders."""

    criteria: Criteria
    aimed_sensitivity: float
    aimed_specificity: float
    batch_size: int
    held_out_share: float
    held_out_goal: int | None
    validation_share: float
    test_share: float
    patients: int
    """In the pool."""
    grader_error: float
    """The chance that a grader is wrong about `referable`. The adjudicator never is."""
    second_read_on_doubt: bool = False
    """Whether a training photograph is read again only if the model disagrees with its grade."""


@dataclass(frozen=True, eq=False)
class GradedEyes:
    """The graded test eyes. Each array is (m,)."""

    reference: np.ndarray
    scores: np.ndarray
    turned_away: np.ndarray
    patients: np.ndarray

    def judged(self, criteria: Criteria, threshold: float) -> Judgement:
        cleared = (self.scores < threshold) & ~self.turned_away
        return judge(criteria, self.reference, cleared, self.patients)


class Study:
    """One pool of patients in their random order, and how far its grading has come."""

    def __init__(self, clinic: Clinic, design: Design, seed: int) -> None:
        self.clinic, self.design, rng = clinic, design, np.random.default_rng(seed)
        drawn = rng.choice(len(clinic.chances), design.patients, p=clinic.chances)
        sizes = np.bincount(clinic.patients)[drawn]
        self.patients = np.repeat(np.arange(design.patients), sizes)
        within = np.arange(len(self.patients)) - (sizes.cumsum() - sizes)[self.patients]
        self.originals = first_rows(clinic.patients)[drawn][self.patients] + within
        self.scores = clinic.scores[self.originals]

        lots = rng.random(design.patients)[self.patients]
        test, held_out = (
            lots < design.test_share,
            lots < design.test_share + design.validation_share,
        )
        self.parts = {Part.TRAINING: ~held_out, Part.VALIDATION: held_out & ~test, Part.TEST: test}
        self.reference, self.costs = self._read(rng)

        training = np.flatnonzero(~held_out)
        doubt = scipy.special.logit(self.scores[training]) + rng.normal(
            0, PICKING_NOISE, len(training)
        )
        self._queues = {
            "held_out": np.flatnonzero(test if design.held_out_goal is None else held_out),
            "random_visits": training,
            "random": rng.permutation(training),
            "picks": training[np.abs(doubt).argsort()],
        }
        self.graded, self.random = np.zeros((2, len(self.patients)), bool)
        self.judgement: Judgement | None = None
        self._sick = np.flatnonzero(self.reference == 1)

    def _read(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The label that each photograph would get, and the readings that it would take."""
        truth = self.clinic.truth[self.originals]
        wrong = rng.random((2, len(truth))) < self.design.grader_error
        first, second = np.where(wrong, 1 - truth, truth)
        disputed = (wrong[0] != wrong[1]) & ~np.isnan(truth)
        reference, costs = np.where(disputed, truth, second), 2 + disputed
        if self.design.second_read_on_doubt:
            clinic, aim = self.clinic, self.design.aimed_sensitivity
            threshold = threshold_for_sensitivity(clinic.scores, clinic.truth == 1, aim)
            heard = has_a_say(self.scores, threshold) & ~clinic.turned_away[self.originals]
            stands = self.parts[Part.TRAINING] & heard & (first == (self.scores >= EVEN_ODDS))
            return np.where(stands, first, reference), np.where(stands, 1, costs)
        return reference, costs

    def run_round(self) -> bool:
        """Grade a batch, and say whether it had any held-out visit."""
        quota = self.quota()
        held_out = self._grade("held_out", quota.held_out, whole_visits=True)
        count = self.design.batch_size - min(quota.held_out, held_out)
        self._grade("random_visits", quota.random_training, whole_visits=True)
        count -= quota.random_training
        count -= self._grade("random", round(RANDOM_SHARE * count))
        self._grade("picks", count)
        return bool(held_out)

    def quota(self) -> Quota:
        design, training = self.design, self.parts[Part.TRAINING]
        sick = self._sick[self.graded[self._sick]]
        progress = Progress(
            referable_held_out=len(np.unique(self.patients[sick[~training[sick]]])),
            referable_training=len(np.unique(self.patients[sick[training[sick]]])),
            random_training=int(np.count_nonzero(self.random & training)),
        )
        batch = (design.batch_size, design.held_out_share)
        if design.held_out_goal is None:
            wanted = referable_patients_wanted(design.criteria, self.judgement)
            return quota_for_gate(*batch, wanted, progress)
        return quota_for_goal(*batch, design.held_out_goal, progress)

    def _grade(self, way: str, count: int, *, whole_visits: bool = False) -> int:
        """Grade the next `count` of a queue that are not graded yet, and say how many that was."""
        queue, taken, last = self._queues[way], 0, -1
        for place, row in enumerate(queue):
            if taken >= count and not (whole_visits and self.patients[row] == last):
                self._queues[way] = queue[place:]
                return taken
            taken += not self.graded[row]
            self.graded[row], last = True, self.patients[row]
            self.random[row] |= way != "picks"
        self._queues[way] = queue[:0]
        return taken

    @property
    def can_be_judged(self) -> bool:
        """Whether test has the fewest referable patients on which a model can pass."""
        sick = self._sick[self.graded[self._sick] & self.parts[Part.TEST][self._sick]]
        return len(np.unique(self.patients[sick])) >= self.design.criteria.referable_patients

    def readings(self) -> Counter[Part]:
        """Those spent so far, with second reads and adjudications."""
        return Counter(
            {part: int(self.costs[rows & self.graded].sum()) for part, rows in self.parts.items()}
        )

    def threshold(self) -> float:
        """The sensitive point, as a round would fit it to today's labels."""
        rows, design, rules = self.graded & ~self.parts[Part.TEST], self.design, Rules()
        labels = (rules, self.scores[rows], self.reference[rows], self._places(rows))
        points = fit_points(
            *labels, sensitivity=design.aimed_sensitivity, specificity=design.aimed_specificity
        )
        points[Point.SENSITIVE] = allowing_for_picks(
            *labels,
            self.random[rows],
            points[Point.SENSITIVE],
            least_specificity=design.criteria.specificity,
        )
        return consistent_points(rules, {REFERABLE: points})[Point.SENSITIVE][REFERABLE].threshold

    def test_eyes(self) -> GradedEyes:
        rows = self.graded & self.parts[Part.TEST]
        eyes = self._places(rows).units(Level.EYE)
        return GradedEyes(
            reference=truth_in(eyes, self.reference[rows]),
            scores=highest_in(eyes, self.scores[rows]),
            turned_away=any_in(eyes, self.clinic.turned_away[self.originals[rows]]),
            patients=self.patients[rows][first_rows(eyes)],
        )

    def _places(self, rows: np.ndarray) -> Places:
        return _places(self.patients[rows], self.clinic.sides[self.originals[rows]])

    def ask_gate(self, threshold: float | None = None) -> Verdict:
        """Judge the model at this `threshold`, or else at the one that a round would fit."""
        threshold = self.threshold() if threshold is None else threshold
        self.judgement = self.test_eyes().judged(self.design.criteria, threshold)
        return self.judgement.verdict

    def run_until_answer(self, threshold: float | None = None) -> Verdict:
        """Run rounds until the gate passes or fails the model, or no more patients are drawn.

        The gate is first asked when it has its fewest referable patients, then after every round.
        """
        while True:
            verdict = self.ask_gate(threshold) if self.can_be_judged else Verdict.MORE
            if verdict != Verdict.MORE or not self.run_round():
                return verdict


def spread(values: Sequence[float]) -> Estimate:
    """The mean of a figure over studies, and the range in which 95% of them lie."""
    low, high = np.quantile(values, [TAIL, 1 - TAIL]).tolist()
    return Estimate(float(np.mean(values)), low, high, len(values))


def _places(patients: np.ndarray, sides: np.ndarray) -> Places:
    nothing = np.full(len(patients), "")
    return Places(patients.astype(str), nothing, sides, nothing)
