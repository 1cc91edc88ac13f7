import joblib
import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import leanon

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1000, 3))
SIGNAL = X[:, 0] + RNG.normal(size=1000)


def notes_with(text, model, y, **keywords):
    result = leanon.importance(model.fit(X[:500], y[:500]), X[500:], y[500:], **keywords)
    return [note for note in result.notes if text in note]


def test_accuracy_on_rare_positives_is_noted_as_no_better_than_a_constant():
    y = np.quantile(SIGNAL, 0.98) < SIGNAL
    (note,) = notes_with("no better than a constant", LogisticRegression(), y, scoring="accuracy")
    assert f"({1 - y[500:].mean():.4g})" in note
    assert not notes_with("constant", LogisticRegression(), y, scoring="roc_auc")


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", "neg_mean_absolute_error", "r2"])
def test_only_a_useless_regressor_is_noted(scoring):
    assert notes_with("constant", LinearRegression(), SIGNAL[::-1], scoring=scoring)
    assert not notes_with("constant", LinearRegression(), SIGNAL, scoring=scoring)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc", "balanced_accuracy"])
def test_only_a_useless_classifier_is_noted(scoring):
    assert notes_with("constant", LogisticRegression(), SIGNAL[::-1] > 0, scoring=scoring)
    assert not notes_with("constant", LogisticRegression(), SIGNAL > 0, scoring=scoring)


def test_the_constant_for_absolute_error_is_the_median():
    y = np.exp(2 * SIGNAL[::-1])
    (note,) = notes_with("constant", LinearRegression(), y, scoring="neg_mean_absolute_error")
    assert f"({-np.abs(y[500:] - np.median(y[500:])).mean():.4g})" in note


def test_clipped_probabilities_are_noted_under_log_loss_alone():
    votes, y = KNeighborsClassifier(3), SIGNAL > 0
    assert notes_with("clips at 2.2e-16", votes, y, scoring="neg_log_loss")
    assert not notes_with("clips", votes, y, scoring="neg_brier_score")
    assert not notes_with("clips", LogisticRegression(), y, scoring="neg_log_loss")


def test_clipping_that_only_shuffles_bring_about_is_noted():
    def sure(X):
        return np.column_stack([X[:, 0] <= 0, X[:, 0] > 0]).astype(np.float32)

    y = X[:, 0] > 0
    result = leanon.importance(lambda X: 0.999 * sure(X), X, y)
    share = 2 * y.mean() * (1 - y.mean())
    expected = share * (np.log(0.999) - np.log(np.finfo(np.float32).eps))
    assert result.to_frame().loc[0, "importance"] == pytest.approx(expected, rel=0.05)
    assert any("clips at 1.2e-07" in note for note in result.notes)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_clipping_that_only_the_pairs_of_a_tree_model_bring_about_is_noted(backend):
    y = X[:, 0] > 0
    model = GradientBoostingClassifier(n_estimators=50, learning_rate=20, max_depth=1).fit(X, y)
    assert model.score(X, y) == 1
    with joblib.parallel_config(backend=backend, n_jobs=2):
        result = leanon.importance(model, X, y)
    assert result.exact
    assert any("clips at 2.2e-16" in note for note in result.notes)
