"""Which leaf of a tree each row reaches."""

import numpy as np

from leanon.data.table import Table
from leanon.data.types import Array
from leanon.engines.tree.fixed_bins import FixedBins
from leanon.engines.tree.jit import jit
from leanon.trees.ensemble import TreeEnsemble


class Leaves:
    """One table, binned once for all the trees."""

    def __init__(self, ensemble: TreeEnsemble, table: Table) -> None:
        self._layout, self._tests = ensemble._layout, FixedBins(ensemble)
        self._bins = self._tests.of(ensemble, table)
        self._source = np.arange(self._layout.sizes.sum())[self._layout.source]
        self._firsts = np.cumsum(self._layout.sizes) - self._layout.sizes

    def of(self, tree: int) -> Array:
        """In the adapter's own numbering of the tree's nodes."""
        layout, tests = self._layout, self._tests
        nodes = np.full(self._bins.shape[1], layout.roots[tree])
        _descend(layout.right, tests.slot, tests.low, tests.high, tests.members, self._bins, nodes)
        return np.asarray(self._source[nodes] - self._firsts[tree])


@jit
def _descend(
    right: Array, slot: Array, low: Array, high: Array, members: Array, bins: Array, nodes: Array
) -> None:
    for row in range(len(nodes)):
        node = nodes[row]
        while right[node] >= 0:
            found = bins[slot[node], row]
            if low[node] < 0:
                goes_left = members[high[node] + found]
            else:
                goes_left = low[node] <= found < high[node]
            node = node + 1 if goes_left else right[node]
        nodes[row] = node
