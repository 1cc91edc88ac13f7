import pickle

import eli5.sklearn
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from xgboost import XGBClassifier

import leanon
import leanon.compat
from leanon.compat import PermutationImportance

ATTRIBUTES = ("feature_importances_", "feature_importances_std_", "results_", "scores_")


def assert_same(ours, theirs):
    assert np.abs(theirs.feature_importances_).max() > 1e-2
    for name in ATTRIBUTES:
        assert type(getattr(ours, name)) is type(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=0, atol=1e-6)


def both(*args, **kwargs):
    kwargs = {"n_iter": 2, "random_state": 3} | kwargs
    kinds = PermutationImportance, eli5.sklearn.PermutationImportance
    return [kind(*args, **kwargs) for kind in kinds]


@pytest.mark.parametrize("cv", ["prefit", None, 3])
@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (XGBClassifier(n_estimators=10, max_depth=3), None),
        (XGBClassifier(n_estimators=10, max_depth=3), "neg_log_loss"),
        (LogisticRegression(), "roc_auc"),
        (RandomForestRegressor(4, random_state=0), None),
    ],
)
def test_every_mode_gives_eli5s_numbers_on_our_engines(data, model, scoring, cv, monkeypatch):
    monkeypatch.delattr("leanon.compat.drops.shuffled_scores")
    X, y = data[0].to_numpy(), data[2 if is_classifier(model) else 1].to_numpy()
    model = clone(model).fit(X[:80], y[:80])
    ours, theirs = (each.fit(X, y) for each in both(model, scoring, cv=cv))
    assert_same(ours, theirs)
    assert hasattr(ours, "estimator_") == hasattr(theirs, "estimator_")
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.rng_.rand() == theirs.rng_.rand()


@pytest.mark.parametrize("cv", [GroupKFold(3), list(KFold(2).split(range(150)))])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_groups_go_to_the_splitter_and_weights_to_the_fits(data, cv):
    X, y = data[0].to_numpy(), data[1].to_numpy()
    arguments = {"groups": np.arange(150) % 7, "sample_weight": np.arange(150) % 5}
    ours, theirs = (each.fit(X, y, **arguments) for each in both(Ridge(), cv=cv, refit=False))
    assert_same(ours, theirs)
    assert not hasattr(ours, "estimator_")


def test_a_scorer_of_the_users_gives_eli5s_numbers(data):
    X, y, _ = data

    def worst(model, X, y):
        return -(model.predict(X) - y).abs().max()

    assert_same(*(each.fit(X, y) for each in both(Ridge().fit(X, y), worst)))


def test_y_pairs_with_x_by_position_whatever_its_index(data):
    X, y, _ = data
    ours, theirs = both(Ridge(), cv=3)
    assert_same(ours.fit(X, y), theirs.fit(X.to_numpy(), y.to_numpy()))


def test_a_frame_keeps_its_dtypes(data):
    X, _, y = data
    X = X.assign(a=pd.Categorical(np.where(X["a"] > 0, "up", "down")))
    model = XGBClassifier(n_estimators=5, enable_categorical=True, max_depth=2)
    perm = PermutationImportance(model, cv=2, random_state=0).fit(X, y)
    assert perm.feature_names_in_[perm.feature_importances_.argmax()] == "a"


def test_it_has_just_the_methods_of_its_model(data):
    X, _, y = data
    perm = PermutationImportance(SVC(), cv=None, n_iter=1)
    assert is_classifier(perm)
    assert not hasattr(perm, "predict_proba")
    assert not hasattr(perm, "classes_")
    with pytest.raises(NotFittedError):
        perm.predict(X)
    model = LogisticRegression().fit(X, y)
    perm.set_params(estimator=LogisticRegression()).fit(X, y)
    for name in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_array_equal(getattr(perm, name)(X), getattr(model, name)(X))
    assert perm.score(X, y) == model.score(X, y)
    assert perm.classes_.tolist() == [0, 1]
    assert not hasattr(perm.estimator, "coef_")


