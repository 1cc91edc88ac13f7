"""The compiled loops of the tree engine. Importing this module imports numba.

The aim is each row's sum of leaves when one feature takes other values. Only the subtrees under
the feature's *topmost splits*, those with no other split on the feature above them, can change.

1. `sort_rows` sends a chunk of rows down every tree once, and records which rows reach each node.
   The leaf that a row reaches with its own values is its *original leaf*.
2. For a few shuffles, `remove_leaves` subtracts the original leaves under the topmost splits, and
   `add_swapped_leaves` traverses those subtrees again with the donors' values.
3. For all values at once, the feature's values are numbered by *codes*, which are equal where no
   split tells the values apart. A row's sum is a step function of the code: its individual
   conditional expectation (ICE) curve. `list_steps` lists the steps of all rows' curves, which the
   caller sorts by code. A sweep over the codes then applies them, and either
   - emits each sum that changed (`take_steps`), whose losses `add_rises` turns into the exact mean
     over all pairs of a receiver and a donor, or
   - reads each curve at the codes of that row's donors (`sort_queries`, `look_up`).

Trees are traversed by lists of rows, not row by row: a split partitions its list without a branch,
so there is little to mispredict. Sums are integers, so they do not depend on their order.

An *item* is a row under traversal, packed in one integer. Bits 0-15 are the row in its chunk. In a
shuffle, bits 16-31 are the shuffle's number and bits 32-63 the donor. On a curve, bits 16-31 number
the row's original leaf among those under the topmost split. `a` and `b` always bound a half-open
range of items.

The constants and named tuples stay in this file, since numba's cache notices changes to no other.
"""

from typing import NamedTuple

import numpy as np
from numba import b1, f8, i4, i8, u2, u4, u8, void
from numba.types import UniTuple

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled, inlined, jit, tuple_type
from leanon.engines.tree.lanes import HAS_LANES, LANES, divide, move

# The columns of `BinnedTrees.nodes`. A leaf has the SLOT -1, and its first OUTPUT in place of LOW.
NODE_WIDTH = 4
SLOT, LOW, HIGH, RIGHT = range(NODE_WIDTH)
OUTPUT = LOW
# The columns of an array of half-open ranges: `RowChunk.spans` and `Scratch.runs`.
START, STOP = range(2)
# The columns of `FeatureSplits.topmost`.
SPLIT, TREE = range(2)
# The columns of `StepList.steps`. From CODE on, the items `rerouted[ROWS_START:ROWS_STOP]` reach
# LEAF in place of their original leaves (SIGN +1), or cease to (SIGN -1). The values of those
# leaves start at `original_values[:, ORIGINALS]`.
STEP_WIDTH = 6
CODE, LEAF, SIGN, ROWS_START, ROWS_STOP, ORIGINALS = range(STEP_WIDTH)
# The columns of `CurvePoints.ends`: a CODE, and where its points END.
END = 1
# The columns of a stack of nodes to visit: the node and its range of items. `list_steps` adds its
# range of `runs`, and the first position in `items` that no node on the stack uses.
STACK_WIDTH = 6
NODE, ITEMS_START, ITEMS_STOP, RUNS_START, RUNS_STOP, FREE = range(STACK_WIDTH)

# Unsigned indexes spare numba's test for negative ones.
_u = np.uint64
_LOW_16, _LOW_32 = _u(0xFFFF), _u(0xFFFFFFFF)
_TAG_SHIFT, _DONOR_SHIFT = 16, 32  # where an item's second and third fields start


class BinnedTrees(NamedTuple):
    """An ensemble and a table, both as integers; see `binning.py`."""

    nodes: Array
    """Of shape (nodes, NODE_WIDTH). The left child is the next node. A row goes left if
    `LOW <= bin < HIGH`, or at a categorical split, whose LOW is -1, if `members[HIGH + bin]`."""
    values: Array
    """Of shape (nodes, outputs of one tree): the leaves' values in fixed point."""
    members: Array
    """For one categorical split after another, whether each bin goes left."""
    bins: Array
    """Of shape (slots, rows of the table), from `binning.new_bins`."""


