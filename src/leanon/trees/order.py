"""The depth-first order of trees' nodes. All trees' children stand in one pair of arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from leanon.data.types import Array

# Smaller trees are quicker to search together than to take one by one.
_FEWEST_NODES_A_TREE = 1000


class Order(NamedTuple):
    """`Layout` describes the first three fields."""

    source: Array | slice
    end: Array
    depth: Array
    places: Array | None = None
    """The inverse of `source`, with -1 for a node that no row can reach."""

    def place_of(self, node: int) -> int:
        return int(node if self.places is None else self.places[node])


def order_as_given(left: Array, right: Array, starts: Array, sizes: Array) -> Order | None:
    """None unless the trees are large and in that order already, as scikit-learn's are.

    That takes no search, which for a deep forest is most of the time of reading it.
    """
    if len(left) < _FEWEST_NODES_A_TREE * len(starts):
        return None
    end, depth = np.empty_like(left), np.empty_like(left)
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
        own = slice(start, start + size)
        if (ends := _ends_in_order(left[own], right[own])) is None:
            return None
        np.add(ends, start, out=end[own])
        # A node's ancestors are the nodes before it whose subtrees have not ended.
        depth[own] = np.arange(size) - np.bincount(ends)[:size].cumsum()
    return Order(slice(None), end, depth)


def _ends_in_order(left: Array, right: Array) -> Array | None:
    """For one tree. A node's *height* counts the right children that are still to come after it.

    Among the nodes of one height, a split is followed by its right child, and a subtree ends with
    the first leaf.
    """
    is_split, nodes = left >= 0, np.arange(len(left))
    heights = np.cumsum(2 * is_split.view(np.int8) - 1, dtype=np.int32)
    if ((left != nodes + 1) & is_split).any() or heights[-1] != -1 or (heights[:-1] < 0).any():
        return None
    heights = np.append(0, heights[:-1])
    order = heights.astype(np.min_scalar_type(heights.max())).argsort(kind="stable")
    is_split = is_split[order]
    if ((right[order[:-1]] != order[1:]) & is_split[:-1]).any():
        return None
    leaves = np.flatnonzero(~is_split)
    ends = np.empty_like(left)
    ends[order] = np.repeat(order[leaves] + 1, np.diff(leaves, prepend=-1))
    return ends


def searched_order(
    left: Array, right: Array, starts: Array, require: Callable[[Any, Array, str], None]
) -> Order:
    """Of the reachable nodes. `require` raises for the first of some nodes that fails a test."""
    sizes = np.diff(starts, append=len(left))
    owner = np.repeat(np.arange(len(starts)), sizes)
    is_split, seen = left >= 0, np.zeros(len(left), bool)
    # All trees are searched breadth-first together, a level at a time.
    levels, frontier = [], starts
    while len(frontier):
        seen[frontier] = True
        parents = frontier[is_split[frontier]]
        local = np.stack([left[parents], right[parents]])
        inside = ((local >= 0) & (local < sizes[owner[parents]])).all(axis=0)
        require(inside, parents, "has a child outside the tree. Number each tree's nodes from 0")
        children = local + starts[owner[parents]]
        frontier = np.sort(children, axis=None)
        once = ~seen[frontier] & (np.diff(frontier, prepend=-1) > 0)
        require(once, frontier, "is reached twice. Give each node one parent, and leaves left=-1")
        levels.append((parents, *children))

    # Subtree sizes (`span`) add up from the leaves, and give the depth-first places from the roots.
    span, place, depth = np.ones_like(left), np.zeros_like(left), np.zeros_like(left)
    for parents, lefts, rights in reversed(levels):
        span[parents] += span[lefts] + span[rights]
    place[starts] = np.cumsum(span[starts]) - span[starts]
    for level, (parents, lefts, rights) in enumerate(levels, 1):
        place[lefts] = place[parents] + 1
        place[rights] = place[lefts] + span[lefts]
        depth[lefts] = depth[rights] = level
    source = np.empty(seen.sum(), np.intp)
    source[place[seen]] = np.flatnonzero(seen)

    end = np.arange(len(source)) + span[source]
    return Order(source, end, depth[source], np.where(seen, place, -1))
