"""Adapters for models that no plugin claims: estimator-like objects and plain functions."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from leanon.data.types import Array, Model, NativeTable
from leanon.errors import ModelError
from leanon.models.adapter import RESPONSES, ModelAdapter
from leanon.models.signatures import argument_names


class EstimatorAdapter(ModelAdapter):
    """An adapter for any object with scikit-learn's method names.

    It reads the task, classes, column names and class weights from the model. Subclass it to add
    `trees`, `unwrap` or a declaration such as `thread_safe`. An offset goes to a method of the
    model that has an argument `offset`.

    Parameters
    ----------
    model : object
        The fitted model.
    """

    _unusable: tuple[str, ...] = ()
    """Responses that the model has, but that only raise."""
    _kind: str | None = None
    """scikit-learn's tag, such as "outlier_detector"."""

    def __init__(self, model: Model) -> None:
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
        lacking = (*self._unusable, *(["decision_function"] if by_pairs else []))
        offered = [r for r in RESPONSES if r not in lacking]
        return tuple(r for r in offered if r == "predict" or hasattr(self.model, r))

    @property
    def default_scoring(self) -> str | None:
        # The number of a cluster, or the -1 of an outlier, is no estimate of y.
        unsupervised = self._kind in ("clusterer", "outlier_detector", "density_estimator")
        return None if unsupervised else super().default_scoring

    @cached_property
    def fitted_class_weights(self) -> Mapping[Hashable, float] | str | None:  # type: ignore[override]
        """From scikit-learn's setting `class_weight`."""
        setting = getattr(self.model, "class_weight", None)
        # A support vector machine calibrates its probabilities on rows without weights.
        if self.task != "classification" or getattr(self.model, "probability", False) is True:
            return None
        if isinstance(setting, str):
            return "balanced" if setting.startswith("balanced") else None
        if isinstance(setting, list) and len(setting) == 1:  # a dict for each output
            setting = setting[0]
        return dict(setting) if isinstance(setting, Mapping) else None

    def score_adapter(self) -> ModelAdapter | None:
        is_detector = self._kind == "outlier_detector" and "decision_function" in self.responses
        return _Decisions(self) if is_detector else None

    def predict(self, X: NativeTable) -> Any:
        return self.model.predict(X) if hasattr(self.model, "predict") else super().predict(X)

    def predict_proba(self, X: NativeTable) -> Any:
        return self.model.predict_proba(X)

    def decision_function(self, X: NativeTable) -> Any:
        return self.model.decision_function(X)

    def predict_with_offset(self, X: NativeTable, offset: Array, response: str) -> Any:
        method = getattr(self.model, response, None)
        if method is not None and "offset" in argument_names(method):
            return method(X, offset=offset)
        return super().predict_with_offset(X, offset, response)


class _Decisions(ModelAdapter):
    """Another adapter's `decision_function`, as the prediction of a regressor."""

    task = "regression"
    _kind = "outlier_detector"

    def __init__(self, adapter: ModelAdapter) -> None:
        super().__init__(adapter.model)
        self._adapter, self.feature_names = adapter, adapter.feature_names

    def predict(self, X: NativeTable) -> Any:
        return self._adapter.decision_function(X)


class OneResponse(ModelAdapter):
    """Adapts a function, or an object's `predict`, whose answer stands for one given response."""

    def __init__(self, model: Model, task: str, response: str) -> None:
        super().__init__(model)
        self.task, self._response = task, response
        if hasattr(model, "predict"):
            self.feature_names = getattr(model, "feature_names_in_", None)

    @property
    def responses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(("predict", self._response)))

    def predict(self, X: NativeTable) -> Any:
        return self._answer(X) if self._response == "predict" else super().predict(X)

    def predict_proba(self, X: NativeTable) -> Any:
        return self._answer(X)

    def decision_function(self, X: NativeTable) -> Any:
        return self._answer(X)

    def predict_with_offset(self, X: NativeTable, offset: Array, response: str) -> Any:
        function: Any = getattr(self.model, "predict", self.model)
        if response == self._response and "offset" in argument_names(function):
            return function(X, offset=offset)
        return super().predict_with_offset(X, offset, response)

    def _answer(self, X: NativeTable) -> Any:
        return self.model.predict(X) if hasattr(self.model, "predict") else self.model(X)


def not_fitted(model: Model) -> ModelError:
    """The error for a model that has not been fitted."""
    return ModelError(f"This {type(model).__name__} is not fitted. Call its fit method first.")
