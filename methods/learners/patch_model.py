"""The patch-level learner: lesion detectors first, and pooling afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from methods import scipy
from methods.learners.detectors import MEMBERS, Detection, DetectorEnsemble, fit_detectors
from methods.learners.examples import REFERABLE, Examples, Output
from methods.learners.interface import Fit, Model
from methods.learners.patch_features import in_field, patches_of
from methods.learners.scale import Scale
from methods.learners.training_set import RegressionTask, TrainingSet


@dataclass(frozen=True, eq=False)
class PatchHead:
    """Its logit is `slope * score + offset`, for the members' mean score in one `column`."""

    ensemble: DetectorEnsemble
    column: int
    slope: float
    offset: float
    within: str = ""

    def __post_init__(self) -> None:
        columns = range(self.ensemble.bias.shape[1])
        if self.column not in columns or not np.isfinite([self.slope, self.offset]).all():
            raise ValueError("A head needs a column of its ensemble, and a finite calibration.")


class PatchModel(Model[PatchHead]):
    """One ensemble of detectors for all outputs, so that a rare one gains from the common ones."""

    kind = "patches"
    reads_patches = True

    @classmethod
    def fit(cls, training: TrainingSet) -> Fit:
        """A head that the labels cannot teach yet is the starter's, if that has it."""
        starter = training.starter if isinstance(training.starter, cls) else cls({})
        heads = dict(starter.heads)
        conditional = dict(
            zip(heads, scipy.special.expit(starter.logits(training.own.vectors).T), strict=True)
        )
        if not (tasks := list(training.tasks())):
            return Fit.of(cls(heads), conditional)

        start = starter._start_for([output for task in tasks for output in task.outputs])
        ensemble, scores = _cross_fit(training.rows, tasks, start)
        first = 0
        for task in tasks:
            for head in training.calibrate(task, scores[:, first : first + len(task.outputs)]):
                calibration = (head.slope, float(head.offset), head.within)
                heads[head.name] = PatchHead(ensemble, first + head.column, *calibration)
                conditional[head.name] = head.out_of_fold
            first += len(task.outputs)
        return Fit.of(cls(heads), conditional)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        scores = {each: each.scores(vectors).mean(axis=1) for each in self._ensembles()}
        logits = np.empty((len(vectors), len(self.heads)))
        for column, head in zip(logits.T, self.heads.values(), strict=True):
            column[:] = head.slope * scores[head.ensemble][:, head.column] + head.offset
        return logits

    def explain(self, head: str, vector: np.ndarray) -> np.ndarray:
        chosen = self.heads[head]
        detectors, weights = chosen.ensemble.detectors, chosen.ensemble.weights[..., chosen.column]
        by_patch = Detection.of(detectors, patches_of(vector)).by_patch(weights)
        gradient = np.zeros(vector.shape, np.float32)
        gradient[in_field(vector)] = chosen.slope / MEMBERS * (by_patch.T @ detectors)
        return gradient

    def patch_scores(self, head: str, grid: np.ndarray) -> np.ndarray:
        """(rows, columns) What each patch adds to a head's logit, beyond an average patch."""
        return (self.explain(head, grid) * (grid - patches_of(grid).mean(axis=0))).sum(axis=2)

    def unscaled(self, scale: Scale) -> Self:
        return self

    def to_arrays(self) -> dict[str, np.ndarray]:
        """An ensemble's arrays are named by its number, and a head's as "name|within"."""
        ensembles = self._ensembles()
        arrays: dict[str, np.ndarray] = {}
        for number, ensemble in enumerate(ensembles):
            arrays |= {f"{number}.{name}": array for name, array in vars(ensemble).items()}
        for name, head in self.heads.items():
            numbers = [ensembles.index(head.ensemble), head.column, head.slope, head.offset]
            arrays[f"{name}|{head.within}"] = np.array(numbers)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        ensembles: list[DetectorEnsemble] = []
        heads = {}
        try:
            while f"{len(ensembles)}.detectors" in arrays:
                parts = (
                    arrays[f"{len(ensembles)}.{each.name}"] for each in fields(DetectorEnsemble)
                )
                ensembles.append(DetectorEnsemble(*parts))
            for key in sorted(key for key in arrays if not key.endswith(_ENSEMBLE_ARRAYS)):
                name, within = key.split("|")
                number, column, slope, offset = arrays[key].reshape(4).tolist()
                heads[name] = PatchHead(ensembles[int(number)], int(column), slope, offset, within)
        except LookupError as error:
            raise ValueError(f"A head's detectors are missing: {error}") from error
        return cls(heads)

    def _ensembles(self) -> list[DetectorEnsemble]:
        """Usually one. Heads that came from a starter, or from other labels, bring their own."""
        return list(dict.fromkeys(head.ensemble for head in self.heads.values()))

    def _start_for(self, outputs: Sequence[Output]) -> DetectorEnsemble | None:
        """The detectors of `referable`, with weights for these outputs: zero where it has none."""
        if REFERABLE not in self.heads:
            return None
        ensemble = self.heads[REFERABLE].ensemble
        chosen = np.zeros((ensemble.bias.shape[1], len(outputs)), np.float32)
        for column, output in enumerate(outputs):
            if (head := self.heads.get(output.heads[0])) and head.ensemble is ensemble:
                chosen[head.column, column] = 1
        return DetectorEnsemble(
            ensemble.detectors, ensemble.weights @ chosen, ensemble.bias @ chosen
        )


_ENSEMBLE_ARRAYS = tuple(f".{each.name}" for each in fields(DetectorEnsemble))


def _cross_fit(
    rows: Examples, tasks: Sequence[RegressionTask], start: DetectorEnsemble | None
) -> tuple[DetectorEnsemble, np.ndarray]:
    """Fit all the tasks at once, and give (n, outputs) scores that are out of fold.

    Each member leaves out a fifth of the patients, and scores those alone.
    """
    targets = np.hstack([_in_all_rows(task, task.targets, np.nan) for task in tasks])
    importance = np.max([_in_all_rows(task, task.importance, 0) for task in tasks], axis=0)
    grids, learned = rows.vectors, importance > 0
    folds = np.unique(rows.groups, return_inverse=True)[1] % MEMBERS
    by_member = importance[:, None] * (folds[:, None] != np.arange(MEMBERS))
    ensemble = fit_detectors(grids[learned], targets[learned], by_member[learned], start)
    scores = ensemble.scores(grids)
    held_out = scores[np.arange(len(grids)), folds]
    return ensemble, np.where(learned[:, None], held_out, scores.mean(axis=1))


def _in_all_rows(task: RegressionTask, values: np.ndarray, elsewhere: float) -> np.ndarray:
    spread = np.full((len(task.learned), *values.shape[1:]), elsewhere, float)
    spread[task.learned] = values
    return spread
