"""Bins that follow from the trees alone, so that the bins of any two tables can be compared.

`binning.py` numbers only the bins that one table fills, which gives the sweep fewer steps. As
there, bin 0 is for missing values, and a column with more bins than 16 bits can number takes
several slots, each for a range of them.
"""

import numpy as np

from leanon.data.table import Table
from leanon.data.types import Array
from leanon.engines.tree.jit import jit
from leanon.errors import ModelError, cause
from leanon.trees.ensemble import TreeEnsemble
from leanon.trees.flat import FlatTrees

_EDGES_IN_A_SLOT = 2**15 - 1
_ROWS_AT_ONCE = 256


class FixedBins:
    """The edges of every slot, and each split of an ensemble as a test on bins."""

    def __init__(self, ensemble: TreeEnsemble) -> None:
        layout = ensemble._layout
        self.columns = list(layout.splits)
        self.slot, self.high = np.zeros((2, len(layout.column)), np.int32)
        self.low = np.where(layout.missing_left, 0, 1).astype(np.int32)
        is_categorical = np.zeros(len(layout.column), bool)
        is_categorical[list(layout.categories)] = True
        edges: list[Array] = []
        sources: list[int] = []
        members, n_members = [np.zeros(0, bool)], 0
        for source, (column, splits) in enumerate(layout.splits.items()):
            numeric, categorical = splits[~is_categorical[splits]], splits[is_categorical[splits]]
            found, places = np.unique(ensemble._limits_of(numeric), return_inverse=True)
            slots, places = np.divmod(places, _EDGES_IN_A_SLOT)
            self.slot[numeric], self.high[numeric] = len(edges) + slots, places + 2
            edges += [
                found[k : k + _EDGES_IN_A_SLOT] for k in range(0, len(found), _EDGES_IN_A_SLOT)
            ]
            if len(categorical):
                sets = [np.ravel(layout.categories[node]) for node in categorical.tolist()]
                self.slot[categorical], self.low[categorical] = len(edges), -1
                edges.append(_edges_of_categories(sets, column))
                for node, chosen in zip(categorical, sets, strict=True):
                    goes_left = np.zeros(len(edges[-1]) + 2, bool)
                    goes_left[0] = layout.missing_left[node]
                    goes_left[2 + np.searchsorted(edges[-1], chosen[~np.isnan(chosen)])] = True
                    self.high[node], n_members = n_members, n_members + len(goes_left)
                    members.append(goes_left)
            sources += [source] * (len(edges) - len(sources))
        self.members, self._sources = np.concatenate(members), np.array(sources, np.int64)
        # For the binary search, each slot has 2**k - 1 edges. No value reaches the NaN at the end.
        self._starts = np.cumsum([0, *(2 ** len(each).bit_length() - 1 for each in edges)])
        self._edges = np.full(self._starts[-1], np.nan)
        for start, each in zip(self._starts, edges, strict=False):
            self._edges[start : start + len(each)] = each

    def of(self, ensemble: TreeEnsemble, table: Table) -> Array:
        """The table's bins, of shape (slots, rows)."""
        numbers = np.empty((len(self.columns), table.n_rows))
        for row, column in zip(numbers, self.columns, strict=True):
            try:
                np.copyto(row, ensemble.read(table.column(column)))
            except (TypeError, ValueError) as error:
                name = table.names[column]
                raise ModelError(
                    f"The column {name!r} is not all numbers ({cause(error)})."
                ) from error
        bins = np.zeros((len(self._sources), table.n_rows), np.uint16)
        _search(numbers, self._sources, self._starts, self._edges, bins)
        return bins


def _edges_of_categories(sets: list[Array], column: int) -> Array:
    """Each category gets a bin that holds no other number."""
    values = np.unique(np.concatenate(sets))
    if len(values) > _EDGES_IN_A_SLOT:
        raise ModelError(f"Column {column} of the trees has {len(values):,} categories.")
    return np.union1d(values, np.nextafter(values, np.inf))


def sums(trees: FlatTrees, bins: Array) -> Array:
    """Each row's sum of the trees."""
    found = np.full(bins.shape[1], trees.offset)
    _add_leaves(trees, bins, np.empty(_ROWS_AT_ONCE, np.uint32), found)
    return found


@jit
def _search(numbers: Array, sources: Array, starts: Array, all_edges: Array, bins: Array) -> None:
    """A bin is 1 plus the count of edges up to the value. All rows take each step together."""
    one = np.uint64(1)
    for slot in range(len(sources)):
        values, found = numbers[sources[slot]], bins[slot]
        edges = all_edges[starts[slot] : starts[slot + 1]]
        step = np.uint64((len(edges) + 1) // 2)
        while step:
            for i in range(len(values)):
                found[i] += step * np.uint64(edges[found[i] + step - one] <= values[i])
            step >>= one
        for i in range(len(values)):
            found[i] += not np.isnan(values[i])


@jit
def _add_leaves(trees: FlatTrees, bins: Array, places: Array, out: Array) -> None:
    """A few rows go down each tree together, a level at a time, so that none waits for another."""
    for first in range(0, len(out), len(places)):
        count = min(len(places), len(out) - first)
        for root in trees.roots:
            places[:count] = root
            has_moved = True
            while has_moved:
                has_moved = False
                for i in range(count):
                    node = places[i]
                    right = trees.right[node]
                    if right < 0:
                        continue
                    found = bins[np.uint32(trees.slot[node]), np.uint64(first + i)]
                    low, high = trees.low[node], trees.high[node]
                    goes_left = (low <= found) & (found < high)
                    if low < 0:
                        goes_left = trees.members[high + found]
                    places[i] = right + goes_left * (node + 1 - right)
                    has_moved = True
            for i in range(count):
                out[first + i] += trees.value[places[i]]