class RowChunk(NamedTuple):
    """Consecutive rows of the table, few enough for 16-bit numbers, and the nodes they reach."""

    first: int
    """The first row's position in the table."""
    order: Array
    """Of shape (trees, rows): the rows, sorted by their original leaf. A chunk that is not sorted
    has no trees here, and no `spans`."""
    spans: Array
    """Of shape (nodes, 2): the range of `order` that reaches each node."""

    @property
    def rows(self) -> slice:
        """Their positions in the table."""
        return slice(self.first, self.first + self.order.shape[1])


class FeatureSplits(NamedTuple):
    """Where the trees test one feature."""

    topmost: Array
    """Of shape (splits, 2), in the order of the trees."""
    moved: Array
    """For each slot of `bins`, whether it belongs to the feature."""


class StepList(NamedTuple):
    """The steps of a chunk's curves."""

    steps: Array
    """Of shape (steps, STEP_WIDTH)."""
    rerouted: Array
    """The items that the steps refer to."""
    original_values: Array
    """Of shape (outputs of one tree, leaves): the original leaves, by topmost split."""


class Scratch(NamedTuple):
    """The working memory of `list_steps`."""

    runs: Array
    """Of shape (runs, 2): ranges of consecutive codes."""
    tagged: Array
    """One tree's `order` as items, each with the number of its original leaf."""
    items: Array
    """The rerouted rows of the nodes on the stack."""
    spare: Array
    """Room for a chunk's rows."""
    stack: Array


class CurvePoints(NamedTuple):
    """Points on the rows' curves, by code."""

    rows: Array
    """Each point's row in the chunk."""
    sums: Array
    """Of shape (outputs, points), as floats."""
    ends: Array
    """Of shape (codes, 2)."""


class PairTotals(NamedTuple):
    """What `add_rises` reads and accumulates for one chunk."""

    shares: Array
    """Each row's weight as a receiver."""
    tails: Array
    """For each code, the weight of the donors with that code or a later one."""
    last_loss: Array
    """Each row's loss at the last code so far. It starts as the loss with the row's own value."""
    receiver: Array
    """Each row's mean rise in loss over donors."""
    donor_steps: Array
    """For each code, the change from the code before in the mean rise over receivers."""


_TREES = tuple_type(BinnedTrees, i4[:, ::1], i8[:, ::1], b1[::1], u2[:, ::1])
_CHUNK = tuple_type(RowChunk, i8, u2[:, ::1], u2[:, ::1])
_FEATURE = tuple_type(FeatureSplits, i8[:, ::1], b1[::1])
_STEPS = tuple_type(StepList, i8[:, ::1], u4[::1], i8[:, ::1])
_SCRATCH = tuple_type(Scratch, i8[:, ::1], u4[::1], u4[::1], u4[::1], i8[:, ::1])
_POINTS = tuple_type(CurvePoints, u2[::1], f8[:, ::1], i8[:, ::1])
_TOTALS = tuple_type(PairTotals, f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])


@inlined
def _partition(
    items: Array, a: int, b: int, nodes: Array, node: int, members: Array, bins: Array,
    first: int, shift: int,
) -> int:  # fmt: skip
    """Move the items of a..b that go left to the front, and return where they end.

    A shift of `_DONOR_SHIFT` tests the donor's bin, and one of 0 the bin of the chunk's own row.
    This is Lomuto's partition, with the swap made for every item so that no branch is needed.
    """
    slot, low, high = _u(nodes[node, SLOT]), nodes[node, LOW], nodes[node, HIGH]
    mask = _LOW_32 if shift else _LOW_16
    start, middle = _u(0 if shift else first), _u(a)
    if low >= 0:
        for i in range(_u(a), _u(b)):
            item = items[i]
            found = bins[slot, start + ((item >> _u(shift)) & mask)]
            items[i], items[middle] = items[middle], item
            middle += _u(_u(found - low) < _u(high - low))  # low <= found < high, in one test
    else:
        for i in range(_u(a), _u(b)):
            item = items[i]
            found = bins[slot, start + ((item >> _u(shift)) & mask)]
            items[i], items[middle] = items[middle], item
            middle += _u(members[_u(high + found)])
    return np.int64(middle)  # type: ignore[return-value]


