"""A table and its trees in whole numbers, as the kernel takes them."""

from dataclasses import dataclass

import numpy as np

from leanon.arrays import Array
from leanon.data.table import Table
from leanon.trees.ensemble import TreeEnsemble


@dataclass(frozen=True)
class Binned:
    """Rows share a bin if no split tells their values apart. Bin 0 is for missing values."""

    bins: Array
    """Of shape (used columns, rows)."""
    slots: dict[int, int]
    """For each column that the trees use, its place in `bins`."""
    counts: Array
    """How many bins each has."""
    nodes: Array
    members: Array


def bin_table(ensemble: TreeEnsemble, table: Table) -> Binned:
    layout = ensemble._layout
    slots = {column: slot for slot, column in enumerate(layout.splits)}
    bins = np.empty((len(slots), table.n_rows), np.int32)
    counts = np.empty(len(slots), np.intp)
    nodes = np.full((len(layout.column), 4), -1, np.int32)
    nodes[:, 1] = np.where(layout.column < 0, layout.outputs[layout.tree], ~layout.missing_left)
    nodes[:, 3] = layout.right
    by_set = np.zeros(len(nodes), bool)
    by_set[list(layout.categories)] = True
    members, n_members = [np.zeros(0, bool)], 0
    for column, splits in layout.splits.items():
        slot, sets = slots[column], splits[by_set[splits]]
        values, ranks = np.unique(ensemble.read(table.column(column)), return_inverse=True)
        present = values[~np.isnan(values)].astype(float)
        cuts = np.searchsorted(
            present, layout.threshold[splits], "left" if ensemble.strict else "right"
        )
        opens_bin = np.full(len(present) + 1, len(sets) > 0)
        opens_bin[cuts] = opens_bin[0] = opens_bin[-1] = True
        bin_of = np.cumsum(opens_bin, dtype=np.int32)
        nodes[splits, 0], nodes[splits, 2], counts[slot] = slot, bin_of[cuts], bin_of[-1]
        bin_of[-1] = 0  # NaN sorts last
        bins[slot] = bin_of[ranks]
        for node in sets.tolist():
            members += [layout.missing_left[node, None], np.isin(present, layout.categories[node])]
            nodes[node, 1:3] = -1, n_members
            n_members += len(present) + 1
    return Binned(bins, slots, counts, nodes, np.concatenate(members))
