"""Sums over the rows' curves, for each code of a feature: partial dependence and its variance."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from leanon.data.types import Array
from leanon.engines.tree.jit import jit
from leanon.engines.tree.kernels.arrays import RowChunk
from leanon.engines.tree.kernels.sweep import CODE, END, CurvePoints
from leanon.engines.tree.traversal import BinnedFeature, Traversal
from leanon.runtime.progress import count_rows, expect_rows


class _ByCode(NamedTuple):
    """What the sweep of a chunk leaves."""

    changes: Array
    """Of the three sums, from the code before."""
    kept: Array
    """The d of the chunk's kept rows: their own, then by code, with NaN where no row changes."""


class CurveSums:
    """With d a row's output less `centre`, and s its share: the sums of s d, s² d and s² d².

    `outputs_of` turns sums of leaves into outputs. Both have the rows on their last axis. The
    rows `kept`, which are in order, keep their whole curves.
    """

    def __init__(
        self, traversal: Traversal, outputs_of: Callable[[Array], Array], shares: Array, kept: Array
    ) -> None:
        self._traversal, self._outputs_of, self._shares = traversal, outputs_of, shares
        own = outputs_of(traversal.sums * traversal.unit).astype(float)
        self.centre = (own * shares).sum(axis=1)
        self._own, self._kept = np.ascontiguousarray(own - self.centre[:, None]), kept
        terms = shares * self._own, shares**2 * self._own, (shares * self._own) ** 2
        self._of_own = np.sum(terms, axis=2)
        self.found: dict[tuple[int, ...], _ByCode] = {}

    def curves(self, chunk: RowChunk, feature: BinnedFeature) -> Iterator[CurvePoints]:
        """`Traversal.curves`. The sums are taken on the way, so `at` needs no sweep of its own."""
        shares, last = self._shares[chunk.rows], self._own[:, chunk.rows].copy()
        kept = self._kept[(chunk.first <= self._kept) & (self._kept < chunk.first + len(shares))]
        shape = feature.code_range.stop, len(last)
        found = _ByCode(np.zeros((3, *shape)), np.full((1 + shape[0], len(kept), shape[1]), np.nan))
        found.kept[0] = self._own[:, kept].T
        for points in self._traversal.curves(chunk, feature):
            outputs = np.ascontiguousarray(self._outputs_of(points.sums))
            rows = points.rows, kept - chunk.first
            _add_changes(*rows, outputs, points.ends, self.centre, shares, last, *found)
            yield points
        self.found[chunk.first, *feature.slots] = found

    def at(self, feature: BinnedFeature, donors: Array) -> tuple[Array, Array]:
        """The sums as (3, donors, outputs), and the kept rows' d as (donors, rows, outputs)."""
        sums = self._of_own[:, None].repeat(len(donors), axis=1)
        if not feature.slots:
            return sums, self._own[:, self._kept].T[None].repeat(len(donors), axis=0)
        codes, kept = feature.codes_of(donors), []
        expect_rows(len(self._shares))
        for chunk in self._traversal.chunks:
            if (key := (chunk.first, *feature.slots)) not in self.found:
                for _ in self.curves(chunk, feature):
                    pass
            found = self.found.pop(key)
            sums += found.changes.cumsum(axis=1)[:, codes]
            known = np.flatnonzero(~np.isnan(found.kept[:, :1, :1]).any(axis=(1, 2)))
            kept.append(found.kept[known[np.searchsorted(known, codes + 1, "right") - 1]])
            count_rows(chunk.order.shape[1])
        return sums, np.concatenate(kept, axis=1)


@jit
def _add_changes(
    rows: Array,
    kept_rows: Array,
    outputs: Array,
    ends: Array,
    centre: Array,
    shares: Array,
    last: Array,
    changes: Array,
    kept: Array,
) -> None:
    """Add to each code how the three sums change there. `last` has each row's d so far."""
    for output in range(len(outputs)):
        values, previous, begin = outputs[output], last[output], np.uint64(0)
        for k in range(len(ends)):
            end, first, second, third = np.uint64(ends[k, END]), 0.0, 0.0, 0.0
            for i in range(begin, end):
                row, new = rows[i], values[i] - centre[output]
                share, old = shares[row], previous[row]
                previous[row] = new
                change = share * (new - old)
                first += change
                second += share * change
                third += share * change * (new + old)
            changes[0, ends[k, CODE], output] += first
            changes[1, ends[k, CODE], output] += second
            changes[2, ends[k, CODE], output] += third
            for i in range(len(kept_rows)):
                kept[1 + ends[k, CODE], i, output] = previous[kept_rows[i]]
            begin = end
