"""Applying sorted steps a code at a time, and reading the rows' curves on the way."""

from typing import NamedTuple

import numpy as np
from numba import f8, i4, i8, u2, u4, void
from numba.types import UniTuple

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled, inlined, tuple_type
from leanon.engines.tree.kernels.arrays import (
    CHUNK,
    OUTPUT,
    ROW_BITS,
    START,
    TAG_SHIFT,
    TREES,
    BinnedTrees,
    RowChunk,
    unsigned,
)  # fmt: skip
from leanon.engines.tree.kernels.steps import (
    ARRIVAL_BITS,
    CODE_SHIFT,
    LEAF,
    ROWS_START,
    ROWS_STOP,
    STEPS,
    TREE,
    StepList,
)  # fmt: skip

# The columns of `CurvePoints.ends`: a CODE, and where its points END.
CODE, END = range(2)


class CurvePoints(NamedTuple):
    """Points on the rows' curves, by code."""

    rows: Array
    """Each point's row in the chunk."""
    sums: Array
    """Of shape (outputs, points), as floats."""
    ends: Array
    """Of shape (codes, 2)."""


_POINTS = tuple_type(CurvePoints, u2[::1], f8[:, ::1], i8[:, ::1])


@inlined
def _apply(trees: BinnedTrees, chunk: RowChunk, listed: StepList, step: int, sums: Array) -> int:
    """Move a step's rows from their original leaves to its leaf, or back. Returns their count."""
    arrival = listed.arrivals[step >> 1 & ARRIVAL_BITS]
    leaf, items = arrival[LEAF], listed.rerouted
    a, b = unsigned(arrival[ROWS_START]), unsigned(arrival[ROWS_STOP])
    first = unsigned(chunk.first_tags[unsigned(arrival[TREE])])
    for k in range(trees.values.shape[1]):
        output, value = sums[trees.nodes[leaf, OUTPUT] + k], trees.values[leaf, k]
        originals = chunk.original_values[k]
        if step & 1 == START:
            for i in range(a, b):
                output[items[i] & ROW_BITS] += value - originals[first + (items[i] >> TAG_SHIFT)]
        else:
            for i in range(a, b):
                output[items[i] & ROW_BITS] -= value - originals[first + (items[i] >> TAG_SHIFT)]
    return np.int64(b - a)  # type: ignore[return-value]


@compiled(void(TREES, CHUNK, STEPS, i8, i8[:, :, ::1]))
def tabulate(
    trees: BinnedTrees, chunk: RowChunk, listed: StepList, first_code: int, changes: Array
) -> None:
    """Add steps, in any order, to `changes` of shape (codes from the first, outputs, rows)."""
    for step in listed.steps:
        _apply(trees, chunk, listed, step, changes[(step >> CODE_SHIFT) - first_code])


@compiled(UniTuple(i8, 2)(TREES, CHUNK, STEPS, i8[:, ::1], f8, i4[::1], _POINTS))
def take_steps(
    trees: BinnedTrees, chunk: RowChunk, listed: StepList, sums: Array, unit: float,
    last_code: Array, out: CurvePoints,
) -> tuple[int, int]:  # fmt: skip
    """Apply sorted steps to `sums`, a code at a time, while `out` has room for a point a row.

    After each code, each row that it touched gets one point, whose sums are multiplied by `unit`.
    `last_code` has the last code that touched each row, and starts as -1. Returns how many steps
    and how many codes were taken.
    """
    steps, arrivals, rerouted = listed
    rows, point_sums, ends = out
    step = n_codes = 0
    count, n = unsigned(0), unsigned(len(last_code))
    while step < len(steps) and n_codes < len(ends) and count + n < unsigned(len(rows)):
        code, first_step, begin, touches = steps[step] >> CODE_SHIFT, step, count, 0
        while step < len(steps) and steps[step] >> CODE_SHIFT == code:
            touches += _apply(trees, chunk, listed, steps[step], sums)
            step += 1
        if touches >= len(last_code):  # taking all rows is then quicker than finding these
            for row in range(n):
                rows[begin + row] = row
            for k in range(len(sums)):
                for row in range(n):
                    point_sums[k, begin + row] = sums[k, row] * unit
            count += n
        else:
            for taken in range(first_step, step):
                arrival = arrivals[steps[taken] >> 1 & ARRIVAL_BITS]
                for i in range(unsigned(arrival[ROWS_START]), unsigned(arrival[ROWS_STOP])):
                    rows[count] = row = rerouted[i] & ROW_BITS
                    count += unsigned(last_code[row] != code)  # a second point is overwritten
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
        edges[unsigned(found + 2)] += 1
    for code in range(1, len(edges)):
        edges[code] += edges[code - 1]
    for shuffle in range(len(codes)):
        for row in range(codes.shape[1]):
            place = unsigned(codes[shuffle, row] + 1)
            queries[unsigned(edges[place])] = unsigned(shuffle) << TAG_SHIFT | unsigned(row)
            edges[place] += 1


@compiled(void(TREES, CHUNK, STEPS, i8[:, ::1], i8, i8, i8[::1], u4[::1], i8[:, :, ::1]))
def look_up(
    trees: BinnedTrees, chunk: RowChunk, listed: StepList, sums: Array, start: int, stop: int,
    edges: Array, queries: Array, out: Array,
) -> None:  # fmt: skip
    """Apply sorted steps to `sums`, and at each code from `start` up to `stop` answer its queries.

    `edges` and `queries` come from `sort_queries`. `out` has the shape (outputs, shuffles, rows).
    """
    steps, step = listed.steps, 0
    for code in range(start, stop):
        while step < len(steps) and steps[step] >> CODE_SHIFT == code:
            _apply(trees, chunk, listed, steps[step], sums)
            step += 1
        for k in range(len(sums)):
            for i in range(unsigned(edges[code]), unsigned(edges[code + 1])):
                row = queries[i] & ROW_BITS
                out[k, queries[i] >> TAG_SHIFT, row] = sums[k, row]
