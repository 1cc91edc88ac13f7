"""Whichever engine answers, the numbers are the same, and a fast path is checked first."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics import make_scorer
from xgboost import XGBClassifier, XGBRegressor

import leanon
import oracles
from leanon_xgboost.adapters import WrapperAdapter


@pytest.fixture(scope="module")
def classifier():
    X, y = make_classification(500, 6, n_informative=4, random_state=0)
    return XGBClassifier(n_estimators=20, max_depth=4).fit(X[:300], y[:300]), X[300:], y[300:]


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "roc_auc", "f1"])
@pytest.mark.parametrize("weighted", [False, True])
def test_shuffles_depend_on_the_seed_alone(classifier, scoring, weighted):
    model, X, y = classifier
    weights = np.random.default_rng(0).exponential(size=len(y)) if weighted else None

    def run(model, **options):
        options = {"random_state": 7, "n_jobs": 1, **options}
        return leanon.importance(
            model, X, y, scoring=scoring, n_repeats=4, sample_weight=weights, **options
        )

    by_trees, by_predict = run(model), run(leanon.EstimatorAdapter(model))
    frame = by_trees.to_frame().sort_index()
    assert set(by_trees.engines.values()) == {"tree"}
    assert set(by_predict.engines.values()) == {"predict"}
    pd.testing.assert_frame_equal(by_predict.to_frame().sort_index(), frame, atol=1e-6)
    assert run(model, n_jobs=3).to_frame().sort_index().equals(frame)
    assert run(model, features=[4, 1]).to_frame().sort_index().equals(frame.loc[[1, 4]])
    assert not run(model, random_state=8).to_frame().sort_index().equals(frame)


def test_both_engines_give_the_same_exact_interval(classifier):
    model, X, y = classifier
    ours, theirs = (
        leanon.importance(each, X, y, n_repeats="exact").to_frame()
        for each in (model, leanon.EstimatorAdapter(model))
    )
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-6)


class Misread(WrapperAdapter):
    """Gives the trees without the last one."""

    def trees(self):
        ensemble = super().trees()
        return replace(ensemble, trees=ensemble.trees[:-1])


def test_trees_that_disagree_with_the_model_are_not_used(classifier):
    model, X, y = classifier
    result = leanon.importance(Misread(model), X[:40], y[:40], n_repeats="exact")
    expected = oracles.brute_force(oracles.log_loss(model), X[:40], y[:40], result.feature_groups)
    assert set(result.engines.values()) == {"predict"}
    assert oracles.importances(result) == pytest.approx(expected, abs=1e-6)
    assert any("own predictions were used" in note for note in result.notes)
    with pytest.raises(leanon.ModelError, match="cannot be trusted"):
        leanon.importance(Misread(model), X, method="gain")


def test_trees_that_are_wrong_only_for_swapped_rows_are_not_used():
    class Product(leanon.ModelAdapter):
        task = "regression"

        def predict(self, X):
            return X[:, 0] * X[:, 1]

        def trees(self):  # right wherever both columns are equal
            stump = leanon.Tree(
                left=[1, -1, -1],
                right=[2, -1, -1],
                column=[0, 0, 0],
                threshold=[0.5, 0, 0],
                value=[0, 0, 1],
            )
            return leanon.TreeEnsemble([stump], n_columns=2)

    X = np.tile([[0.0, 0.0], [1.0, 1.0]], (10, 1))
    result = leanon.importance(Product(None), X, X[:, 0])
    assert oracles.importances(result) == pytest.approx({0: 0.25, 1: 0.25})


def test_a_float32_model_of_a_large_target_gets_its_own_rounding():
    X, y = make_regression(260, 3, noise=1, random_state=0)
    y = 1e6 + y / y.std()
    model = XGBRegressor(n_estimators=60, max_depth=3).fit(X[:200], y[:200])
    result = leanon.importance(model, X[200:], y[200:], n_repeats="exact")
    loss = oracles.squared_error(model)
    expected = oracles.brute_force(loss, X[200:], y[200:], result.feature_groups)
    assert oracles.importances(result) == pytest.approx(expected, rel=1e-6)


def test_a_model_that_looks_at_the_whole_batch_is_shuffled_whole():
    X = np.random.default_rng(0).integers(3, size=(50, 2)).astype(float)
    sizes = []

    def centred(X):
        sizes.append(len(X))
        return X[:, 0] - X[:, 0].mean()

    result = leanon.importance(centred, X, centred(X), n_repeats=200)
    assert sizes[-400:] == [50] * 400
    assert oracles.importances(result) == pytest.approx({0: 2 * X[:, 0].var(), 1: 0}, rel=0.05)
    with pytest.raises(leanon.ModelError, match="depends on the other rows"):
        leanon.importance(centred, X, centred(X), n_repeats="exact")


def test_a_scorer_gets_the_users_own_labels(classifier):
    model, X, y = classifier
    gap = make_scorer(lambda y, p: p[y].mean() - p[~y].mean(), response_method="predict_proba")
    result = leanon.importance(model, X, y == 1, scoring=gap)
    assert result.baseline == pytest.approx(gap(model, X, y == 1))


def test_an_encoder_that_drops_the_first_level_at_hand_gets_no_batch_of_one_level():
    rng, n = np.random.default_rng(0), 20_000
    X = pd.DataFrame({"kind": rng.choice(list("abc"), n, p=[0.9, 0.05, 0.05])})
    X["size"] = rng.normal(size=n)
    X.loc[[0, 1], ["kind", "size"]] = [["a", -50], ["a", 50]]  # the extremes do not show it

    def model(rows):
        dummies = pd.get_dummies(rows["kind"], drop_first=True)
        return rows["size"] + dummies.reindex(columns=["b", "c"], fill_value=0) @ [1.0, 2.0]

    y = model(X).astype(float)
    found = leanon.importance(model, X, y, features=["kind"]).to_frame()["importance"]
    assert found["kind"] == pytest.approx(2 * (y - X["size"]).var(), rel=0.03)


def test_an_arrow_flag_with_gaps_is_read(classifier):
    _, X, y = classifier
    flag = pd.Series(X[:, 0] > 0, dtype="bool[pyarrow]").mask(X[:, 1] > 1)
    frames = [pd.DataFrame({"flag": each, "z": X[:, 2]}) for each in (flag, flag.astype("Float64"))]
    model = XGBClassifier(n_estimators=5).fit(frames[1], y)
    arrow, plain = (leanon.importance(model, each, y) for each in frames)
    assert arrow.to_frame().equals(plain.to_frame())
    assert arrow.engines == plain.engines


def test_text_that_only_the_model_can_read_goes_to_the_model(classifier):
    from catboost import CatBoostRegressor

    _, X, y = classifier
    frame = pd.DataFrame({"text": np.where(X[:, 1] > 1, "NA", y.astype(str))}, dtype=object)
    model = CatBoostRegressor(5, verbose=0, allow_writing_files=False).fit(frame, y)
    result = leanon.importance(model, frame, y)
    assert result.to_frame().equals(leanon.importance(model.predict, frame, y).to_frame())
    assert "'text' is not all numbers" in result.notes[0]
