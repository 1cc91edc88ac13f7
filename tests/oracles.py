"""Slow, plain answers through the model's own predictions. Nothing here imports leanon."""

import numpy as np
import pandas as pd


def swapped(X, columns, rows, donors):
    """`rows` of X, with `columns` from `donors`. An array's columns are positions."""
    if isinstance(X, pd.DataFrame):
        mixed = X.iloc[rows].reset_index(drop=True)
        for column in columns:
            mixed[column] = X[column].iloc[donors].reset_index(drop=True)
        return mixed
    mixed = X[rows]
    mixed[:, columns] = X[donors][:, columns]
    return mixed


def squared_error(model):
    def loss(X, y):
        errors = np.asarray(model.predict(X), float).reshape(len(y), -1) - y.reshape(len(y), -1)
        return (errors**2).mean(axis=1)

    return loss


def log_loss(model):
    def loss(X, y):
        p = model.predict_proba(X)
        own = p[np.arange(len(y)), np.searchsorted(model.classes_, y)]
        return -np.log(own.clip(np.finfo(p.dtype).eps, 1 - np.finfo(p.dtype).eps)).astype(float)

    return loss


def brier(model):
    def loss(X, y):
        squares = (model.predict_proba(X).astype(float) - (y[:, None] == model.classes_)) ** 2
        return squares[:, 1] if squares.shape[1] == 2 else squares.sum(axis=1)

    return loss


def wrong_label(model):
    return lambda X, y: (np.ravel(model.predict(X)) != y).astype(float)


def pair_rises(loss, X, y, columns):
    """The rise in row i's loss when `columns` come from row j, for all pairs."""
    y, n = np.asarray(y), len(y)
    rows, donors = np.divmod(np.arange(n * n), n)
    losses = loss(swapped(X, columns, rows, donors), y[rows]).reshape(n, n)
    return losses - losses.diagonal()[:, None]


def brute_force(loss, X, y, groups, weights=None):
    """Exact permutation importance for a dict from names to columns."""
    shares = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    shares = shares / shares.sum()
    return {name: shares @ pair_rises(loss, X, y, each) @ shares for name, each in groups.items()}


def importances(result):
    return result.to_frame()["importance"].to_dict()
