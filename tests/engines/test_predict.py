"""Models that break ties by the size of their batch, against brute force on whole tables."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

import leanon
import oracles


def by_whole_tables(predict, X, y):
    """The exact importances, from one table for each value of a column."""

    def error(column, value):
        changed = X.copy()
        changed[:, column] = value
        return np.mean((predict(changed) - y) ** 2)

    return {
        j: sum(np.mean(values == each) * error(j, each) for each in np.unique(values))
        - error(j, values)
        for j, values in enumerate(X.T)
    }


def levels(n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(n_rows, 4)).astype(float)
    return X, X[:, 0] + X[:, 1] + rng.normal(size=n_rows)


def explained(model, X, y, n_repeats):
    options = {"scoring": "neg_mean_squared_error", "n_repeats": n_repeats, "random_state": 0}
    return oracles.importances(leanon.importance(model, X, y, **options))


@pytest.mark.parametrize("n_repeats", ["exact", 5])
def test_long_batches_that_change_the_answers_are_not_used(n_repeats):
    X, y = levels(150)

    def plain(X):
        return X[:, 0] + X[:, 1]

    def by_batch(X):
        return plain(X) + (len(X) > 200) * (X[:, 2] == 1)

    expected = explained(plain, X, y, 5) if n_repeats == 5 else by_whole_tables(plain, X, y)
    assert explained(by_batch, X, y, n_repeats) == pytest.approx(expected, abs=1e-12)


def test_tied_neighbours_give_the_importances_of_whole_tables(monkeypatch):
    """With two threads, scikit-learn searches in another order if a batch outnumbers its points."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # or it takes no more than there are cores
    X, y = levels(450)
    model = KNeighborsRegressor(algorithm="brute").fit(X[:300], y[:300])
    with threadpool_limits(2, "openmp"):
        expected = by_whole_tables(model.predict, X[300:], y[300:])
        assert explained(model, X[300:], y[300:], "exact") == pytest.approx(expected, abs=1e-12)
