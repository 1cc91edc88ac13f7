"""Sending a chunk of rows down the trees, as lists that each split divides."""

import numpy as np
from numba import b1, i8, u4, void

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled
from leanon.engines.tree.kernels.arrays import (
    CHUNK,
    OUTPUT,
    RIGHT,
    SLOT,
    START,
    STOP,
    TAG_SHIFT,
    TREES,
    BinnedTrees,
    RowChunk,
    unsigned,
)  # fmt: skip
from leanon.engines.tree.kernels.lists import partition


@compiled(void(TREES, CHUNK, i8, i8, b1[::1], i8[:, ::1], u4[::1], i8[::1]))
def sort_rows(
    trees: BinnedTrees, chunk: RowChunk, first_tree: int, stop_tree: int, is_wanted: Array,
    sums: Array, spare: Array, stack: Array,
) -> None:  # fmt: skip
    """Fill in the chunk for some trees, and add their leaves to `sums`, which may be empty.

    The `spans` start as zeros. Only the nodes in `is_wanted` are entered.
    """
    nodes, values, roots, members, bins = trees
    first, order, spans, original_values, first_tags = chunk
    for tree in range(first_tree, stop_tree):
        rows, tag = order[tree], 0
        stack[0], size = roots[tree], int(is_wanted[roots[tree]])
        spans[roots[tree], STOP] = len(rows)
        for i in range(unsigned(size * len(rows))):
            rows[i] = i
        while size:
            size -= 1
            node = stack[size]
            a, b = np.int64(spans[node, START]), np.int64(spans[node, STOP])
            right = nodes[node, RIGHT]
            if nodes[node, SLOT] >= 0:
                middle = partition(rows, a, b, nodes, node, members, bins, first, spare)
                spans[node + 1, START], spans[node + 1, STOP] = a, middle
                spans[right, START], spans[right, STOP] = middle, b
                stack[size] = right
                size += (middle < b) & is_wanted[right]  # an `if` would often be mispredicted
                stack[size] = node + 1
                size += (a < middle) & is_wanted[node + 1]
                continue
            for k in range(values.shape[1]):
                original_values[k, first_tags[tree] + tag] = value = values[node, k]
                if len(sums):
                    output = sums[nodes[node, OUTPUT] + k]
                    for i in range(unsigned(a), unsigned(b)):
                        output[rows[i]] += value
            for i in range(unsigned(a), unsigned(b)):
                rows[i] |= unsigned(tag) << TAG_SHIFT
            tag += 1
