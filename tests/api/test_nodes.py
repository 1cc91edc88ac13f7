import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import leanon
import oracles
from tree_models import fitted

COLUMNS = ["tree", "node", "feature", "threshold", "samples", "cover", "impurity", "importance"]


def test_the_housing_tree_is_reproduced_digit_for_digit(housing):
    homes = housing["households"]
    X = pd.DataFrame(
        {
            "MedInc": housing["median_income"],
            "HouseAge": housing["housing_median_age"],
            "AveRooms": housing["total_rooms"] / homes,
            "AveBedrms": housing["total_bedrooms"] / homes,
            "AveOccup": housing["population"] / homes,
        }
    )
    y = housing["median_house_value"] / 1e5
    X, _, y, _ = train_test_split(X, y, test_size=0.25, random_state=0)
    model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, y)
    nodes = leanon.nodes(model)
    splits, leaves = nodes[:7], nodes[7:]
    assert nodes["node"].tolist() == list(range(1, 16))
    features = ["MedInc", "MedInc", "MedInc", "AveRooms", "AveOccup", "AveOccup", "MedInc"]
    assert splits["feature"].tolist() == features
    assert splits["samples"].tolist() == [15480, 12163, 3317, 5869, 6294, 2317, 1000]
    assert splits["impurity"].round(3).tolist() == [1.335, 0.832, 1.214, 0.546, 0.834, 0.893, 0.776]
    importances = [0.4206, 0.1078, 0.0762, 0.0193, 0.0612, 0.0255, 0.0129]
    assert splits["importance"].round(4).tolist() == importances
    assert leaves["samples"].tolist() == [2454, 3415, 1372, 4922, 958, 1359, 423, 577]
    for normalize, expected in (
        (False, [0.6175, 0.0867, 0.0193]),
        (True, [0.8535, 0.1199, 0.0266]),
    ):
        frame = leanon.importance(model, method="impurity", normalize=normalize).to_frame()
        assert frame.index[:3].tolist() == ["MedInc", "AveOccup", "AveRooms"]
        assert frame["importance"].round(4).tolist() == [*expected, 0, 0]


@pytest.mark.parametrize(
    ("criterion", "impurity"),
    [
        ("gini", lambda p: 2 * p * (1 - p)),
        ("entropy", lambda p: -p * np.log2(p) - (1 - p) * np.log2(1 - p)),
    ],
)
def test_a_classifiers_nodes_follow_its_criterion(criterion, impurity):
    X = pd.DataFrame({"a": [0, 0, 0, 0, 1, 1, 1, 1], "b": [0, 0, 0, 1, 0, 0, 1, 1]})
    model = DecisionTreeClassifier(criterion=criterion).fit(X, [0, 0, 0, 1, 1, 1, 1, 1])
    nodes = leanon.nodes(model)
    root, left = impurity(5 / 8), impurity(1 / 4)
    assert nodes["feature"].fillna("").tolist() == ["a", "b", "", "", ""]
    assert nodes["samples"].tolist() == [8, 4, 4, 3, 1]
    assert nodes["impurity"].tolist() == pytest.approx([root, left, 0, 0, 0])
    assert nodes["importance"].tolist() == pytest.approx([root - left / 2, left / 2, 0, 0, 0])


def test_a_bootstrap_counts_repeated_rows_in_cover_and_not_in_samples():
    roots = leanon.nodes(fitted("forest")[0]).query("node == 1")
    assert (roots["cover"] == 300).all()
    assert (roots["samples"] < 300).all()


@pytest.mark.parametrize(
    ("name", "absent"),
    [
        ("forest", []),
        ("histogram", ["impurity"]),
        ("lgbm", ["impurity"]),
        ("xgb", ["samples", "impurity"]),
        ("cat", ["samples", "impurity"]),
    ],
)
def test_what_a_library_does_not_store_is_nan(name, absent):
    nodes = leanon.nodes(fitted(name)[0])
    assert nodes.columns.tolist() == COLUMNS
    splits = nodes.dropna(subset="feature")
    assert splits.columns[splits.isna().any()].tolist() == absent
    assert nodes[absent].isna().all(axis=None)


def test_thresholds_are_xgboosts_own():
    model = fitted("xgb")[0]
    theirs = model.get_booster().trees_to_dataframe()["Split"].to_numpy(np.float32)
    np.testing.assert_array_equal(leanon.nodes(model)["threshold"], theirs)


def test_a_split_by_categories_has_no_threshold():
    nodes = leanon.nodes(fitted("histogram-binary")[0]).dropna(subset="feature")
    assert (nodes["threshold"].isna() == nodes["feature"].isin(["level", "count"])).all()


def test_behind_an_encoder_the_features_are_its_outputs():
    X = pd.DataFrame({"colour": ["red", "green", "blue"] * 2})
    model = make_pipeline(OneHotEncoder(), DecisionTreeRegressor()).fit(X, [1, 0, 0] * 2)
    assert leanon.nodes(model)["feature"].dropna().tolist() == ["colour_red"]
    assert oracles.importances(leanon.importance(model, method="impurity")) == {"colour": 1}
