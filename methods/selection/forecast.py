"""How much grading is left until the gate can answer.

Chance decides how many test patients it takes to find the referable ones. The rounds' own quotas
then say how many training photographs are graded meanwhile.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np
import scipy

from methods.selection.batch import RANDOM_SHARE
from methods.selection.quota import Progress, Quota
from methods.stats.estimates import TAIL

MOST_PATIENTS = 10_000_000
PICKED_ODDS = 3
"""The odds that a model's pick finds a referable patient, over those that a random one does."""
STEPS, LARGE_BATCH = 500, 1_000_000

Value = TypeVar("Value")
Other = TypeVar("Other")
QuotaRule = Callable[[int, Progress], Quota]
"""From a batch's size and the labels so far, the quota while test patients are still wanted."""


@dataclass(frozen=True)
class Range(Generic[Value]):
    """The median, and the range that holds 95% of outcomes."""

    value: Value
    low: Value
    high: Value

    def map(self, function: Callable[[Value], Other]) -> "Range[Other]":
        return Range(function(self.value), function(self.low), function(self.high))


@dataclass(frozen=True, eq=False)
class Prevalence:
    """The share of patients who are referable, as (n,) equally likely values."""

    shares: np.ndarray

    @classmethod
    def known(cls, share: float) -> Self:
        return cls(np.array([share]))

    @classmethod
    def measured(cls, referable: int, patients: int) -> Self:
        """The posterior under Jeffreys' prior."""
        quantiles = (np.arange(400) + 0.5) / 400
        return cls(scipy.special.betaincinv(referable + 0.5, patients - referable + 0.5, quantiles))

    def chance(self, referable: int, among: int) -> float:
        """The chance of at least so many `referable` patients."""
        if not 0 < referable <= among:
            return float(referable <= 0)
        return float(scipy.special.betainc(referable, among - referable + 1, self.shares).mean())

    def patients_until(self, referable: int) -> Range[int]:
        """How many patients it takes to find so many who are referable."""
        counts = range(MOST_PATIENTS)
        return Range(
            *(
                bisect_left(counts, sure, key=lambda count: self.chance(referable, count))
                for sure in (0.5, TAIL, 1 - TAIL)
            )
        )


@dataclass(frozen=True)
class Pool:
    """What a camera has that does not count yet."""

    test_patients: int
    graded_ahead: float
    """The share of their photographs that has a label, and waits only for the random order."""
    training_photographs: float
    validation_per_test: float
    """The validation patients who are graded beside each test patient."""
    test_share: float
    training_share: float
    """These two are of patients who are yet to be imported."""


@dataclass(frozen=True)
class Effort:
    photographs_per_patient: float
    held_out_readings: float
    training_readings: float
    """These two are for one photograph, with second reads, adjudications and checks."""
    seconds_per_reading: float


@dataclass(frozen=True)
class Forecast:
    """What is left, if the patients that the pool lacks are imported."""

    test_patients: Range[int]
    photographs: Range[int]
    """In training and validation too."""
    readings: Range[int]
    hours: Range[float]
    chance: float
    """That the pool holds enough referable test patients."""
    patients_to_import: Range[int] | None
    """None where the pool may be short and no new patient would go to test."""


def forecast(
    referable_patients: int,
    prevalence: Prevalence,
    pool: Pool,
    effort: Effort,
    quota: QuotaRule,
    progress: Progress,
) -> Forecast:
    """What it takes to find so many more `referable_patients` on the test side."""
    patients = prevalence.patients_until(referable_patients)
    size, typical = effort.photographs_per_patient, float(np.median(prevalence.shares))

    def to_import(tested: int) -> int:
        lacking = max(tested - pool.test_patients, 0)
        return math.ceil(lacking / pool.test_share) if pool.test_share else 0

    def photographs(tested: int) -> tuple[float, float]:
        """Those that are held out, and those in training."""
        unread = tested - pool.graded_ahead * min(tested, pool.test_patients)
        held_out = unread * size * (1 + pool.validation_per_test)
        available = pool.training_photographs + to_import(tested) * pool.training_share * size
        return held_out, min(_training_beside(held_out, typical, size, quota, progress), available)

    graded = patients.map(photographs)
    costs = (effort.held_out_readings, effort.training_readings)
    readings = graded.map(lambda counts: round(np.dot(counts, costs)))
    importing_helps = pool.test_share or patients.high <= pool.test_patients
    return Forecast(
        test_patients=patients,
        photographs=graded.map(lambda counts: round(sum(counts))),
        readings=readings,
        hours=readings.map(lambda count: count * effort.seconds_per_reading / 3600),
        chance=prevalence.chance(referable_patients, pool.test_patients),
        patients_to_import=patients.map(to_import) if importing_helps else None,
    )


def _training_beside(
    held_out: float, prevalence: float, size: float, quota: QuotaRule, start: Progress
) -> float:
    """The training photographs that rounds queue beside so many `held_out` ones."""
    among_picks = PICKED_ODDS * prevalence / (1 + (PICKED_ODDS - 1) * prevalence)
    total, random, referable = 0.0, float(start.random_training), float(start.referable_training)
    for _ in range(STEPS):
        batch = quota(LARGE_BATCH, Progress(0, int(referable), int(random)))
        scale = held_out / STEPS / max(batch.held_out, 1)
        visits = batch.random_training * scale
        others = (LARGE_BATCH - batch.held_out) * scale - visits
        total += visits + others
        random += visits + others * RANDOM_SHARE
        referable += prevalence * (visits / size + others * RANDOM_SHARE)
        referable += among_picks * others * (1 - RANDOM_SHARE)
    return total
