"""Putting the nodes into the kernels' form in one pass, where numpy would take a dozen."""

from numba import b1, i4, i8

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled
from leanon.engines.tree.kernels.arrays import HIGH, LOW, RIGHT, SLOT, unsigned


@compiled(i8(i4[::1], b1[::1], i4[::1], i4[::1], i4[::1], i4[::1], i4[:, ::1], i4[::1]))
def pack_nodes(
    column: Array, missing_left: Array, high: Array, right: Array, slots: Array, outputs: Array,
    nodes: Array, pending: Array,
) -> int:  # fmt: skip
    """Fill `BinnedTrees.nodes`, and return the depth of the deepest leaf.

    `slots` has -1 and then each column's, and `outputs` each tree's first. `pending` is for the
    depths of the right children that are still to come, and has room for the largest tree.
    """
    depth = deepest = n_pending = tree = 0
    for node in range(unsigned(len(nodes))):
        is_split = column[node] >= 0
        nodes[node, SLOT] = slots[unsigned(column[node] + 1)]
        nodes[node, LOW] = (is_split > missing_left[node]) + outputs[tree] * (not is_split)
        nodes[node, HIGH], nodes[node, RIGHT] = high[node], right[node]
        deepest = depth if depth > deepest else deepest
        pending[unsigned(n_pending)] = depth + 1
        n_pending += 2 * is_split - 1
        if n_pending < 0:
            depth, n_pending, tree = 0, 0, tree + 1
        else:
            depth = pending[unsigned(n_pending - is_split)]
    return deepest
