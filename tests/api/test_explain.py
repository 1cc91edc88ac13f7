from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import leanon
import made_up
from leanon.data.rows import checked_rows
from leanon.jobs.overfitting import marks_of

TRAIN_ONLY, TOO_FEW = "helps on training rows only", "too few held-out rows to tell"
COLUMNS = ["importance", "ci_low", "ci_high", "train", "impurity", "note"]


def split(X, y, at):
    return SimpleNamespace(test=(X[at:], y[at:]), train=(X[:at], y[:at]))


@pytest.fixture(scope="module")
def memoriser():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.integers(4, size=1400), "id": rng.permutation(1400)})
    data = split(X, X["signal"] + rng.normal(size=1400), 400)
    data.model = RandomForestRegressor(15, random_state=0).fit(*data.train)
    return data


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    X["town"] = rng.choice(["north", "south", "east"], 300)
    return split(X, X["a"] + X["c"] + 3 * (X["town"] == "east") + rng.normal(size=300), 150)


def all_pairs(predict, X, y, column, weights=None):
    """The rise in squared error, by brute force."""
    n, y = len(X), np.asarray(y)
    p = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    pairs = X.iloc[np.repeat(np.arange(n), n)].assign(**{column: np.tile(X[column].to_numpy(), n)})
    return p @ (predict(pairs).reshape(n, n) - y[:, None]) ** 2 @ p - p @ (predict(X) - y) ** 2


def test_a_random_id_is_rewarded_by_impurity_and_marked(memoriser):
    report = leanon.explain(memoriser.model, *memoriser.test, train=memoriser.train)
    frame = report.to_frame()
    assert list(frame.columns) == COLUMNS
    assert frame["note"].to_dict() == {"signal": "", "id": TRAIN_ONLY}
    np.testing.assert_allclose(frame["impurity"], memoriser.model.feature_importances_)
    assert frame.loc["id", "impurity"] > 0.3
    assert frame.loc["id", "ci_low"] < 0 < frame.loc["id", "ci_high"]
    assert "'id'" in report.notes[0]
    assert "Impurity is measured on training rows" in report.notes[0]


def test_without_training_rows_a_note_still_says_why_impurity_differs(memoriser):
    report = leanon.explain(memoriser.model, *memoriser.test)
    frame = report.to_frame()
    assert report.train is None
    assert list(frame.columns) == COLUMNS
    assert frame["train"].isna().all()
    assert set(frame["note"]) == {""}
    assert report.notes[0].startswith("Impurity rewards 'id', but")


@pytest.mark.parametrize("n_rows", [6, 14])
def test_few_held_out_rows_cannot_tell(memoriser, n_rows):
    X, y = (each[:n_rows] for each in memoriser.test)
    frame = leanon.explain(memoriser.model, X, y, train=memoriser.train).to_frame()
    assert frame.loc["id", "note"] == TOO_FEW


@pytest.mark.parametrize(
    ("held_out", "train", "mark"),
    [
        ((0.01, 0.24), (0.9, 1.1), ""),  # far below the training figure, yet clearly of use
        ((-0.01, 0.24), (0.9, 1.1), TRAIN_ONLY),
        ((-0.01, 0.26), (0.9, 1.1), TOO_FEW),
        ((-0.3, -0.1), (0.9, 1.1), TRAIN_ONLY),
        ((-0.01, 0.01), (-0.1, 2.1), ""),
        ((0, 0), (0, 0), ""),
    ],
)
def test_marks_follow_the_two_intervals(held_out, train, mark):
    results = [
        made_up.result({0: (low + high) / 2}, [(high - low) / 2 / 1.959964])
        for low, high in (held_out, train)
    ]
    assert marks_of(*results, checked_rows(np.arange(50)[:, None])) == {0: mark}


def test_a_real_effect_that_no_held_out_row_has_is_not_called_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": np.arange(600) < 100, "x": rng.normal(size=600)})
    data = split(X, 5 * X["flag"] + X["x"], 300)
    report = leanon.explain(LinearRegression().fit(*data.train), *data.test, train=data.train)
    assert report.to_frame().loc["flag", "note"] == TOO_FEW


