"""`within=` from the user's labels to the result."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRanker
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRanker, XGBRegressor

import leanon
import oracles
from oracles import importances

rng = np.random.default_rng(0)
GROUP = rng.permutation(np.arange(60) % 12)
X = pd.DataFrame(
    {
        "fixed": rng.normal(size=12)[GROUP],
        "free": rng.normal(size=60),
        "kind": rng.choice(list("abc"), 60),
    }
)
Y = (X.fixed + X.free + (X.kind == "a")).to_numpy()


def fitted(last):
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    return make_pipeline(encoder, last).fit(X, Y)


def all_pairs_within(model, group):
    pairs = (group[:, None] == group) & ~np.eye(len(group), dtype=bool)
    kept = pairs.any(axis=1)
    rises = {c: oracles.pair_rises(oracles.squared_error(model), X, Y, [c]) for c in X}
    return {
        c: ((h * pairs).sum(axis=1)[kept] / pairs.sum(axis=1)[kept]).mean()
        for c, h in rises.items()
    }


@pytest.mark.parametrize(
    "labels",
    [
        GROUP,
        [f"query {g}" for g in GROUP],
        pd.Series(pd.Categorical(GROUP), rng.permutation(60)),
        pd.Series(pd.period_range("2020-01", periods=12, freq="M")[GROUP]),
        pd.to_datetime(GROUP, unit="D", utc=True),
        pl.Series(GROUP),
        pd.DataFrame({"firm": GROUP // 3, "year": (GROUP % 3).astype(str)}),
        2**60 + GROUP,
    ],
    ids=["numbers", "text", "category", "months", "days", "polars", "two columns", "long ids"],
)
def test_donors_share_the_label_in_any_of_its_forms(labels):
    model = fitted(Ridge())
    ours = importances(leanon.importance(model, X, Y, within=labels, n_repeats="exact"))
    assert ours == pytest.approx(all_pairs_within(model, GROUP))


@pytest.mark.parametrize("last", [Ridge(), XGBRegressor(n_estimators=10, n_jobs=1)])
def test_rows_alone_in_their_group_are_left_out_and_counted(last):
    model, group = fitted(last), np.where(np.arange(60) < 3, 100 + np.arange(60), GROUP)
    result = leanon.importance(model, X, Y, within=group, n_repeats="exact")
    assert importances(result) == pytest.approx(all_pairs_within(model, group), rel=1e-4)
    assert any("alone" in note and "3" in note for note in result.notes)


def test_long_ids_beside_a_fractional_column_stay_apart():
    model, labels = fitted(Ridge()), pd.DataFrame({"id": 2**60 + GROUP, "dose": 0.5})
    ours = importances(leanon.importance(model, X, Y, within=labels, n_repeats="exact"))
    assert ours == pytest.approx(all_pairs_within(model, GROUP))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.arange(60), "Every row is alone"),
        (GROUP[:50], "60 rows but within has 50"),
        (np.where(GROUP == 0, np.nan, GROUP), "missing"),
        ("fixed", "Pass the values themselves"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(leanon.InputError, match=message):
        leanon.importance(fitted(Ridge()), X, Y, within=labels)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_ranker_is_scored_by_ndcg_with_donors_from_the_same_query(library):
    rng = np.random.default_rng(1)
    query = np.arange(120) // 2  # the one other row of a query is the only donor
    X = np.column_stack([rng.normal(size=(120, 2)), rng.normal(size=60)[query]])
    y = np.digitize(X.sum(axis=1), [-1, 0, 1]) + 1
    if library == "xgboost":
        model = XGBRanker(n_estimators=10, n_jobs=1).fit(X, y, qid=query)
    else:
        model = LGBMRanker(n_estimators=10, min_child_samples=3, verbose=-1, n_jobs=1)
        model.fit(X, y, group=[2] * 60)

    def ndcg(X):
        return ndcg_score(y.reshape(60, 2), model.predict(X).reshape(60, 2))

    rows, order = np.arange(120), rng.permutation(120)
    result = leanon.importance(model, X[order], y[order], within=query[order], scoring="ndcg")
    truth = {j: ndcg(X) - ndcg(oracles.swapped(X, [j], rows, rows ^ 1)) for j in range(3)}
    assert result.baseline == pytest.approx(ndcg(X))
    assert importances(result) == pytest.approx(truth)
    assert truth[0] > 0 == importances(result)[2]
