"""The steps from an embedding to a recommendation, which the server and bundles share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from methods.decisions.out_of_distribution import OutOfDistributionCheck, is_far_out
from methods.decisions.places import Level, Places
from methods.decisions.recommendations import Decisions, Lack, Point, Rules, Thresholds, recommend
from methods.learners.examples import REFERABLE, UNASSESSABLE, UNGRADABLE
from methods.learners.interface import Model


@dataclass(frozen=True, eq=False)
class Opinions:
    """What a model makes of each of n photographs on its own."""

    probabilities: dict[str, np.ndarray]
    """(n,) for every head."""
    unfamiliarity: np.ndarray
    """(n,) Above 1 is unlike the training data. NaN is a file that could not be read."""

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        probabilities = {name: each[rows] for name, each in self.probabilities.items()}
        return type(self)(probabilities, self.unfamiliarity[rows])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        names = parts[0].probabilities
        return cls(
            {name: np.concatenate([part.probabilities[name] for part in parts]) for name in names},
            np.concatenate([part.unfamiliarity for part in parts]),
        )

    @property
    def lacks(self) -> np.ndarray:
        """(n,) Why each is turned away, as values of `Lack`."""
        absent = np.zeros(len(self.unfamiliarity))
        poor = [self.probabilities.get(name, absent) for name in (UNGRADABLE, UNASSESSABLE)]
        return np.select(
            [np.isnan(self.unfamiliarity), np.maximum(*poor) > 0.5, self.unfamiliarity > 1],
            [Lack.UNREADABLE.value, Lack.UNGRADABLE.value, Lack.UNFAMILIAR.value],
            Lack.NOTHING.value,
        )


@dataclass(frozen=True, eq=False)
class Screener:
    model: Model
    guard: OutOfDistributionCheck
    rules: Rules
    thresholds: Thresholds

    def __post_init__(self) -> None:
        for limits in (self.thresholds[point] for point in Point):
            if REFERABLE not in limits:
                raise ValueError(f"There is no threshold for the target {REFERABLE!r}.")
            if limits.keys() - self.model.heads or not all(0 <= t <= 1 for t in limits.values()):
                raise ValueError("Every threshold needs a head, and must lie between 0 and 1.")

    def look(self, vectors: np.ndarray) -> Opinions:
        """Score (n, d) vectors as the networks give them."""
        return Opinions(self.model.probabilities(vectors), self.guard.unfamiliarity(vectors))

    def unread(self, count: int = 1) -> Opinions:
        """Stand in for files that gave no vector. They meet no threshold, and are never cleared."""
        probabilities = {name: np.full(count, -np.inf) for name in self.model.heads}
        return Opinions(probabilities, np.full(count, np.nan))

    def decide(
        self, opinions: Opinions, places: Places, point: Point = Point.SENSITIVE
    ) -> dict[Level, Decisions]:
        said, far_out = opinions.probabilities, is_far_out(opinions.unfamiliarity)
        return recommend(self.rules, self.thresholds, said, opinions.lacks, places, point, far_out)
