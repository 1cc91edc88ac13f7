"""From the background's count of each key to each key's Shapley values.

The Shapley weights are Beta integrals over t from 0 to 1. Let Y(A) be (1 - t)**a times the sum of
h[B] * t**b over the masks B that are disjoint from A, where h is the background's weight. Then

    the value of feature j for the mask A is P[A] - Q[A with j's bit set],

with P the integral of Y / t and Q that of Y / (t (1 - t)). The difference is a polynomial of degree
under d, the count of bits, so Gauss-Legendre quadrature with d / 2 points gives it exactly. Y takes
d passes over h, one for each bit. A large leaf's table is P and Q. Any other block's has a line
for each key, with the sum over its leaves for each of its features.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

import leanon
from leanon_shapley.background import Array
from leanon_shapley.trees.keys import MOST_PLAYERS, add_inner_players
from leanon_shapley.trees.plan import MOST_LINED_BITS, MOST_TABLE_BITS, Blocks, Paths
from leanon_shapley.trees.vectors import (
    LANES,
    Vector,
    add,
    aligned_zeros,
    load,
    multiply,
    store,
    transposed,
)


class _TableScratch(NamedTuple):
    work: Array
    """One leaf's h, P and Q."""
    y: Array
    sums: Array
    """P and Q for each key of a block, summed over its leaves."""
    masks: Array
    players: Array


