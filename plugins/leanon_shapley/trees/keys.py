"""Each row's key in each block: counting the background's, and looking up those to explain."""

from typing import NamedTuple

import numpy as np

import leanon
from leanon_shapley.background import Array
from leanon_shapley.trees.plan import MOST_LINED_BITS, MOST_TABLE_BITS, Blocks, Paths
from leanon_shapley.trees.vectors import LANES, add, load, store, transposed

_ROWS_AT_ONCE = 2048
MOST_PLAYERS = MOST_TABLE_BITS + MOST_LINED_BITS


class KeyScratch(NamedTuple):
    masks: Array
    """Some rows' masks at each depth on the way to the current block, and then their keys."""
    nodes: Array
    """The node at each depth whose masks those are."""
    players: Array
    """The feature of each bit, and then the other features inside the block."""


def key_scratch(depth: int, n_rows: int) -> KeyScratch:
    masks = np.empty((depth + MOST_LINED_BITS + 1, min(n_rows, _ROWS_AT_ONCE)), np.uint32)
    masks[0] = 0
    return KeyScratch(masks, np.empty(depth + 1, np.int32), np.empty(MOST_PLAYERS, np.int32))


@leanon.jit(inline=True)
def mark(
    trees: leanon.FlatTrees,
    split: int,
    bins: Array,
    first: int,
    flag: int,
    wants_left: bool,
    above: Array,
    out: Array,
) -> None:
    """`out` is `above`, with `flag` set for the rows that go the other way than the wanted one."""
    found = bins[trees.slot[split], first : first + len(out)]
    low, high = trees.low[split], trees.high[split]
    if_left, if_right = np.uint32(0 if wants_left else flag), np.uint32(flag if wants_left else 0)
    if low < 0:
        members = trees.members[high:]
        for i in range(len(out)):
            out[i] = above[i] | (if_left if members[found[i]] else if_right)
    else:
        lowest, span = np.uint16(low), np.uint16(high - low)
        for i in range(len(out)):
            out[i] = above[i] | (if_left if np.uint16(found[i] - lowest) < span else if_right)


@leanon.jit(inline=True)
def _fill(array: Array, value: int) -> None:
    """An assignment to a slice takes far longer to compile."""
    for i in range(len(array)):
        array[i] = value


@leanon.jit(inline=True)
def _keys(
    trees: leanon.FlatTrees, paths: Paths, top: int, bins: Array, first: int, scratch: KeyScratch
) -> int:
    """Find the block's keys for the rows from `first` on, and return their line in `masks`.

    The masks that it shares with the last block are kept.
    """
    n, node, masks = min(scratch.masks.shape[1], bins.shape[1] - first), top, scratch.masks
    while paths.depth[node] > 0 and scratch.nodes[paths.depth[node]] != node:
        scratch.nodes[paths.depth[node]] = node
        node = paths.parent[node]
    for depth in range(paths.depth[node] + 1, paths.depth[top] + 1):
        child = scratch.nodes[depth]
        split = paths.parent[child]
        scratch.players[paths.bit[split]] = trees.feature[split]
        flag, is_left = 1 << paths.bit[split], child == split + 1
        mark(trees, split, bins, first, flag, is_left, masks[depth - 1], masks[depth, :n])
    line, flag = paths.depth[top], 1 << paths.width[top]
    for split in range(top, trees.end[top]):
        if trees.right[split] >= 0:
            mark(trees, split, bins, first, flag, True, masks[line], masks[line + 1, :n])
            line, flag = line + 1, flag << 1
    return line  # type: ignore[no-any-return]


@leanon.jit(inline=True)
def add_inner_players(trees: leanon.FlatTrees, paths: Paths, top: int, players: Array) -> int:
    """After the features above the block, list the others inside it. Returns the count of all."""
    count = paths.width[top]
    for split in range(top, trees.end[top]):
        if trees.right[split] >= 0 and paths.bit[split] >= paths.width[top]:
            place = paths.width[top]
            while place < count and players[place] != trees.feature[split]:
                place += 1
            players[place], count = trees.feature[split], count + (place == count)
    return count  # type: ignore[no-any-return]


@leanon.jit
def count(
    trees: leanon.FlatTrees,
    paths: Paths,
    blocks: Blocks,
    bins: Array,
    weights: Array,
    scratch: KeyScratch,
    counts: Array,
) -> None:
    """Add each row's weight to the count of its key, in each block."""
    for first in range(0, bins.shape[1], scratch.masks.shape[1]):
        _fill(scratch.nodes, -1)
        some = weights[first:]
        for block in range(len(blocks.top)):
            line = _keys(trees, paths, blocks.top[block], bins, first, scratch)
            keys = scratch.masks[line, : bins.shape[1] - first]
            own = counts[blocks.counts[block] :]
            for i in range(len(keys)):
                own[keys[i]] += some[i]


