"""The tree engine: answers from the neutral trees, without calling the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leanon.arrays import Array
from leanon.data.column import first_rows, joint
from leanon.data.table import Sources, Table
from leanon.data.target import Target
from leanon.engines import kernel
from leanon.engines.bins import bin_table
from leanon.engines.engine import RowLoss
from leanon.trees.ensemble import TreeEnsemble
from leanon.trees.links import LINKS

BLOCK_ROWS = 16_384  # positions in a block take 16 bits, and its sums stay in the cache
_SHUFFLES_AT_ONCE = 8
_LOSSES_AT_ONCE = 65_536
_STEPS_AT_ONCE = 1 << 18
# A forest, or a group of continuous columns, is exact by default up to either of these.
_CHEAP_CODES, _CHEAP_PAIRS = 32, 1_000_000


class _Block(NamedTuple):
    first: int
    order: Array
    spans: Array

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + self.order.shape[1])


@dataclass(frozen=True)
class _Reach:
    """Where the trees feel a feature."""

    slots: list[int]
    moved: Array
    tops: Array


class TreeEngine:
    name = "tree"

    def __init__(self, ensemble: TreeEnsemble, table: Table, target: Target) -> None:
        self._ensemble, self._layout, self._target = ensemble, ensemble._layout, target
        layout = self._layout
        self._binned = binned = bin_table(ensemble, table)
        self._divisor = int(np.bincount(layout.outputs).max()) if ensemble.average else 1
        offset = np.broadcast_to(np.ravel(ensemble.offset).astype(float), layout.n_outputs)
        offset = offset * self._divisor
        # The unit is a power of two, as small as lets the largest sum fit twice in 63 bits.
        largest = np.maximum.reduceat(np.abs(layout.value).max(axis=1), layout.roots).sum()
        self._unit = 2.0 ** (int(np.frexp(largest + np.abs(offset).max())[1]) - 61)
        self._values = np.rint(layout.value / self._unit).astype(np.int64, order="C")
        self._offset = np.rint(offset / self._unit).astype(np.int64)
        self._trees = (binned.nodes, self._values, binned.members, binned.bins)
        self._depth = int(layout.depth.max())
        self._blocks, self._sums = self._sort(binned.bins)

    @property
    def largest_sum(self) -> float:
        """The size of the numbers that the model adds up, and so of its rounding."""
        return (
            float(
                max(
                    np.abs(self._sums).max(), np.abs(self._offset).max(), np.abs(self._values).max()
                )
            )
            * self._unit
            / self._divisor
        )

    def untouched(self, response: str) -> Array:
        return self._respond(response, self._sums * self._unit)

    def mixed(self, response: str, rows: Array, sources: Sources) -> Array:
        binned = self._binned
        bins = binned.bins.take(rows, axis=1)
        for column in binned.slots.keys() & sources.keys():
            bins[binned.slots[column]] = binned.bins[binned.slots[column], sources[column]]
        return self._respond(response, self._sort(bins)[1] * self._unit)

    def swapped(self, response: str, columns: Sequence[int], donors: Array) -> Array:
        reach, stack = self._reach(columns), self._stack()
        sums = np.empty((len(self._sums), *donors.shape), np.int64)
        for block in self._blocks:
            rest = self._without(block, reach)
            for k in range(0, len(donors), _SHUFFLES_AT_ONCE):
                some = np.array(donors[k : k + _SHUFFLES_AT_ONCE, block.rows], np.int64, order="C")
                part, items = (
                    rest[:, None].repeat(len(some), axis=1),
                    np.empty(some.size, np.uint64),
                )
                kernel.add_swapped_leaves(
                    *self._trees, *block, reach.tops, reach.moved, some, part, items, stack
                )
                sums[:, k : k + len(some), block.rows] = part
        predictions = self._respond(response, sums.reshape(len(sums), -1) * self._unit)
        return predictions.reshape(*donors.shape, -1)

    def pair_means(
        self, response: str, columns: Sequence[int], loss: RowLoss, shares: Array
    ) -> tuple[Array, Array]:
        reach, receiver = self._reach(columns), np.zeros(len(shares))
        if not reach.slots:
            return receiver, receiver.copy()
        codes, examples = self._codes(reach)
        tails = np.cumsum(np.bincount(codes, shares)[::-1])[::-1].copy()
        donor_steps = np.zeros(len(tails))
        for block in self._blocks:
            own = self._respond(response, self._sums[:, block.rows] * self._unit)
            last = loss(own, np.arange(block.first, block.rows.stop))
            totals = (shares[block.rows].copy(), tails, last, receiver[block.rows], donor_steps)
            for rows, raw, ends in self._curves(block, reach, examples, codes.min(), len(tails)):
                losses = loss(
                    self._respond(response, raw), rows + block.first if block.first else rows
                )
                kernel.add_rises(rows, losses, ends, *totals)
        return receiver, np.cumsum(donor_steps)[codes]

    def pairs_are_cheap(self, columns: Sequence[int]) -> bool:
        reach = self._reach(columns)
        if not reach.slots:
            return True
        codes = self._codes(reach)[0]
        count = int(codes.max() - codes.min()) + 1
        if not self._ensemble.average and count <= self._binned.counts[reach.slots].sum():
            return True  # boosted trees are shallow, and these columns' codes do not multiply
        return count <= _CHEAP_CODES or count * len(codes) <= _CHEAP_PAIRS

    def _respond(self, response: str, sums: Array) -> Array:
        raw = (sums / self._divisor if self._divisor > 1 else sums).T
        raw = raw.astype(self._ensemble.dtype, copy=False)
        if response == "decision_function":
            return raw
        link = self._ensemble.link
        assert link is not None
        linked = np.asarray((LINKS[link] if isinstance(link, str) else link)(raw))
        linked = linked.reshape(len(raw), -1)
        wants_labels = response == "predict" and self._target.classes
        return self._target.most_probable(linked) if wants_labels else linked

    def _stack(self) -> Array:
        return np.empty((self._depth + 3, 5), np.int64)

    def _sort(self, bins: Array) -> tuple[list[_Block], Array]:
        roots, blocks, parts = self._layout.roots.astype(np.int64), [], []
        for first in range(0, bins.shape[1], BLOCK_ROWS):
            n = min(BLOCK_ROWS, bins.shape[1] - first)
            order = np.empty((len(roots), n), np.uint16)
            blocks.append(_Block(first, order, np.zeros((len(self._values), 2), np.uint16)))
            parts.append(self._offset[:, None].repeat(n, axis=1))
            scratch = np.empty(n, np.uint64), self._stack()
            kernel.sort_rows(*self._trees[:3], bins, *blocks[-1], roots, parts[-1], *scratch)
        return blocks, np.hstack(parts)

    def _reach(self, columns: Sequence[int]) -> _Reach:
        layout, binned = self._layout, self._binned
        used = [c for c in columns if c in binned.slots]
        moved = np.zeros(len(binned.slots), bool)
        moved[[binned.slots[c] for c in used]] = True
        splits = np.sort(np.concatenate([layout.roots[:0], *(layout.splits[c] for c in used)]))
        covered = np.maximum.accumulate(np.append(0, layout.end[splits]))[:-1]
        tops = splits[splits >= covered]
        tops = np.column_stack([tops, layout.tree[tops]]).astype(np.int64)
        return _Reach(np.flatnonzero(moved).tolist(), moved, tops)

    def _codes(self, reach: _Reach) -> tuple[Array, Array]:
        """Each row's code, and a row for each code unless the codes are one column's bins."""
        if len(reach.slots) == 1:
            return self._binned.bins[reach.slots[0]], np.empty(0, np.int64)
        codes = joint(self._binned.bins[slot] for slot in reach.slots)
        examples = first_rows(codes)
        # In sorted order a split leaves few runs of codes.
        order = np.lexsort(self._binned.bins[np.array(reach.slots)[:, None], examples])
        return np.argsort(order)[codes], examples[order].astype(np.int64)

    def _without(self, block: _Block, reach: _Reach) -> Array:
        """The part of each row's sums that the feature cannot change."""
        sums = self._sums[:, block.rows].copy()
        kernel.remove_leaves(*self._trees[:2], *block[1:], reach.tops, sums, self._stack())
        return sums

    def _curves(
        self, block: _Block, reach: _Reach, examples: Array, start: int, stop: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Go through the codes in order, and give the rows whose sums step at each."""
        rest, (n_trees, n) = self._without(block, reach), block.order.shape
        # Each buffer holds at least one code's worth, so halving the codes always ends.
        n_leaves = min(len(self._values) // 2 + n_trees, n_trees * n)
        steps = np.empty((max(_STEPS_AT_ONCE, 2 * n_leaves + 2), 5), np.int64)
        reached = np.empty(8 * n_trees * n, np.uint16)
        runs = np.empty((max(_STEPS_AT_ONCE, 2 * self._depth + 2), 2), np.int64)
        scratch = (steps, reached, runs, np.empty(n, np.uint64), self._stack())
        rows = np.empty(n + 1 + _LOSSES_AT_ONCE // len(rest), np.int64)
        raw, ends = np.empty((len(rest), len(rows))), np.empty((4096, 2), np.int64)
        ranges = [(int(start), stop)]
        while ranges:
            start, stop = ranges.pop()
            count = kernel.list_steps(
                *self._trees, *block, reach.tops, reach.moved, examples, start, stop, *scratch
            )
            if count < 0:
                ranges += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
                continue
            waiting = steps[np.argsort(steps[:count, 0])]
            state = (self._unit, rest.copy(), np.full(n, -1, np.int32))
            while len(waiting):
                taken, n_codes = kernel.take_steps(
                    *self._trees[:2], waiting, reached, *state, rows, raw, ends
                )
                waiting, count = waiting[taken:], ends[n_codes - 1, 1]
                yield rows[:count], raw[:, :count], ends[:n_codes]
