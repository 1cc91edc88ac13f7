"""All the trees of an ensemble in flat arrays, checked and in depth-first order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from leanon.data.types import Array
from leanon.errors import PluginError
from leanon.trees.order import order_as_given, searched_order
from leanon.trees.tree import Tree

_MOST_NODES = 2**31 - 1
_ROUTING_FIELDS: dict[str, DTypeLike] = {
    "left": np.int32,
    "right": np.int32,
    "column": np.int32,
    "threshold": float,
    "missing_left": bool,
}


@dataclass(frozen=True)
class Layout:
    """Node i's left child is i + 1, and its subtree is the nodes from i up to `end[i]`."""

    roots: Array
    tree: Array
    right: Array
    column: Array
    threshold: Array
    missing_left: Array
    categories: dict[int, Array]
    value: Array
    """Of shape (nodes, width), and 0 at splits."""
    outputs: Array
    """Each tree's first output."""
    source: Array | slice
    """Each node's place among the nodes as the adapter gave them, or all if those were in order."""
    sizes: Array
    """Each tree's count of nodes as the adapter gave them."""

    @property
    def n_outputs(self) -> int:
        return int(self.outputs.max() + self.value.shape[1])

    @cached_property
    def levels(self) -> list[Array]:
        """The splits at each depth, from the roots down."""
        levels, nodes = [], self.roots
        while len(splits := nodes[self.right[nodes] >= 0]):
            levels.append(splits)
            nodes = np.column_stack([splits + 1, self.right[splits]]).ravel()
        return levels

    @cached_property
    def depth(self) -> Array:
        depth = np.zeros_like(self.right)
        for level, splits in enumerate(self.levels, 1):
            depth[splits + 1] = depth[self.right[splits]] = level
        return depth

    @cached_property
    def end(self) -> Array:
        end = np.arange(1, len(self.right) + 1, dtype=self.right.dtype)
        for splits in reversed(self.levels):
            end[splits] = end[self.right[splits]]
        return end

    @cached_property
    def splits(self) -> dict[int, Array]:
        """For each column that is used, the nodes that test it, in order."""
        nodes = np.flatnonzero(self.column >= 0)
        # numpy sorts numbers of 16 bits or fewer by radix.
        keys = self.column.take(nodes).astype(np.min_scalar_type(self.column.max(initial=0)))
        order = keys.argsort(kind="stable")
        nodes, keys = nodes.take(order), keys.take(order)
        starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
        return dict(zip(keys[starts].tolist(), np.split(nodes, starts)[1:], strict=True))

    def gather(self, arrays: Sequence[ArrayLike | None], name: str) -> Array:
        """One array for each tree, or None, as a number for each node."""
        joined = np.full(self.sizes.sum(), np.nan)
        for tree, (given, span) in enumerate(zip(arrays, _spans(self.sizes), strict=True)):
            if given is not None:
                _copy(given, joined[span], tree, name)
        return joined[self.source]


def flatten(trees: Sequence[Tree], n_columns: int) -> Layout:
    """Check the trees, and renumber their reachable nodes in depth-first order."""
    sizes = np.array([np.size(tree.left) for tree in trees], np.intp)
    if not len(sizes) or not sizes.all():
        raise PluginError("An ensemble needs at least one tree, and a tree at least one node.")
    _check_extras(trees, sizes)
    starts = np.cumsum(sizes) - sizes
    owner = np.repeat(np.arange(len(trees), dtype=np.int32), sizes)
    left, right, column, threshold, missing_left = _routing_fields(trees, sizes)

    def require(holds: Any, nodes: Array | slice, fault: str) -> None:
        if not holds.all():
            node = np.arange(len(owner))[nodes][np.argmin(holds)]
            raise PluginError(f"Node {node - starts[owner[node]]} of tree {owner[node]} {fault}.")

    order = order_as_given(left, right, starts, sizes) or searched_order(
        left, right, starts, require
    )
    source = order.source
    split = left[source] >= 0
    column, threshold = column[source], threshold[source]
    categories = {
        place: _numbers([list(values)], "categories")
        for tree, start in zip(trees, starts, strict=True)
        for node, values in tree.categories.items()
        if (place := order.place_of(start + node)) >= 0 and split[place]
    }
    threshold[list(categories)] = 0.0
    value = _values(trees, sizes)[source]
    value.view(np.int64)[:] *= ~split[:, None]  # as bits, since a split's value may be NaN
    known = (column >= 0) & (column < n_columns)
    require(known | ~split, source, f"tests no column from 0 to {n_columns - 1}. Mend `column`")
    require(~np.isnan(threshold) | ~split, source, "has the threshold NaN. Give a number")
    require(np.isfinite(value).all(axis=1), source, "has a value that is not finite. Mend `value`")
    outputs = np.array([tree.output for tree in trees], np.intp)
    require(outputs >= 0, starts, "adds to a negative output. Number outputs from 0")
    # Splits and leaves alternate by chance, which makes `np.where` several times as slow as this.
    minus_one_at_leaves = split.view(np.int8) - 1
    return Layout(
        roots=np.array([order.place_of(start) for start in starts], np.intp),
        tree=owner[source],
        right=np.bitwise_or(order.right, minus_one_at_leaves, out=order.right),
        column=np.bitwise_or(column, minus_one_at_leaves, out=column),
        threshold=threshold,
        missing_left=missing_left[source],
        categories=categories,
        value=value,
        outputs=outputs,
        source=source,
        sizes=sizes,
    )