def test_it_can_be_cloned_pickled_and_fitted_again(data):
    X, y, _ = data
    rule = leanon.Correlated(0.8)
    perm = PermutationImportance(Ridge(), cv=2, random_state=0, feature_groups=rule).fit(X, y)
    twin = clone(perm)
    assert not hasattr(twin, "feature_importances_")
    assert twin.feature_groups == rule
    restored = pickle.loads(pickle.dumps(perm))
    assert_same(twin.fit(X, y), restored)
    assert_same(perm.fit(X, y), restored)
    assert_array_equal(restored.predict(X), perm.predict(X))
    assert twin.set_params(random_state=1).fit(X, y).results_[0][0] != perm.results_[0][0]


@pytest.mark.parametrize(
    "select",
    [
        lambda perm: SelectFromModel(perm, threshold=0.03),
        lambda perm: RFE(perm, n_features_to_select=2),
        lambda perm: RFECV(perm, cv=2, step=2, min_features_to_select=2),
    ],
    ids=["SelectFromModel", "RFE", "RFECV"],
)
def test_selectors_find_the_useful_columns(data, select):
    X = data[0]
    y = (X["b"] + X["d"] > 0).astype(int)
    selector = select(PermutationImportance(LogisticRegression(), n_iter=2, cv=2, random_state=0))
    assert selector.fit(X, y).get_feature_names_out().tolist() == ["b", "d"]


def test_it_selects_when_prefit_and_inside_a_pipeline(data):
    X, y, _ = data
    perm = PermutationImportance(Ridge().fit(X, y), random_state=0).fit(X, y)
    assert_array_equal(
        SelectFromModel(perm, threshold=0.1, prefit=True).get_support(), [1, 1, 0, 0]
    )
    selector = SelectFromModel(perm.set_params(cv=None), threshold=0.1)
    assert cross_val_score(make_pipeline(selector, Ridge()), X, y, cv=2).min() > 0.6


def test_a_group_moves_together_and_each_column_holds_its_figure(data):
    X, y, _ = data
    model = Ridge().fit(X, y)
    perm = PermutationImportance(model, random_state=0, feature_groups={"bc": ["b", "c"]}).fit(X, y)
    _, drops = eli5.permutation_importance.get_score_importances(
        lambda rows, y: model.score(pd.DataFrame(rows, columns=X.columns), y),
        X.to_numpy(),
        y,
        columns_to_shuffle=[0, slice(1, 3), 3],
        random_state=0,
    )
    assert perm.feature_groups_ == {"a": ["a"], "bc": ["b", "c"], "d": ["d"]}
    assert_allclose(perm.results_, np.array(drops)[:, [0, 1, 1, 2]], atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cv": "auto"}, "cv must be"),
        ({"cv": 1}, "could not be split"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"cv": iter([])}, "no splits"),
        ({"n_iter": 0}, "n_iter must be"),
        ({"scoring": ["r2"]}, "scoring must be"),
        ({"cv": "prefit"}, "not fitted"),
        ({"feature_groups": {"g": ["e"]}}, "Unknown column"),
    ],
)
def test_bad_input_is_named(data, arguments, message):
    with pytest.raises(leanon.LeanonError, match=message):
        PermutationImportance(Ridge(), **{"cv": 2} | arguments).fit(*data[:2])


@pytest.mark.filterwarnings("ignore:.*scale_pos_weight", "ignore:(?s).*not used")
def test_a_script_for_two_class_softprob_runs_with_only_its_imports_changed():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=400)
    model = XGBClassifier(
        learning_rate=0.05,
        n_estimators=100,
        max_depth=3,
        min_child_weight=1,
        gamma=0.3,
        subsample=0.8,
        colsample_bytree=0.8,
        objective="multi:softprob",
        num_class=2,
        scale_pos_weight=1,
        nthread=4,
        seed=27,
    ).fit(X_train, y_train)
    perm = PermutationImportance(model, random_state=1).fit(X_test, y_test)
    table = leanon.compat.show_weights(perm, feature_names=X_test.columns.tolist())

    def accuracy(model, X, y):
        return np.mean(model.predict_proba(X.to_numpy(), validate_features=False).argmax(1) == y)

    theirs = eli5.sklearn.PermutationImportance(model, accuracy, random_state=1).fit(X_test, y_test)
    assert_same(perm, theirs)
    assert repr(table).splitlines()[3].endswith(X.columns[theirs.feature_importances_.argmax()])
