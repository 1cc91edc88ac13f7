"""The tree engine against brute force through the model's own predictions."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import leanon
import oracles
from leanon.data.target import Target
from leanon.engines.tree import binning, traversal
from leanon.engines.tree import engine as tree


@pytest.fixture(autouse=True, params=["sweep", "numpy"])
def way(request, monkeypatch):
    """These jobs are small, so they would take a table of curves, by numpy or by the kernels."""
    if request.param == "sweep":
        monkeypatch.setattr(traversal, "_SMALL_JOB", 0)
    else:
        monkeypatch.setattr(traversal, "_takes_numpy", lambda _: True)


def random_case(seed, n_rows=36):
    """A small model with missing values, a category and a one-hot block, and rows at its cuts."""
    rng = np.random.default_rng(seed)
    n = 300
    X = pd.DataFrame(
        {
            "smooth": rng.normal(size=n),
            "steps": rng.integers(-2, 3, n) / 10,
            "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n) * 1e3),
            "kind": pd.Categorical(rng.choice([*"abcdefg", None], n), list("abcdefg")),
            "constant": 1.0,
        }
    ).join(pd.get_dummies(pd.Categorical(rng.choice(list("xyz"), n)), prefix="block"))
    signal = (
        X["smooth"] * (1 + X["block_x"])
        + 8 * X["steps"]
        + X["gappy"].fillna(2e3) / 1e3
        + 2 * X["kind"].isin(list("adf"))
        + X["block_z"]
        + rng.normal(size=n)
    ).to_numpy()
    n_classes = seed % 3 + 1
    options = {
        "n_estimators": int(rng.integers(1, 12)),
        "max_depth": int(rng.integers(1, 8)),
        "max_cat_to_onehot": int(rng.choice([1, 10])),
        "enable_categorical": True,
        "min_child_weight": 0.1,
    }
    if n_classes == 1:
        y, model = signal, XGBRegressor(**options)
    else:
        y, model = pd.qcut(signal, n_classes, labels=False), XGBClassifier(**options)
    model.fit(X, y)

    X, y, nodes = X[:n_rows].copy(), y[:n_rows], leanon.nodes(model)
    for name in ("smooth", "steps", "gappy"):
        cuts = nodes.loc[nodes["feature"] == name, "threshold"].to_numpy(np.float32)
        beside = [np.nextafter(cuts, np.float32(end)) for end in (-np.inf, np.inf)]
        near = np.concatenate([cuts, *beside, np.nextafter(cuts.astype(float), -np.inf)])
        if len(near):
            X.loc[rng.random(n_rows) < 0.6, name] = np.nan
            X[name] = X[name].fillna(pd.Series(rng.choice(near, n_rows)))
    X.loc[:3, "gappy"] = np.nan
    loss = oracles.squared_error(model) if n_classes == 1 else oracles.log_loss(model)
    return model, X, y, loss


def shrink_buffers(monkeypatch):
    monkeypatch.setattr(traversal, "_MOST_CHUNK_ROWS", 7)
    monkeypatch.setattr(traversal, "_MOST_KEPT_BYTES", 1)
    monkeypatch.setattr(traversal, "_TREES_AT_ONCE", 2)
    monkeypatch.setattr(traversal, "_REROUTED_AT_ONCE", 1)
    monkeypatch.setattr(binning, "HIGHEST_BIN", 9)
    monkeypatch.setattr(traversal, "_SUMS_AT_ONCE", 1)
    monkeypatch.setattr(traversal, "_STEPS_AT_ONCE", 1)
    monkeypatch.setattr(traversal, "_SHUFFLES_LOOKED_UP_AT_ONCE", 4)


def assert_equals_brute_force(model, X, y, loss, **options):
    result = leanon.importance(model, X, y, n_repeats="exact", **options)
    weights = options.get("sample_weight")
    expected = oracles.brute_force(loss, X, y, result.feature_groups, weights)
    assert set(result.engines.values()) == {"tree"}
    assert oracles.importances(result) == pytest.approx(expected, rel=1e-5, abs=2e-6)


@pytest.mark.parametrize("seed", range(18))
def test_exact_importance_equals_the_mean_over_all_pairs(seed):
    assert_equals_brute_force(*random_case(seed))


@pytest.mark.parametrize("seed", range(20, 26))
def test_weighted_groups_of_mixed_columns_equal_the_mean_over_all_pairs(seed):
    model, X, y, loss = random_case(seed)
    groups = {"pair": ["smooth", "gappy"], "mixed": ["steps", "kind", "block_x"]}
    weights = np.random.default_rng(seed).exponential(size=len(y))
    assert_equals_brute_force(model, X, y, loss, feature_groups=groups, sample_weight=weights)


@pytest.mark.parametrize("seed", range(30, 36))
def test_small_chunks_and_buffers_change_nothing(seed, monkeypatch):
    shrink_buffers(monkeypatch)
    assert_equals_brute_force(*random_case(seed), feature_groups={"pair": ["smooth", "kind"]})


@pytest.mark.parametrize("seed", [1, 2, 4, 5])
@pytest.mark.parametrize(
    ("scoring", "oracle"), [("accuracy", oracles.wrong_label), ("neg_brier_score", oracles.brier)]
)
def test_other_row_wise_scores_equal_the_mean_over_all_pairs(seed, scoring, oracle):
    model, X, y, _ = random_case(seed)
    assert_equals_brute_force(model, X, y, oracle(model), scoring=scoring)


@pytest.mark.parametrize("seed", range(40, 49))
@pytest.mark.parametrize("looked_up_from", [1, 100], ids=["looked up", "traversed"])
def test_swapped_rows_get_the_prediction_of_the_model(seed, looked_up_from, monkeypatch):
    monkeypatch.setattr(tree, "_FEWEST_SHUFFLES_LOOKED_UP", looked_up_from)
    if seed % 2:
        shrink_buffers(monkeypatch)
    model, X, y, _ = random_case(seed)
    response = "predict_proba" if hasattr(model, "classes_") else "predict"
    donors = np.random.default_rng(seed).integers(len(y), size=(11, len(y)))
    rows = np.tile(np.arange(len(y)), len(donors))

    @dataclass(frozen=True)
    class Gap(leanon.Method):
        name, needs = "gap", ("rows",)

        def compute(self, job):
            def gap(feature):
                theirs = getattr(model, response)(
                    oracles.swapped(X, feature.columns, rows, donors.ravel())
                )
                ours = job.predict(feature, donors, response)
                return np.abs(ours.reshape(theirs.shape) - theirs).max()

            return job.result(job.map(gap))

    result = leanon.importance(model, X, method=Gap(), feature_groups={"pair": ["smooth", "kind"]})
    assert set(result.engines.values()) == {"tree"}
    assert result.to_frame()["importance"].max() < 1e-5


@pytest.mark.parametrize("n_repeats", ["exact", 3])
def test_a_feature_that_no_tree_uses_scores_exactly_zero(n_repeats):
    model, X, y, _ = random_case(1)
    row = leanon.importance(model, X, y, n_repeats=n_repeats).to_frame().loc["constant"]
    assert row.tolist() == [0, 0, 0, 0]


def test_log_loss_is_clipped_alike_in_both_engines():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    model = XGBClassifier(
        n_estimators=40, learning_rate=1, min_child_weight=0, reg_lambda=0, max_depth=3
    ).fit(X, y)
    assert model.predict_proba(X).min() < np.finfo(np.float32).eps
    result = leanon.importance(model, X[:60], y[:60])
    expected = oracles.brute_force(oracles.log_loss(model), X[:60], y[:60], result.feature_groups)
    assert set(result.engines.values()) == {"tree"}
    assert oracles.importances(result) == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_a_sure_model_with_text_labels_equals_the_mean_over_all_pairs():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = np.where(X[:, 0] + X[:, 1] > 0, "no", "yes")
    model = LGBMClassifier(
        n_estimators=60, learning_rate=0.8, min_child_weight=1e-14, verbose=-1
    ).fit(X, y)
    assert model.predict_proba(X).min() < 1e-15
    result = leanon.importance(model, X[:60], y[:60])
    expected = oracles.brute_force(oracles.log_loss(model), X[:60], y[:60], result.feature_groups)
    assert set(result.engines.values()) == {"tree"}
    assert oracles.importances(result) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("seed", range(60, 66))
def test_numpy_and_the_kernels_give_the_same_bits(seed, monkeypatch):
    model, X, y, _ = random_case(seed, n_rows=150)
    groups, frames = {"pair": ["smooth", "kind"]}, []
    for in_numpy in (True, False):
        monkeypatch.setattr(traversal, "_takes_numpy", lambda _, choice=in_numpy: choice)
        results = [
            leanon.importance(model, X, y, n_repeats=count, feature_groups=groups)
            for count in ("exact", 2)
        ]
        answers = [
            *results,
            leanon.importance_by(model, X, y, by="block"),
            leanon.effects(model, X),
        ]
        frames.append([answer.to_frame() for answer in answers])
    for ours, theirs in zip(*frames, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_chunks_that_are_sorted_again_give_the_same_bits(monkeypatch):
    model, X, y, _ = random_case(4, n_rows=300)
    monkeypatch.setattr(traversal, "_MOST_CHUNK_ROWS", 70)
    kept = [leanon.importance(model, X, y, n_repeats=n).to_frame() for n in ("exact", 2)]
    monkeypatch.setattr(traversal, "_MOST_KEPT_BYTES", 1)
    for count, expected in zip(("exact", 2), kept, strict=True):
        found = leanon.importance(model, X, y, n_repeats=count).to_frame()
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def deep_forest(classifies):
    """Trees of thousands of nodes, with missing values, a few levels and a one-hot block."""
    rng, n = np.random.default_rng(0), 2500
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "gappy"])
    X["levels"] = rng.integers(6, size=n)
    X = X.join(pd.get_dummies(rng.integers(3, size=n), prefix="block"))
    y = (X["a"] * X["levels"] + X["gappy"] + X["block_1"] + 3 * rng.normal(size=n)).to_numpy()
    X.loc[rng.random(n) < 0.2, "gappy"] = np.nan
    if classifies:
        y, model = pd.qcut(y, 3, labels=False), ExtraTreesClassifier(3, random_state=0)
    else:
        model = RandomForestRegressor(3, random_state=0)
    model.fit(X, y)
    assert min(each.tree_.node_count for each in model.estimators_) > traversal._LARGE_TREE
    return model, X[:600], y[:600]


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_swapped_rows_of_a_deep_forest_get_its_predictions(classifies, is_chunked, monkeypatch):
    monkeypatch.setattr(traversal, "_SMALL_JOB", 0)
    if is_chunked:
        monkeypatch.setattr(traversal, "_MOST_CHUNK_ROWS", 250)
        monkeypatch.setattr(traversal, "_MOST_KEPT_BYTES", 1)
    model, X, _ = deep_forest(classifies)
    response = "predict_proba" if classifies else "predict"
    donors = np.random.default_rng(1).integers(len(X), size=(9, len(X)))
    trees = leanon.Registry().adapter(model).trees()
    engine = tree.TreeEngine(trees, leanon.Table.of(X), Target(), 1)
    for columns in ([0], [2], [1, 3, 5]):
        for each, found in zip(donors, engine.swapped(response, columns, donors), strict=True):
            mixed = X.assign(**{name: X[name].to_numpy()[each] for name in X.columns[columns]})
            expected = getattr(model, response)(mixed).reshape(len(X), -1)
            np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("classifies", [False, True])
def test_small_chunks_of_a_deep_forest_give_the_mean_over_all_pairs(classifies, monkeypatch):
    shrink_buffers(monkeypatch)
    model, X, y = deep_forest(classifies)
    loss = oracles.brier(model) if classifies else oracles.squared_error(model)
    assert_equals_brute_force(model, X[:30], y[:30], loss)


def test_trees_in_read_only_memory_give_the_same_sums(monkeypatch):
    monkeypatch.setattr(traversal, "_SMALL_JOB", 0)
    model, X, _ = deep_forest(False)
    trees = leanon.Registry().adapter(model).trees()
    for each in vars(trees._layout).values():
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
    engine = tree.TreeEngine(trees, leanon.Table.of(X), Target(), 1)
    np.testing.assert_allclose(engine.untouched("predict")[:, 0], model.predict(X), atol=1e-12)
    assert engine._traversal.binned.depth == max(each.get_depth() for each in model.estimators_)


def assert_swaps_give(predict, engine, X):
    donors = np.random.default_rng(1).integers(len(X), size=(3, len(X)))
    expected = [predict(oracles.swapped(X, [0], np.arange(len(X)), each)) for each in donors]
    np.testing.assert_allclose(engine.swapped("predict", [0], donors), expected, atol=1e-12)


def test_small_trees_beside_a_large_one_take_no_more_memory_than_their_leaves(monkeypatch):
    monkeypatch.setattr(traversal, "_SMALL_JOB", 0)
    X, y = np.random.default_rng(0).normal(size=(2, 1000, 2))
    models = [DecisionTreeRegressor(max_depth=depth).fit(X, y) for depth in (1, None, *[2] * 20)]
    each = [leanon.Registry().adapter(model).trees() for model in models]
    trees = replace(each[0], trees=[one.trees[0] for one in each], average=False)
    engine = tree.TreeEngine(trees, leanon.Table.of(X), Target(), 1)
    assert_swaps_give(lambda X: sum(model.predict(X) for model in models), engine, X)
    n_values = 2 * sum(model.get_n_leaves() for model in models)
    assert engine._traversal.chunks[0].original_values.size == n_values


def test_a_full_chunk_in_which_every_row_has_its_own_leaf():
    """That takes all 16 bits of the rows, the tags and the spans."""
    X = np.random.default_rng(0).normal(size=(70_000, 2))
    model = DecisionTreeRegressor(random_state=0).fit(X, X.sum(axis=1).argsort().argsort())
    trees = leanon.Registry().adapter(model).trees()
    engine = tree.TreeEngine(trees, leanon.Table.of(X), Target(), 1)
    assert engine._traversal.chunks[0].order.max() >> 16 == 65_534
    assert_swaps_give(lambda X: model.predict(X)[:, None], engine, X)
