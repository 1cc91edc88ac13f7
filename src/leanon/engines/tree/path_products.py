"""A small job's sums of leaves in numpy, which spares it the wait for the compiler.

A row reaches a leaf if it fails no test on the leaf's path. With a feature set to a code, it does
so if it fails no test on another feature, and the code fails none on this one. So the sums for all
codes and rows are a product of two matrices over the leaves. They equal the kernels' exactly.
"""

import math
from functools import cached_property

import numpy as np

from leanon.data.types import Array
from leanon.engines.tree.kernels.arrays import HIGH, LOW, OUTPUT, RIGHT, SLOT, BinnedTrees
from leanon.trees.layout import Layout

# A float holds any sum of a million halves of a 62-bit integer exactly.
_HALF = 31


class PathProducts:
    """The trees on the rows of `trees.bins`."""

    def __init__(self, layout: Layout, trees: BinnedTrees) -> None:
        self._trees, self._levels = trees, layout.levels
        self._leaves = np.flatnonzero(trees.nodes[:, SLOT] < 0)
        values = np.zeros((layout.n_outputs, len(self._leaves)), np.int64)
        for k, column in enumerate(trees.values[self._leaves].T):
            values[trees.nodes[self._leaves, OUTPUT] + k, np.arange(len(column))] = column
        self._halves = np.array([values >> _HALF, values & ((1 << _HALF) - 1)], float)

    def sums(self, bins: Array) -> Array:
        """Of any binned rows, as (outputs, rows)."""
        failures = self._own_failures if bins is self._trees.bins else self._failures(bins)
        return _product(self._halves, failures == 0)

    def changes(self, moved: Array, examples: Array, codes: Array) -> Array:
        """What each row's sums gain with each code, as (outputs, codes, rows).

        `moved` marks the feature's slots, `examples` has each code's bins, and `codes` each row's.
        """
        failures = self._failures(examples, moved)
        leaves = np.flatnonzero(failures.any(axis=1))
        failures = failures[leaves]
        passes_the_rest = self._own_failures[leaves] == failures.take(codes, axis=1)
        sums = _product(self._halves[:, :, None, leaves] * (failures.T == 0), passes_the_rest)
        return np.asarray(sums - sums[:, codes, np.arange(len(codes))][:, None])

    @cached_property
    def _own_failures(self) -> Array:
        return self._failures(self._trees.bins)

    def _failures(self, bins: Array, counted: Array | None = None) -> Array:
        """For each leaf and row, the count of failed tests on the `counted` slots, or on all."""
        nodes, members = self._trees.nodes, self._trees.members
        failures = np.zeros((len(nodes), bins.shape[1]), np.min_scalar_type(len(self._levels)))
        for splits in self._levels:
            failures[splits + 1] = failures[nodes[splits, RIGHT]] = failures[splits]
            tested = splits if counted is None else splits[counted[nodes[splits, SLOT]]]
            found, low, high = bins[nodes[tested, SLOT]], nodes[tested, LOW], nodes[tested, HIGH]
            goes_left = (low[:, None] <= found) & (found < high[:, None])
            goes_left[low < 0] = members[high[low < 0, None] + found[low < 0]]
            failures[tested + 1] += ~goes_left
            failures[nodes[tested, RIGHT]] += goes_left
        return failures[self._leaves]


def _product(halves: Array, is_reached: Array) -> Array:
    """`halves` has the high and the low half on its first axis, and the leaves on its last."""
    lines = halves.reshape(math.prod(halves.shape[:-1]), -1) @ is_reached.astype(float)
    high, low = lines.reshape(*halves.shape[:-1], -1).astype(np.int64)
    return np.asarray((high << _HALF) + low)
