"""Making up a batch around whichever strategy: a random share, every target, and no waste."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from methods.learners.examples import REFERABLE, UNGRADABLE
from methods.selection.strategies.distances import distances, distances_in_chunks
from methods.selection.strategies.pool import Pool
from methods.selection.strategies.registry import COLD_START, RANDOM, STRATEGIES
from methods.selection.uncertainty import entropy

RANDOM_SHARE = 0.1
"""Calibration rests on these, and they find what the model is sure of and wrong about."""
OTHER_TARGETS_SHARE = 0.1
NEAR_COPY = 0.5
"""A distance on the camera's `Scale`, where unrelated photographs are about 1.4 apart."""
SAMPLE = 2000
"""How many random candidates are shown to a strategy that asks for no shortlist."""
SPARE = 1000
"""How many more are fetched than a strategy asks for, to stand in for near-copies."""
BLOCK = 128


@dataclass(frozen=True, eq=False)
class Candidates:
    """A pool of any size. Only a bounded number of its vectors is ever fetched."""

    size: int
    probabilities: Mapping[str, np.ndarray]
    """(size,) for each head of the model, and NaN where no model has scored. Empty without one."""
    fetch: Callable[[np.ndarray], np.ndarray]
    """Row numbers to their vectors, on the camera's `Scale`."""
    rescored: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows that a better model has scored. Picks by uncertainty come from these first."""


@dataclass(frozen=True)
class Choice:
    row: int
    strategy: str
    target: str = ""
    """The head whose uncertainty it was picked for, if any."""
    score: float | None = None


def choose(
    strategy: str,
    candidates: Candidates,
    known: np.ndarray,
    positives: Mapping[str, int],
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> list[Choice]:
    """A batch and then its reserve, of `counts` distinct rows or as many as there are.

    `known` (m, d) is what is labelled or on its way to it. `positives` counts the examples so far
    of each head that is sought: the fewer it has, the likelier it is to get a place.
    """
    count, reserve = min(counts[0], candidates.size), counts[1]
    shuffled = rng.permutation(candidates.size)
    if strategy == RANDOM:
        return [Choice(row, RANDOM) for row in shuffled[: count + reserve].tolist()]
    if STRATEGIES[strategy].needs_model and REFERABLE not in candidates.probabilities:
        strategy = COLD_START
    target = REFERABLE if STRATEGIES[strategy].needs_model else ""

    drawn, rest = np.split(shuffled, [_places(RANDOM_SHARE, count, rng)])
    others = _other_targets(candidates, positives, _places(OTHER_TARGETS_SHARE, count, rng), rng)
    queues = {name: by_uncertainty(candidates, rest, name)[: BLOCK + count] for name in others}
    wanted = count + reserve + (STRATEGIES[strategy].shortlist(max(counts)) or SAMPLE)
    queue = by_uncertainty(candidates, rest, target)
    rescored, fallback = queue[np.isin(queue, candidates.rescored) & bool(target)], strategy
    if len(queue) < len(rest):  # Only the rescored rows have probabilities.
        queue, fallback = by_uncertainty(candidates, rest, ""), COLD_START
    queue = queue[: wanted + SPARE]
    # The queue is seldom needed behind rescored rows, and fetching it reads most of a pool's files.
    first = rescored if len(rescored) else queue
    batch = _Batch(candidates, np.concatenate([drawn, first, *queues.values()]), known)

    for row in drawn.tolist():
        batch.add(Choice(row, RANDOM))
    for name, places in others.items():
        for row in batch.worthwhile(queues[name], places).tolist():
            bits = float(entropy(candidates.probabilities[name][row]))
            batch.add(Choice(row, "entropy", name, bits))
    for total in count, count + reserve:
        batch.fill(total, strategy, rescored, rng, last_resort=False)
        batch.fill(total, fallback, queue, rng, last_resort=True)
    return batch.choices


def _places(share: float, count: int, rng: np.random.Generator) -> int:
    """Rounded at random, so that small batches keep the share on average."""
    return int(share * count + rng.random())


def _other_targets(
    candidates: Candidates, positives: Mapping[str, int], places: int, rng: np.random.Generator
) -> Counter[str]:
    names = sorted(positives.keys() & candidates.probabilities.keys() - {REFERABLE})
    if not names:
        return Counter()
    need = 1 / (1 + np.array([positives[name] for name in names]))
    return Counter(rng.choice(names, places, p=need / need.sum()).tolist())


def by_uncertainty(candidates: Candidates, rows: np.ndarray, head: str) -> np.ndarray:
    """Those of these rows that the head has scored, the most uncertain first.

    Rescored rows come before the others, and rows that look ungradable come last.
    """
    rank = np.zeros(len(rows))
    if head:
        rows = rows[~np.isnan(candidates.probabilities[head][rows])]
        rank = -entropy(candidates.probabilities[head][rows])
        rank -= 2 * np.isin(rows, candidates.rescored)
    rank += 4 * _ungradable(candidates, rows)
    return rows[np.argsort(rank, kind="stable")]


def _ungradable(candidates: Candidates, rows: np.ndarray) -> np.ndarray:
    if UNGRADABLE not in candidates.probabilities:
        return np.zeros(len(rows), bool)
    return candidates.probabilities[UNGRADABLE][rows] > 0.5


class _Batch:
    """The choices so far, and the vectors of all the rows that may yet be chosen."""

    def __init__(self, candidates: Candidates, rows: np.ndarray, known: np.ndarray) -> None:
        self.choices: list[Choice] = []
        self._candidates, self._known, self._rows = candidates, known, np.unique(rows)
        self._vectors = candidates.fetch(self._rows)

    def add(self, choice: Choice) -> None:
        self.choices.append(choice)

    def fill(
        self,
        total: int,
        strategy: str,
        queue: np.ndarray,
        rng: np.random.Generator,
        *,
        last_resort: bool,
    ) -> None:
        """Let the strategy pick from the head of the queue, until there are `total` choices."""
        if (places := total - len(self.choices)) <= 0 or not len(queue):
            return
        self._fetch(queue)
        method = STRATEGIES[strategy]
        rows = self.worthwhile(queue, method.shortlist(places) or SAMPLE)
        if last_resort:
            # Even a near-copy is better than a grader with nothing to do.
            spare = self.free(queue[~np.isin(queue, rows)])
            rows = np.append(rows, spare[: max(0, places - len(rows))])
        target = REFERABLE if method.needs_model else ""
        probabilities = self._candidates.probabilities[target][rows] if target else None
        picks = method(Pool(self.vectors(rows), probabilities, self.known()), places, rng)
        for row, score in zip(rows[picks.indices].tolist(), picks.scores.tolist(), strict=True):
            self.add(Choice(row, strategy, target, score))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._vectors[self._rows.searchsorted(rows)]

    def known(self) -> np.ndarray:
        return np.concatenate([self._known, self.vectors(self._chosen())])

    def free(self, rows: np.ndarray) -> np.ndarray:
        return rows[~np.isin(rows, self._chosen())]

    def worthwhile(self, queue: np.ndarray, count: int) -> np.ndarray:
        """The first so many that look gradable, and repeat nothing known or ahead of them."""
        queue, known = self.free(queue[~_ungradable(self._candidates, queue)]), self.known()
        kept = queue[:0]
        while len(kept) < count and len(queue):
            block, queue = np.split(queue, [min(BLOCK, count)])
            vectors = self.vectors(block)
            repeats = np.tril(distances(vectors, vectors) < NEAR_COPY, -1).any(axis=1)
            for others in known, self.vectors(kept):
                for chunk in distances_in_chunks(vectors, others):
                    repeats |= chunk.min(axis=1) < NEAR_COPY
            kept = np.append(kept, block[~repeats])
        return kept[:count]

    def _fetch(self, rows: np.ndarray) -> None:
        if len(lacking := np.setdiff1d(rows, self._rows)):
            places = self._rows.searchsorted(lacking)
            self._vectors = np.insert(
                self._vectors, places, self._candidates.fetch(lacking), axis=0
            )
            self._rows = np.insert(self._rows, places, lacking)

    def _chosen(self) -> np.ndarray:
        return np.array([choice.row for choice in self.choices], np.intp)
