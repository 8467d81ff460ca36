"""What a learner is given: which photographs teach each output, and which calibrate it.

The rules about unanswered questions, branches, borrowed labels and calibration are here, so that
every learner follows them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from methods import scipy
from methods.learners.calibration import clinic_weights, fit_sigmoids
from methods.learners.examples import Examples, Output

if TYPE_CHECKING:
    from methods.learners.interface import Model

LEAN = 0.5
"""The share that a grade has in the regression target of an output that leans on it."""
BORROWED_WEIGHT = 0.25
"""The weight of another camera's photograph, where one of the camera's own has a weight of 1."""


@dataclass(frozen=True, eq=False)
class RegressionTask:
    """Some k outputs that are known of the same photographs, and can be fitted together."""

    outputs: list[Output]
    known: np.ndarray
    """(n,) Whether a row of the training set has these answers."""
    learned: np.ndarray
    """(n,) Whether it is one of the m rows to learn from. Validation rows never are."""
    targets: np.ndarray
    """(m, k) What to fit, from 0 to 1."""
    groups: np.ndarray
    """(m,) The rows to leave out together for out-of-fold scores. There are at least two groups."""
    importance: np.ndarray
    """(m,) The weight of each row in the loss."""


@dataclass(frozen=True, eq=False)
class CalibratedHead:
    """Its logit is `slope * score + offset`, for the scores in one `column` of a task."""

    name: str
    within: str
    column: int
    slope: float
    offset: float
    out_of_fold: np.ndarray
    """Its probabilities of the camera's own training photographs, given what it is `within`."""


class TrainingSet:
    """A camera's training and validation examples and its lenders', joined as n `rows`.

    Without `learn_own`, the camera's own examples only calibrate. A `tuned` network has seen the
    training labels, which flatters even out-of-fold scores, so then validation alone calibrates.
    A `starter` is a model from elsewhere to build on, of the same kind and for the same embeddings.
    """

    def __init__(
        self,
        outputs: Sequence[Output],
        own: Examples,
        validation: Examples,
        lenders: Sequence[Examples] = (),
        *,
        learn_own: bool = True,
        tuned: bool = False,
        starter: "Model[Any] | None" = None,
    ) -> None:
        self.own, self.starter = own, starter
        parts = [own, validation, *lenders]
        part = np.repeat(np.arange(len(parts)), [len(each) for each in parts])
        self.outputs, self.rows, self.tuned = outputs, join_examples(parts), tuned
        self.lender_indicators = part[:, None] == np.arange(2, len(parts))
        """(n, lenders) Whether a row is from that lender."""
        self._is_own, is_validation, is_borrowed = part == 0, part == 1, part > 1
        self._importance = self._is_own * float(learn_own) + is_borrowed * BORROWED_WEIGHT
        self._calibrates = is_validation | (not tuned)
        self._representative = self.rows.representative & ~is_borrowed

    def tasks(self) -> Iterator[RegressionTask]:
        """Yield the tasks. An output of which only one answer has been seen is in none of them."""
        for outputs, known in _by_known_rows(self.outputs, self.rows, self._importance > 0):
            learned = known & (self._importance > 0)
            targets = np.column_stack([self._target(output)[learned] for output in outputs])
            # Two fields of an eye are near twins, so patients are left out whole where they can be.
            patients = self.rows.groups[learned]
            groups = patients if len(set(patients)) > 1 else np.arange(len(patients))
            yield RegressionTask(
                outputs, known, learned, targets, groups, self._importance[learned]
            )

    def calibrate(self, task: RegressionTask, scores: np.ndarray) -> Iterator[CalibratedHead]:
        """Fit the task's heads to (n, k) scores, which must be out of fold for the learned rows."""
        rows = task.known & self._calibrates
        weights = clinic_weights(self._representative[rows])
        for column, output in enumerate(task.outputs):
            at_least = self.rows.truth[output.name][rows, None] > np.arange(len(output.heads))
            slope, offsets = fit_sigmoids(scores[rows, column], at_least, weights)
            for name, offset in zip(output.heads, offsets, strict=True):
                out_of_fold = scipy.special.expit(slope * scores[self._is_own, column] + offset)
                yield CalibratedHead(name, output.within, column, slope, offset, out_of_fold)

    def _target(self, output: Output) -> np.ndarray:
        target = self.rows.truth[output.name] / len(output.heads)
        if grade := next((other for other in self.outputs if other.name == output.leans_on), None):
            severity = self._target(grade)
            return np.where(np.isnan(severity), target, (1 - LEAN) * target + LEAN * severity)
        return target


def join_examples(parts: Sequence[Examples]) -> Examples:
    return Examples(
        vectors=np.concatenate([part.vectors for part in parts]),
        truth={name: np.concatenate([p.truth[name] for p in parts]) for name in parts[0].truth},
        groups=np.concatenate([part.groups for part in parts]),
        representative=np.concatenate([part.representative for part in parts]),
    )


def _by_known_rows(
    outputs: Sequence[Output], rows: Examples, learnable: np.ndarray
) -> Iterator[tuple[list[Output], np.ndarray]]:
    """Group the outputs that can be learned by the (n,) mask of rows where they are known."""
    alike = defaultdict(list)
    for output in outputs:
        known = ~np.isnan(rows.truth[output.name])
        if output.within:
            branch = known & (rows.truth[output.within] == 1)
            if _varies(rows.truth[output.name][branch & learnable]):
                known = branch
            else:  # Every abnormal photograph may have it, so far. The normal ones then teach it.
                output = replace(output, within="")
        if _varies(rows.truth[output.name][known & learnable]):
            alike[known.tobytes()].append(output)
    return ((each, np.frombuffer(known, bool)) for known, each in alike.items())


def _varies(answers: np.ndarray) -> bool:
    return len(np.unique(answers)) > 1