def _check_extras(trees: Sequence[Tree], sizes: Array) -> None:
    """The fields that routing does not need are gathered only when asked for."""
    for place, (tree, size) in enumerate(zip(trees, sizes.tolist(), strict=True)):
        for name in ("gain", "cover", "samples", "impurity", "importance"):
            array = getattr(tree, name)
            if array is not None and (shape := np.asarray(array).shape) != (size,):
                raise _wrong_shape(shape, size, place, name)
        if outside := [node for node in tree.categories if not 0 <= node < size]:
            raise PluginError(
                f"Tree {place} has categories for node {outside[0]}, but only {size} nodes. "
                "Number each tree's nodes from 0."
            )
        if tree.share is not None and not 0 <= tree.share < np.inf:
            raise PluginError(f"Tree {place} has the share {tree.share}. Give 0 or more, or None.")


def _wrong_shape(shape: tuple[int, ...], size: int, tree: int, name: str) -> PluginError:
    return PluginError(
        f"Tree {tree} has {size} nodes, but its `{name}` has the shape {shape}. "
        "Give one entry for each node."
    )


def _routing_fields(trees: Sequence[Tree], sizes: Array) -> list[Array]:
    """They are read tree by tree, since a library may keep a node's fields side by side."""
    joined = {name: np.zeros(sizes.sum(), dtype) for name, dtype in _ROUTING_FIELDS.items()}
    for place, (tree, span) in enumerate(zip(trees, _spans(sizes), strict=True)):
        for name, array in joined.items():
            if (given := getattr(tree, name)) is not None or name != "missing_left":
                _copy(given, array[span], place, name)
    return list(joined.values())


def _spans(sizes: Array) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


def _copy(given: ArrayLike, target: Array, tree: int, name: str) -> None:
    if (given := np.asarray(given)).shape != target.shape:
        raise _wrong_shape(given.shape, len(target), tree, name)
    if target.dtype.kind == "i" and given.dtype.kind in "iu" and given.dtype.char not in "bBhHi":
        # A cast would wrap a number that is out of range, perhaps to a valid node or column.
        # `np.clip` takes several times as long for a small tree.
        wide = np.maximum(given.astype(np.int64, copy=False), -1)
        target[:] = np.minimum(wide, _MOST_NODES, out=wide)
        return
    try:
        np.copyto(target, given, "unsafe" if target.dtype == bool else "same_kind")
    except TypeError as error:
        raise _wrong_type(name, target.dtype) from error


def _wrong_type(name: str, dtype: DTypeLike) -> PluginError:
    kind = "whole numbers" if np.dtype(dtype).kind == "i" else "numbers"
    return PluginError(f"A tree's `{name}` must hold {kind}. Convert it.")


def _numbers(parts: Sequence[Any], name: str) -> Array:
    try:
        return np.concatenate(parts, dtype=float, casting="same_kind")
    except TypeError as error:
        raise _wrong_type(name, float) from error


def _values(trees: Sequence[Tree], sizes: Array) -> Array:
    parts = [np.asarray(tree.value) for tree in trees]
    parts = [part[:, None] if part.ndim == 1 else part for part in parts]
    for tree, (part, size) in enumerate(zip(parts, sizes.tolist(), strict=True)):
        if part.ndim != 2 or part.shape != (size, parts[0].shape[1]):
            raise PluginError(
                f"Tree {tree} has {size} nodes, but its `value` has the shape {part.shape}. "
                "Give each node one number, or in every tree the same count of numbers."
            )
    return _numbers(parts, "value")
