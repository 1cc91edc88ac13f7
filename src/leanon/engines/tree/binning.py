"""Binning: a table's values and the trees' thresholds as small integers, for the kernels.

A *slot* is one row of the array of bins. A column takes one slot, or several if it has more bins
than 16 bits can number. Each of those covers a range of its bins, and clips the rest to its ends.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leanon.data.table import Table
from leanon.data.types import Array
from leanon.engines.tree.jit import compiled
from leanon.engines.tree.kernels.arrays import HIGH, LOW, NODE_WIDTH, RIGHT, SLOT
from leanon.engines.tree.kernels.lanes import padded
from leanon.engines.tree.kernels.packing import pack_nodes
from leanon.errors import ModelError, cause
from leanon.runtime.parallel import on_threads
from leanon.trees.ensemble import TreeEnsemble

# Bins take 16 bits, which keeps them in the CPU's cache.
HIGHEST_BIN = 65_535
# On shorter columns, threads mostly wait for the GIL.
_FEWEST_THREADED_ROWS = 32_768


@dataclass(frozen=True)
class Binned:
    """Rows share a bin if no split tells their values apart. Bin 0 is for missing values."""

    bins: Array
    """Of shape (slots, rows)."""
    slots: dict[int, list[int]]
    """For each column that the trees use, its places in `bins`."""
    counts: Array
    """How many bins each slot has."""
    nodes: Array
    """See `BinnedTrees`, also for `members`."""
    members: Array
    depth: int
    """That of the deepest leaf."""


@dataclass(frozen=True)
class _BinnedColumn:
    bins: list[Array]
    slot: Array
    """For each split, which of `bins` it tests."""
    high: Array
    """For each split, the first bin that goes right."""
    members: dict[int, Array]
    """For each categorical split, whether each bin goes left."""


def bin_table(
    ensemble: TreeEnsemble, table: Table, n_jobs: int | None, *, in_numpy: bool
) -> Binned:
    """Bin the columns that the trees use, and state each split as a test on bins."""
    layout = ensemble._layout
    n_nodes, columns = len(layout.column), list(layout.splits)
    high, is_categorical = np.zeros(n_nodes, np.int32), np.zeros(n_nodes, bool)
    is_categorical[list(layout.categories)] = True
    bins = padded((len(layout.splits), table.n_rows), np.uint16)
    search = _count_in_numpy if in_numpy else _count_edges

    def bin_column(task: tuple[int, int]) -> _BinnedColumn:
        """Its first slot goes straight to its place, so that no bins are held twice."""
        part = _bin_column(ensemble, table, task[1], is_categorical, search)
        bins[task[0]], high[layout.splits[task[1]]] = part.bins.pop(0), part.high
        return part

    is_long = max(table.n_rows, n_nodes // max(len(bins), 1)) >= _FEWEST_THREADED_ROWS
    parts = on_threads(bin_column, list(enumerate(columns)), n_jobs if is_long else 1)
    nodes, depth = _nodes(ensemble, high, in_numpy=in_numpy)
    slots: dict[int, list[int]] = {}
    further: list[Array] = []
    members, n_members = [np.zeros(0, bool)], 0
    for k, ((column, splits), part) in enumerate(zip(layout.splits.items(), parts, strict=True)):
        first_free = len(bins) + len(further)
        slots[column] = [k, *range(first_free, first_free + len(part.bins))]
        if part.bins:
            nodes[splits, SLOT] = np.take(slots[column], part.slot)
        further += part.bins
        for node, goes_left in part.members.items():
            nodes[node, LOW], nodes[node, HIGH] = -1, n_members
            members.append(goes_left)
            n_members += len(goes_left)
    if further:
        room = padded((len(bins) + len(further), table.n_rows), np.uint16)
        bins = np.concatenate([bins, further], out=room)
    counts = bins.max(axis=1).astype(int) + 1
    return Binned(bins, slots, counts, nodes, np.concatenate(members), depth)


def _nodes(ensemble: TreeEnsemble, high: Array, *, in_numpy: bool) -> tuple[Array, int]:
    """As if each column took one slot and no split were categorical, and their greatest depth."""
    layout, nodes = ensemble._layout, np.empty((len(high), NODE_WIDTH), np.int32)
    slots, outputs = np.full(1 + ensemble.n_columns, -1, np.int32), layout.outputs.astype(np.int32)
    slots[1:][list(layout.splits)] = np.arange(len(layout.splits))
    if not in_numpy:
        # joblib gives its workers large arrays as read-only maps, which the kernel would refuse.
        given = layout.column, layout.missing_left, high, layout.right
        fields = (np.require(each, requirements=["W", "E"]) for each in given)
        pending = np.empty(layout.sizes.max(), np.int32)
        return nodes, pack_nodes(*fields, slots, outputs, nodes, pending)
    nodes[:, SLOT], nodes[:, HIGH], nodes[:, RIGHT] = slots[layout.column + 1], high, layout.right
    nodes[:, LOW] = np.where(layout.column < 0, outputs[layout.tree], ~layout.missing_left)
    return nodes, len(layout.levels)


def _bin_column(
    ensemble: TreeEnsemble,
    table: Table,
    column: int,
    is_categorical: Array,
    search: Callable[..., None],
) -> _BinnedColumn:
    """`is_categorical` has an entry for each node of the ensemble."""
    layout = ensemble._layout
    splits = layout.splits[column]
    try:
        numbers = np.asarray(ensemble.read(table.column(column)))
        numbers = numbers.astype(float, order="C", casting="same_kind")
    except (TypeError, ValueError) as error:
        name = table.names[column]
        raise ModelError(f"The column {name!r} is not all numbers ({cause(error)}).") from error
    edges, members = ensemble._limits_of(splits), {}
    if layout.categories and (categorical := splits[is_categorical[splits]].tolist()):
        present = np.unique(numbers[~np.isnan(numbers)])
        if len(present) >= HIGHEST_BIN:
            raise ModelError(f"Column {column} of the trees has {len(present):,} categories.")
        edges = np.append(edges, present)  # each value gets a bin of its own
        for node in categorical:
            goes_left = np.isin(present, layout.categories[node])
            members[node] = np.append(layout.missing_left[node], goes_left)
    locate = _edges_among_values if len(edges) > len(numbers) else _values_among_edges
    found, high, n_bins = locate(numbers, edges, search)
    high, stride = high[: len(splits)], HIGHEST_BIN - 1
    if n_bins <= stride:
        return _BinnedColumn([found.astype(np.uint16)], np.zeros(len(high), int), high, members)
    # There are too many bins for one slot. Bin 0 stays 0 in each.
    slot = np.maximum(high - 2, 0) // stride
    firsts = stride * np.arange(slot.max() + 1)
    parts = [(found.astype(int) - k).clip(1, HIGHEST_BIN) * (found > 0) for k in firsts]
    bins = [part.astype(np.uint16) for part in parts]
    return _BinnedColumn(bins, slot, high - slot * stride, members)


def _values_among_edges(
    values: Array, edges: Array, search: Callable[..., None]
) -> tuple[Array, Array, int]:
    """Each value's bin, each edge's first bin to the right, and the count of bins but bin 0."""
    order = edges.argsort()
    counts, ranks = np.zeros(len(values), np.uint32), np.zeros(len(edges) + 2, np.uint32)
    search(values, _padded(edges[order]), counts)
    # Only the intervals between edges that hold a value get a number.
    intervals = np.add(counts, ~np.isnan(values), dtype=np.intp)
    ranks[intervals] = 1
    ranks[0] = 0
    found = np.cumsum(ranks, out=ranks).take(intervals)
    # The first bin to the right of an edge follows those that hold a value below it.
    high = np.empty(len(edges), np.int64)
    high[order] = ranks[1:-1] + 1
    return found, high, int(ranks[-1])


def _edges_among_values(
    values: Array, edges: Array, search: Callable[..., None]
) -> tuple[Array, Array, int]:
    """The same without sorting the edges, of which a deep forest has far more."""
    present = np.unique(values[~np.isnan(values)])
    n_right = np.zeros(len(edges), np.uint32)
    search(-edges, _padded(-present[::-1]), n_right)
    n_left = np.subtract(len(present), n_right, dtype=np.intp)
    is_first = np.zeros(len(present) + 1, bool)
    is_first[n_left] = is_first[0] = is_first[-1] = True
    bins = np.cumsum(is_first)
    found = np.where(np.isnan(values), 0, bins[np.searchsorted(present, values)])
    return found, bins[n_left], int(bins[-1]) - 1


def _padded(edges: Array) -> Array:
    """To 2**k - 1 of them, by NaN, which no value reaches."""
    filled = np.full(2 ** len(edges).bit_length() - 1, np.nan)
    filled[: len(edges)] = edges
    return filled


def _count_in_numpy(values: Array, edges: Array, counts: Array) -> None:
    counts[:] = np.where(np.isnan(values), 0, np.searchsorted(edges, values, "right"))


@compiled("void(f8[::1], f8[::1], u4[::1])")
def _count_edges(values: Array, edges: Array, counts: Array) -> None:
    """Add to `counts` how many of 2**k - 1 sorted edges are at most each value.

    All values take each step of a binary search together, so that no step waits for the last.
    """
    step, one = np.uint64((len(edges) + 1) // 2), np.uint64(1)
    while step:
        for i in range(len(values)):
            counts[i] += step * np.uint64(edges[counts[i] + step - one] <= values[i])
        step >>= one