@inlined
def _partition_in_lanes(
    items: Array, a: int, b: int, nodes: Array, node: int, members: Array, bins: Array,
    first: int, spare: Array,
) -> int:  # fmt: skip
    """`_partition` of 32-bit items by their own rows' bins, with room in `spare` for all."""
    low, high, middle = nodes[node, LOW], nodes[node, HIGH], a
    if not HAS_LANES or low < 0:
        return int(_partition(items, a, b, nodes, node, members, bins, first, 0))
    own = bins[nodes[node, SLOT], first:]
    for i in range(a, b, LANES):
        middle += divide(items, i, min(LANES, b - i), own, low, high, middle, spare, i - middle)
    _copy(spare, 0, b - middle, items, middle)
    return middle


@inlined
def _push(stack: Array, size: int, node: int, a: int, b: int) -> int:
    """Put a node on the stack unless no item reaches it, and return the stack's new size."""
    stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP] = node, a, b
    return size + (a < b)  # an `if` here would often be mispredicted


@inlined
def _push_children(
    stack: Array, size: int, nodes: Array, spans: Array, node: int, a: int, b: int
) -> int:
    """Push the children of a split whose rows a..b are already partitioned in `order`."""
    middle = a + spans[node + 1, STOP] - spans[node + 1, START]
    size = _push(stack, size, nodes[node, RIGHT], middle, b)
    return _push(stack, size, node + 1, a, middle)  # type: ignore[no-any-return]


@inlined
def _push_with_runs(
    stack: Array, size: int, spans: Array, node: int, a: int, b: int,
    run_a: int, run_b: int, free: int,
) -> int:  # fmt: skip
    """Push a node for `list_steps`, unless neither rerouted nor original rows reach it."""
    stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP] = node, a, b
    stack[size, RUNS_START], stack[size, RUNS_STOP], stack[size, FREE] = run_a, run_b, free
    return size + int((a < b) | (spans[node, START] < spans[node, STOP]))


@inlined
def _copy(source: Array, a: int, b: int, target: Array, end: int) -> int:
    """Append a..b of `source` to `target` at `end`, and return the new end."""
    if HAS_LANES:
        for i in range(0, b - a, LANES):
            move(source, a + i, min(LANES, b - a - i), target, end + i)
    else:
        for j in range(_u(b - a)):
            target[_u(end) + j] = source[_u(a) + j]
    return end + b - a


@inlined
def _add_leaf(
    nodes: Array, values: Array, leaf: int, sign: int, rows: Array, a: int, b: int, sums: Array
) -> None:
    """Add `sign` times a leaf's value to the sums of `rows[a:b]`."""
    for k in range(values.shape[1]):
        output, value = sums[nodes[leaf, OUTPUT] + k], sign * values[leaf, k]
        for i in range(_u(a), _u(b)):
            output[rows[i]] += value


