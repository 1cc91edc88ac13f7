import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.linear_model import QuantileRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import leanon
import oracles
from tree_models import fitted, named, table

NATIVE = named(
    "Decision tree",
    "Random forest, extra trees",
    "Gradient boosting",
    "AdaBoost classifier over trees",
    "AdaBoost regressor over trees",
)


def impurity(model):
    values = oracles.importances(leanon.importance(model, method="impurity"))
    return [values[c] for c in getattr(model, "feature_names_in_", range(model.n_features_in_))]


def assert_exact(model, loss, X, y, **options):
    result = leanon.importance(model, X, y, n_repeats="exact", **options)
    groups = {column: [column] for column in getattr(X, "columns", range(X.shape[1]))}
    expected = oracles.brute_force(loss(model), X, y, groups)
    assert oracles.importances(result) == pytest.approx(expected, abs=1e-10)
    return set(result.engines.values())


@pytest.mark.parametrize("name", NATIVE)
def test_impurity_equals_feature_importances(name):
    model = fitted(name)[0]
    assert impurity(model) == pytest.approx(model.feature_importances_, abs=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(20, max_features=1, min_impurity_decrease=0.05),
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=1, ccp_alpha=0.06)),
        ensemble.GradientBoostingClassifier(n_estimators=20, learning_rate=1, ccp_alpha=0.01),
    ],
    ids=["forest", "adaboost", "boosting"],
)
def test_impurity_equals_feature_importances_with_weights_and_trees_of_one_leaf(model):
    X, y, _, _ = table(target="binary")
    model.set_params(random_state=0).fit(X, y, sample_weight=1 + np.arange(len(y)) % 3)
    sizes = leanon.nodes(model).groupby("tree").size()
    assert sizes.min() == 1 < sizes.max()
    assert impurity(model) == pytest.approx(model.feature_importances_, abs=1e-9)


def test_bagging_averages_its_trees_shares_in_the_models_columns():
    model = fitted("bagging")[0]
    pairs = zip(model.estimators_features_, model.estimators_, strict=True)
    shares = [np.bincount(columns, tree.feature_importances_, 5) for columns, tree in pairs]
    assert impurity(model) == pytest.approx(np.mean(shares, axis=0), abs=1e-9)


def test_bagging_whose_trees_lack_a_class_keeps_the_classes_aligned():
    class Unweighted(DecisionTreeClassifier):  # bagging then hands it only the sampled rows
        def fit(self, X, y):
            return super().fit(X, y)

    X, y, X_test, y_test = table(target="three")
    model = ensemble.BaggingClassifier(Unweighted(), max_samples=4, random_state=0).fit(X, y)
    assert min(len(tree.classes_) for tree in model.estimators_) < 3
    assert assert_exact(model, oracles.brier, X_test, y_test) == {"tree"}


def test_histogram_gain_is_the_fall_in_squared_error():
    X, y, _, _ = table()
    model = ensemble.HistGradientBoostingRegressor(max_iter=1, learning_rate=1).fit(X, y)
    gains = oracles.importances(leanon.importance(model, method="total_gain"))
    fall = np.sum((y - y.mean()) ** 2) - np.sum((y - model.predict(X)) ** 2)
    assert sum(gains.values()) == pytest.approx(fall, rel=1e-5)


@pytest.mark.parametrize("method", ["impurity", "permutation"])
def test_a_category_in_the_last_column_of_histogram_boosting_keeps_its_credit(method):
    X = table("categories")[0][["wide", "two words", "level"]]
    y = X["level"].isin(["f", "d", "e"]).to_numpy(int)
    model = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(X, y)
    values = leanon.importance(model, X, y, method=method).to_frame()["importance"]
    assert values.index[0] == "level"
    assert values.iloc[0] > 100 * values.iloc[1:].abs().sum()


def test_histogram_boosting_matches_categories_by_label():
    model, X, y = fitted("histogram-binary")
    level = X["level"].cat.rename_categories({"f": "new"})
    X = X.assign(level=level.cat.reorder_categories(level.cat.categories[::-1]))
    assert assert_exact(model, oracles.log_loss, X, y) == {"tree"}


