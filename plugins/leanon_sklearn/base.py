"""The base adapters of scikit-learn's models and wrappers, and what they declare."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np

import leanon
from leanon_sklearn import offsets
from leanon_sklearn.layers import first_layer
from leanon_sklearn.objectives import objective_scoring
from leanon_sklearn.parts import fitted_parts, has_library_fit
from leanon_sklearn.refits import RefitAdapter
from leanon_sklearn.schema import model_schema
from leanon_sklearn.threads import is_safe_to_copy

# Where their models have `coef_`, their answer is linear in X.
_LINEAR_MODULES = tuple(
    f"sklearn.{name}"
    for name in ("linear_model.", "svm.", "discriminant_analysis", "cross_decomposition.")
)


def is_from_sklearn(part: object) -> bool:
    """Whether this is an instance of scikit-learn's own class. A subclass may do anything."""
    return type(part).__module__.startswith("sklearn.")


class SklearnAdapter(leanon.EstimatorAdapter, RefitAdapter):
    """The adapter of a scikit-learn model that needs no more specific one."""

    @cached_property
    def objective_scoring(self) -> str | None:  # type: ignore[override]
        return objective_scoring(self.model)

    @property
    def thread_safe(self) -> bool | Literal["copies"]:  # type: ignore[override]
        return "copies" if is_safe_to_copy(self.model) else False

    @property
    def refits_without_columns(self) -> bool:  # type: ignore[override]
        if not is_from_sklearn(self.model):
            return False
        parts = self.model.get_params().values()
        return all(is_from_sklearn(part) for part in parts if hasattr(part, "get_params"))

    def predict_with_offset(self, X: Any, offset: Any, response: str) -> Any:
        if offsets.link_of(self.model) is None:
            return super().predict_with_offset(X, offset, response)
        return offsets.predict_with_offset(self.model, X, offset, response)

    def linear_coefficients(self) -> Any:
        if not type(self.model).__module__.startswith(_LINEAR_MODULES):
            return None
        coefficients = getattr(self.model, "coef_", None)
        return coefficients if isinstance(coefficients, np.ndarray) else None

    def first_layer(self, response: str) -> leanon.FirstLayer | None:
        return first_layer(self.model, response)

    def input_schema(self) -> leanon.InputSchema | None:
        return model_schema(self.model) if is_from_sklearn(self.model) else super().input_schema()


class WrapperAdapter(SklearnAdapter):
    """A model that holds other models. Their adapters come from `registry`.

    Parameters
    ----------
    model : object
        The fitted wrapper.
    registry : leanon.Registry, optional
        That of the call. By default one with the installed plugins.
    """

    def __init__(self, model: Any, registry: leanon.Registry | None = None) -> None:
        super().__init__(model)
        if registry is not None:
            self._registry = registry

    @cached_property
    def _registry(self) -> leanon.Registry:
        """For an adapter that was made by hand, or pickled before it had one."""
        return leanon.Registry()

    @cached_property
    def max_batch_rows(self) -> int | None:  # type: ignore[override]
        """The wrapper hands each batch to the models inside, so their smallest limit holds."""
        limits = [adapter.max_batch_rows for adapter, _ in self._inner_adapters(None)]
        return min((limit for limit in limits if limit is not None), default=None)

    @property
    def refits_without_columns(self) -> bool:  # type: ignore[override]
        """Whether each estimator among the settings is scikit-learn's own, or declares it."""
        if not is_from_sklearn(self.model):
            return False
        adapters = [adapter for adapter, _ in self._inner_adapters(None)]
        declared = {type(each.model) for each in adapters if each.refits_without_columns}
        parts = self.model.get_params().values()
        estimators = [part for part in parts if hasattr(part, "get_params")]
        return all(is_from_sklearn(each) or type(each) in declared for each in estimators)

    def refit(self, X: Any, y: Any, **arguments: Any) -> Any:
        """A clone calls each inner `fit` without the arguments that it had the first time."""
        if has_library_fit(self.model):
            for adapter, rows in self._inner_adapters(X):
                given = {name.rpartition("__")[2] for name in arguments}
                if lost := [name for name in adapter.lost_fit_arguments(rows) if name not in given]:
                    raise leanon.ModelError(
                        f"The {type(adapter.model).__name__} in this {type(self.model).__name__} "
                        f"was given {lost[0]} in fit, which a refit would lose. Pass {lost[0]} to "
                        "its constructor, and fit it again."
                    )
        return super().refit(X, y, **arguments)

    def _adapter_of(self, model: Any) -> leanon.ModelAdapter:
        return self._registry.adapter(model) or leanon.EstimatorAdapter(model)

    def _innermost(self, model: Any) -> leanon.ModelAdapter:
        adapter = self._adapter_of(model)
        parts = adapter.unwrap()
        return adapter if parts is None else self._innermost(parts[1])

    def _inner_adapters(self, X: Any) -> Iterator[tuple[leanon.ModelAdapter, Any]]:
        """The adapters that plugins have for the models inside, each with rows of its input."""
        for inner, rows in fitted_parts(self.model, X):
            try:
                adapter = self._registry.adapter(inner)
            except leanon.LeanonError:  # it is unfitted, as before cross-validation
                continue
            if adapter is not None:
                yield adapter, rows
