"""Replaying the loop on photographs whose labels are all known, by the code that rounds use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, Examples, Output, count_positives
from methods.learners.interface import Learner, Model
from methods.learners.scale import Scale
from methods.selection.batch import Candidates, choose
from methods.selection.pace import worth_retraining
from methods.selection.strategies.registry import RANDOM
from methods.stats.estimates import auroc

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """Both parts are on the pool's `Scale`."""

    pool: Examples
    test: Examples
    seed: tuple[int, int]

    def auroc(self, model: Model) -> float:
        """Measure it for `referable`. A model that cannot tell yet scores one half, like chance."""
        if REFERABLE not in model.heads:
            return 0.5
        test = self.test.knowing(REFERABLE)
        scores = model.only([REFERABLE]).probabilities(test.vectors)[REFERABLE]
        estimate = auroc(test.truth[REFERABLE], scores, test.groups)
        assert estimate, "Every fold is dealt patients of both classes."
        return estimate.value


def folds(examples: Examples, seed: int, prevalence: float | None = None) -> Iterator[Fold]:
    """Deal whole patients into folds, the referable ones evenly. `examples` are not yet scaled.

    With a `prevalence`, referable photographs are dropped from each pool until they are that
    share of it. The test part keeps them all: AUROC does not depend on prevalence.
    """
    rng = np.random.default_rng(seed)
    patients, codes = np.unique(examples.groups, return_inverse=True)
    # The order is: no known answer, negative, positive.
    kinds = np.zeros(len(patients))
    np.maximum.at(kinds, codes, np.nan_to_num(examples.truth[REFERABLE] + 1))
    dealt = np.empty(len(patients), int)
    dealt[np.lexsort([rng.random(len(patients)), kinds])] = np.arange(len(patients)) % FOLDS
    for number in range(FOLDS):
        pool, test = examples.where(dealt[codes] != number), examples.where(dealt[codes] == number)
        if prevalence:
            pool = _thinned(pool, prevalence, rng)
        scale = Scale.of(pool.vectors)
        yield Fold(pool.on(scale), test.on(scale), (seed, number))


def compact(fold: Fold) -> Fold:
    """The same fold in as many dimensions as it has photographs, which replays faster.

    Inner products and distances stay as they were. Strategies see nothing else, and neither does
    a learner that is `rotation_invariant`.
    """
    vectors = np.concatenate([fold.pool.vectors, fold.test.vectors], dtype=np.float64)
    if len(vectors) >= vectors.shape[1]:
        return fold
    root = scipy.linalg.cholesky(vectors @ vectors.T + 1e-9 * np.eye(len(vectors)), lower=True)
    pool, test = np.split(root.astype(np.float32), [len(fold.pool)])
    return Fold(replace(fold.pool, vectors=pool), replace(fold.test, vectors=test), fold.seed)


def replay(
    learner: Learner,
    fold: Fold,
    outputs: Sequence[Output],
    strategy: str,
    batch_size: int,
    lenders: Sequence[Examples] = (),
    *,
    automatic: bool = False,
) -> Iterator[tuple[Examples, Model]]:
    """Yield the labelled examples and their model after each round, until the pool is used up.

    `automatic` rounds pick before they train, and train only when that is `worth_retraining`.
    """
    rng = np.random.default_rng(fold.seed)
    pool = replace(fold.pool, representative=np.zeros(len(fold.pool), bool))
    taken, nothing = np.zeros(len(pool), bool), pool.where(slice(0))
    labelled, model = nothing, fit_best(learner, outputs, nothing, nothing, lenders).fit.model
    picker, learned = model, 0
    while not taken.all():
        free = np.flatnonzero(~taken)
        vectors = pool.vectors[free]
        probabilities = picker.probabilities(vectors) if REFERABLE in picker.heads else {}
        candidates = Candidates(len(free), probabilities, vectors.__getitem__)
        positives = count_positives(outputs, labelled.truth)
        for choice in choose(
            strategy, candidates, labelled.vectors, positives, (batch_size, 0), rng
        ):
            taken[free[choice.row]] = True
            pool.representative[free[choice.row]] = choice.strategy == RANDOM
        if worth_retraining(learned=learned, new=len(labelled) - learned):
            picker, learned = model, len(labelled)
        labelled = pool.where(taken)
        model = fit_best(learner, outputs, labelled, nothing, lenders).fit.model
        picker = picker if automatic else model
        yield labelled, model


def _thinned(pool: Examples, prevalence: float, rng: np.random.Generator) -> Examples:
    positive = np.flatnonzero(pool.truth[REFERABLE] == 1)
    negatives = np.count_nonzero(pool.truth[REFERABLE] == 0)
    kept = max(1, round(negatives * prevalence / (1 - prevalence)))
    return pool.where(np.delete(np.arange(len(pool)), rng.permutation(positive)[kept:]))
