"""The sums for a few shuffles, by traversing the subtrees of a feature's topmost splits again.

Items are tagged by their shuffle. They go down as lists, which each split divides. Low in a deep
tree the lists are so short that a visit to a node costs more than its items do. There a *scan*
takes all the items of a small subtree through each of its splits, in vector instructions.
"""

from typing import NamedTuple

import numpy as np
from numba import i8, u2, u4, void

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled, inlined, tuple_type
from leanon.engines.tree.kernels.arrays import (
    CHUNK,
    FEATURE,
    HIGH,
    LOW,
    OUTPUT,
    RIGHT,
    ROW_BITS,
    SLOT,
    START,
    STOP,
    TAG_SHIFT,
    TREES,
    BinnedTrees,
    FeatureSplits,
    RowChunk,
    unsigned,
)  # fmt: skip
from leanon.engines.tree.kernels.lanes import SCANNED_LANES, advance, padded
from leanon.engines.tree.kernels.lists import copy, end_of, goes_left, partition

# The columns of the stack of nodes to visit: the node, the END of its subtree, and its items.
STACK_WIDTH = 4
NODE, END, ITEMS_START, ITEMS_STOP = range(STACK_WIDTH)
# A scan takes at most _MOST_SCANNED items and as many nodes, and _NODES_AN_ITEM for each item.
_MOST_SCANNED, _NODES_AN_ITEM = 256, 4


class Lists(NamedTuple):
    """The working memory of the traversal."""

    items: Array
    spare: Array
    stack: Array

    @classmethod
    def of(cls, n_items: int, depth: int) -> "Lists":
        stack = np.empty((depth + 3, STACK_WIDTH), np.int64)
        return cls(padded((n_items,), np.uint32), np.empty(n_items, np.uint32), stack)


