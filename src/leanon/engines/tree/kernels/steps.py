"""Listing the steps of the rows' curves over one feature's codes."""

from typing import NamedTuple

from numba import i8, u4

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled, inlined, tuple_type
from leanon.engines.tree.kernels.arrays import (
    CHUNK,
    FEATURE,
    HIGH,
    LOW,
    RIGHT,
    SLOT,
    START,
    STOP,
    TREES,
    BinnedTrees,
    FeatureSplits,
    RowChunk,
)  # fmt: skip
from leanon.engines.tree.kernels.lists import copy, end_of, goes_left, partition

# The columns of `StepList.arrivals`: the items `rerouted[ROWS_START:ROWS_STOP]` reach this LEAF of
# this TREE in place of their original leaves.
ARRIVAL_WIDTH = 4
LEAF, TREE, ROWS_START, ROWS_STOP = range(ARRIVAL_WIDTH)
CODE_SHIFT, ARRIVAL_BITS = 32, 0x7FFFFFFF
# The columns of the stack of nodes to visit: the node, its ranges of `items` and of `runs`, and the
# first position in `items` that no node on the stack uses.
STACK_WIDTH = 6
NODE, ITEMS_START, ITEMS_STOP, RUNS_START, RUNS_STOP, FREE = range(STACK_WIDTH)


class StepList(NamedTuple):
    """The steps of a chunk's curves."""

    steps: Array
    """Each is `code << CODE_SHIFT | arrival << 1 | side`, so they sort by code. From that code on
    the arrival holds, if the side is START, or it no longer does, if the side is STOP."""
    arrivals: Array
    """Of shape (arrivals, ARRIVAL_WIDTH), with room for as many as there are steps."""
    rerouted: Array
    """The items that the arrivals refer to."""


class Scratch(NamedTuple):
    """The working memory of `list_steps`."""

    runs: Array
    """Of shape (runs, 2): ranges of consecutive codes."""
    items: Array
    """From `lanes.padded`: the rerouted rows of the nodes on the stack."""
    spare: Array
    """Room for a chunk's rows."""
    stack: Array


STEPS = tuple_type(StepList, i8[::1], i8[:, ::1], u4[::1])
_SCRATCH = tuple_type(Scratch, i8[:, ::1], u4[::1], u4[::1], i8[:, ::1])


@inlined
def _push(
    stack: Array, size: int, spans: Array, node: int, a: int, b: int,
    run_a: int, run_b: int, free: int,
) -> int:  # fmt: skip
    """Push a node, unless neither rerouted nor original rows reach it."""
    stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP] = node, a, b
    stack[size, RUNS_START], stack[size, RUNS_STOP], stack[size, FREE] = run_a, run_b, free
    return size + int((a < b) | (spans[node, START] < spans[node, STOP]))


@inlined
def _runs_on_side(
    nodes: Array, node: int, members: Array, bins: Array, examples: Array,
    left: bool, runs: Array, run_a: int, run_b: int, end: int,
) -> int:  # fmt: skip
    """Append to `runs`, at `end`, those codes of `runs[run_a:run_b]` that take one side of a split.

    Returns the new end, or -1 if `runs` is full. See `list_steps` for `examples`.
    """
    slot, low, high, start = nodes[node, SLOT], nodes[node, LOW], nodes[node, HIGH], end
    for run in range(run_a, run_b):
        code, stop = runs[run, START], runs[run, STOP]
        while code < stop:
            found = bins[slot, examples[code]] if len(examples) else code
            after = code + 1
            if low >= 0 and not len(examples):  # the side changes only at `low` and at `high`
                after = min(stop, low if code < low else high if code < high else stop)
            if goes_left(low, high, members, found) == left:
                if end == start or runs[end - 1, STOP] != code:
                    if end == len(runs):
                        return -1
                    runs[end, START] = code
                    end += 1
                runs[end - 1, STOP] = after
            code = after
    return end


@compiled(i8(TREES, CHUNK, FEATURE, i8[::1], i8, i8, i8, STEPS, _SCRATCH))
def list_steps(
    trees: BinnedTrees, chunk: RowChunk, feature: FeatureSplits,
    examples: Array, start: int, stop: int, unused: int, out: StepList, scratch: Scratch,
) -> int:  # fmt: skip
    """List the steps of the rows' curves over the codes from `start` up to `stop`, unsorted.

    Each subtree under a topmost split is traversed once for all codes. A node is visited with the
    runs of codes that lead to it, and with its rerouted rows. The rows that reach it with their own
    value need no work, since `order` has them, and at a leaf their sums do not change.

    - A split on another feature divides the rerouted rows, and hands on the codes.
    - A split on this feature divides the codes. Each child gets all the rerouted rows, and also
      the rows that originally went to the other child.
    - At a leaf each run gives two steps. At its start the rerouted rows gain this leaf's value
      less that of their original leaf, and at its stop they lose that again.

    `examples` has a row of the table for each code, or is empty if the codes are one slot's bins.
    No step is listed at the code `unused`, which follows the last that any row has.
    Returns the count of steps in `out`, or -1 if a buffer is full.
    """
    nodes, members, bins = trees.nodes, trees.members, trees.bins
    first, order, spans = chunk.first, chunk.order, chunk.spans
    steps, arrivals, rerouted = out
    runs, items, spare, stack = scratch
    n_steps = n_arrivals = n_rerouted = 0
    visited = 0
    for place, tree in enumerate(feature.trees):
        node, rows = feature.nodes[place], order[tree]
        if node < visited:
            continue
        visited = end_of(nodes, node)
        runs[0, START], runs[0, STOP] = start, stop
        size = _push(stack, 0, spans, node, 0, 0, 0, 1, 0)  # no rerouted rows, one run
        while size:
            size -= 1
            node, a, b = stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP]
            run_a, run_b, free = stack[size, RUNS_START], stack[size, RUNS_STOP], stack[size, FREE]
            slot, right = nodes[node, SLOT], nodes[node, RIGHT]
            if slot < 0:
                if n_rerouted + b - a > len(rerouted) or n_steps + 2 * (run_b - run_a) > len(steps):
                    return -1
                arrival = arrivals[n_arrivals]
                arrival[LEAF], arrival[TREE], arrival[ROWS_START] = node, tree, n_rerouted
                arrival[ROWS_STOP] = n_rerouted = copy(items, a, b, rerouted, n_rerouted)
                for edge in range(2 * run_a, 2 * run_b):
                    code, side = runs[edge >> 1, edge & 1], edge & 1
                    steps[n_steps] = code << CODE_SHIFT | n_arrivals << 1 | side
                    n_steps += (a < b) & (code != unused)  # or else it is overwritten
                n_arrivals += a < b
            elif feature.moved[slot]:
                end = run_b  # the nodes on the stack use only runs before this one's end
                for left in (False, True):
                    begin, child_a = end, free
                    end = _runs_on_side(
                        nodes, node, members, bins, examples, left, runs, run_a, run_b, end
                    )
                    if end < 0:
                        return -1
                    if end > begin:
                        child, other = (node + 1, right) if left else (right, node + 1)
                        free = copy(items, a, b, items, free)
                        free = copy(rows, spans[other, START], spans[other, STOP], items, free)
                        size = _push(stack, size, spans, child, child_a, free, begin, end, free)
            else:
                middle = partition(items, a, b, nodes, node, members, bins, first, spare)
                size = _push(stack, size, spans, right, middle, b, run_a, run_b, free)
                size = _push(stack, size, spans, node + 1, a, middle, run_a, run_b, free)
    return n_steps