def test_a_row_number_that_runs_on_past_training_is_marked():
    data = split(np.arange(400.0)[:, None], np.random.default_rng(0).normal(size=400), 200)
    report = leanon.explain(DecisionTreeRegressor().fit(*data.train), *data.test, train=data.train)
    assert report.to_frame().loc[0, "note"] == TRAIN_ONLY


@pytest.mark.parametrize("as_encoder", [False, True])
def test_an_encoded_model_is_explained_by_its_raw_columns(raw, as_encoder):
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    tree = DecisionTreeRegressor(max_depth=4, random_state=0)
    whole = make_pipeline(encoder, tree).fit(*raw.train)
    model, keywords = (tree, {"encoder": encoder}) if as_encoder else (whole, {})
    report = leanon.explain(model, *raw.test, train=raw.train, n_repeats="exact", **keywords)
    frame = report.to_frame()
    for name in ("town", "a", "b", "c"):
        assert frame.loc[name, "importance"] == pytest.approx(
            all_pairs(whole.predict, *raw.test, name)
        )
        assert frame.loc[name, "train"] == pytest.approx(all_pairs(whole.predict, *raw.train, name))
    assert frame.loc["town", "impurity"] == pytest.approx(tree.feature_importances_[:3].sum())


@pytest.mark.parametrize("features", [None, ["a", "c"]])
def test_columns_that_an_encoder_mixes_have_no_share_in_place_of_zero(raw, features):
    encoder = make_column_transformer((PCA(2), ["a", "b"]), ("passthrough", ["c"]))
    model = make_pipeline(encoder, DecisionTreeRegressor(random_state=0)).fit(*raw.train)
    report = leanon.explain(model, *raw.test, features=features)
    shares = report.to_frame()["impurity"]
    assert np.isnan(shares["a"])
    assert shares["c"] == pytest.approx(model[-1].feature_importances_[2])
    assert any("no impurity share for 'a'" in note for note in report.notes)


def test_a_plain_function_has_no_impurity_and_no_note_about_it(raw):
    report = leanon.explain(lambda X: X["a"] + X["c"], *raw.test, train=raw.train)
    assert report.impurity is None
    assert report.to_frame()["impurity"].isna().all()
    assert "mpurity" not in str(report)


def test_trees_that_cannot_be_read_cost_only_the_impurity(raw):
    class Broken(leanon.ModelAdapter):
        task = "regression"

        def predict(self, X):
            return X["a"]

        def trees(self):
            raise leanon.ModelError("These trees are of an unknown kind.")

    report = leanon.explain(Broken(None), *raw.test)
    assert report.to_frame().index[0] == "a"
    assert "There are no impurity shares." in " ".join(report.notes)


@pytest.mark.parametrize("form", [lambda X: X, pl.from_pandas, pa.Table.from_pandas])
def test_features_are_found_on_all_the_rows(form):
    rng = np.random.default_rng(0)
    towns = np.r_[rng.choice(4, 300), [0, 1, 2, 0, 0, 0, 0, 1, 0, 0, 0, 0]]
    X = pd.get_dummies(pd.DataFrame({"town": towns, "x": rng.normal(size=312)}), columns=["town"])
    X = X.drop(columns="town_0")
    train, test = X[:300], X[300:].reset_index(drop=True).assign(town_3=0)  # as reindex fills it
    y = towns + X["x"].to_numpy()

    def model(X):
        return np.asarray(X["x"]) + np.asarray(X["town_1"])

    assert "town" not in leanon.importance(model, form(test), y[300:]).feature_groups
    report = leanon.explain(model, form(test), y[300:], train=(form(train), y[:300]))
    expected = {"x": ["x"], "town": ["town_1", "town_2", "town_3"]}
    assert report.feature_groups == report.train.feature_groups == expected


