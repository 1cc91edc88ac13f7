"""Support vector machines, nearest neighbours and multi-layer perceptrons as first layers."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, softmax

import leanon

# Beside the size of the numbers that were added, a smaller gap may be rounding.
_ROUNDING = 1e-11
# Beyond these, the model itself is about as fast.
_FEWEST_POINTS, _MOST_NEIGHBOURS, _FEWEST_INPUTS = 1000, 100, 100


def first_layer(model: Any, response: str) -> leanon.FirstLayer | None:
    """None for any other class, and for settings that have no such form."""
    kind = type(model)
    make = _MAKERS.get(kind.__name__) if kind.__module__.startswith("sklearn.") else None
    return None if make is None else make(model, response)


def _support_vectors(model: Any, response: str) -> leanon.FirstLayer | None:
    vectors, n_classes = model.support_vectors_, len(getattr(model, "classes_", ()))
    if model.kernel not in ("rbf", "poly", "sigmoid", "linear") or response == "predict_proba":
        return None
    is_by_votes = n_classes > 2 and response == "predict" and not model.break_ties
    if not isinstance(vectors, np.ndarray) or not len(vectors) or (n_classes > 2) != is_by_votes:
        return None
    origin = vectors.mean(axis=0) if model.kernel == "rbf" else 0.0
    vectors, gamma = vectors - origin, model._gamma
    biases = {"rbf": -gamma * np.square(vectors).sum(axis=1), "linear": 0.0}
    bias = biases.get(model.kernel, model.coef0)
    duals = _duals_of_pairs(model) if is_by_votes else model.dual_coef_.T

    def finish(products: Any, squares: Any) -> Any:
        if model.kernel == "rbf":
            products -= gamma * squares[:, None]
            np.exp(products, out=products)
        elif model.kernel != "linear":
            products = products**model.degree if model.kernel == "poly" else np.tanh(products)
        decisions = products @ duals + model.intercept_
        if not (n_classes and response == "predict"):
            return decisions
        largest = 1.0 if model.kernel == "rbf" else np.abs(products).max(axis=1, keepdims=True)
        rounding = _ROUNDING * (largest * np.abs(duals).sum(axis=0) + np.abs(model.intercept_))
        labels = _most_votes(decisions, n_classes) if is_by_votes else decisions[:, 0] > 0
        return np.where((np.abs(decisions) <= rounding).any(axis=1), np.nan, labels)

    factor = {"rbf": 2 * gamma, "linear": 1.0}.get(model.kernel, gamma)
    return leanon.FirstLayer(factor * vectors.T, finish, origin=origin, bias=bias)


def _duals_of_pairs(model: Any) -> Any:
    """A column for each two classes. A vector of class a has a coefficient for each other class."""
    owners = np.repeat(np.arange(len(model.classes_)), model.n_support_)
    duals = model.dual_coef_
    pairs = combinations(range(len(model.classes_)), 2)
    return np.transpose([(owners == a) * duals[b - 1] + (owners == b) * duals[a] for a, b in pairs])


def _most_votes(decisions: Any, n_classes: int) -> Any:
    votes = np.zeros((len(decisions), n_classes), int)
    for k, (a, b) in enumerate(combinations(range(n_classes), 2)):
        votes[:, a] += decisions[:, k] > 0
        votes[:, b] += decisions[:, k] <= 0
    return votes.argmax(axis=1)


def _neighbours(model: Any, response: str) -> leanon.FirstLayer | None:
    """Only in place of a search by brute force, since a tree's looks at few of the points."""
    points, k, n_classes = model._fit_X, model.n_neighbors, len(getattr(model, "classes_", ()))
    is_plain = model.effective_metric_ == "euclidean" and not model.effective_metric_params_
    if not (is_plain and model._fit_method == "brute" and model.weights in ("uniform", "distance")):
        return None
    is_dense = isinstance(points, np.ndarray) and points.dtype == np.float64
    pays = points.shape[0] >= _FEWEST_POINTS and k <= _MOST_NEIGHBOURS
    if not (is_dense and pays) or (n_classes and model._y.ndim > 1):
        return None
    from leanon_sklearn.nearest import nearest_points  # imports numba

    origin = points.mean(axis=0)
    # scikit-learn does not centre the points, so its own rounding grows with their distance from 0.
    reach = np.square(points).sum(axis=1).max()
    points = points - origin
    lengths, targets = np.square(points).sum(axis=1), model._y.reshape(len(points), -1)

    def finish(distances: Any, squares: Any) -> Any:
        rounding = _ROUNDING * (squares + reach)
        nearest, found = nearest_points(distances, k + 1)  # the rows' squares change no order
        is_sure, nearest = found[:, k] - found[:, k - 1] > rounding, nearest[:, :k]
        weights: Any = np.ones(nearest.shape)
        if model.weights == "distance":
            found = found[:, :k] + squares[:, None]
            is_sure &= found.min(axis=1) > 1e6 * rounding
            weights = 1 / np.sqrt(np.maximum(found, rounding[:, None] + 1e-300))
        if not n_classes:
            values = np.einsum("rk,rko->ro", weights, targets[nearest])
            return np.where(is_sure[:, None], values / weights.sum(axis=1)[:, None], np.nan)
        cells = np.arange(len(nearest))[:, None] * n_classes + targets[nearest, 0]
        votes = np.bincount(cells.ravel(), weights.ravel(), len(nearest) * n_classes)
        votes = votes.reshape(-1, n_classes)
        values = votes / votes.sum(axis=1, keepdims=True)
        if response == "predict":
            top = np.sort(values, axis=1)[:, -2:]
            is_sure &= (top[:, -1] - top[:, 0] > 1e-9) | (model.weights == "uniform")
            values = values.argmax(axis=1)[:, None]
        return np.where(is_sure[:, None], values, np.nan)

    return leanon.FirstLayer(-2 * points.T, finish, origin=origin, bias=lengths)


_ACTIVATIONS = {
    "identity": lambda values: values,
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": np.tanh,
    "logistic": expit,
    "exp": np.exp,
    "softmax": partial(softmax, axis=1),
}


def _perceptron(model: Any, response: str) -> leanon.FirstLayer | None:
    """Only for probabilities or values, and not for several labels at once."""
    n_classes = len(getattr(model, "classes_", ()))
    is_multilabel = n_classes and model.out_activation_ == "logistic" and model.n_outputs_ > 1
    if is_multilabel or (n_classes and response != "predict_proba") or n_classes == 1:
        return None
    if len(model.coefs_[0]) < _FEWEST_INPUTS:
        return None
    if model.coefs_[0].dtype != np.float64 or model.out_activation_ not in _ACTIVATIONS:
        return None

    def finish(values: Any, _: Any) -> Any:
        for weights, intercepts in zip(model.coefs_[1:], model.intercepts_[1:], strict=True):
            values = _ACTIVATIONS[model.activation](values) @ weights + intercepts
        values = _ACTIVATIONS[model.out_activation_](values)
        return np.hstack([1 - values, values]) if n_classes == 2 else values

    return leanon.FirstLayer(model.coefs_[0], finish, bias=model.intercepts_[0])


_MAKERS = {
    **dict.fromkeys(["SVC", "NuSVC", "SVR", "NuSVR"], _support_vectors),
    **dict.fromkeys(["KNeighborsClassifier", "KNeighborsRegressor"], _neighbours),
    **dict.fromkeys(["MLPClassifier", "MLPRegressor"], _perceptron),
}