class Scan(NamedTuple):
    """The working memory of a scan. Nodes are numbered from the subtree's top."""

    splits: Array
    reached: Array
    """For each item, the node that it has reached so far."""
    sources: Array
    """Of shape (2, items): each item's own row in the table, and its donor."""
    bins: Array
    """Of shape (lines, items): the items' bins, with a line for each slot that has been tested."""
    lines: Array
    """For each slot, one more than its line. All are 0 between two scans."""

    @classmethod
    def of(cls, n_slots: int) -> "Scan":
        return cls(
            splits=np.empty(_MOST_SCANNED, np.uint16),
            reached=np.empty(_MOST_SCANNED, np.uint16),
            sources=np.empty((2, _MOST_SCANNED), np.uint32),
            bins=np.empty((_MOST_SCANNED // 2, _MOST_SCANNED), np.uint16),
            lines=np.zeros(n_slots, np.uint16),
        )


_LISTS = tuple_type(Lists, u4[::1], u4[::1], i8[:, ::1])
_SCAN = tuple_type(Scan, u2[::1], u2[::1], u4[:, ::1], u2[:, ::1], u2[::1])


@inlined
def _push(stack: Array, size: int, node: int, end: int, a: int, b: int) -> int:
    """Put a node on the stack unless no item reaches it, and return the stack's new size."""
    top = stack[unsigned(size)]
    top[NODE], top[END], top[ITEMS_START], top[ITEMS_STOP] = node, end, a, b
    return size + (a < b)  # an `if` here would often be mispredicted


@inlined
def _partition_by_donors(
    items: Array, a: int, b: int, trees: BinnedTrees, node: int, donors: Array, spare: Array
) -> int:
    """`partition` at a split on the feature."""
    low, high, middle = trees.nodes[node, LOW], trees.nodes[node, HIGH], unsigned(a)
    found = trees.bins[trees.nodes[node, SLOT]]
    for i in range(unsigned(a), unsigned(b)):
        item = items[middle] = spare[i - middle] = items[i]
        donor = donors[item >> TAG_SHIFT, item & ROW_BITS]
        middle += unsigned(goes_left(low, high, trees.members, found[donor]))
    copy(spare, 0, b - np.int64(middle), items, np.int64(middle))
    return np.int64(middle)  # type: ignore[return-value]


@inlined
def _scan(
    trees: BinnedTrees, first: int, moved: Array, donors: Array, items: Array, top: int, end: int,
    work: Scan,
) -> None:  # fmt: skip
    """Find the leaf that each item reaches among the nodes from `top` up to `end`.

    A child follows its parent, so one pass over the splits takes every item to a leaf.
    """
    nodes, count = trees.nodes[top:end], unsigned(len(items))
    splits, reached, sources, bins, lines = work
    for i in range(count):
        row = items[i] & ROW_BITS
        sources[0, i], sources[1, i] = unsigned(first) + row, donors[items[i] >> TAG_SHIFT, row]
        reached[i] = 0
    n_splits = n_lines = unsigned(0)
    for node in range(unsigned(len(nodes))):
        splits[n_splits] = node  # a leaf is overwritten
        n_splits += unsigned(nodes[node, SLOT] >= 0)
    for k in range(n_splits):
        node = splits[k]
        slot, low, high = unsigned(nodes[node, SLOT]), nodes[node, LOW], nodes[node, HIGH]
        if not lines[slot]:
            found, rows = trees.bins[slot], sources[unsigned(moved[slot])]
            for i in range(count):
                bins[n_lines, i] = found[rows[i]]
            lines[slot] = n_lines = n_lines + unsigned(1)
        line, right = bins[unsigned(lines[slot] - 1)], nodes[node, RIGHT] - top
        if low >= 0:
            for start in range(0, len(items), SCANNED_LANES):
                advance(reached, line, start, node, low, high, right)
        else:
            for i in range(count):
                if reached[i] == node:
                    reached[i] = node + 1 if trees.members[high + line[i]] else right
    for k in range(n_splits):
        lines[unsigned(nodes[splits[k], SLOT])] = 0


@compiled(void(TREES, CHUNK, FEATURE, u4[:, ::1], i8[:, :, ::1], i8[:, ::1], _LISTS, _SCAN))
def swap_leaves(
    trees: BinnedTrees, chunk: RowChunk, feature: FeatureSplits, donors: Array, added: Array,
    removed: Array, lists: Lists, scan: Scan,
) -> None:  # fmt: skip
    """Sum the leaves under the topmost splits: those reached with the donors, and the original.

    `donors` has the shape (shuffles, rows), `added` (outputs, shuffles, rows), and `removed`
    (outputs, rows).
    """
    nodes, values, _, members, bins = trees
    items, spare, stack = lists
    visited = 0
    for place, tree in enumerate(feature.trees):
        node = feature.nodes[place]
        if node < visited:
            continue
        rows = chunk.order[tree, chunk.spans[node, START] : chunk.spans[node, STOP]]
        visited, count = end_of(nodes, node), unsigned(len(rows))
        output = unsigned(nodes[visited - 1, OUTPUT])
        for k in range(unsigned(values.shape[1])):
            originals = chunk.original_values[k, chunk.first_tags[tree] :]
            for i in range(count):
                removed[output + k, rows[i] & ROW_BITS] += originals[rows[i] >> TAG_SHIFT]
        for shuffle in range(unsigned(len(donors))):
            for i in range(count):
                items[shuffle * count + i] = shuffle << TAG_SHIFT | rows[i] & ROW_BITS
        size = _push(stack, 0, node, visited, 0, len(donors) * len(rows))
        while size:
            size -= 1
            top = stack[unsigned(size)]
            node, end, a, b = top[NODE], top[END], top[ITEMS_START], top[ITEMS_STOP]
            slot, right, some = nodes[node, SLOT], nodes[node, RIGHT], items[a:b]
            if slot < 0:
                for k in range(unsigned(values.shape[1])):
                    sums, value = added[output + k], values[node, k]
                    for i in range(unsigned(b - a)):
                        sums[some[i] >> TAG_SHIFT, some[i] & ROW_BITS] += value
            elif b - a <= _MOST_SCANNED and end - node <= min(
                _MOST_SCANNED, _NODES_AN_ITEM * (b - a)
            ):
                _scan(trees, chunk.first, feature.moved, donors, some, node, end, scan)
                for k in range(unsigned(values.shape[1])):
                    sums, leaves = added[output + k], values[node:end]
                    for i in range(unsigned(b - a)):
                        sums[some[i] >> TAG_SHIFT, some[i] & ROW_BITS] += leaves[scan.reached[i], k]
            else:
                if feature.moved[slot]:
                    middle = _partition_by_donors(items, a, b, trees, node, donors, spare)
                else:
                    middle = partition(items, a, b, nodes, node, members, bins, chunk.first, spare)
                size = _push(stack, size, right, end, middle, b)
                size = _push(stack, size, node + 1, right, a, middle)
