"""Updated first layers against the model's own predictions for the same shuffles."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVR
from threadpoolctl import threadpool_limits

import leanon
import oracles
from leanon.engines import first_layer
from leanon.engines.first_layer import FirstLayerEngine
from leanon_sklearn.base import SklearnAdapter


def data(n_classes, n_columns=6, *, whole=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, n_columns))
    X = (1.5 * X).round() if whole else X
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=len(X))
    if n_classes:
        y = np.array(list("cab"))[pd.qcut(y, n_classes, labels=False)]
    return X[:1200], y[:1200], X[1200:], y[1200:]


@pytest.fixture(autouse=True)
def _one_thread():
    """With more, scikit-learn breaks ties between neighbours by the size of the batch."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def updated(monkeypatch):
    """Lists the rows that the engine is asked for."""
    counts, mixed = [], FirstLayerEngine.mixed

    def counted(self, response, rows, sources):
        counts.append(len(rows))
        return mixed(self, response, rows, sources)

    monkeypatch.setattr(FirstLayerEngine, "mixed", counted)
    return counts


def assert_as_the_model(model, X, y, **options):
    ours = leanon.importance(model, X, y, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SklearnAdapter, "first_layer", lambda *_: None)
        theirs = leanon.importance(model, X, y, **options)
    assert ours.notes == theirs.notes
    expected = theirs.to_frame()
    pd.testing.assert_frame_equal(
        ours.to_frame().loc[expected.index], expected, rtol=1e-8, atol=1e-12
    )


@pytest.mark.parametrize("whole", [False, True], ids=["smooth", "with ties"])
@pytest.mark.parametrize(
    ("model", "n_classes", "scoring"),
    [
        (SVR(), 0, None),
        (NuSVR(kernel="poly", coef0=1.0), 0, "r2"),
        (SVR(kernel="sigmoid", gamma=0.05, coef0=0.2), 0, "neg_mean_absolute_error"),
        (make_pipeline(StandardScaler(), SVC()), 2, "accuracy"),
        (SVC(kernel="linear"), 2, "f1_macro"),
        (SVC(), 3, "accuracy"),
        (KNeighborsClassifier(6, algorithm="brute"), 3, None),
        (KNeighborsClassifier(4, algorithm="brute"), 2, "accuracy"),
        (KNeighborsClassifier(7, algorithm="brute"), 2, "roc_auc"),
        (KNeighborsClassifier(weights="distance", algorithm="brute"), 3, "accuracy"),
        (KNeighborsRegressor(weights="distance", algorithm="brute"), 0, None),
    ],
    ids=str,
)
def test_kernel_machines_and_neighbours(model, n_classes, scoring, whole, updated):
    X_train, y_train, X, y = data(n_classes, whole=whole)
    groups = {"pair": [1, 4]}
    assert_as_the_model(model.fit(X_train, y_train), X, y, scoring=scoring, feature_groups=groups)
    assert updated


@pytest.mark.parametrize(
    ("kind", "n_classes", "activation"),
    [(MLPRegressor, 0, "tanh"), (MLPClassifier, 2, "relu"), (MLPClassifier, 3, "logistic")],
)
def test_perceptrons(kind, n_classes, activation, updated, monkeypatch):
    monkeypatch.setattr(first_layer, "_MOST_KEPT_CELLS", 0)
    X_train, y_train, X, y = data(n_classes, 100)
    with warnings.catch_warnings(action="ignore"):
        model = kind(
            hidden_layer_sizes=(8, 4), activation=activation, max_iter=5, random_state=0
        ).fit(X_train, y_train)
    assert_as_the_model(model, X, y, features=[0, 1, 99], feature_groups=None)
    assert updated


def test_the_exact_mean_equals_brute_force_also_far_from_the_origin(updated):
    X_train, y_train, X, y = data(0)
    X_train, X = (pd.DataFrame(each + 1e5) for each in (X_train[:200], X[:170]))
    model = SVR(gamma=0.2).fit(X_train, y_train[:200])
    result = leanon.importance(model, X, y[:170], n_repeats="exact")
    expected = oracles.brute_force(oracles.squared_error(model), X, y[:170], result.feature_groups)
    assert oracles.importances(result) == pytest.approx(expected, rel=1e-7)
    assert updated


def test_a_score_on_ranks_takes_the_model_unless_the_bits_agree(updated):
    X_train, y_train, X, y = data(2, whole=True)
    assert_as_the_model(SVC().fit(X_train, y_train), X, y, scoring="roc_auc")
    assert not updated


def test_a_subclass_answers_for_itself(updated):
    class Capped(SVR):
        def predict(self, X):
            return np.minimum(super().predict(X), 50)

    X_train, y_train, X, y = data(0)
    leanon.importance(Capped().fit(X_train, y_train), X, y)
    assert not updated


class Wavy(leanon.ModelAdapter):
    """Its layer holds for every real row, but not where the first two columns differ in sign."""

    task = "regression"

    def predict(self, X):
        return np.sin(X.sum(axis=1)) + self.model * (X[:, 0] * X[:, 1] < 0)

    def first_layer(self, response):
        return leanon.FirstLayer(np.ones((6, 1)), lambda products, _: np.sin(products))


@pytest.mark.parametrize("jump", [0.0, 1e-3])
def test_any_adapter_may_declare_one_and_it_is_checked_on_mixed_rows(jump, updated):
    X = pd.DataFrame(data(0)[2]).to_numpy(copy=True)
    X[:, 1] = X[:, 0]
    y, model = np.sin(X.sum(axis=1)), Wavy(jump)
    result = leanon.importance(model, X, y)
    expected = leanon.importance(model.predict, X, y)
    assert oracles.importances(result) == pytest.approx(oracles.importances(expected), rel=1e-9)
    assert bool(updated) == (jump == 0)
    assert any("in place of its first layer" in note for note in result.notes) == (jump > 0)


@pytest.mark.parametrize("code", [99_999_999.0, 999_999_999.0, 1e17])
def test_a_row_that_loses_a_huge_value_keeps_its_other_digits(code, updated):
    """One row in so many is not among those that the check mixes."""
    X_train, y_train, _, _ = data(0)
    X = np.random.default_rng(1).normal(size=(20_000, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    X[7, 0] = code
    assert_as_the_model(SVR().fit(X_train[:50], y_train[:50]), X, y, features=[0])
    assert updated
