"""Drawing a donor for every row."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def from_all_rows(rng: np.random.Generator, n_rows: int, weights: Array | None) -> Array:
    """A permutation, or with weights a draw in proportion to them."""
    if weights is None:
        return rng.permutation(n_rows)
    return rng.choice(n_rows, n_rows, p=weights / weights.sum())


class Blocks:
    """Rows in blocks, numbered from 0. A donor is always another row of the same block."""

    def __init__(self, codes: Array, weights: Array | None) -> None:
        self.codes, self._weights = codes, weights
        counts = np.bincount(codes)
        self.largest = int(counts.max())
        self._order = np.argsort(codes, kind="stable")
        # These are by place in the sorted order.
        self._size = counts[codes[self._order]]
        self._start = (np.cumsum(counts) - counts)[codes[self._order]]

    def draw(self, rng: np.random.Generator) -> Array:
        n = len(self.codes)
        if self._weights is None:  # pass the values along a random ring
            return self._turned(np.lexsort((rng.random(n), self.codes)), 1)
        places, last = np.arange(n), self._start + self._size - 1
        own = (self._weights / np.bincount(self.codes, self._weights)[self.codes])[self._order]
        edges = np.append(0, np.cumsum(own))
        points = edges[self._start] + rng.random(n) * (1 - own)
        points += own * (points >= edges[:-1])  # step over the row's own stretch
        drawn = (np.searchsorted(edges, points, "right") - 1).clip(self._start, last)
        drawn = np.where(drawn == places, self._next(1), drawn)  # rounding at an edge
        donors = np.empty(n, np.intp)
        donors[self._order] = self._order[drawn]
        return donors

    def turn(self, steps: int) -> tuple[Array, Array]:
        """Donors `steps` places on, and each one's share among its row's donors.

        From 1 to `largest - 1` steps, every pair of rows in a block comes up with a share once.
        """
        donors, sizes = self._turned(self._order, steps), np.bincount(self.codes)[self.codes]
        weights = np.ones(len(donors)) if self._weights is None else self._weights
        others = np.bincount(self.codes, weights)[self.codes] - weights
        return donors, np.divide(
            weights[donors], others, out=np.zeros(len(donors)), where=steps < sizes
        )

    def _next(self, steps: int) -> Array:
        return np.asarray(
            self._start + (np.arange(len(self.codes)) - self._start + steps) % self._size
        )

    def _turned(self, order: Array, steps: int) -> Array:
        donors = np.empty(len(order), np.intp)
        donors[order] = order[self._next(steps)]
        return donors