def test_columns_in_another_order_give_the_same_report(raw):
    test, train = ((pd.get_dummies(X), y) for X, y in (raw.test, raw.train))
    model = DecisionTreeRegressor(max_depth=4, random_state=0).fit(*train)
    expected = leanon.explain(model, *test, train=train, feature_groups={"ab": ["a", "b"]})
    mixed = test[0][["town_east", "a", "town_south", "b", "town_north", "c"]], test[1]
    backwards = train[0].iloc[:, ::-1], train[1]
    report = leanon.explain(model, *mixed, train=backwards, feature_groups={"ab": [1, 3]})
    pd.testing.assert_frame_equal(report.to_frame(), expected.to_frame())
    assert "town" in report.feature_groups


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_arrays_and_sparse_matrices_work(raw, form):
    test, train = ((X[["a", "b", "c"]], y) for X, y in (raw.test, raw.train))
    model = LinearRegression().fit(train[0].to_numpy(), train[1])
    report = leanon.explain(
        model, form(test[0]), test[1], train=(form(train[0]), train[1]), n_repeats="exact"
    )
    expected = all_pairs(lambda X: model.predict(X.to_numpy()), *train, "c")
    assert report.to_frame().loc[2, "train"] == pytest.approx(expected)


def test_correlated_groups_are_the_same_in_every_column(raw):
    test, train = ((X[["a", "c"]].assign(copy=X["a"] * 2), y) for X, y in (raw.test, raw.train))
    model = RandomForestRegressor(3, max_depth=3, random_state=0).fit(*train)
    report = leanon.explain(model, *test, train=train, feature_groups="correlated")
    assert sorted(report.feature_groups.values()) == [["a", "copy"], ["c"]]
    assert report.to_frame()[["train", "impurity"]].notna().all(axis=None)


def test_weighted_figures_are_never_set_beside_unweighted_ones(raw):
    def model(X):
        return X["a"].to_numpy()

    weights = np.random.default_rng(0).uniform(0.1, 3, size=(2, 150))
    keywords = {"train": raw.train, "sample_weight": weights[0], "n_repeats": "exact"}
    report = leanon.explain(model, *raw.test, **keywords)
    assert report.train is None
    assert any("without train_sample_weight" in note for note in report.notes)
    row = leanon.explain(model, *raw.test, train_sample_weight=weights[1], **keywords).to_frame()
    assert row.loc["a", "importance"] == pytest.approx(all_pairs(model, *raw.test, "a", weights[0]))
    assert row.loc["a", "train"] == pytest.approx(all_pairs(model, *raw.train, "a", weights[1]))


