"""Adapters for models that no plugin claims: estimator-like objects and plain functions."""

from typing import Any

import numpy as np

from leanon.adapter import RESPONSES, ModelAdapter
from leanon.errors import ModelError, cause


class EstimatorAdapter(ModelAdapter):
    """An adapter for any object with scikit-learn's method names. Subclass it to add `trees()`."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        from sklearn.base import BaseEstimator, is_classifier
        from sklearn.exceptions import NotFittedError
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
        classifies = classifies or (is_estimator and is_classifier(model))
        self.task = "classification" if classifies else "regression"

    @property
    def responses(self) -> tuple[str, ...]:
        return tuple(r for r in RESPONSES if r == "predict" or hasattr(self.model, r))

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


class _Probabilities(ModelAdapter):
    task = "classification"

    def predict_proba(self, X: Any) -> Any:
        return self.model(X)


def not_fitted(model: Any) -> ModelError:
    return ModelError(f"This {type(model).__name__} is not fitted. Call its fit method first.")


def fallback_adapter(model: Any, sample: Any, y: Any) -> ModelAdapter:
    """Adapt `model` by what it has. `sample()` gives its input, to see what a function returns."""
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    if hasattr(model, "predict") or hasattr(model, "predict_proba"):
        adapter = EstimatorAdapter(model)
        if y is not None and y.dtype.kind in "OUS" and isinstance(y.flat[0], str):
            adapter.task = "classification"
        return adapter
    if not callable(model):
        raise ModelError(
            f"No adapter knows a {type(model).__name__}: it has no predict or predict_proba, and "
            "is no function. Pass a function of X, or register an adapter for it."
        )
    if sample is None:
        return _Regressor(model)
    try:
        shape = np.shape(model(sample()))
    except Exception as error:
        raise ModelError(f"The function failed on X ({cause(error)}). Mend it or X.") from error
    several_targets = y is not None and y.ndim == 2
    if len(shape) == 2 and shape[1] > 1 and not several_targets:
        return _Probabilities(model)
    return _Regressor(model)