class TableMaker:
    """It keeps its buffers from task to task, since new memory costs as much as filling it."""

    def __init__(self, trees: leanon.FlatTrees, paths: Paths) -> None:
        self._trees, self._paths = trees, paths
        self._tables: Array = np.empty(0, np.int64)
        self._scratch: _TableScratch | None = None

    def __call__(self, blocks: Blocks, counts: Array, factor: float) -> tuple[Array, float]:
        """The blocks' tables until the next call, and their sum over the background.

        Both are multiplied by `factor`.
        """
        size, most_keys = blocks.tables[-1], np.diff(blocks.counts).max()
        if len(self._tables) < size:
            self._tables = aligned_zeros(size + size // 2)
        if self._scratch is None or len(self._scratch.y) < LANES * most_keys:
            self._scratch = _table_scratch(max(most_keys, LANES))
        tables = self._tables[:size]
        tables.fill(0)
        arguments = blocks, counts, factor, _quadrature(), self._scratch, tables
        return tables, _tabulate(self._trees, self._paths, *arguments)


def _table_scratch(n_keys: int) -> _TableScratch:
    return _TableScratch(
        work=aligned_zeros(3, n_keys + 2 * LANES, dtype=float),
        y=aligned_zeros(LANES * n_keys, dtype=float),
        sums=np.empty((2, 1 << MOST_LINED_BITS)),
        masks=np.empty(1 << MOST_LINED_BITS, np.uint32),
        players=np.empty(MOST_PLAYERS, np.int32),
    )


@cache
def _quadrature() -> Array:
    """For each count of vectors of points: t, 1 - t, and the points' weights in P and in Q."""
    most = -(-MOST_TABLE_BITS // (2 * LANES))
    rules = np.zeros((most + 1, 4, LANES * most))
    for count in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(LANES * count)
        t, w = (points + 1) / 2, weights / 2
        rules[count, :, : len(t)] = t, 1 - t, w / t, w / (t * (1 - t))
    return rules


@leanon.jit
def _tabulate(
    trees: leanon.FlatTrees,
    paths: Paths,
    blocks: Blocks,
    counts: Array,
    factor: float,
    rules: Array,
    scratch: _TableScratch,
    tables: Array,
) -> float:
    total, h, p, q = 0.0, scratch.work[0], scratch.work[1], scratch.work[2]
    all_p, all_q = scratch.sums[0], scratch.sums[1]
    for block in range(len(blocks.top)):
        top, table, line = blocks.top[block], tables[blocks.tables[block] :], blocks.line[block]
        own, above = counts[blocks.counts[block] : blocks.counts[block + 1]], paths.width[top]
        add_inner_players(trees, paths, top, scratch.players)
        for key in range(len(own) if line else 0):
            all_p[key] = all_q[key] = 0.0
        for leaf in range(top, trees.end[top]):
            if trees.value[leaf] == 0:
                continue
            width, value = paths.width[leaf], factor * trees.value[leaf]
            if line:
                masks = scratch.masks[: len(own)]
                _find_masks(trees, paths, top, leaf, masks)
                for mask in range(1 << width):
                    h[mask] = 0.0
                for key in range(len(own)):
                    h[masks[key]] += own[key]
            else:
                for mask in range(len(own)):
                    h[mask] = own[mask]
            total += value * h[0]
            _integrate(width, value, rules, scratch)
            if line:
                _add_leaf(trees, paths, top, leaf, len(own), line, scratch, table)
            else:
                for mask in range(len(own)):
                    table[mask], table[len(own) + mask] = p[mask], q[mask]
        # A bit from above the block is the same bit in the keys and in every leaf's masks.
        for bit in range(above if line else 0):
            column, flag = table[bit:], np.uint64(1 << bit)
            for key in range(len(own)):
                column[np.uint64(key * line)] = all_p[key] - all_q[np.uint64(key) | flag]
    return total


@leanon.jit(inline=True)
def _add_leaf(
    trees: leanon.FlatTrees,
    paths: Paths,
    top: int,
    leaf: int,
    n_keys: int,
    line: int,
    scratch: _TableScratch,
    table: Array,
) -> None:
    """Add a leaf's P and Q to its block's, and its values for the features that are new inside."""
    masks, p, q = scratch.masks, scratch.work[1], scratch.work[2]
    all_p, all_q = scratch.sums[0], scratch.sums[1]
    for key in range(n_keys):
        all_p[key] += p[masks[key]]
        all_q[key] += q[masks[key]]
    for split in range(top, leaf):
        is_first_of_its_feature = paths.bit[split] == paths.width[split]
        if leaf < trees.end[split] and is_first_of_its_feature:
            place = paths.width[top]
            while scratch.players[place] != trees.feature[split]:
                place += 1
            column, flag = table[place:], np.uint32(1 << paths.bit[split])
            for key in range(n_keys):
                column[np.uint64(key * line)] += np.int64(p[masks[key]] - q[masks[key] | flag])


@leanon.jit(inline=True)
def _find_masks(trees: leanon.FlatTrees, paths: Paths, top: int, leaf: int, masks: Array) -> None:
    """The leaf's mask for each key of its block."""
    place = paths.width[top]
    for key in range(len(masks)):
        masks[key] = key & ((1 << place) - 1)
    for split in range(top, leaf):
        if leaf < trees.end[split]:
            way, flag = np.uint32(1 << place), np.uint32(1 << paths.bit[split])
            wanted = np.uint32(way if leaf >= trees.right[split] else 0)
            for key in range(len(masks)):
                masks[key] |= flag * (np.uint32(key) & way != wanted)
        place += trees.right[split] >= 0


@leanon.jit(inline=True)
def _integrate(width: int, value: float, rules: Array, scratch: _TableScratch) -> None:
    """From h to `value` times P and Q. A vector holds one mask's Y at several points."""
    h, p, q, y, size = scratch.work[0], scratch.work[1], scratch.work[2], scratch.y, 1 << width
    for mask in range(max(size, LANES)):
        p[mask] = q[mask] = 0.0
    n_vectors = -(-width // (2 * LANES))
    rule = rules[n_vectors]
    for point in range(0, LANES * n_vectors, LANES):
        t, rest = load(rule[0], point), load(rule[1], point)
        for mask in range(size):
            store(y, LANES * mask, (h[mask], h[mask], h[mask], h[mask]))
        for bit in range(0, width - 1, 2):  # two bits at once halve the loads and stores
            step = LANES << bit
            for group in range(size >> 2):
                i = LANES * (group + 3 * (group >> bit << bit))
                a, b = _with_bit(load(y, i), load(y, i + step), t, rest)
                c, d = _with_bit(load(y, i + 2 * step), load(y, i + 3 * step), t, rest)
                a, c = _with_bit(a, c, t, rest)
                b, d = _with_bit(b, d, t, rest)
                store(y, i, a)
                store(y, i + step, b)
                store(y, i + 2 * step, c)
                store(y, i + 3 * step, d)
        half = LANES * (size >> 1)
        for i in range(0, half if width % 2 else 0, LANES):
            a, b = _with_bit(load(y, i), load(y, i + half), t, rest)
            store(y, i, a)
            store(y, i + half, b)
        weights_p = multiply(load(rule[2], point), (value, value, value, value))
        weights_q = multiply(load(rule[3], point), (value, value, value, value))
        for mask in range(0, size, LANES):
            i = LANES * mask
            at_points = transposed(load(y, i), load(y, i + 4), load(y, i + 8), load(y, i + 12))
            store(p, mask, _plus_weighted(load(p, mask), at_points, weights_p))
            store(q, mask, _plus_weighted(load(q, mask), at_points, weights_q))


@leanon.jit(inline=True)
def _plus_weighted(total: Vector, vectors: tuple[Vector, ...], weights: Vector) -> Vector:
    a, b, c, d = weights
    first = add(multiply(vectors[0], (a, a, a, a)), multiply(vectors[1], (b, b, b, b)))
    second = add(multiply(vectors[2], (c, c, c, c)), multiply(vectors[3], (d, d, d, d)))
    return add(total, add(first, second))


@leanon.jit(inline=True)
def _with_bit(without: Vector, within: Vector, t: Vector, rest: Vector) -> tuple[Vector, Vector]:
    """From the background's weights without and with a bit, to Y for masks without and with it."""
    return add(without, multiply(t, within)), multiply(rest, without)
