"""Sets of rows that are alike in the other features, as far as one feature is concerned."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

import leanon
from leanon_permutation.donors import Array

# A tree learns from this many rows at most, so its cost does not grow with the table.
_MOST_LEARNING_ROWS = 5_000
# Rarer levels are pooled: an ID has nothing to teach about other rows.
_FEWEST_ROWS_A_LEVEL = 3
_MOST_TARGETS = 8
_LABELS = frozenset({"string", "bytes", "categorical", "mixed", "mixed-integer", "interval"})


class Leaves:
    """The leaves of trees that predict a feature from all other columns.

    Each half of the rows is sorted by a tree that learnt from the other half. A tree that had seen
    its rows would put like values together by chance, and so shrink every importance.
    """

    def __init__(self, job: leanon.Job, leaf_size: int) -> None:
        self._matrix, self._categories = _as_numbers(job.X)
        self._weights = job.sample_weight
        # The seed is fixed, so that an exact result does not change with `random_state`.
        self._halves = np.array_split(np.random.default_rng(0).permutation(job.n_rows), 2)
        # Leaves come out at about 1.5 times their least size, and each half has half of the rows.
        self._least = max(2, round(leaf_size / 3))

    def of(self, feature: leanon.Feature) -> Array:
        """A code from 0 for each row. Every code has at least two rows."""
        codes = np.zeros(self._matrix.shape[0], np.intp)
        if len(codes) < 4:
            return codes
        for k, (taught, sorted_) in enumerate((self._halves, self._halves[::-1])):
            tree = self._tree(feature.positions, np.sort(taught[:_MOST_LEARNING_ROWS]))
            codes[sorted_] = 2 * _without_lone_rows(tree.apply(self._matrix)[sorted_]) + k
        return np.unique(codes, return_inverse=True)[1]

    def _tree(self, positions: Sequence[int], rows: Array) -> Any:
        from sklearn.tree import DecisionTreeRegressor

        others = self._matrix[rows]
        targets = self._targets(others[:, list(positions)], positions)
        if sparse.issparse(others):
            others.data[np.isin(others.indices, positions)] = 0
        else:
            others[:, list(positions)] = 0
        tree = DecisionTreeRegressor(min_samples_leaf=self._least, random_state=0)
        return tree.fit(others, targets, None if self._weights is None else self._weights[rows])

    def _targets(self, own: Any, positions: Sequence[int]) -> Array:
        """A few numbers a row, which are close where the feature's values are."""
        rng, parts = np.random.default_rng(0), []
        for k, position in enumerate(positions):
            values = own[:, [k]].toarray()[:, 0] if sparse.issparse(own) else own[:, k]
            _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            if position in self._categories:  # random points are all about as far apart
                points = rng.uniform(size=(len(counts), _MOST_TARGETS)) / np.sqrt(_MOST_TARGETS)
            else:
                points = (np.cumsum(counts) - counts / 2)[:, None] / len(codes)
            parts.append(points[codes])
        targets = np.hstack(parts)
        if targets.shape[1] <= _MOST_TARGETS:
            return targets
        return np.asarray(targets @ rng.normal(size=(targets.shape[1], _MOST_TARGETS)))


def _without_lone_rows(leaves: Array) -> Array:
    """A row alone in its leaf has no donor, so it moves to the next leaf in the tree."""
    shared = np.flatnonzero(np.bincount(leaves) > 1)
    return np.searchsorted(shared[:-1], leaves)


def _as_numbers(X: Any) -> tuple[Any, set[int]]:
    """A finite float32 matrix that a tree can split, and the columns that hold categories."""
    if sparse.issparse(X):
        matrix = sparse.csr_matrix(X, dtype=float)
        largest = np.finfo(np.float32).max / matrix.shape[0] / matrix.shape[1]
        matrix.data = np.nan_to_num(matrix.data, nan=-largest).clip(-largest, largest)
        return matrix.astype(np.float32), set()
    if not isinstance(X, pd.DataFrame | np.ndarray):
        X = nw.from_native(X, eager_only=True).to_pandas()
    matrix, categories = np.zeros(X.shape, np.float32, order="F"), set()
    for position, (_, column) in enumerate(pd.DataFrame(X).items()):
        try:
            # Places in order keep apart what float32 would not, such as times. Missing is -1.
            codes = pd.factorize(column, sort=True)[0]
        except (TypeError, NotImplementedError):  # lists and the like have neither hash nor order
            continue
        if pd.api.types.infer_dtype(column) in _LABELS:
            categories.add(position)
            codes = np.where(np.bincount(codes + 1)[codes + 1] < _FEWEST_ROWS_A_LEVEL, -2, codes)
        matrix[:, position] = codes
    return matrix, categories
