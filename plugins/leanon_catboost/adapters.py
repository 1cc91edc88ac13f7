"""`CatBoostClassifier`, `CatBoostRegressor`, `CatBoostRanker` and the plain `CatBoost`."""

import json
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

import leanon
from leanon_catboost.reader import read_trees

_MULTI_LABEL = ("MultiLogloss", "MultiCrossEntropy")
_CLASSIFYING = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", *_MULTI_LABEL)
_QUANTILE = ("Quantile", "MultiQuantile", "LogLinQuantile", "GroupQuantile", "Expectile")
_RANKING = ("Pair", "Yeti", "Query", "Stochastic", "LambdaMart")
_NO_DEFAULT_SCORE = (*_QUANTILE, *_RANKING, "Cox", "SurvivalAft")


class CatBoostAdapter(leanon.ModelAdapter):
    def __init__(self, model: Any) -> None:
        import catboost

        super().__init__(model)
        if not model.is_fitted():
            title = type(model).__name__
            raise leanon.ModelError(f"This {title} is not fitted. Call its fit method first.")
        settings = json.loads(model.get_metadata().get("params", "{}"))
        self._loss = str(settings.get("loss_function", {}).get("type", ""))
        self._is_classifier = isinstance(model, catboost.CatBoostClassifier)
        self._is_regressor = isinstance(model, catboost.CatBoostRegressor)
        self._is_ranker = isinstance(model, catboost.CatBoostRanker)
        classifies = self._is_classifier or self._loss in _CLASSIFYING
        self.task = "classification" if classifies and not self._is_regressor else "regression"
        if self._loss in _MULTI_LABEL:
            self.classes = [np.arange(2)] * len(model.classes_)
        elif self.task == "classification" and len(model.classes_):
            self.classes = model.classes_
        names = model.feature_names_
        if all(names) and names != [str(j) for j in range(len(names))]:
            self.feature_names = names

    @property
    def responses(self) -> tuple[str, ...]:
        return ("predict",) if self.task == "regression" else ("predict", "predict_proba")

    @property
    def default_scoring(self) -> str | None:
        if self._is_ranker or self._loss.startswith(_NO_DEFAULT_SCORE):
            return None
        return super().default_scoring

    def training_name(self, name: Hashable) -> Hashable:
        return str(name)

    def predict(self, X: Any) -> Any:
        if self.task == "classification" and not self._is_classifier:
            return self.model.predict(X, prediction_type="Class")
        answer = self.model.predict(X)
        return answer[:, 0] if self._loss == "RMSEWithUncertainty" else answer  # not its variance

    def predict_proba(self, X: Any) -> Any:
        if self._is_classifier:
            return self.model.predict_proba(X)
        return self.model.predict(X, prediction_type="Probability")

    def refit(self, X: Any, y: Any) -> Any:
        """Categories that were named in `fit` are no setting, so a clone takes them as numbers."""
        coded, settings = self.model.get_cat_feature_indices(), self.model.get_params()
        if not coded or "cat_features" in settings:
            return super().refit(X, y)
        if self.feature_names is not None and isinstance(X, pd.DataFrame):
            names = {self.feature_names[j] for j in coded}
            coded = [j for j, name in enumerate(X) if self.training_name(name) in names]
        elif X.shape[1] != self.model.n_features_in_:
            raise leanon.ModelError("The categorical columns have moved. Pass a pandas frame.")
        return type(self.model)(**settings).fit(X, y, cat_features=coded)

    def trees(self) -> leanon.TreeEnsemble:
        model = self.model
        own_labels = not type(model).predict.__module__.startswith("catboost")
        cuts_in_half = not self._is_classifier or model.get_probability_threshold() == 0.5
        return read_trees(model, self._link, argmax_labels=cuts_in_half and not own_labels)

    def _link(self, outputs: int) -> Any:
        if self._loss == "RMSEWithUncertainty":
            return lambda raw: raw[:, :1]
        if self.task == "regression":
            counts = self._is_regressor and self._loss in ("Poisson", "Tweedie")
            return "exp" if counts else "identity"
        if outputs == 1 or self._loss in _MULTI_LABEL:
            return "logistic"
        return "sigmoid" if self._loss == "MultiClassOneVsAll" else "softmax"
