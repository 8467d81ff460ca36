"""Selection in two stages: a quick model's shortlist, rescored by a better model."""

import numpy as np
import pytest

from methods.selection.batch import Candidates, choose
from methods.selection.shortlist import rescore, shortlist
from methods.selection.strategies.registry import STRATEGIES

VECTORS = np.random.default_rng(0).normal(0, 1 / 8, (300, 64)).astype(np.float32)
QUICK = {"referable": np.linspace(0.5, 0, 300)}
BY_UNCERTAINTY = [name for name, each in STRATEGIES.items() if each.needs_model]


def pool(probabilities):
    return Candidates(len(VECTORS), probabilities, VECTORS.__getitem__)


def picks(strategy, candidates, counts, positives=None):
    rng = np.random.default_rng(0)
    return choose(strategy, candidates, VECTORS[:0], positives or {}, counts, rng)


def test_the_shortlist_is_the_most_uncertain_or_else_a_random_sample():
    rng = np.random.default_rng(0)
    assert shortlist(pool(QUICK), 40, rng).tolist() == list(range(40))
    sample = shortlist(pool({}), 40, rng)
    assert len(set(sample)) == 40
    assert sample.max() > 200


def test_the_better_model_decides_among_the_rescored_rows():
    better = np.where(np.arange(60) >= 40, 0.45, 0.01)
    candidates = rescore(pool(QUICK), np.arange(60), {"referable": better})
    rows = [each.row for each in picks("entropy", candidates, (10, 0)) if each.target]
    assert len(rows) == 9
    assert set(rows) <= set(range(40, 60))
    assert QUICK["referable"][0] == 0.5


@pytest.mark.parametrize("strategy", BY_UNCERTAINTY)
def test_the_quick_model_fills_what_too_few_rescored_rows_leave(strategy):
    rescored = np.arange(200, 205)
    candidates = rescore(pool(QUICK), rescored, {"referable": np.full(5, 0.01)})
    rows = [each.row for each in picks(strategy, candidates, (10, 20)) if each.target]
    assert set(rows[:5]) == set(rescored)
    assert len(set(rows)) == 29
    assert max(rows[5:]) < 150


def test_coverage_fills_where_only_a_starter_has_scored():
    scores = {"referable": np.full(12, 0.3), "rare": np.full(12, 0.4)}
    choices = picks("omedal", rescore(pool({}), np.arange(12), scores), (10, 20), {"rare": 0})
    assert {each.row for each in choices if each.target} == set(range(12))
    assert {each.strategy for each in choices[13:]} == {"coverage"}
    assert len({each.row for each in choices}) == 30
    assert np.isfinite([each.score for each in choices if each.strategy != "random"]).all()