@leanon.jit(inline=True)
def goes_left(trees: leanon.FlatTrees, split: int | np.uint32, found: int) -> bool:
    """For a row in the bin `found` of the split's slot."""
    low, high = trees.low[split], trees.high[split]
    return bool(trees.members[high + found] if low < 0 else (low <= found) & (found < high))


@leanon.jit
def look_up_row(
    trees: leanon.FlatTrees,
    paths: Paths,
    blocks: Blocks,
    bins: Array,
    tables: Array,
    scratch: KeyScratch,
    out: Array,
) -> None:
    """`look_up` for a single row, without the cost of starting a loop over rows at every split."""
    masks, players, node = scratch.masks[:, 0], scratch.players, 0
    for block in range(len(blocks.top)):
        top, table, width = blocks.top[block], tables[blocks.tables[block] :], blocks.line[block]
        while True:  # in depth-first order, a node's parent is the last node one level up
            depth, split = np.uint32(paths.depth[node]), np.uint32(paths.parent[node])
            if depth:
                is_left = goes_left(trees, split, bins[np.uint32(trees.slot[split]), 0])
                masks[depth] = (
                    masks[depth - 1] | (is_left != (node == split + 1)) << paths.bit[split]
                )
                players[np.uint32(paths.bit[split])] = trees.feature[split]
            if node == top:
                break
            node = node + 1 if top < trees.end[node] else trees.end[node]
        key, place, node = np.int64(masks[depth]), paths.width[top], trees.end[top]
        for inner in range(np.uint32(top), np.uint32(node)):
            if trees.right[inner] >= 0:
                key |= (not goes_left(trees, inner, bins[np.uint32(trees.slot[inner]), 0])) << place
                place += 1
        for k in range(add_inner_players(trees, paths, top, players)):
            value = (
                table[key * width + k] if width else table[key] - table[1 << place | key | 1 << k]
            )
            out[players[k], 0] += value


@leanon.jit
def look_up(
    trees: leanon.FlatTrees,
    paths: Paths,
    blocks: Blocks,
    bins: Array,
    tables: Array,
    scratch: KeyScratch,
    out: Array,
) -> None:
    """Add each row's values in each block to `out`, of shape (features, rows)."""
    for first in range(0, bins.shape[1], scratch.masks.shape[1]):
        _fill(scratch.nodes, -1)
        for block in range(len(blocks.top)):
            top, table = blocks.top[block], tables[blocks.tables[block] :]
            line, players = _keys(trees, paths, top, bins, first, scratch), scratch.players
            keys = scratch.masks[line, : bins.shape[1] - first]
            width = blocks.line[block]
            if width == 0:
                q = table[1 << paths.width[top] :]
                for bit in range(paths.width[top]):
                    values, flag = out[players[bit], first:], np.uint32(1 << bit)
                    for i in range(len(keys)):
                        values[i] += table[keys[i]] - q[keys[i] | flag]
                continue
            n_players = add_inner_players(trees, paths, top, players)
            _fill(players[n_players:width], players[0])  # the end of a line adds 0
            in_squares = len(keys) - len(keys) % LANES
            for k in range(0, width if in_squares else 0, LANES):
                _add_columns(table[k:], width, keys[:in_squares], players[k:], out, first)
            for i in range(in_squares, len(keys)):
                for k in range(n_players):
                    out[players[k], first + i] += table[keys[i] * width + k]


@leanon.jit(inline=True)
def _add_columns(
    table: Array, width: int, keys: Array, players: Array, out: Array, first: int
) -> None:
    """Add the first four columns of the keys' lines to four features' values, in squares."""
    outs = out[players[0]], out[players[1]], out[players[2]], out[players[3]]
    for square in range(len(keys) // LANES):
        i, row = np.uint32(LANES * square), first + LANES * square
        a, b, c, d = transposed(
            load(table, keys[i] * width),
            load(table, keys[i + 1] * width),
            load(table, keys[i + 2] * width),
            load(table, keys[i + 3] * width),
        )
        store(outs[0], row, add(load(outs[0], row), a))
        store(outs[1], row, add(load(outs[1], row), b))
        store(outs[2], row, add(load(outs[2], row), c))
        store(outs[3], row, add(load(outs[3], row), d))