@compiled(void(_TREES, _CHUNK, i8[::1], b1[::1], i8[:, ::1], u4[:, ::1], i8[:, ::1]))
def sort_rows(
    trees: BinnedTrees, chunk: RowChunk, roots: Array, is_wanted: Array, sums: Array,
    work: Array, stack: Array,
) -> None:  # fmt: skip
    """Send a chunk down some trees: fill its `order` and `spans`, and add the leaves to `sums`.

    Only the nodes in `is_wanted` are entered, and `sums` may be empty. `work` is (2, rows).
    """
    nodes, values, members, bins = trees
    first, order, spans = chunk
    n, rows, spare = order.shape[1], work[0], work[1]
    for tree in range(len(roots)):
        if not is_wanted[roots[tree]]:
            continue
        for i in range(n):
            rows[i] = i
        size = _push(stack, 0, roots[tree], 0, n)
        while size:
            size -= 1
            node, a, b = stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP]
            spans[node, START], spans[node, STOP] = a, b
            if not is_wanted[node]:
                continue
            if nodes[node, SLOT] >= 0:
                middle = _partition_in_lanes(rows, a, b, nodes, node, members, bins, first, spare)
                size = _push(stack, size, nodes[node, RIGHT], middle, b)
                size = _push(stack, size, node + 1, a, middle)
            elif len(sums):
                _add_leaf(nodes, values, node, 1, rows, a, b, sums)
        for i in range(n):
            order[tree, i] = rows[i]


@compiled(void(_TREES, _CHUNK, i8[:, ::1], i8[:, ::1], i8[::1]))
def remove_leaves(
    trees: BinnedTrees, chunk: RowChunk, topmost: Array, sums: Array, changes: Array
) -> None:
    """Subtract from `sums` the rows' original leaves under the topmost splits.

    Along `order`, a leaf's value starts and stops at the ends of its span. So the values are a
    cumulative sum of `changes`, which starts as zeros, one more than there are rows.
    """
    nodes, values, order, spans = trees.nodes, trees.values, chunk.order, chunk.spans
    for t in range(len(topmost)):
        top, last, rows = topmost[t, SPLIT], topmost[t, SPLIT], order[topmost[t, TREE]]
        a, b = _u(spans[top, START]), _u(spans[top, STOP])
        while nodes[last, SLOT] >= 0:
            last = nodes[last, RIGHT]
        for k in range(values.shape[1] if a < b else 0):
            for node in range(_u(top), _u(last + 1)):  # a split's value is 0
                changes[spans[node, START]] += values[node, k]
                changes[spans[node, STOP]] -= values[node, k]
            output, value = sums[nodes[last, OUTPUT] + k], 0
            for i in range(a, b):
                value += changes[i]
                changes[i] = 0
                output[rows[i]] -= value
            changes[b] = 0


@compiled(void(_TREES, _CHUNK, _FEATURE, i8[:, ::1], i8[:, :, ::1], u8[::1], i8[:, ::1]))
def add_swapped_leaves(
    trees: BinnedTrees, chunk: RowChunk, feature: FeatureSplits,
    donors: Array, sums: Array, items: Array, stack: Array,
) -> None:  # fmt: skip
    """Add the leaves under the topmost splits that rows reach with the feature from their donors.

    `donors` has the shape (shuffles, rows), and `sums` the shape (outputs, shuffles, rows).
    """
    nodes, values, members, bins = trees
    first, order, spans = chunk
    topmost, moved = feature
    for t in range(len(topmost)):
        node, tree, count = topmost[t, SPLIT], _u(topmost[t, TREE]), 0
        for shuffle in range(len(donors)):
            for i in range(_u(spans[node, START]), _u(spans[node, STOP])):
                row = order[tree, i]
                donor = donors[shuffle, row]
                items[_u(count)] = (donor << _DONOR_SHIFT) | (shuffle << _TAG_SHIFT) | row
                count += 1
        size = _push(stack, 0, node, 0, count)
        while size:
            size -= 1
            node, a, b = stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP]
            if nodes[node, SLOT] >= 0:
                shift = _DONOR_SHIFT if moved[nodes[node, SLOT]] else 0
                middle = _partition(items, a, b, nodes, node, members, bins, first, shift)
                size = _push(stack, size, nodes[node, RIGHT], middle, b)
                size = _push(stack, size, node + 1, a, middle)
                continue
            for k in range(values.shape[1]):
                output, value = _u(nodes[node, OUTPUT] + k), values[node, k]
                for i in range(_u(a), _u(b)):
                    item = items[i]
                    sums[output, (item >> _u(_TAG_SHIFT)) & _LOW_16, item & _LOW_16] += value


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
            goes_left = low <= found < high if low >= 0 else members[high + found]
            after = code + 1
            if low >= 0 and not len(examples):  # the side changes only at `low` and at `high`
                after = min(stop, low if code < low else high if code < high else stop)
            if goes_left == left:
                if end == start or runs[end - 1, STOP] != code:
                    if end == len(runs):
                        return -1
                    runs[end, START] = code
                    end += 1
                runs[end - 1, STOP] = after
            code = after
    return end


