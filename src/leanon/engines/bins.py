"""A table and its trees in whole numbers, as the kernel takes them."""

from dataclasses import dataclass

import numpy as np

from leanon.arrays import Array
from leanon.data.table import Table
from leanon.engines import kernel
from leanon.errors import ModelError, cause
from leanon.parallel import on_threads
from leanon.trees.ensemble import TreeEnsemble

# Bins take 16 bits, which keeps them in the cache. A column with more takes several slots.
HIGHEST_BIN = 65_535
# On shorter columns, threads mostly wait for each other's turn in Python.
_FEWEST_THREADED_ROWS = 32_768


@dataclass(frozen=True)
class Binned:
    """Rows share a bin if no split tells their values apart. Bin 0 is for missing values."""

    bins: Array
    """Of shape (slots, rows)."""
    slots: dict[int, range]
    """For each column that the trees use, its places in `bins`."""
    counts: Array
    """How many bins each slot has."""
    nodes: Array
    members: Array


@dataclass(frozen=True)
class _BinnedColumn:
    bins: list[Array]
    slot: Array
    """For each split, which of `bins` it tests."""
    high: Array
    """For each split, the first bin that goes right."""
    members: dict[int, Array]
    """For each categorical split, whether each bin goes left."""


def bin_table(ensemble: TreeEnsemble, table: Table, n_jobs: int | None) -> Binned:
    layout = ensemble._layout
    nodes = np.full((len(layout.column), 4), -1, np.int32)
    nodes[:, 1] = np.where(layout.column < 0, layout.outputs[layout.tree], ~layout.missing_left)
    nodes[:, 3] = layout.right
    by_set = np.zeros(len(nodes), bool)
    by_set[list(layout.categories)] = True
    parts = on_threads(
        lambda column: _bin_column(ensemble, table, column, by_set),
        list(layout.splits),
        n_jobs if table.n_rows >= _FEWEST_THREADED_ROWS else 1,
    )
    slots: dict[int, range] = {}
    rows: list[Array] = []
    members, n_members = [np.zeros(0, bool)], 0
    for (column, splits), part in zip(layout.splits.items(), parts, strict=True):
        slots[column] = range(len(rows), len(rows) + len(part.bins))
        nodes[splits, 0], nodes[splits, 2] = len(rows) + part.slot, part.high
        rows += part.bins
        for node, goes_left in part.members.items():
            nodes[node, 1:3] = -1, n_members
            members.append(goes_left)
            n_members += len(goes_left)
    bins = np.array(rows, np.uint16).reshape(len(rows), table.n_rows)
    return Binned(bins, slots, bins.max(axis=1).astype(int) + 1, nodes, np.concatenate(members))


def _bin_column(ensemble: TreeEnsemble, table: Table, column: int, by_set: Array) -> _BinnedColumn:
    layout = ensemble._layout
    splits = layout.splits[column]
    sets = splits[by_set[splits]].tolist()
    try:
        numbers = np.asarray(ensemble.read(table.column(column)))
        is_present = ~np.isnan(numbers)
    except (TypeError, ValueError) as error:
        name = table.names[column]
        raise ModelError(f"The column {name!r} is not all numbers ({cause(error)}).") from error
    present = (np.unique if sets else np.sort)(numbers[is_present]).astype(float)
    if sets and len(present) >= HIGHEST_BIN:
        raise ModelError(f"Column {column} of the trees has {len(present):,} categories.")
    side = "left" if ensemble.strict else "right"
    cuts = np.searchsorted(present, layout.threshold[splits], side)  # type: ignore[call-overload]
    starts = np.arange(len(present) + 1) if sets else np.unique(np.append(cuts, [0, len(present)]))
    high, stride = np.searchsorted(starts, cuts) + 1, HIGHEST_BIN - 1
    slot = np.maximum(high - 2, 0) // stride
    below = _count_edges(numbers, present[starts[1:-1]])
    parts = [below]
    if len(starts) > HIGHEST_BIN:
        parts = [(below - k * stride).clip(0, stride) for k in range(slot.max() + 1)]
    bins = [(part + 1).astype(np.uint16) * is_present for part in parts]
    members = {
        node: np.append(layout.missing_left[node], np.isin(present, layout.categories[node]))
        for node in sets
    }
    return _BinnedColumn(bins, slot, high - slot * stride, members)


def _count_edges(values: Array, edges: Array) -> Array:
    padded, counts = np.full(2 ** len(edges).bit_length() - 1, np.nan), np.zeros(len(values), "i4")
    padded[: len(edges)] = edges
    kernel.count_edges(np.array(values, float), padded, counts.view("u4"))
    return counts