def test_each_set_of_rows_has_its_own_within(raw):
    def model(X):
        return 3.0 * (X["town"] == "east")

    keywords = {"train": raw.train, "within": np.arange(150) // 5}
    assert leanon.explain(model, *raw.test, **keywords).train is None
    report = leanon.explain(model, *raw.test, train_within=raw.train[0]["town"], **keywords)
    assert report.to_frame().loc["town", "train"] == 0 < report.to_frame().loc["town", "ci_low"]


IMPORTANCE_METHODS = [
    name for name, kind in leanon.Registry().methods().items() if not hasattr(kind, "returns")
]


@pytest.mark.parametrize("method", sorted(IMPORTANCE_METHODS))
def test_every_importance_method_works(raw, method):
    test, train = ((X[["a", "b", "c"]], y) for X, y in (raw.test, raw.train))
    model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(*train)
    report = leanon.explain(model, *test, train=train, method=method)
    alone = leanon.importance(model, *test, train=train, method=method).to_frame()
    pd.testing.assert_series_equal(report.to_frame()["importance"], alone["importance"])
    on_rows = ("permutation", "conditional", "shapley", "sage", "prediction_change")
    assert (report.train is not None) == (method in (*on_rows, "held_out_impurity"))
    assert method in str(report)


def test_a_plugins_method_gets_its_options_and_both_sets_of_rows(raw):
    @dataclass(frozen=True)
    class Spread(leanon.Method):
        name, needs = "spread", frozenset({"rows"})
        scale: float = 1.0

        def compute(self, job):
            return job.result([self.scale * job.X[f.name].std() for f in job.features])

    keywords = {"train": raw.train, "method": Spread(), "scale": 3.0, "features": ["a"]}
    row = leanon.explain(lambda X: X["a"], *raw.test, **keywords).to_frame().loc["a"]
    assert row["importance"] == 3 * raw.test[0]["a"].std()
    assert row["train"] == 3 * raw.train[0]["a"].std()


def test_one_drawn_seed_reproduces_the_whole_report(raw):
    def run(seed):
        return leanon.explain(lambda X: X["a"], *raw.test, train=raw.train, random_state=seed)

    first = run(None)
    assert not first.train.exact
    assert run(first.importance.random_state).to_frame().equals(first.to_frame())


def test_levels_and_p_values_are_those_of_the_held_out_result(memoriser):
    report = leanon.explain(memoriser.model, *memoriser.test)
    shared = ["ci_low", "ci_high", "p_value", "p_holm"]
    assert report.to_frame(0.5, True)[shared].equals(report.importance.to_frame(0.5, True)[shared])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (lambda X, y: {"train": X}, "train must be the pair"),
        (lambda X, y: {"train": (X, None)}, "train must be the pair"),
        (lambda X, y: {"train": (X, y[:9])}, "In train: X has 150 rows but y has 9"),
        (lambda X, y: {"train": (X.drop(columns="b"), y)}, "X and the X of train has .* 'b'"),
        (lambda X, y: {"train": (X.to_numpy(), y)}, "X is a frame, but the X of train is an array"),
        (lambda X, y: {"train_within": y}, "Pass train="),
        (lambda X, y: {"n_repeat": 3}, "Did you mean 'n_repeats'"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_called(raw, keywords, message):
    class Untouchable(leanon.ModelAdapter):
        task = "regression"

        def predict(self, X):
            pytest.fail("The model was called.")

    with pytest.raises(leanon.InputError, match=message):
        leanon.explain(Untouchable(None), *raw.test, **keywords(*raw.train))


@pytest.mark.parametrize("effects", [True, "ale"])
@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_effects_come_from_trees_that_are_read_and_checked_once(effects, scoring, monkeypatch):
    from leanon.engines.tree import self_check, traversal

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    y, weights = X["a"] - X["b"] + rng.normal(size=300) > 0, rng.integers(0, 3, 300)
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=9, max_depth=2).fit(X, y)
    method = "partial_dependence" if effects is True else effects
    curves = leanon.effects(model, X, method=method, sample_weight=weights)
    alone = leanon.importance(model, X, y, scoring=scoring, sample_weight=weights)
    calls = []
    for kind, name in [
        (type(leanon.Registry().adapter(model)), "trees"),
        (self_check.SelfCheck, "__init__"),
        (traversal.Traversal, "curves"),
    ]:
        own = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *a, f=own: calls.append(f.__name__) or f(*a))
    report = leanon.explain(model, X, y, effects=effects, scoring=scoring, sample_weight=weights)
    assert (calls.count("trees"), calls.count("__init__")) == (1, 1)
    assert effects == "ale" or calls.count("curves") <= 3
    pd.testing.assert_frame_equal(report.effects.to_frame(), curves.to_frame())
    pd.testing.assert_frame_equal(report.effects.ice("a"), curves.ice("a"))
    pd.testing.assert_frame_equal(report.importance.to_frame(), alone.to_frame())
    assert report.to_frame()["direction"][["a", "b"]].tolist() == ["rises", "falls"]


def test_a_methods_own_option_named_effects_wins(raw):
    @dataclass(frozen=True)
    class Own(leanon.Method):
        name = "own"
        effects: object = 1

        def compute(self, job):
            return job.result([self.effects or 7] * len(job.features))

    for options, value in (({}, 1), ({"effects": 3}, 3), ({"effects": None}, 7)):
        report = leanon.explain(lambda X: X["a"], *raw.test, method=Own(), **options)
        assert set(report.to_frame()["importance"]) == {value}
        assert "direction" not in report.to_frame()
