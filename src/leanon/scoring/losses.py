"""Scores that are a mean over rows, as a loss for each row. See `Target` for the shapes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leanon.arrays import Array
from leanon.data.target import Target


@dataclass(frozen=True)
class Loss:
    """The score is `best` less the mean loss."""

    metric: str
    """The name of scikit-learn's function."""
    response: str
    of_rows: Callable[[Array, Array, Target], Array]
    best: float = 0.0


def own_class(probabilities: Array, truth: Array, target: Target) -> Array:
    """The probability that each row's true class got."""
    n = len(truth)
    columns = truth + target.starts[:-1] if truth.shape[1] > 1 else truth
    return np.asarray(np.ravel(probabilities, "F").take(columns * n + np.arange(n)[:, None]))


def _mean(losses: Array) -> Array:
    return (losses[:, 0] if losses.shape[1] == 1 else losses.mean(axis=1)).astype(float, copy=False)


def _log_loss(probabilities: Array, truth: Array, target: Target) -> Array:
    eps = np.finfo(probabilities.dtype).eps
    return _mean(-np.log(own_class(probabilities, truth, target).clip(eps, 1 - eps)))


def _brier(probabilities: Array, truth: Array, target: Target) -> Array:
    losses = []
    for part, labels in zip(target.split(probabilities.astype(float)), truth.T, strict=True):
        if part.shape[1] == 2:
            losses.append((part[:, 1] - labels) ** 2)
        else:
            losses.append(((part - (labels[:, None] == np.arange(part.shape[1]))) ** 2).sum(axis=1))
    return _mean(np.column_stack(losses))


def _wrong_label(labels: Array, truth: Array, _: Target) -> Array:
    return np.asarray((labels != truth).any(axis=1), float)


def _squared_error(predictions: Array, truth: Array, _: Target) -> Array:
    return _mean(np.square(predictions - truth))


def _absolute_error(predictions: Array, truth: Array, _: Target) -> Array:
    return _mean(np.abs(predictions - truth))


CLASSIFICATION = {
    "neg_log_loss": Loss("log_loss", "predict_proba", _log_loss),
    "neg_brier_score": Loss("brier_score_loss", "predict_proba", _brier),
    "accuracy": Loss("accuracy_score", "predict", _wrong_label, best=1.0),
}
REGRESSION = {
    "neg_mean_squared_error": Loss("mean_squared_error", "predict", _squared_error),
    "neg_mean_absolute_error": Loss("mean_absolute_error", "predict", _absolute_error),
}
