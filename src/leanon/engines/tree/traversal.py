"""Calling the kernels for a table's sums of leaves: as they are, shuffled, and as ICE curves.

See `kernels` for the algorithm. This module owns the buffers, and keeps each call into a kernel
short, since Ctrl-C takes effect only between calls.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from leanon.data.table import Sources, Table
from leanon.data.types import Array
from leanon.engines.tree.binning import bin_table
from leanon.engines.tree.kernels import shuffles, sorting, steps, sweep
from leanon.engines.tree.kernels.arrays import BinnedTrees, FeatureSplits, RowChunk
from leanon.engines.tree.kernels.lanes import padded
from leanon.engines.tree.kernels.steps import Scratch, StepList
from leanon.engines.tree.kernels.sweep import CurvePoints
from leanon.engines.tree.path_products import PathProducts
from leanon.runtime.parallel import checkpoint, on_threads, thread_count
from leanon.trees.ensemble import TreeEnsemble
from leanon.trees.layout import Layout

# A chunk's sums stay in the CPU's cache. Each chunk stores a range for every node, so large trees
# take larger chunks, up to what 16 bits can number.
_CHUNK_ROWS, _MOST_CHUNK_ROWS = 16_384, 65_535
_TREES_AT_ONCE = 32
_NODES_IN_CACHE = 16_384
_SHUFFLES_TRAVERSED_AT_ONCE = 8
_SHUFFLES_LOOKED_UP_AT_ONCE = 128
_SUMS_AT_ONCE = 131_072  # with fewer, threads lose time in waiting for the GIL
_CODES_AT_ONCE = 4096
_STEPS_AT_ONCE = 1 << 18
_REROUTED_AT_ONCE = 1 << 24
_FEWEST_THREADED_CELLS = 200_000
_MOST_KEPT_BYTES = 128_000_000
"""Of sorted chunks. With more, each is sorted again for each feature, as far as that needs it."""
# A small job has so many nodes times rows times outputs, and a feature's table of curves so many
# codes times rows times outputs.
_SMALL_JOB, _SMALL_TABLE = 6_000_000, 500_000
_LARGE_TREE = 2000  # nodes
_CELLS_THAT_REPAY_COMPILING = 40_000_000


@dataclass(frozen=True)
class BinnedFeature:
    """A feature as the trees see it: its bins, its splits and its codes."""

    bins: Array
    """Those of the whole table."""
    slots: list[int]
    """The feature's places in `bins`. Empty if no tree uses it."""
    splits: FeatureSplits
    layout: Layout

    @cached_property
    def is_on_the_way(self) -> Array:
        """For each node, whether it is a split on the feature, or lies above or below one."""
        ends, splits = self.layout.end, self.splits.nodes
        nodes = np.arange(len(ends))
        # Only the first split whose subtree ends after a node can overlap the node's own.
        following = np.searchsorted(np.maximum.accumulate(ends[splits]), nodes, "right")
        return np.asarray(np.append(splits, len(nodes))[following] < ends)

    @property
    def codes(self) -> Array:
        """Each row's code."""
        return self._coding[0].astype(np.int64, copy=False)

    def codes_of(self, rows: Array) -> Array:
        return np.asarray(self._coding[0][rows], np.int64, order="C")

    @property
    def examples(self) -> Array:
        """A row for each code. Empty if the codes are one slot's bins."""
        return self._coding[1]

    @cached_property
    def code_range(self) -> range:
        if len(self.slots) > 1:
            return range(len(self.examples))
        bins = self.bins[self.slots[0]]
        return range(int(bins.min()), int(bins.max()) + 1)

    @cached_property
    def _coding(self) -> tuple[Array, Array]:
        if len(self.slots) == 1:
            return self.bins[self.slots[0]], np.empty(0, np.int64)
        # In sorted order a split leaves few runs of codes. The sort is stable, and by radix.
        bins = self.bins[self.slots]
        order = np.lexsort(bins)
        bins, is_new = bins.take(order, axis=1), np.ones(len(order), bool)
        is_new[1:] = (bins[:, 1:] != bins[:, :-1]).any(axis=0)
        codes = np.empty(len(order), np.int64)
        codes[order] = is_new.cumsum() - 1
        return codes, order[is_new].astype(np.int64)


