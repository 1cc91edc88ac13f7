"""What a scikit-learn scorer is given in place of the model. Importing it imports scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

from leanon.adapter import RESPONSES, ModelAdapter
from leanon.arrays import Array
from leanon.data.target import Target


class StandIn:
    """An estimator whose responses come from `answer`, and all else from the user's model.

    Its classes are sorted, since scikit-learn's metrics assume that.
    """

    def __init__(
        self, adapter: ModelAdapter, target: Target, answer: Callable[[str, Any], Array]
    ) -> None:
        self._adapter, self._target, self._answer = adapter, target, answer
        if classes := [np.sort(each) for each in target.classes]:
            self.classes_ = classes[0] if len(classes) == 1 else classes

    def __sklearn_tags__(self) -> Any:
        target = TargetTags(required=True)
        if self._target.classes:
            return Tags("classifier", target, classifier_tags=ClassifierTags())
        return Tags("regressor", target, regressor_tags=RegressorTags())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (name in RESPONSES and name not in self._adapter.responses):
            raise AttributeError(name)
        if name not in RESPONSES:
            return getattr(self._adapter.model, name)

        def respond(X: Any) -> Any:
            return self._target.decode(name, self._in_sorted_order(name, self._answer(name, X)))

        respond.__name__ = name  # scorers read it
        return respond

    def _in_sorted_order(self, response: str, values: Array) -> Array:
        target = self._target
        if response == "predict" or not target.classes:
            return values
        pairs = zip(target.starts, target.classes, strict=False)
        order = np.concatenate([start + np.argsort(classes) for start, classes in pairs])
        if len(order) == values.shape[1]:
            return values[:, order]
        return -values if order.tolist() == [1, 0] else values