@inlined
def _tag_original_leaves(
    nodes: Array, values: Array, rows: Array, spans: Array, node: int,
    tagged: Array, original_values: Array, originals: int, stack: Array,
) -> int:  # fmt: skip
    """Number the original leaves under a node from 0, and return their count.

    Their values go to `original_values` from the position `originals` on. Their rows go to
    `tagged`, each with its leaf's number.
    """
    count, size = 0, _push(stack, 0, node, spans[node, START], spans[node, STOP])
    while size:
        size -= 1
        node, a, b = stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP]
        if nodes[node, SLOT] >= 0:
            size = _push_children(stack, size, nodes, spans, node, a, b)
        else:
            for i in range(_u(a), _u(b)):
                tagged[i] = (count << _TAG_SHIFT) | rows[i]
            for k in range(len(original_values)):
                original_values[k, originals + count] = values[node, k]
            count += 1
    return count


@compiled(i8(_TREES, _CHUNK, _FEATURE, i8[::1], i8, i8, _STEPS, _SCRATCH))
def list_steps(
    trees: BinnedTrees, chunk: RowChunk, feature: FeatureSplits,
    examples: Array, start: int, stop: int, out: StepList, scratch: Scratch,
) -> int:  # fmt: skip
    """List the steps of the rows' curves over the codes from `start` up to `stop`, unsorted.

    Each subtree under a topmost split is traversed once for all codes. A node is visited with the
    runs of codes that lead to it, and with its *rerouted rows*: those that reach it under these
    codes, but not with their own value. The rows that reach it with their own value need no work,
    since `order` has them, and at a leaf their sums do not change.

    - A split on another feature divides the rerouted rows, and hands on the codes.
    - A split on this feature divides the codes. Each child gets all the rerouted rows, and also
      the rows that originally went to the other child.
    - At a leaf each run gives two steps. At its start the rerouted rows gain this leaf's value
      less that of their original leaf, and at its stop they lose that again.

    `examples` has a row of the table for each code, or is empty if the codes are one slot's bins.
    Returns the count of steps in `out`, or -1 if a buffer is full.
    """
    nodes, values, members, bins = trees
    first, order, spans = chunk
    topmost, moved = feature
    steps, rerouted, original_values = out
    runs, tagged, items, spare, stack = scratch
    n_steps = n_rerouted = n_originals = 0
    for t in range(len(topmost)):
        node, rows, originals = topmost[t, SPLIT], order[topmost[t, TREE]], n_originals
        n_originals += _tag_original_leaves(
            nodes, values, rows, spans, node, tagged, original_values, originals, stack
        )
        runs[0, START], runs[0, STOP] = start, stop
        size = _push_with_runs(stack, 0, spans, node, 0, 0, 0, 1, 0)  # no rerouted rows, one run
        while size:
            size -= 1
            node, a, b = stack[size, NODE], stack[size, ITEMS_START], stack[size, ITEMS_STOP]
            run_a, run_b, free = stack[size, RUNS_START], stack[size, RUNS_STOP], stack[size, FREE]
            slot, right = nodes[node, SLOT], nodes[node, RIGHT]
            if slot < 0:
                if n_rerouted + b - a > len(rerouted) or n_steps + 2 * (run_b - run_a) > len(steps):
                    return -1
                begin, n_rerouted = n_rerouted, _copy(items, a, b, rerouted, n_rerouted)
                for edge in range(2 * run_a, 2 * run_b):
                    run, side = edge >> 1, edge & 1  # the side is START, and then STOP
                    steps[n_steps, CODE], steps[n_steps, SIGN] = runs[run, side], 1 - 2 * side
                    steps[n_steps, LEAF], steps[n_steps, ORIGINALS] = node, originals
                    steps[n_steps, ROWS_START], steps[n_steps, ROWS_STOP] = begin, n_rerouted
                    n_steps += a < b  # a step without rows is overwritten
            elif moved[slot]:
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
                        free = _copy(items, a, b, items, free)
                        free = _copy(tagged, spans[other, START], spans[other, STOP], items, free)
                        size = _push_with_runs(
                            stack, size, spans, child, child_a, free, begin, end, free
                        )
            else:
                middle = _partition_in_lanes(items, a, b, nodes, node, members, bins, first, spare)
                size = _push_with_runs(stack, size, spans, right, middle, b, run_a, run_b, free)
                size = _push_with_runs(stack, size, spans, node + 1, a, middle, run_a, run_b, free)
    return n_steps


