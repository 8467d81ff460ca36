import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from methods import ridge


@pytest.mark.parametrize(("n", "d"), [(30, 50), (60, 8)], ids=["wide", "tall"])
def test_the_shortcut_equals_refitting_without_each_group(n, d, monkeypatch):
    monkeypatch.setattr(ridge, "CHUNK_ROWS", 4)
    rng = np.random.default_rng(0)
    vectors = rng.normal(3, rng.uniform(0.5, 5, d), (n, d))
    targets = vectors[:, :4].sum(axis=1) + rng.normal(size=n)
    groups = rng.integers(n // 3, size=n)
    features = ridge._Standardised(vectors)[:]
    refits = {
        penalty: cross_val_predict(
            Ridge(penalty), features, targets, groups=groups, cv=LeaveOneGroupOut()
        )
        for penalty in d * ridge.PENALTIES_PER_FEATURE
    }
    best = min(refits, key=lambda penalty: np.square(refits[penalty] - targets).sum())

    fit = ridge.fit_ridge(vectors, targets, groups)

    assert fit.penalty == best
    np.testing.assert_allclose(fit.out_of_fold, refits[best])
    np.testing.assert_allclose(
        vectors @ fit.weights + fit.bias, Ridge(best).fit(features, targets).predict(features)
    )


def test_many_rows_are_never_widened_all_at_once():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(40_000, 128)).astype(np.float16)
    tracemalloc.start()
    ridge.fit_ridge(vectors, rng.random(40_000), np.arange(40_000) // 4)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < vectors.size * 8 / 2
