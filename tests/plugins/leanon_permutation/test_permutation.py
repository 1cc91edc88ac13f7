import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer

import leanon
import oracles
from leanon_permutation.donors import AllRows, Strata

N = 80
RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(N, 2)), RNG.integers(3, size=N)])
Y = X @ [1, 0.5, 1] + RNG.normal(size=N)
MODEL = LinearRegression().fit(X, Y)
run = partial(leanon.importance, MODEL, X, Y)


def own_metric(y, predictions, sample_weight=None):
    return -np.average(np.abs(y - predictions) ** 1.5, weights=sample_weight)


SCORERS = ["neg_mean_squared_error", "r2", make_scorer(own_metric)]


def test_whole_weights_equal_repeated_and_deleted_rows():
    weights, y = RNG.integers(4, size=N), Y > 1
    model, rows = LogisticRegression().fit(X, y), np.repeat(np.arange(N), weights)
    result = leanon.importance(model, X, y, sample_weight=weights, n_repeats="exact")
    groups = {j: [j] for j in range(3)}
    expected = oracles.brute_force(oracles.log_loss(model), X[rows], y[rows], groups)
    assert oracles.importances(result) == pytest.approx(expected)
    assert result.n_rows == np.count_nonzero(weights)


@pytest.mark.parametrize("scoring", SCORERS)
def test_rescaling_the_weights_changes_nothing(scoring):
    weights = np.arange(N) % 4
    one, other = (run(sample_weight=weights * k, scoring=scoring).to_frame() for k in (1, 1e-7))
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize("scoring", SCORERS)
def test_results_depend_on_the_seed_alone(scoring):
    frame = run(scoring=scoring, n_repeats=7, n_jobs=1).to_frame()
    assert frame.equals(run(scoring=scoring, n_repeats=7, n_jobs=3).to_frame())
    assert frame.loc[[1]].equals(run(scoring=scoring, n_repeats=7, features=[1]).to_frame())
    assert not frame.equals(run(scoring=scoring, n_repeats=7, random_state=1).to_frame())


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc", "f1", make_scorer(own_metric)])
def test_both_engines_give_the_same_intervals(scoring):
    y = (Y > 1).astype(int)
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, max_depth=3).fit(X, y)
    fast, slow = (
        leanon.importance(each, X, y, scoring=scoring, n_repeats=4)
        for each in (model, leanon.EstimatorAdapter(model))
    )
    assert (fast.engines[0], slow.engines[0]) == ("tree", "predict")
    pd.testing.assert_frame_equal(fast.to_frame(), slow.to_frame(), rtol=1e-4)


@pytest.mark.parametrize("scoring", SCORERS)
def test_an_unused_feature_gets_exactly_zero(scoring):
    result = leanon.importance(lambda X: X[:, 0], X, Y, scoring=scoring)
    assert result.to_frame().loc[1].tolist() == [0, 0, 0, 0]


def test_auto_is_exact_for_few_values_and_shuffles_the_rest():
    assert run().exact  # a linear model's squared error has a closed form
    result = run(scoring="neg_mean_absolute_error")
    assert result.scores.notna().sum(axis=1).to_dict() == {0: 5, 1: 5, 2: 0}
    assert result.scores.loc[0].mean() == pytest.approx(oracles.importances(result)[0])
    assert not result.exact
    assert run(features=[2], scoring="neg_mean_absolute_error").exact


@pytest.mark.parametrize("keywords", [{}, {"n_repeats": "exact"}, {"scoring": SCORERS[2]}])
def test_intervals_can_be_turned_off_without_changing_the_values(keywords):
    frame = run(intervals=False, **keywords).to_frame()
    assert frame.equals(run(**keywords).to_frame()[["importance"]])


@pytest.mark.parametrize(("size", "n_rows"), [(20, 20), (0.5, 40), (1.0, N), (1000, N)])
def test_max_samples_scores_the_baseline_on_the_rows_that_it_shuffles(size, n_rows):
    seen = []

    def scorer(model, X, y):
        seen.append((X, y))
        return model.score(X, y)

    result = run(max_samples=size, scoring=scorer, intervals=False)
    assert result.n_rows == len(np.unique(seen[0][1])) == n_rows
    assert all(np.array_equal(y, seen[0][1]) for _, y in seen)
    assert result.baseline == MODEL.score(X[np.isin(Y, seen[0][1])], seen[0][1])


def test_max_samples_keeps_within_groups_whole():
    assert run(within=np.arange(N) // 8, max_samples=20).n_rows == 24


def test_a_feature_that_is_constant_within_groups_gets_zero():
    for n_repeats in (3, "exact"):
        importances = oracles.importances(run(within=X[:, 2], n_repeats=n_repeats))
        assert importances[2] == 0 < importances[0]


def test_rows_alone_in_their_group_are_left_out_and_counted():
    groups = np.where(np.arange(N) < 6, -1 - np.arange(N), np.arange(N) // 2)
    result = run(within=groups)
    expected = leanon.importance(MODEL, X[6:], Y[6:], within=groups[6:])
    assert result.to_frame().equals(expected.to_frame())
    assert any(note.endswith("left out: 6.") for note in result.notes)


@pytest.mark.parametrize("weights", [None, np.array([1.0, 5, 2, 1e-3, 3, 1, 2])])
def test_donors_come_up_by_their_weight(weights):
    codes, rng = np.array([0, 1, 0, 1, 1, 0, 0]), np.random.default_rng(0)
    others = (codes[:, None] == codes) & ~np.eye(7, dtype=bool)
    for source, allowed in (Strata(codes, weights), others), (AllRows(7, weights), others | True):
        seen = np.mean([np.eye(7)[source.draw(rng)] for _ in range(3000)], axis=0)
        chances = allowed * (1 if weights is None else weights)
        np.testing.assert_allclose(seen, chances / chances.sum(axis=1)[:, None], atol=0.03)
        assert not seen[~allowed].any()


def test_memory_does_not_grow_with_the_shuffles():
    X = np.random.default_rng(0).normal(size=(20_000, 1))

    def peak(n_repeats):
        tracemalloc.start()
        leanon.importance(lambda X: X[:, 0], X, X[:, 0], scoring="r2", n_repeats=n_repeats)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(240) < 1.5 * peak(60)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n_repeats": 0}, "n_repeats must be"),
        ({"n_repeats": 2.5}, "n_repeats must be"),
        ({"max_samples": 1}, "max_samples must be"),
        ({"max_samples": 1.5}, "max_samples must be"),
        ({"intervals": "no"}, "intervals must be"),
        ({"n_repeats": "exact", "scoring": "r2"}, "mean over rows"),
    ],
)
def test_bad_options_are_refused(keywords, message):
    with pytest.raises(leanon.InputError, match=message):
        run(**keywords)
