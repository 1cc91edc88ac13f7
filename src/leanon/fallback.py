"""Adapters for models that no plugin claims: estimator-like objects and plain functions."""

import copy
from typing import Any

import numpy as np

from leanon.adapter import RESPONSES, ModelAdapter
from leanon.errors import ModelError, cause


class EstimatorAdapter(ModelAdapter):
    """An adapter for any object with scikit-learn's method names. Subclass it to add `trees()`."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        from sklearn.base import BaseEstimator
        from sklearn.exceptions import NotFittedError
        from sklearn.utils import get_tags
        from sklearn.utils.validation import check_is_fitted

        is_estimator = isinstance(model, BaseEstimator)
        # A user's own estimator may keep its state under any name; predicting tells for those.
        if is_estimator and type(model).__module__.partition(".")[0] == "sklearn":
            try:
                check_is_fitted(model)
            except NotFittedError as error:
                raise not_fitted(model) from error
        self.classes = getattr(model, "classes_", None)
        self.feature_names = getattr(model, "feature_names_in_", None)
        classifies = self.classes is not None or hasattr(model, "predict_proba")
        self._kind = get_tags(model).estimator_type if is_estimator else None
        if self._kind in ("classifier", "regressor"):
            classifies = self._kind == "classifier"
        self.task = "classification" if classifies else "regression"

    @property
    def responses(self) -> tuple[str, ...]:
        # These margins have a column for each pair of classes, and three classes have three pairs.
        shape = getattr(self.model, "decision_function_shape", None)
        by_pairs = shape == "ovo" and np.size(self.classes) > 2
        offered = [r for r in RESPONSES if not (by_pairs and r == "decision_function")]
        return tuple(r for r in offered if r == "predict" or hasattr(self.model, r))

    @property
    def default_scoring(self) -> str | None:
        # The number of a cluster, or the -1 of an outlier, is no estimate of y.
        unsupervised = self._kind in ("clusterer", "outlier_detector", "density_estimator")
        return None if unsupervised else super().default_scoring

    def predict(self, X: Any) -> Any:
        return self.model.predict(X) if hasattr(self.model, "predict") else super().predict(X)

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(X)

    def decision_function(self, X: Any) -> Any:
        return self.model.decision_function(X)


class _Regressor(ModelAdapter):
    task = "regression"

    def predict(self, X: Any) -> Any:
        return self.model(X)


class _Labels(_Regressor):
    task = "classification"


class _Probabilities(ModelAdapter):
    task = "classification"

    def predict_proba(self, X: Any) -> Any:
        return self.model(X)


def not_fitted(model: Any) -> ModelError:
    return ModelError(f"This {type(model).__name__} is not fitted. Call its fit method first.")


def with_classes(adapter: ModelAdapter, y: Any) -> ModelAdapter:
    """For a classifier that names no classes, a copy that has the sorted labels of y."""
    if y is None or adapter.classes is not None or getattr(adapter, "task", "") != "classification":
        return adapter
    adapter = copy.copy(adapter)
    adapter.classes = np.unique(y) if y.ndim == 1 else [np.unique(column) for column in y.T]
    return adapter


def fallback_adapter(model: Any, sample: Any, y: Any) -> ModelAdapter:
    """Adapt `model` by what it has. `sample()` gives its input, to see what a function returns."""
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    if any(hasattr(model, response) for response in RESPONSES):
        adapter = EstimatorAdapter(model)
        if (_is_text(y) and adapter._kind is None) or not hasattr(model, "predict"):
            adapter.task = "classification"
        return with_classes(adapter, y)
    if not callable(model):
        raise ModelError(
            f"No adapter knows a {type(model).__name__}: it has no predict or predict_proba, and "
            "is no function. Pass a function of X, or register an adapter for it."
        )
    if sample is None:
        return _Regressor(model)
    X = sample()
    try:
        answer = np.asarray(model(X))
    except Exception as error:
        raise ModelError(f"The function failed on X ({cause(error)}). Mend it or X.") from error
    if _is_text(answer):
        return with_classes(_Labels(model), y)
    several_targets = y is not None and y.ndim == 2
    if answer.ndim == 2 and answer.shape[1] > 1 and not several_targets:
        return with_classes(_Probabilities(model), y)
    return _Regressor(model)


def _is_text(values: Any) -> bool:
    return values is not None and values.size > 0 and isinstance(values.flat[0], str | bytes)
