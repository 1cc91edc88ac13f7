"""The arrays that several kernels share, and their types for numba."""

from typing import NamedTuple

import numpy as np
from numba import b1, i4, i8, u2, u4

from leanon.data.types import Array
from leanon.engines.tree.jit import tuple_type

# The columns of `BinnedTrees.nodes`. A leaf has the SLOT -1, and its first OUTPUT in place of LOW.
NODE_WIDTH = 4
SLOT, LOW, HIGH, RIGHT = range(NODE_WIDTH)
OUTPUT = LOW
# The columns of an array of half-open ranges, such as `RowChunk.spans`.
START, STOP = range(2)

# An unsigned index spares numba's test for a negative one, which keeps a loop from vectorising.
unsigned = np.uint64
ROW_BITS, TAG_SHIFT = unsigned(0xFFFF), unsigned(16)


class BinnedTrees(NamedTuple):
    """An ensemble and a table, both as integers; see `binning.py`."""

    nodes: Array
    """Of shape (nodes, NODE_WIDTH). The left child is the next node. A row goes left if
    `LOW <= bin < HIGH`, or at a categorical split, whose LOW is -1, if `members[HIGH + bin]`."""
    values: Array
    """Of shape (nodes, outputs of one tree): the leaves' values in fixed point."""
    roots: Array
    members: Array
    """For one categorical split after another, whether each bin goes left."""
    bins: Array
    """Of shape (slots, rows of the table), from `lanes.padded`."""


class RowChunk(NamedTuple):
    """Consecutive rows of the table, few enough for 16-bit numbers, and the nodes they reach.

    In a chunk that is not sorted, the arrays have no trees and no nodes.
    """

    first: int
    """The first row's position in the table."""
    order: Array
    """Of shape (trees, rows), from `lanes.padded`: items, sorted and tagged by original leaf."""
    spans: Array
    """Of shape (nodes, 2): the range of `order` that reaches each node."""
    original_values: Array
    """Of shape (outputs of one tree, tags of all trees): the values of the original leaves."""
    first_tags: Array
    """For each tree, the place of its tag 0 in `original_values`."""

    @property
    def rows(self) -> slice:
        """Their positions in the table."""
        return slice(self.first, self.first + self.order.shape[1])


class FeatureSplits(NamedTuple):
    """Where the trees test one feature."""

    nodes: Array
    """The splits on it, in order."""
    trees: Array
    """The tree of each."""
    moved: Array
    """For each slot of `bins`, whether it belongs to the feature."""


TREES = tuple_type(BinnedTrees, i4[:, ::1], i8[:, ::1], i8[::1], b1[::1], u2[:, ::1])
CHUNK = tuple_type(RowChunk, i8, u4[:, ::1], u2[:, ::1], i8[:, ::1], i8[::1])
FEATURE = tuple_type(FeatureSplits, i8[::1], i8[::1], b1[::1])
