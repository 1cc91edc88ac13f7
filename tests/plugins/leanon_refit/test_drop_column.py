import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

import leanon
import oracles

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 3))
LEVELS = RNG.integers(3, size=240)
Y = X @ [2, 1, 0] + LEVELS + RNG.normal(size=240)
FRAME = pd.DataFrame(X, columns=list("abc")).assign(kind=np.array(list("xyz"))[LEVELS])
FRAME.loc[[0, 150], "a"] = np.nan


def dropped(model, X=X, y=Y, **keywords):
    model = model.fit(X[:120], y[:120]) if hasattr(model, "fit") else model
    train = X[:120], y[:120]
    return leanon.importance(model, X[120:], y[120:], method="drop_column", train=train, **keywords)


def score(model, X, y=Y, scoring="neg_mean_squared_error"):
    return get_scorer(scoring)(clone(model).fit(X[:120], y[:120]), X[120:], y[120:])


def by_name(numbers=("a", "b", "c"), kinds=("kind",), last=None):
    steps = make_pipeline(SimpleImputer(), last or StandardScaler())
    parts = (steps, list(numbers)), (OneHotEncoder(), list(kinds))
    return make_pipeline(make_column_transformer(*parts), Ridge())


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(fit_intercept=False),
        RandomForestRegressor(5, max_features=1, random_state=0),
        make_pipeline(StandardScaler(), Ridge()),
    ],
)
def test_it_equals_a_fit_without_the_column(model):
    expected = {j: score(model, X) - score(model, np.delete(X, j, 1)) for j in range(3)}
    assert oracles.importances(dropped(model)) == pytest.approx(expected)


@pytest.mark.parametrize("weights", [np.ones(120), np.linspace(0.5, 3, 120)])
def test_the_interval_is_paired_by_row(weights):
    losses = [
        oracles.squared_error(Ridge().fit(each[:120], Y[:120]))(each[120:], Y[120:])
        for each in (X, X[:, 1:])
    ]
    rises, p = losses[1] - losses[0], weights / weights.sum()
    row = dropped(Ridge(), sample_weight=weights).to_frame().loc[0]
    assert row.importance == pytest.approx(p @ rises)
    assert row.std_error**2 == pytest.approx(p**2 @ (rises - p @ rises) ** 2 * 120 / 119)


def test_within_takes_the_error_over_groups():
    rows = np.r_[np.arange(120), np.repeat(np.arange(120, 240), 3)]
    thrice = dropped(Ridge(), X[rows], Y[rows], within=rows[120:])
    pd.testing.assert_frame_equal(thrice.to_frame(), dropped(Ridge()).to_frame())
    assert not any("ignores" in note for note in thrice.notes)


@pytest.mark.parametrize(
    "scoring",
    ["roc_auc", make_scorer(lambda y, said: np.mean(y == said)), lambda m, X, y: m.score(X, y)],
)
def test_any_scorer_gets_a_value_and_an_interval(scoring):
    model, y = LogisticRegression(), np.where(Y > 1, "high", "low")
    row = dropped(model, y=y, scoring=scoring).to_frame().loc[0]
    expected = score(model, X, y, scoring) - score(model, X[:, 1:], y, scoring)
    assert row.importance == pytest.approx(expected)
    paired = dropped(model, y=y, scoring="accuracy").to_frame().loc[0]
    assert 0.5 < row.std_error / paired.std_error < 2


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_a_pipeline_that_selects_by_name_equals_one_built_without_the_feature(form):
    table = form(FRAME)
    result = dropped(by_name(), table, feature_groups={"pair": ["b", "c"]})
    smaller = {"a": by_name("bc"), "pair": by_name("a"), "kind": by_name(kinds=())}
    whole = score(by_name(), FRAME)
    expected = {name: whole - score(model, FRAME) for name, model in smaller.items()}
    assert oracles.importances(result) == pytest.approx(expected)


def test_splines_of_the_dropped_column_add_nothing():
    whole, smaller = (by_name(each, last=SplineTransformer()) for each in ("abc", "bc"))
    found = oracles.importances(dropped(whole, FRAME, features=["a"]))
    assert found["a"] == pytest.approx(score(whole, FRAME) - score(smaller, FRAME))


def test_an_encoder_kept_apart_equals_the_pipeline():
    whole = by_name().fit(FRAME[:120], Y[:120])
    result = leanon.importance(
        whole[-1],
        FRAME[120:],
        Y[120:],
        method="drop_column",
        encoder=whole[0],
        train=(FRAME[:120], Y[:120]),
    )
    pd.testing.assert_frame_equal(result.to_frame(), dropped(whole, FRAME).to_frame())


def test_a_function_as_encoder_keeps_its_columns():
    def encode(X):
        return X[:, [1, 0]]

    model = Ridge().fit(encode(X[:120]), Y[:120])
    run = partial(leanon.importance, method="drop_column", train=(X[:120], Y[:120]))
    found = oracles.importances(run(model, X[120:], Y[120:], encoder=encode))
    assert found[0] == pytest.approx(score(model, X[:, :2]) - score(model, X[:, [1]]))
    assert found[2] == 0


