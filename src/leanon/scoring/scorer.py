"""One scorer, bound to the rows of a job. Higher is always better."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from leanon.adapter import ModelAdapter
from leanon.arrays import Array
from leanon.data.rows import Rows
from leanon.data.target import Target
from leanon.errors import InputError, LeanonError, ModelError, cause, listed, unknown
from leanon.scoring.losses import CLASSIFICATION, REGRESSION, Loss
from leanon.scoring.ranking import ndcg


class Scorer:
    """Scores come in three kinds, from the most to the least that we can do with them.

    With a `loss`, the score is a mean over rows. With only a `response`, it is a function of y and
    that prediction. With neither, it is any function of a model, X and y.
    """

    def __init__(self, scoring: Any, adapter: ModelAdapter, target: Target, rows: Rows) -> None:
        assert rows.y is not None
        self.target, self.truth, self.shares = target, target.truth(rows.y), rows.shares
        self._adapter, self._y = adapter, target.decode("predict", self.truth)
        self._arguments = {} if rows.weights is None else {"sample_weight": rows.weights}
        scoring = adapter.default_scoring if scoring is None else scoring
        self.name, self._scorer = _resolve(scoring, rows.within)
        self.loss: Loss | None = None
        self.response: str | None = None
        if _is_metric(self._scorer):
            self.response = self._response()
            self.loss = self._row_loss()
            self._name_all_classes()

    def losses(self, predictions: Array, rows: Array) -> Array:
        """The loss of each prediction, which is for the row at the same place in `rows`."""
        assert self.loss is not None
        if not self.target.classes and predictions.shape[1] != self.truth.shape[1]:
            raise ModelError(
                f"The model's predict returned the shape {predictions.shape}, but y has "
                f"{self.truth.shape[1]} columns. Pass y in the form that the model was fitted on."
            )
        return self.loss.of_rows(predictions, self.truth.take(rows, axis=0), self.target)

    def of_predictions(self, predictions: Array) -> float:
        if self.loss is None:
            return self.of_model(lambda *_: predictions, None)
        losses = self.losses(predictions, np.arange(len(predictions)))
        return self.loss.best - float(
            np.average(losses, weights=self._arguments.get("sample_weight"))
        )

    def of_model(self, answer: Callable[[str, Any], Array], X: Any) -> float:
        from leanon.scoring.standin import StandIn

        model = StandIn(self._adapter, self.target, answer)
        try:
            score = float(self._scorer(model, X, self._y.copy(), **self._arguments))
        except LeanonError:
            raise
        except Exception as error:
            remedy = "Choose a scorer that suits this model, y and the weights."
            if "pos_label" in str(error):
                remedy = "Name the positive class, as in make_scorer(f1_score, pos_label='yes')."
            raise InputError(f"The scorer {self.name} failed ({cause(error)}). {remedy}") from error
        if not np.isfinite(score):
            raise InputError(
                f"The scorer {self.name} returned {score} on these rows. Choose another, or pass "
                "rows on which it is defined, such as rows of every class."
            )
        return score

    def _response(self) -> str:
        wanted = self._scorer._response_method
        wanted = [wanted] if isinstance(wanted, str) else list(wanted)
        for response in wanted:
            if response in self._adapter.responses:
                return str(response)
        remedy = "such as 'accuracy'" if self.target.classes else "for regression"
        raise ModelError(
            f"The scorer {self.name} needs {' or '.join(wanted)}, but the model gives only "
            f"{listed(self._adapter.responses)}. Choose a scorer {remedy}, or pass a function that "
            "returns one column of probabilities per class."
        )

    def _row_loss(self) -> Loss | None:
        from sklearn import metrics

        scorer = self._scorer
        for loss in (CLASSIFICATION if self.target.classes else REGRESSION).values():
            same = scorer._score_func is getattr(metrics, loss.metric) and not scorer._kwargs
            if same and self.response == loss.response and (scorer._sign > 0) == (loss.best > 0):
                return loss
        return None

    def _name_all_classes(self) -> None:
        """A metric of probabilities would infer the classes from y, which may lack some."""
        from sklearn.metrics import make_scorer

        scorer, classes = self._scorer, self.target.classes
        if self.loss or self.response == "predict" or len(classes) != 1:
            return
        if "labels" in inspect.signature(scorer._score_func).parameters:
            self._scorer = make_scorer(
                scorer._score_func,
                response_method=self.response,
                greater_is_better=scorer._sign > 0,
                **{"labels": np.sort(classes[0]), **scorer._kwargs},
            )


def _is_metric(scorer: Any) -> bool:
    """Whether it came from `make_scorer`, and so looks at nothing but y and one response."""
    from sklearn.metrics import get_scorer

    return type(scorer) is type(get_scorer("accuracy"))


def _resolve(scoring: Any, within: Array | None) -> tuple[str, Any]:
    from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

    if scoring is None:
        raise InputError(
            "This model has no default score, as with ranking, survival and quantile models. "
            "Pass scoring=, a scikit-learn scorer or its name. For a ranker, pass 'ndcg'."
        )
    if isinstance(scoring, str):
        if scoring == "ndcg":
            if within is None:
                raise InputError("'ndcg' is a mean over queries. Pass each row's query as within=.")
            responses = ("decision_function", "predict_proba", "predict")
            return scoring, make_scorer(ndcg, response_method=responses, queries=within)
        if scoring not in get_scorer_names():
            raise unknown("scorer", scoring, [*get_scorer_names(), "ndcg"])
        return scoring, get_scorer(scoring)
    if not callable(scoring):
        raise InputError(
            f"scoring must be one scorer or its name, not {scoring!r}. Call once for each score."
        )
    function = scoring._score_func if _is_metric(scoring) else scoring
    name = getattr(function, "__name__", type(function).__name__)
    if _is_metric(scoring):
        return name if scoring._sign > 0 else f"neg_{name}", scoring
    if str(getattr(scoring, "__module__", "")).startswith("sklearn.metrics") and inspect.isfunction(
        scoring
    ):
        raise InputError(f"{name} is a metric, not a scorer. Pass make_scorer({name}), or a name.")
    return name, scoring
