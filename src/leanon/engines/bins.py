"""A table and its trees in whole numbers, as the kernel takes them."""

from dataclasses import dataclass

import numpy as np

from leanon.arrays import Array
from leanon.data.table import Table
from leanon.errors import ModelError, cause
from leanon.parallel import on_threads
from leanon.trees.ensemble import TreeEnsemble

# Bins take 16 bits, which keeps them in the cache. A column with more takes several slots.
HIGHEST_BIN = 65_535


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
        lambda column: _bin_column(ensemble, table, column, by_set), list(layout.splits), n_jobs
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
        numbers = ensemble.read(table.column(column))
    except (TypeError, ValueError) as error:
        name = table.names[column]
        raise ModelError(f"The column {name!r} is not all numbers ({cause(error)}).") from error
    values, ranks = np.unique(numbers, return_inverse=True)
    present = values[~np.isnan(values)].astype(float)
    if sets and len(present) >= HIGHEST_BIN:
        raise ModelError(f"Column {column} of the trees has {len(present):,} categories.")
    side = "left" if ensemble.strict else "right"
    cuts = np.searchsorted(present, layout.threshold[splits], side)  # type: ignore[call-overload]
    opens_bin = np.full(len(present) + 1, bool(sets))
    opens_bin[cuts] = opens_bin[0] = opens_bin[-1] = True
    bin_of = np.cumsum(opens_bin)
    high, stride = bin_of[cuts], HIGHEST_BIN - 1
    slot = np.maximum(high - 2, 0) // stride
    bins = []
    for k in range(slot.max() + 1):
        clipped = (bin_of - k * stride).clip(1, HIGHEST_BIN).astype(np.uint16)
        clipped[-1] = 0  # NaN sorts last
        bins.append(clipped[ranks])
    members = {
        node: np.append(layout.missing_left[node], np.isin(present, layout.categories[node]))
        for node in sets
    }
    return _BinnedColumn(bins, slot, high - slot * stride, members)