def test_none_in_a_column_of_objects_is_a_category():
    X, y, X_test, y_test = table()
    labels = np.array([None, "b", "c", "d", "e", "f"], object)
    X, X_test = (
        x.assign(level=pd.Series(labels[x["level"].astype(int)], x.index, object))
        for x in (X, X_test)
    )
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[4]).fit(X, y)
    assert assert_exact(model, oracles.squared_error, X_test, y_test) == {"tree"}


def test_a_forest_takes_a_category_of_numbers_by_its_labels():
    X, y, X_test, y_test = table("categories")
    X, X_test = X.drop(columns="level"), X_test.drop(columns="level")
    model = ensemble.RandomForestRegressor(3, random_state=0).fit(X, y)
    assert assert_exact(model, oracles.squared_error, X_test, y_test) == {"tree"}


def test_a_tree_1200_levels_deep_gets_the_right_answer():
    ids = np.arange(1201.0)
    X, y = np.c_[ids, np.zeros(1201)], ids.astype(int) % 2
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    assert model.get_depth() == 1200
    result = leanon.importance(model, X, y, n_repeats="exact")
    other_label = 2 * y.mean() * (1 - y.mean())
    assert oracles.importances(result) == {0: pytest.approx(other_label), 1: 0}
    assert result.engines[0] == "tree"
    assert impurity(model) == pytest.approx([1, 0])
    assert len(leanon.nodes(model)) == 2401


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy"])
@pytest.mark.parametrize("leaf_size", [1, 3])
def test_ties_between_the_votes_of_ten_trees_stay_ties(scoring, leaf_size):
    X, y, _, _ = table(target="binary")
    model = ensemble.RandomForestClassifier(10, min_samples_leaf=leaf_size, random_state=0)
    model.fit(X[:100], y[:100])
    ours, theirs = (
        leanon.importance(each, X[100:], y[100:], scoring=scoring, n_repeats=3)
        for each in (model, leanon.EstimatorAdapter(model))
    )
    assert set(theirs.engines.values()) == {"predict"}
    assert leaf_size > 1 or set(ours.engines.values()) == {"tree"}
    assert oracles.importances(ours) == pytest.approx(oracles.importances(theirs), abs=1e-12)


def test_a_margin_of_exactly_zero_gets_the_label_that_boosting_gives_it():
    X, y = np.array([[0.0], [0], [1], [1], [2], [2]]), np.array([0, 0, 0, 1, 1, 1])
    model = ensemble.GradientBoostingClassifier(n_estimators=1).fit(X, y)
    assert model.decision_function(X)[2] == 0
    assert assert_exact(model, oracles.wrong_label, X, y, scoring="accuracy") == {"predict"}


def test_a_subclass_with_its_own_predict_is_scored_by_it():
    class Eager(ensemble.RandomForestClassifier):
        def predict(self, X):
            return (self.predict_proba(X)[:, 1] > 0.1).astype(int)

    X, y, X_test, y_test = table(target="binary")
    model = Eager(5, random_state=0).fit(X, y)
    assert assert_exact(model, oracles.wrong_label, X_test, y_test, scoring="accuracy") == {
        "predict"
    }


@pytest.mark.parametrize(
    ("name", "scoring"),
    {
        **dict.fromkeys(("tree-missing", "extra", "neighbours"), "neg_brier_score"),
        **dict.fromkeys(("boosting-binary", "histogram-binary", "adaboost"), "neg_log_loss"),
        **dict.fromkeys(("tree", "forest", "histogram"), "neg_mean_squared_error"),
    }.items(),
)
def test_models_that_vote_default_to_the_brier_score(name, scoring):
    assert leanon.importance(*fitted(name)).scoring == scoring


def test_quantile_models_ask_for_a_scorer():
    linear = QuantileRegressor().fit(*table()[:2])
    for model in (linear, fitted("boosting-quantile")[0], fitted("histogram-quantile")[0]):
        with pytest.raises(leanon.InputError, match="Pass scoring="):
            leanon.importance(model, *table()[2:])


@pytest.mark.parametrize(
    "kind",
    [DecisionTreeRegressor, ensemble.HistGradientBoostingRegressor, ensemble.BaggingRegressor],
)
def test_an_unfitted_model_is_refused(kind):
    with pytest.raises(leanon.ModelError, match="not fitted"):
        leanon.importance(kind(), method="impurity")
