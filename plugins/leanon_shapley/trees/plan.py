"""Dividing the trees into blocks that share a table, and leaves whose masks are paired.

A *block* is a leaf, or a small subtree. A row's *key* in it is its mask at the block's top,
and a bit for each split inside. Counting and looking up keys then serves all of its leaves at once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import leanon
from leanon_shapley.background import Array
from leanon_shapley.trees.vectors import LANES

MOST_TABLE_BITS = 20
MOST_LINED_BITS = 11
_UNUSED, _BLOCK, _PAIRED, _DIVIDED = range(4)
# A task's tables stay in the CPU's cache.
_TASK_ENTRIES, _TASK_BLOCKS = 131_072, 512

# Rough costs in nanoseconds. They choose the way, and change no value beyond rounding.
_COUNT, _LOOK_UP, _LOOK_UP_LINE, _TRANSFORM, _SPREAD, _CALL = 2.5, 1.4, 0.45, 0.35, 1.2, 300.0
_PAIR, _PAIRED_TEST = 1.5, 2.0
# A smaller job does not repay loading or compiling a second set of kernels.
_REPAYS_PAIRING = 5e7


class Paths(NamedTuple):
    """What lies above each node."""

    parent: Array
    depth: Array
    width: Array
    """The count of features on the way to the node."""
    bit: Array
    """For a split, that of its feature."""


class Blocks(NamedTuple):
    """Some blocks, in depth-first order."""

    top: Array
    counts: Array
    """Where each block's counts start, and where the last one's end."""
    tables: Array
    """The same for their tables."""
    line: Array
    """The length of a table's line for one key, or 0 for a leaf whose table is P and Q."""


@dataclass(frozen=True)
class Plan:
    trees: leanon.FlatTrees
    paths: Paths
    tasks: list[Blocks]
    paired_leaves: Array


def paths_of(trees: leanon.FlatTrees) -> Paths:
    paths = Paths(*np.zeros((4, len(trees.right)), np.int32))
    _trace(trees, paths, np.empty(trees.feature.max(initial=0) + 2, np.int32))
    return paths


def plan_for(
    trees: leanon.FlatTrees,
    paths: Paths,
    n_rows: float,
    n_background: float,
    *,
    may_pair: bool = True,
) -> Plan:
    """The cheapest plan for so many rows. Leaves of value 0 are left out."""
    roles, lines = np.zeros((2, len(trees.right)), np.int32)
    n, m, costs = float(n_rows), float(n_background), np.empty(len(roles))
    _choose(trees, paths, n, m, np.inf, costs, roles, lines)
    if may_pair and costs[trees.roots].sum() > _REPAYS_PAIRING:
        _choose(trees, paths, n, m, _PAIR, costs, roles, lines)
    top = np.flatnonzero(roles == _BLOCK).astype(np.int32)
    n_splits = (trees.end[top] - top) // 2
    n_keys = 2 ** (paths.width[top] + n_splits).astype(np.int64)
    sizes = n_keys * np.maximum(lines[top], 2)
    sizes += -sizes % LANES
    shares = np.cumsum(np.maximum(sizes, _TASK_ENTRIES // _TASK_BLOCKS)) // _TASK_ENTRIES
    starts = np.flatnonzero(np.diff(shares, prepend=-1))
    tasks = [
        Blocks(top[a:b], _starts(n_keys[a:b]), _starts(sizes[a:b]), lines[top[a:b]])
        for a, b in zip(starts, [*starts[1:], len(top)], strict=False)
    ]
    return Plan(trees, paths, tasks, np.flatnonzero(roles == _PAIRED).astype(np.int32))


def _starts(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)])


@leanon.jit
def _trace(trees: leanon.FlatTrees, paths: Paths, met: Array) -> None:
    """`met` holds the feature of each bit on the way to the current node."""
    for node in range(len(trees.right)):
        if trees.right[node] < 0:
            continue
        width, bit = paths.width[node], 0
        while bit < width and met[bit] != trees.feature[node]:
            bit += 1
        met[bit], paths.bit[node] = trees.feature[node], bit
        for side in range(2):
            child = trees.right[node] if side else node + 1
            paths.parent[child], paths.depth[child] = node, paths.depth[node] + 1
            paths.width[child] = width + (bit == width)


@leanon.jit
def _choose(
    trees: leanon.FlatTrees,
    paths: Paths,
    n: float,
    m: float,
    pair_cost: float,
    costs: Array,
    roles: Array,
    lines: Array,
) -> None:
    """From the leaves up, each subtree is one block if that is cheaper than its two halves."""
    for node in range(len(roles) - 1, -1, -1):
        width, end = paths.width[node], trees.end[node]
        roles[node], costs[node], lines[node] = _UNUSED, 0.0, 0
        if trees.right[node] >= 0:
            roles[node], costs[node] = _DIVIDED, costs[node + 1] + costs[trees.right[node]]
        elif trees.value[node] != 0:
            masks = float(1 << min(width, 60))
            by_table = _COUNT * m + _LOOK_UP * n * width + _transform_cost(width) + _CALL
            by_pairs = pair_cost * min(n, masks) * min(m, masks)
            by_pairs += _PAIRED_TEST * (n + m) * width + _CALL * width
            is_paired = width > MOST_TABLE_BITS or by_pairs < by_table
            roles[node] = _PAIRED if is_paired else _BLOCK
            costs[node] = by_pairs if is_paired else by_table
        n_bits = width + (end - node) // 2
        if n_bits > MOST_LINED_BITS or n_bits == 0:
            continue
        n_players, cost = width, _COUNT * m + _CALL
        for inner in range(node, end):
            if trees.value[inner] != 0:
                cost += _transform_cost(paths.width[inner])
                cost += _SPREAD * (1 << n_bits) * (paths.width[inner] - width + 3)
            is_new = trees.right[inner] >= 0 and paths.bit[inner] >= width
            for earlier in range(node, inner):
                is_new &= trees.feature[earlier] != trees.feature[inner]
            n_players += is_new
        line = n_players + -n_players % LANES
        cost += (_LOOK_UP_LINE * n + _SPREAD * (1 << n_bits)) * line
        if cost < costs[node]:
            for inner in range(node + 1, end):
                roles[inner] = _UNUSED
            roles[node], costs[node], lines[node] = _BLOCK, cost, line


@leanon.jit(inline=True)
def _transform_cost(width: int) -> float:
    n_vectors = max(1, -(-width // (2 * LANES)))
    return float(_TRANSFORM * float(1 << min(width, 60)) * n_vectors * (width + 12))