class Traversal:
    """One ensemble on one table.

    Sums of leaves have the shape (outputs, ...). They are integers in fixed point, which give the
    model's own scale when multiplied by `unit`.

    A process does its first small jobs in numpy. That gives the same integers as the kernels, and
    all that follows depends on the job's size alone, so no number shows which of them ran.
    """

    _cells_in_numpy = 0

    def __init__(
        self, ensemble: TreeEnsemble, table: Table, n_jobs: int | None, added: Array | None = None
    ) -> None:
        """`added` is what each row adds to the sums, of shape (rows, outputs)."""
        self._layout = layout = ensemble._layout
        repays_threads = table.n_rows * len(layout.roots) >= _FEWEST_THREADED_CELLS
        self.n_jobs = n_jobs if repays_threads else 1
        cells = len(layout.tree) * table.n_rows * layout.n_outputs
        self._is_small = cells <= _SMALL_JOB and table.n_rows <= _CHUNK_ROWS
        in_numpy = self._is_small and _takes_numpy(cells)
        self.binned = binned = bin_table(ensemble, table, self.n_jobs, in_numpy=in_numpy)
        offset = np.broadcast_to(np.ravel(ensemble.offset).astype(float), layout.n_outputs)
        offset = offset * ensemble._divisor
        # The unit is a power of two, as small as lets the largest sum fit twice in 63 bits.
        largest = np.abs([f.reduceat(layout.value, layout.roots) for f in (np.minimum, np.maximum)])
        largest = largest.max(axis=(0, 2))
        most_added = 0.0 if added is None else np.abs(added).max() * ensemble._divisor
        self.unit = 2.0 ** (
            int(np.frexp(largest.sum() + np.abs(offset).max() + most_added)[1]) - 61
        )
        values = np.empty(layout.value.shape, np.int64)
        for start in range(0, len(values), _NODES_IN_CACHE):
            some = slice(start, start + _NODES_IN_CACHE)
            values[some] = np.rint(layout.value[some] / self.unit)
        self._offset = np.rint(offset / self.unit).astype(np.int64)
        self._trees = BinnedTrees(
            binned.nodes, values, layout.roots.astype(np.int64), binned.members, binned.bins
        )
        self._chunk_rows = int(
            np.clip(len(layout.tree) // len(layout.roots), _CHUNK_ROWS, _MOST_CHUNK_ROWS)
        )
        self._of_thread = threading.local()
        self._products = PathProducts(layout, self._trees) if in_numpy else None
        if self._products is None:
            self.chunks, sums = self._sort_rows(self._trees, may_keep=True)
        else:
            self.chunks, sums = self._unsorted(table.n_rows), self._products.sums(binned.bins)
        self.sums = sums + self._offset[:, None]
        self._added = None
        if added is not None:
            self._added = np.rint(added.T * ensemble._divisor / self.unit).astype(np.int64)
            self.sums += self._added
        self.largest_sum = max(
            np.abs(self.sums).max() * self.unit, np.abs(offset).max(), largest.max(), most_added
        )

    def feature(self, columns: Sequence[int]) -> BinnedFeature:
        """The feature that consists of these columns."""
        layout, binned = self._layout, self.binned
        used = [column for column in columns if column in binned.slots]
        slots = [slot for column in used for slot in binned.slots[column]]
        moved = np.zeros(len(binned.bins), bool)
        moved[slots] = True
        splits = np.concatenate([layout.roots[:0], *(layout.splits[c] for c in used)])
        if len(used) > 1:
            splits.sort()
        found = FeatureSplits(splits.astype(np.int64), layout.tree[splits].astype(np.int64), moved)
        return BinnedFeature(binned.bins, slots, found, layout)

    def mixed(self, rows: Array, sources: Sources) -> Array:
        """The sums of `rows` with some columns from other rows, by traversing the whole trees."""
        binned = self.binned
        bins = binned.bins.take(rows, axis=1, out=padded((len(binned.bins), len(rows)), np.uint16))
        for column in binned.slots.keys() & sources.keys():
            for slot in binned.slots[column]:
                bins[slot] = binned.bins[slot, sources[column]]
        cells = len(self._trees.nodes) * len(rows) * len(self._offset)
        if self._products is not None and cells <= 2 * _SMALL_JOB and _takes_numpy(cells):
            sums = self._products.sums(bins)
        else:
            sums = self._sort_rows(self._trees._replace(bins=bins), may_keep=False)[1]
        sums += self._offset[:, None]
        return sums if self._added is None else sums + self._added[:, rows]

    def has_small_table(self, feature: BinnedFeature) -> bool:
        """Whether `table_of_curves` serves this feature.

        It also does for large trees, whose many steps are slow to take in the order of the codes.
        """
        cells = len(feature.code_range) * self.sums.size
        has_large_trees = len(self._trees.nodes) >= _LARGE_TREE * len(self._trees.roots)
        return cells <= _SMALL_TABLE and (self._is_small or has_large_trees)

    @property
    def is_in_numpy(self) -> bool:
        return self._products is not None

    def table_of_curves(self, feature: BinnedFeature) -> Array:
        """Each row's sums with each of `code_range`, as (outputs, codes, rows)."""
        codes = feature.codes - feature.code_range.start
        examples = np.zeros(len(feature.code_range), np.intp)
        examples[codes] = np.arange(len(codes))
        if self._products is not None:
            bins = self.binned.bins.take(examples, axis=1)
            changes = self._products.changes(feature.splits.moved, bins, codes)
            return np.asarray(self.sums[:, None] + changes)
        whole, parts = feature.code_range, []
        for chunk in self.chunks:
            chunk = self._sorted(chunk, feature)
            changes = np.zeros((len(whole), len(self.sums), chunk.order.shape[1]), np.int64)
            changes[0] = self.sums[:, chunk.rows]
            for _, listed in self._steps(chunk, feature):
                sweep.tabulate(self._trees, chunk, listed, whole.start, changes)
            parts.append(changes.cumsum(axis=0).swapaxes(0, 1))
        return np.concatenate(
            parts, axis=2, out=np.empty((*parts[0].shape[:2], len(codes)), np.int64)
        )

    def swapped_by_traversal(self, chunk: RowChunk, feature: BinnedFeature, donors: Array) -> Array:
        """The chunk's sums for each shuffle, by traversing the subtrees of the topmost splits."""
        (nodes, trees, moved), chunk = feature.splits, self._sorted(chunk, feature)
        edges = np.searchsorted(trees, range(0, len(chunk.order) + _TREES_AT_ONCE, _TREES_AT_ONCE))
        batches = [FeatureSplits(nodes[a:b], trees[a:b], moved) for a, b in pairwise(edges)]
        parts = []
        for some in _in_batches(donors, _SHUFFLES_TRAVERSED_AT_ONCE):
            added = self.sums[:, None, chunk.rows].repeat(len(some), axis=1)
            removed, some = np.zeros_like(added[:, 0], order="C"), some.astype(np.uint32)
            work = shuffles.Lists.of(some.size, self.binned.depth), shuffles.Scan.of(len(moved))
            for splits in batches:
                checkpoint()
                shuffles.swap_leaves(self._trees, chunk, splits, some, added, removed, *work)
            parts.append(added - removed[:, None])
        return np.concatenate(parts, axis=1)

    def swapped_by_curves(self, chunk: RowChunk, feature: BinnedFeature, donors: Array) -> Array:
        """The same from the rows' curves, at a cost that hardly grows with the shuffles."""
        parts, chunk = [], self._sorted(chunk, feature)
        for some in _in_batches(donors, _SHUFFLES_LOOKED_UP_AT_ONCE):
            edges = np.zeros(feature.code_range.stop + 2, np.int64)
            queries = np.empty(some.size, np.uint32)
            sweep.sort_queries(feature.codes_of(some), edges, queries)
            out = np.empty((len(self.sums), *some.shape), np.int64)
            for codes, listed in self._steps(chunk, feature):
                listed.steps.sort()
                sums = self.sums[:, chunk.rows].copy()
                sweep.look_up(
                    self._trees, chunk, listed, sums, codes.start, codes.stop, edges, queries, out
                )
            parts.append(out)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def curves(self, chunk: RowChunk, feature: BinnedFeature) -> Iterator[CurvePoints]:
        """The points at which the rows' curves step, in batches, in the order of the codes.

        Each batch overwrites the one before.
        """
        n, chunk = chunk.order.shape[1], self._sorted(chunk, feature)
        n_points = n + 1 + max(n, _SUMS_AT_ONCE) // len(self.sums)
        out = CurvePoints(
            rows=np.empty(n_points, np.uint16),
            sums=np.empty((len(self.sums), n_points)),
            ends=np.empty((_CODES_AT_ONCE, 2), np.int64),
        )
        for _, listed in self._steps(chunk, feature):
            listed.steps.sort()
            sums, last_code = self.sums[:, chunk.rows].copy(), np.full(n, -1, np.int32)
            while len(listed.steps):
                checkpoint()
                n_steps, n_codes = sweep.take_steps(
                    self._trees, chunk, listed, sums, self.unit, last_code, out
                )
                listed = listed._replace(steps=listed.steps[n_steps:])
                count = out.ends[n_codes - 1, sweep.END]
                yield CurvePoints(out.rows[:count], out.sums[:, :count], out.ends[:n_codes])

    def _steps(self, chunk: RowChunk, feature: BinnedFeature) -> Iterator[tuple[range, StepList]]:
        """Consecutive ranges of codes, each with its steps, for a sorted chunk.

        A range is halved until its steps fit in the buffers. They start from the rows' own sums,
        and the last ones, at the code after the range, restore those.
        """
        pending, unused = [feature.code_range], feature.code_range.stop
        given, buffers = (self._trees, chunk, feature.splits, feature.examples), self._buffers()
        while pending:
            checkpoint()
            codes = pending.pop()
            count = steps.list_steps(*given, codes.start, codes.stop, unused, *buffers)
            if count < 0:
                pending += [codes[len(codes) // 2 :], codes[: len(codes) // 2]]
                continue
            yield codes, buffers[0]._replace(steps=buffers[0].steps[:count])

    def _buffers(self) -> tuple[StepList, Scratch]:
        """This thread's. Each holds at least one code's worth, so halving the codes always ends."""
        local = self._of_thread
        if not hasattr(local, "scratch"):
            n_trees, n = len(self._layout.roots), self.chunks[0].order.shape[1]
            n_leaves = min(len(self._trees.nodes) // 2 + n_trees, n_trees * n)
            n_steps = max(_STEPS_AT_ONCE, 2 * n_leaves + 2)
            n_rerouted = np.clip(_REROUTED_AT_ONCE, (n_trees + 1) * n, 16 * n_trees * n)
            local.out = StepList(
                steps=np.empty(n_steps, np.int64),
                arrivals=np.empty((n_steps, steps.ARRIVAL_WIDTH), np.int64),
                rerouted=np.empty(n_rerouted, np.uint32),
            )
            local.scratch = Scratch(
                runs=np.empty((max(_STEPS_AT_ONCE, 2 * self.binned.depth + 2), 2), np.int64),
                items=padded((2 * n * (self.binned.depth + 1),), np.uint32),
                spare=np.empty(n, np.uint32),
                stack=np.empty((self.binned.depth + 3, steps.STACK_WIDTH), np.int64),
            )
        return local.out, local.scratch

    def _unsorted(self, n_rows: int) -> list[RowChunk]:
        firsts, size = range(0, n_rows, self._chunk_rows), self._chunk_rows
        no_nodes = np.empty((0, 2), np.uint16), np.empty((0, 0), np.int64), np.empty(0, np.int64)
        return [
            RowChunk(k, np.empty((0, min(size, n_rows - k)), np.uint32), *no_nodes) for k in firsts
        ]

    def _with_room(self, chunk: RowChunk) -> RowChunk:
        n_trees, n = len(self._layout.roots), chunk.order.shape[1]
        n_nodes, width = self._trees.values.shape
        n_tags = np.minimum(n, self._layout.sizes // 2 + 1, dtype=np.int64)
        return chunk._replace(
            order=padded((n_trees, n), np.uint32),
            spans=np.zeros((n_nodes, 2), np.uint16),
            original_values=np.empty((width, n_tags.sum()), np.int64),
            first_tags=n_tags.cumsum() - n_tags,
        )

    def _in_own_room(self, chunk: RowChunk) -> RowChunk:
        """In this thread's arrays, until its next call. New memory costs as much as filling it."""
        local, n = self._of_thread, chunk.order.shape[1]
        if not hasattr(local, "room") or local.room.order.shape[1] < n:
            local.room = self._with_room(chunk)
        room: RowChunk = local.room
        room.spans.fill(0)
        order = room.order.reshape(-1)[: len(room.order) * n].reshape(-1, n)
        return room._replace(first=chunk.first, order=order)

    def _sorted(self, chunk: RowChunk, feature: BinnedFeature) -> RowChunk:
        """If it was not kept, then sorted above and below the feature's splits."""
        if len(chunk.order):
            return chunk
        chunk, no_sums = self._in_own_room(chunk), np.empty((0, 0), np.int64)
        every_tree = np.arange(len(chunk.order))
        self._send(self._trees, chunk, every_tree, feature.is_on_the_way, no_sums)
        return chunk

    def _sort_rows(self, trees: BinnedTrees, *, may_keep: bool) -> tuple[list[RowChunk], Array]:
        """The chunks of `trees.bins`, and their sums. Chunks that are kept stay sorted."""
        n_trees, chunks = len(self._layout.roots), self._unsorted(trees.bins.shape[1])
        room = self._with_room(chunks[0])  # it takes no memory until it is written
        size = room.order.itemsize * n_trees * trees.bins.shape[1]
        size += len(chunks) * (room.spans.nbytes + room.original_values.nbytes)
        if may_keep and (len(chunks) == 1 or size <= _MOST_KEPT_BYTES):
            chunks = list(map(self._with_room, chunks))
        # With few chunks the trees are divided too, so that each thread gets two tasks.
        n_groups = min(n_trees, math.ceil(2 * thread_count(self.n_jobs) / len(chunks)))
        groups = np.array_split(np.arange(n_trees), n_groups)
        every_node = np.ones(len(trees.nodes), bool)

        def sort(task: tuple[RowChunk, Array]) -> Array:
            chunk, group = task
            sums = np.zeros((len(self._offset), chunk.order.shape[1]), np.int64)
            chunk = chunk if len(chunk.order) else self._in_own_room(chunk)
            self._send(trees, chunk, group, every_node, sums)
            return sums

        tasks = [(chunk, group) for chunk in chunks for group in groups]
        done = on_threads(sort, tasks, self.n_jobs)
        parts = [sum(done[k : k + n_groups]) for k in range(0, len(done), n_groups)]
        return chunks, np.hstack(parts)

    def _send(
        self, trees: BinnedTrees, chunk: RowChunk, group: Array, is_wanted: Array, sums: Array
    ) -> None:
        """`sort_rows` for a group of consecutive trees."""
        work = np.empty(chunk.order.shape[1], np.uint32), np.empty(self.binned.depth + 3, np.int64)
        for k in group[::_TREES_AT_ONCE]:
            checkpoint()
            stop = min(k + _TREES_AT_ONCE, group[-1] + 1)
            sorting.sort_rows(trees, chunk, k, stop, is_wanted, sums, *work)


def _takes_numpy(cells: int) -> bool:
    """Whether to do so much work in numpy: not once the kernels are loaded, or would have paid."""
    Traversal._cells_in_numpy += cells
    is_loaded = bool(getattr(steps.list_steps, "overloads", None))
    return not is_loaded and Traversal._cells_in_numpy <= _CELLS_THAT_REPAY_COMPILING


def _in_batches(donors: Array, size: int) -> Iterator[Array]:
    """So many shuffles at a time, in the type that the kernels take."""
    for k in range(0, len(donors), size):
        yield np.array(donors[k : k + size], np.int64, order="C")