@inlined
def _apply_step(
    nodes: Array, values: Array, step: Array, rerouted: Array, original_values: Array, sums: Array
) -> None:
    """Move the step's rows from their original leaves to its leaf, or back."""
    leaf, items = step[LEAF], rerouted[step[ROWS_START] : step[ROWS_STOP]]
    for k in range(len(original_values)):
        output, value = sums[nodes[leaf, OUTPUT] + k], values[leaf, k]
        originals = original_values[k, step[ORIGINALS] :]
        if step[SIGN] > 0:
            for i in range(len(items)):
                output[items[i] & _LOW_16] += value - originals[items[i] >> _u(_TAG_SHIFT)]
        else:
            for i in range(len(items)):
                output[items[i] & _LOW_16] -= value - originals[items[i] >> _u(_TAG_SHIFT)]


@compiled(UniTuple(i8, 2)(_TREES, _STEPS, i8[:, ::1], f8, i4[::1], _POINTS))
def take_steps(
    trees: BinnedTrees, listed: StepList, sums: Array, unit: float, last_code: Array,
    out: CurvePoints,
) -> tuple[int, int]:  # fmt: skip
    """Apply sorted steps to `sums`, a code at a time, while `out` has room for a point a row.

    After each code, each row that it touched gets one point, whose sums are multiplied by `unit`.
    `last_code` has the last code that touched each row, and starts as -1. Returns how many steps
    and how many codes were taken.
    """
    nodes, values = trees.nodes, trees.values
    steps, rerouted, original_values = listed
    rows, point_sums, ends = out
    step = n_codes = 0
    count, n = _u(0), len(last_code)
    while step < len(steps) and n_codes < len(ends) and np.int64(count) + n < len(rows):
        code, first_step, begin, touches = steps[step, CODE], step, count, 0
        while step < len(steps) and steps[step, CODE] == code:
            _apply_step(nodes, values, steps[step], rerouted, original_values, sums)
            touches += steps[step, ROWS_STOP] - steps[step, ROWS_START]
            step += 1
        if touches >= n:  # taking all rows is then quicker than finding the touched ones
            for row in range(_u(n)):
                rows[count + row] = row
            count += _u(n)
        else:
            for taken in range(first_step, step):
                for i in range(_u(steps[taken, ROWS_START]), _u(steps[taken, ROWS_STOP])):
                    rows[count] = row = rerouted[i] & _LOW_16
                    count += _u(last_code[row] != code)  # a row's second point is overwritten
                    last_code[row] = code
        for k in range(len(sums)):
            for i in range(begin, count):
                point_sums[k, i] = sums[k, rows[i]] * unit
        ends[n_codes, CODE], ends[n_codes, END] = code, count
        n_codes += 1
    return step, n_codes


