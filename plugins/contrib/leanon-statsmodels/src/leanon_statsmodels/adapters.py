"""The results whose `predict` takes rows, and nothing else."""

from typing import Any

import numpy as np
import pandas as pd

import leanon
from leanon_statsmodels.labels import classes_of

# By exact name: subclasses such as the zero-inflated models need more than X to predict.
_KNOWN = (
    *("OLS", "WLS", "GLS", "RLM", "QuantReg", "MixedLM", "GLM", "GEE"),
    *("Poisson", "GeneralizedPoisson", "NegativeBinomial", "NegativeBinomialP"),
    *("Logit", "Probit", "MNLogit", "OrderedModel"),
)


class _ResultsAdapter(leanon.ModelAdapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._has_formula = hasattr(model.model, "formula")
        exog = model.model.data.orig_exog
        # Without a formula, statsmodels reads a frame by position, whatever its names.
        if not self._has_formula and isinstance(exog, pd.DataFrame):
            self.feature_names = list(exog.columns)

    def _answer(self, X: Any) -> Any:
        frame = X.to_pandas() if hasattr(X, "to_pandas") else X
        if not self._has_formula:
            return np.asarray(self.model.predict(np.asarray(frame, float)))
        if isinstance(frame, pd.DataFrame):  # formulas align on the index, which repeats here
            frame = frame.reset_index(drop=True)
        return np.asarray(self.model.predict(frame))


class Regressor(_ResultsAdapter):
    task = "regression"

    @property
    def default_scoring(self) -> str | None:
        is_quantile = type(self.model.model).__name__ == "QuantReg"
        return None if is_quantile else super().default_scoring

    def predict(self, X: Any) -> Any:
        return self._answer(X)


class Classifier(_ResultsAdapter):
    task = "classification"

    def __init__(self, model: Any, classes: list[Any]) -> None:
        super().__init__(model)
        self.classes = classes

    def predict_proba(self, X: Any) -> Any:
        return self._answer(X)


def adapter_of(results: Any) -> leanon.ModelAdapter:
    model = results.model
    kind = type(model).__name__
    if kind not in _KNOWN:
        raise leanon.ModelError(
            f"leanon-statsmodels knows {', '.join(_KNOWN)}, but not {kind}. In place of the "
            "results, pass a function of X that returns one prediction for each row."
        )
    for extra in ("offset", "exposure"):
        if np.any(getattr(model, extra, None)):
            raise leanon.ModelError(
                f"This {kind} was fitted with an {extra}, which its predict would leave out. In "
                "place of the results, pass a function such as "
                f"lambda X: results.predict(X, {extra}=X['{extra}'])."
            )
    classes = classes_of(model)
    return Regressor(results) if classes is None else Classifier(results, classes)
