import numpy as np
import pytest

import leanon
import oracles
from tree_models import cat, fitted, named, table

catboost = pytest.importorskip("catboost")


def assert_exact(model, loss, X, y, engine="tree", **options):
    result = leanon.importance(model, X, y, n_repeats="exact", **options)
    expected = oracles.brute_force(loss, X, y, {column: [column] for column in X})
    assert oracles.importances(result) == pytest.approx(expected, abs=1e-10)
    assert set(result.engines.values()) == {engine}


@pytest.mark.parametrize("name", named("CatBoost"))
def test_impurity_is_prediction_values_change(name):
    model, X, _ = fitted(name)
    ours = oracles.importances(leanon.importance(model, method="impurity"))
    in_order = [100 * ours[column] for column in getattr(X, "columns", range(X.shape[1]))]
    theirs = model.get_feature_importance(type="PredictionValuesChange")
    assert in_order == pytest.approx(theirs, abs=1e-9)


def test_a_symmetric_tree_is_unfolded_into_all_its_nodes():
    model = fitted("cat")[0]
    nodes = leanon.nodes(model).query("tree == 0")
    assert nodes["feature"].notna().tolist() == [True] * 7 + [False] * 8
    assert nodes["cover"].iloc[[0, 1, 2]].tolist() == [
        300,
        *nodes["cover"].iloc[7:].to_numpy().reshape(2, 4).sum(1),
    ]
    assert sorted(nodes["cover"].iloc[7:]) == sorted(model.get_leaf_weights()[:8])


def test_a_plain_catboost_from_a_file_is_a_classifier_by_its_loss(tmp_path):
    model, X, y = fitted("cat-lossguide")
    model.save_model(str(tmp_path / "model.cbm"))
    plain = catboost.CatBoost().load_model(str(tmp_path / "model.cbm"))
    assert_exact(plain, oracles.log_loss(model), X, y)
    assert_exact(plain, oracles.wrong_label(model), X, y, scoring="accuracy")


def test_a_probability_threshold_decides_the_labels():
    model, X, y = fitted("cat-binary")
    model = model.copy()
    model.set_probability_threshold(0.3)
    assert_exact(model, oracles.wrong_label(model), X, y, "predict", scoring="accuracy")


def test_a_model_with_uncertainty_is_scored_by_its_mean():
    X, y, X_test, y_test = table()
    model = cat("CatBoostRegressor", loss_function="RMSEWithUncertainty").fit(X, y)
    assert_exact(model, lambda X, y: (model.predict(X)[:, 0] - y) ** 2, X_test, y_test)


def test_a_sum_of_models_of_several_depths_is_read():
    X, y, X_test, y_test = table()
    parts = [cat("CatBoostRegressor", depth=depth).fit(X, y) for depth in (3, 0, 1, 3)]
    model = catboost.sum_models(parts, [0.4, 0.1, 0.2, 0.3])
    assert_exact(model, oracles.squared_error(model), X_test, y_test)


def test_the_users_array_stays_writeable():
    model, X, y = fitted("cat-classes")
    X = np.asfortranarray(X).copy(order="F")  # CatBoost locks such an array when it is given one
    leanon.importance(model, X, y)
    assert X.flags.writeable


@pytest.mark.parametrize("name", ["cat-quantile", "cat-ranker"])
def test_ranking_and_quantile_models_ask_for_a_scorer(name):
    with pytest.raises(leanon.InputError, match="Pass scoring="):
        leanon.importance(*fitted(name))


def test_an_unfitted_model_is_refused():
    with pytest.raises(leanon.ModelError, match="not fitted"):
        leanon.importance(catboost.CatBoostRegressor(), *table()[2:])