@compiled(void(i8[:, ::1], i8[::1], u4[::1]))
def sort_queries(codes: Array, edges: Array, queries: Array) -> None:
    """Sort the items of some shuffles by their donor's code, with a counting sort.

    `codes` has the shape (shuffles, rows). The items of code c end up in
    `queries[edges[c]:edges[c + 1]]`. `edges` starts as zeros, two more than there are codes.
    """
    for found in codes.flat:
        edges[_u(found + 2)] += 1
    for code in range(1, len(edges)):
        edges[code] += edges[code - 1]
    for shuffle in range(len(codes)):
        for row in range(codes.shape[1]):
            place = _u(codes[shuffle, row] + 1)
            queries[_u(edges[place])] = (shuffle << _TAG_SHIFT) | row
            edges[place] += 1


@compiled(void(_TREES, _STEPS, i8[:, ::1], i8, i8, i8[::1], u4[::1], i8[:, :, ::1]))
def look_up(
    trees: BinnedTrees, listed: StepList, sums: Array, start: int, stop: int,
    edges: Array, queries: Array, out: Array,
) -> None:  # fmt: skip
    """Apply sorted steps to `sums`, and at each code from `start` up to `stop` answer its queries.

    `edges` and `queries` come from `sort_queries`. `out` has the shape (outputs, shuffles, rows).
    """
    nodes, values = trees.nodes, trees.values
    steps, rerouted, original_values = listed
    step = 0
    for code in range(start, stop):
        while step < len(steps) and steps[step, CODE] == code:
            _apply_step(nodes, values, steps[step], rerouted, original_values, sums)
            step += 1
        for k in range(len(sums)):
            for i in range(_u(edges[code]), _u(edges[code + 1])):
                row = queries[i] & _LOW_16
                out[k, queries[i] >> _u(_TAG_SHIFT), row] = sums[k, row]


@compiled(void(u2[::1], f8[::1], i8[:, ::1], _TOTALS))
def add_rises(rows: Array, losses: Array, ends: Array, totals: PairTotals) -> None:
    """Add the losses at some `CurvePoints` to the mean rises over donors and over receivers.

    A row's rise at code c is the sum of its changes in loss at the codes up to c. So, by summation
    by parts, its mean over donors is the sum of each change times the weight of the donors from
    that code on. The mean over receivers is the cumulative sum of `donor_steps`.
    """
    shares, tails, last_loss, receiver, donor_steps = totals
    begin = _u(0)
    for k in range(len(ends)):
        code, end, total = ends[k, CODE], _u(ends[k, END]), 0.0
        tail = tails[code]
        for i in range(begin, end):
            row = _u(rows[i])
            change = losses[i] - last_loss[row]
            last_loss[row] = losses[i]
            receiver[row] += change * tail
            total += change * shares[row]
        donor_steps[code] += total
        begin = end


@jit
def add_rises_by_segment(
    rows: Array, losses: Array, ends: Array, totals: PairTotals, segments: Array
) -> None:
    """`add_rises`, where `donor_steps` has each code's changes for one segment after another."""
    shares, tails, last_loss, receiver, donor_steps = totals
    begin, n_segments = _u(0), len(donor_steps) // len(tails)
    for k in range(len(ends)):
        code, end = ends[k, CODE], _u(ends[k, END])
        tail, steps = tails[code], donor_steps[code * n_segments : (code + 1) * n_segments]
        for i in range(begin, end):
            row = _u(rows[i])
            change = losses[i] - last_loss[row]
            last_loss[row] = losses[i]
            receiver[row] += change * tail
            steps[segments[row]] += change * shares[row]
        begin = end
