import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from xgboost import XGBClassifier, XGBRegressor

import leanon
import oracles

EXAMPLE = Path(__file__).parents[2] / "examples" / "credit.py"


def test_the_credit_example_shows_each_original_column_once(capsys):
    script = runpy.run_path(str(EXAMPLE))
    printed = capsys.readouterr().out
    model, X, y = script["model"], script["X_test"][:120], script["y_test"][:120].astype(int)
    result = leanon.importance(model, X, y)

    assert set(result.feature_groups) == set(script["table"].columns) - {"Status"}
    assert result.exact
    assert set(result.engines.values()) == {"tree"}
    loss = oracles.log_loss(model)
    assert result.baseline == pytest.approx(-loss(X, y.to_numpy()).mean())
    expected = oracles.brute_force(loss, X, y, result.feature_groups)
    assert oracles.importances(result) == pytest.approx(expected, abs=1e-6)
    for text in ("95% interval", "Baseline neg_log_loss", "Records: Records_no, Records_yes"):
        assert text in printed


def test_importing_leanon_and_its_plugins_imports_no_heavy_library():
    code = "import sys, leanon; leanon.Registry().methods(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    heavy = {"numba", "sklearn", "xgboost", "lightgbm", "catboost", "matplotlib", "dask"}
    assert b"leanon_xgboost" in loaded.split()
    assert heavy.isdisjoint(loaded.decode().split())


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    y = (X["a"] + X["b"] / 2 + rng.normal(size=200) > 0).astype(int)
    return XGBClassifier(n_estimators=10, max_depth=3).fit(X, y), X, y


@pytest.mark.parametrize("options", [{}, {"n_repeats": 2, "random_state": None}])
def test_the_model_the_data_and_the_global_random_state_stay_as_they_were(fitted, options):
    def state():
        model, X, y = fitted
        rng = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((model.get_booster().save_raw(), X.to_dict(), y.to_dict(), rng))

    before = state()
    leanon.importance(*fitted, **options)
    assert state() == before


def test_a_model_that_overwrites_its_input_leaves_the_data_alone():
    def careless(X):
        X *= 2
        return X[:, 0]

    X = np.arange(24.0).reshape(12, 2)
    result = leanon.importance(careless, X, 2 * X[:, 0], n_repeats="exact")
    assert X.tolist() == np.arange(24.0).reshape(12, 2).tolist()
    assert oracles.importances(result) == pytest.approx({0: 8 * X[:, 0].var(), 1: 0})


def test_columns_in_another_order_are_matched_by_name(fitted):
    model, X, y = fitted
    expected = leanon.importance(model, X, y, n_repeats=3).to_frame()
    assert leanon.importance(model, X[["c", "a", "b"]], y, n_repeats=3).to_frame().equals(expected)


def test_nan_and_infinity_that_the_model_accepts_are_accepted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    y = X[:, 0] * X[:, 1]
    X[::7, 0] = np.nan
    model = XGBRegressor(n_estimators=10).fit(X, y)
    X, y = X[:40], y[:40]
    X[1, 0], X[2, 1], X[3, 1] = np.inf, -np.inf, 1e300
    result = leanon.importance(model, X, y)
    expected = oracles.brute_force(oracles.squared_error(model), X, y, result.feature_groups)
    assert set(result.engines.values()) == {"tree"}
    assert oracles.importances(result) == pytest.approx(expected, rel=1e-5)


def test_a_drawn_seed_is_recorded_and_reproduces_the_result(fitted):
    first = leanon.importance(*fitted, n_repeats=2, random_state=None)
    again = leanon.importance(*fitted, n_repeats=2, random_state=first.random_state)
    assert again.to_frame().equals(first.to_frame())
