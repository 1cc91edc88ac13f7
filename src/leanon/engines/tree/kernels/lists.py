"""Lists of items: dividing one by a split, and copying one."""

import numpy as np

from leanon.data.types import Array
from leanon.engines.tree.jit import inlined
from leanon.engines.tree.kernels.arrays import HIGH, LOW, RIGHT, ROW_BITS, SLOT, unsigned
from leanon.engines.tree.kernels.lanes import HAS_LANES, LANES, divide, move


@inlined
def goes_left(low: int, high: int, members: Array, found: int) -> bool:
    """Whether a bin does, at a split with this `LOW` and `HIGH`."""
    if low < 0:
        return bool(members[unsigned(high + found)])
    return bool(unsigned(found - low) < unsigned(high - low))  # low <= found < high, in one test


@inlined
def end_of(nodes: Array, node: int) -> int:
    """The first node after its subtree."""
    while nodes[node, SLOT] >= 0:
        node = nodes[node, RIGHT]
    return node + 1


@inlined
def partition(
    items: Array, a: int, b: int, nodes: Array, node: int, members: Array, bins: Array,
    first: int, spare: Array,
) -> int:  # fmt: skip
    """Move the items of a..b that go left to the front, and return where they end.

    `items` and `bins` come from `lanes.padded`, and `spare` has room for b - a.
    """
    low, high, own = nodes[node, LOW], nodes[node, HIGH], bins[nodes[node, SLOT], first:]
    if HAS_LANES and low >= 0:
        middle = a
        for i in range(a, b, LANES):
            middle += divide(items, i, min(LANES, b - i), own, low, high, middle, spare, i - middle)
        copy(spare, 0, b - middle, items, middle)
        return middle
    # This is Lomuto's partition, with the swap made for every item so that no branch is needed.
    end = unsigned(a)
    for j in range(unsigned(a), unsigned(b)):
        item = items[j]
        items[j], items[end] = items[end], item
        end += unsigned(goes_left(low, high, members, own[item & ROW_BITS]))
    return np.int64(end)  # type: ignore[return-value]


@inlined
def copy(source: Array, a: int, b: int, target: Array, end: int) -> int:
    """Append a..b of `source` to `target` at `end`, and return the new end."""
    if HAS_LANES:
        for i in range(0, b - a, LANES):
            move(source, a + i, min(LANES, b - a - i), target, end + i)
    else:
        for j in range(unsigned(b - a)):
            target[unsigned(end) + j] = source[unsigned(a) + j]
    return end + b - a
