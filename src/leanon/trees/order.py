"""The depth-first order of trees' nodes. All trees' children stand in one pair of arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from leanon.data.types import Array

# Smaller trees are quicker to search together than to take one by one.
_FEWEST_NODES_A_TREE = 1000


class Order(NamedTuple):
    """`Layout` describes the first two fields. At a leaf, `right` may be any number."""

    source: Array | slice
    right: Array
    places: Array | None = None
    """The inverse of `source`, with -1 for a node that no row can reach."""

    def place_of(self, node: int) -> int:
        return int(node if self.places is None else self.places[node])


def order_as_given(left: Array, right: Array, starts: Array, sizes: Array) -> Order | None:
    """None unless the trees are large and in that order already, as scikit-learn's are.

    That takes no search, which for a deep forest is most of the time of reading it. An order
    takes over the array `right`, and changes it.
    """
    if len(left) < _FEWEST_NODES_A_TREE * len(starts):
        return None
    spans = [slice(a, a + size) for a, size in zip(starts.tolist(), sizes.tolist(), strict=True)]
    if not all(_is_in_order(left[own], right[own]) for own in spans):
        return None
    for own in spans:
        right[own] += own.start
    return Order(slice(None), right)


def _is_in_order(left: Array, right: Array) -> bool:
    """For one tree. A node's *height* counts the right children that are still to come after it.

    The right children must be the nodes that follow a leaf, each once, and each after its parent
    and of the same height. Splits and such nodes alternate within a height, so no other way of
    pairing them does that.
    """
    is_split = left >= 0
    heights = np.zeros(len(left) + 1, np.int32)
    np.cumsum(2 * is_split.view(np.int8) - 1, dtype=np.int32, out=heights[1:])
    if heights[-1] != -1 or heights[:-1].min() < 0:
        return False
    splits = np.flatnonzero(is_split)
    lefts, rights = left.take(splits), right.take(splits).astype(np.intp)
    if not ((lefts == splits + 1) & (splits < rights) & (rights < len(left))).all():
        return False
    is_right = np.zeros(len(left), bool)
    is_right[rights] = True
    follow_leaves = (is_right[1:] != is_split[:-1]).all()
    return bool(follow_leaves and (heights.take(rights) == heights.take(splits)).all())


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
    span, place, right_place = np.ones_like(left), np.zeros_like(left), np.zeros_like(left)
    for parents, lefts, rights in reversed(levels):
        span[parents] += span[lefts] + span[rights]
    place[starts] = np.cumsum(span[starts]) - span[starts]
    for parents, lefts, rights in levels:
        place[lefts] = place[parents] + 1
        place[rights] = right_place[parents] = place[lefts] + span[lefts]
    source = np.empty(seen.sum(), np.intp)
    source[place[seen]] = np.flatnonzero(seen)
    return Order(source, right_place[source], np.where(seen, place, -1))