def test_settings_by_position_do_not_shift():
    model = partial(HistGradientBoostingRegressor, max_iter=10)
    found = dropped(model(monotonic_cst=[0, -1, 0]), features=[0])
    expected = score(model(monotonic_cst=[0, -1, 0]), X) - score(
        model(monotonic_cst=[-1, 0]), X[:, 1:]
    )
    assert oracles.importances(found)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "form",
    [sparse.csr_matrix, sparse.csc_array, lambda X: pa.table(dict(zip("abc", X.T, strict=True)))],
)
@pytest.mark.parametrize("alpha", [1.0, np.array([1.0])], ids=["removed", "held constant"])
def test_other_forms_of_table_give_the_same(form, alpha):
    found = dropped(Ridge(alpha, tol=1e-10), form(X)).to_frame().to_numpy()
    np.testing.assert_allclose(found, dropped(Ridge()).to_frame(), atol=1e-6)


def test_a_model_that_needs_its_width_and_the_only_feature_can_be_dropped():
    found = oracles.importances(dropped(make_pipeline(PCA(3), Ridge())))
    assert found == pytest.approx(oracles.importances(dropped(Ridge())))
    alone = oracles.importances(dropped(Ridge(), X[:, :1]))[0]
    assert alone == pytest.approx(
        score(Ridge(), X[:, :1]) + np.mean((Y[120:] - Y[:120].mean()) ** 2)
    )


def test_a_copy_makes_its_twin_needless():
    frame = dropped(LinearRegression(), X[:, [0, 0, 1]]).to_frame()
    assert frame.loc[[0, 1], "importance"].abs().max() < 1e-9 < frame.loc[2, "ci_low"]


def test_an_unseeded_model_is_reproducible_and_nothing_of_the_users_changes():
    model = RandomForestRegressor(3).fit(X[:120], Y[:120])
    run = partial(leanon.importance, model, X[120:], Y[120:], method="drop_column")
    before = pickle.dumps((model, X, np.random.get_state()))  # noqa: NPY002
    one, other = (run(train=(X[:120], Y[:120]), n_jobs=k).to_frame() for k in (1, 2))
    assert one.equals(other)
    assert pickle.dumps((model, X, np.random.get_state())) == before  # noqa: NPY002


def test_an_adapter_that_the_user_chose_serves_the_refits_too():
    class LogPrice(leanon.ModelAdapter):
        task = "regression"

        def predict(self, X):
            return np.exp(self.model.predict(X))

        def refit(self, X, y):
            return LinearRegression().fit(X, np.log(y))

    y = np.exp(Y / 5)
    whole, smaller = (LinearRegression().fit(each[:120], Y[:120] / 5) for each in (X, X[:, 1:]))
    errors = np.exp([whole.predict(X[120:]), smaller.predict(X[120:, 1:])]) - y[120:]
    found = oracles.importances(dropped(LogPrice(whole), y=y))
    assert found[0] == pytest.approx(np.diff((errors**2).mean(axis=1))[0])


def test_a_note_says_when_the_training_rows_give_another_model():
    run = partial(leanon.importance, Ridge().fit(X[:120], Y[:120]), X[120:], Y[120:])
    assert not run(method="drop_column", train=(X[:120], Y[:120])).notes
    notes = run(method="drop_column", train=(X[:120], Y[120:])).notes
    assert any(note.startswith("Fitted again") for note in notes)


@pytest.mark.parametrize(
    ("model", "train", "message"),
    [
        (Ridge().fit(X, Y), None, "Pass train="),
        (Ridge().fit(X, Y), (X, None), "train="),
        (Ridge().fit(X, Y), (X[:, 1:], Y), "columns"),
        (Ridge().fit(X, Y), (sparse.csr_matrix(X), Y), "same form"),
        (lambda X: X[:, 0], (X, Y), "cannot be fitted again"),
        (Ridge().fit(X, Y), (X, np.where(Y > 0, "a", "b")), "could not be fitted again"),
    ],
)
def test_what_cannot_be_fitted_again_is_refused(model, train, message):
    with pytest.raises(leanon.LeanonError, match=message):
        leanon.importance(model, X, Y, method="drop_column", train=train)


def test_a_fit_that_cannot_take_a_constant_column_is_told_the_remedy():
    class Whitened(leanon.EstimatorAdapter):
        def refit(self, X, y):
            np.linalg.inv(np.cov(X - X[0], rowvar=False))
            return Ridge().fit(X, y)

    with pytest.raises(leanon.ModelError, match=r"Singular.*refit ignores constant columns"):
        dropped(Whitened(Ridge().fit(X, Y)))


def test_training_rows_are_matched_to_x_by_name_if_the_model_knows_none():
    frame = pd.DataFrame(X, columns=list("abc"))
    run = partial(
        leanon.importance,
        Ridge().fit(X[:120], Y[:120]),
        y=Y[120:],
        method="drop_column",
        encoder=lambda rows: rows[list("abc")].to_numpy(),
    )
    found = run(X=frame[list("cab")][120:], train=(frame[:120], Y[:120]))
    expected = [score(Ridge(), X) - score(Ridge(), np.delete(X, j, 1)) for j in range(3)]
    assert oracles.importances(found) == pytest.approx(dict(zip("abc", expected, strict=True)))
    with pytest.raises(leanon.InputError, match="Only one of X and train has the columns 'd'"):
        run(X=frame[120:], train=(frame.assign(d=0)[:120], Y[:120]))
