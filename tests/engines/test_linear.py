"""A linear model's score is updated, and that changes no number."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model as linear

import leanon

N = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 4)) * (RNG.random((N, 4)) < [1, 1, 0.5, 0.02])
SIGNAL = X @ [2, 1, 0, 3] + RNG.normal(size=N)
THREE = np.digitize(SIGNAL, [-1, 1])
CASES = {
    "ridge": (linear.Ridge(), SIGNAL, True),
    "two outputs": (linear.LinearRegression(), np.column_stack([SIGNAL, X[:, 2]]), True),
    "logistic": (linear.LogisticRegression(), SIGNAL > 0, True),
    "softmax": (linear.LogisticRegression(), THREE, True),
    "one against the rest": (
        linear.SGDClassifier("log_loss", alpha=1, random_state=0),
        THREE,
        False,
    ),
    "exponential link": (linear.PoissonRegressor(), THREE, False),
}


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_matrix])
@pytest.mark.parametrize("n_repeats", ["exact", 3])
@pytest.mark.parametrize("name", CASES)
def test_the_numbers_are_those_of_the_models_own_predictions(name, n_repeats, form, monkeypatch):
    model, y, is_updated = CASES[name]
    table, asked = form(X), []
    response = "predict_proba" if hasattr(model.fit(table, y), "predict_proba") else "predict"
    own = getattr(model, response)
    options = {"n_repeats": n_repeats, "feature_groups": {"pair": [1, 2]}}

    class Opaque(leanon.EstimatorAdapter):
        """Any adapter but ours may change the answer, so it is always asked."""

    expected = leanon.importance(Opaque(model), table, y, **options).to_frame()
    monkeypatch.setattr(type(model), response, lambda _, X: asked.append(X.shape[0]) or own(X))
    found = leanon.importance(model, table, y, **options).to_frame()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-13)
    assert (max(asked) <= N + 1) == is_updated


@pytest.mark.parametrize(
    "model", [linear.Lasso(0.3), linear.SGDClassifier("log_loss", penalty="l1", alpha=0.1)]
)
def test_a_slope_of_zero_gets_exactly_zero(model):
    y = (SIGNAL > 0) * 4
    model.set_params(random_state=0).fit(X, y)
    assert np.ravel(model.coef_)[2] == 0
    assert not leanon.importance(model, X, y).to_frame().loc[2].any()


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_squared_error_is_exact_by_default_and_equals_the_models_own_pairs(n_outputs):
    rng, n = np.random.default_rng(0), 70
    X = pd.DataFrame(rng.normal(size=(n, 4)) + 50, columns=list("abcd")).assign(same=0.1)
    y = np.squeeze(X[["a", "b"]].to_numpy()[:, :n_outputs] * 2 + rng.normal(size=(n, n_outputs)))
    model, weights, by = (
        linear.LinearRegression().fit(X[:40], y[:40]),
        rng.exponential(size=n),
        np.arange(n) % 3,
    )
    shared = {"sample_weight": weights, "feature_groups": {"pair": ["b", "d"]}}
    asked = {"n_repeats": "exact", "scoring": "neg_mean_squared_error", **shared}
    ours = leanon.importance(model, X, y, **shared)
    theirs = leanon.importance(lambda X: model.predict(X), X, y, **asked)
    assert ours.exact
    assert ours.to_frame().loc["same", "importance"] == 0
    pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame(), rtol=1e-8)
    ours = leanon.importance_by(model, X, y, by=by, **shared)
    theirs = leanon.importance_by(lambda X: model.predict(X), X, y, by=by, **asked)
    for label, result in ours.results.items():
        pd.testing.assert_frame_equal(
            result.to_frame(), theirs.results[label].to_frame(), rtol=1e-8
        )
