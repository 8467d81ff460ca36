"""What a model is to learn, and the labelled photographs that it learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from methods.learners.scale import Scale

REFERABLE = "referable"
"""The output that decides referral. Rounds pick and compare by it."""
UNGRADABLE = "quality=ungradable"
UNASSESSABLE = "needs retaking"
"""Gradable, but not in a part that matters, such as the macula."""
URGENT = "urgent finding"


@dataclass(frozen=True)
class Output:
    """A yes or no, or a grade. Its truth is 0 or 1, or the grade's rank; NaN where unknown."""

    name: str
    steps: tuple[str, ...] = ()
    """For a grade, the names of "at least this" for every level above the lowest."""
    within: str = ""
    """A yes/no output without which this one cannot be true. It is learned among those alone."""
    leans_on: str = ""
    """A grade that says how far a photograph is from this output's boundary."""
    sought: bool = False
    """Whether batches look for examples of it."""
    implies: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """For each of its heads, all the other heads that are true whenever that one is."""

    @property
    def heads(self) -> tuple[str, ...]:
        return self.steps or (self.name,)


@dataclass(frozen=True, eq=False)
class Examples:
    """One row for each photograph, in every array."""

    vectors: np.ndarray
    """(n, d) The embeddings. Learners and strategies take them `on` their camera's scale."""
    truth: dict[str, np.ndarray]
    """(n,) for each output."""
    groups: np.ndarray
    """(n,) The patient."""
    representative: np.ndarray
    """(n,) Whether it was drawn at random, and so speaks for the clinic."""

    def __len__(self) -> int:
        return len(self.groups)

    def where(self, rows: np.ndarray | slice) -> Self:
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        truth = {name: values[rows] for name, values in columns.pop("truth").items()}
        return type(self)(truth=truth, **{name: array[rows] for name, array in columns.items()})

    def on(self, scale: Scale) -> Self:
        return replace(self, vectors=scale(self.vectors))

    def knowing(self, output: str) -> Self:
        return self.where(~np.isnan(self.truth[output]))

    def patients(self, output: str) -> tuple[int, int]:
        """How many are positive, in any of their photographs, and how many are negative."""
        positive = set(self.groups[self.truth[output] == 1])
        return len(positive), len(set(self.groups[self.truth[output] == 0]) - positive)


def count_positives(outputs: Sequence[Output], truth: Mapping[str, np.ndarray]) -> dict[str, int]:
    """Count the positive examples of each head that batches look for."""
    return {
        name: int(np.count_nonzero(truth[output.name] > rank))
        for output in outputs
        if output.sought
        for rank, name in enumerate(output.heads)
    }
