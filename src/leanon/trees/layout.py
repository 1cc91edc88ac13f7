"""All the trees of an ensemble in flat arrays, checked and in depth-first order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leanon.data.types import Array
from leanon.errors import PluginError
from leanon.trees.order import order_as_given, searched_order
from leanon.trees.tree import Tree


@dataclass(frozen=True)
class Layout:
    """Node i's left child is i + 1, and its subtree is the nodes from i up to `end[i]`."""

    roots: Array
    tree: Array
    depth: Array
    right: Array
    end: Array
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
    def splits(self) -> dict[int, Array]:
        """For each column that is used, the nodes that test it, in order."""
        nodes = np.flatnonzero(self.column >= 0)
        # numpy sorts numbers of 16 bits or fewer by radix.
        keys = self.column[nodes].astype(np.min_scalar_type(self.column.max(initial=0)))
        nodes = nodes[keys.argsort(kind="stable")]
        columns, starts = np.unique(self.column[nodes], return_index=True)
        return dict(zip(columns.tolist(), np.split(nodes, starts)[1:], strict=True))

    def gather(self, arrays: Sequence[ArrayLike | None], name: str) -> Array:
        """One array for each tree, or None, as a number for each node."""
        return _joined(arrays, self.sizes, name, float, np.nan)[self.source]


def flatten(trees: Sequence[Tree], n_columns: int) -> Layout:
    """Check the trees, and renumber their reachable nodes in depth-first order."""
    sizes = np.array([np.size(tree.left) for tree in trees], np.intp)
    if not len(sizes) or not sizes.all():
        raise PluginError("An ensemble needs at least one tree, and a tree at least one node.")
    _check_extras(trees, sizes)
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(trees)), sizes)

    def joined(name: str, dtype: type, default: Any = None) -> Array:
        return _joined([getattr(tree, name) for tree in trees], sizes, name, dtype, default)

    def require(holds: Any, nodes: Array | slice, fault: str) -> None:
        if not holds.all():
            node = np.arange(len(owner))[nodes][np.argmin(holds)]
            raise PluginError(f"Node {node - starts[owner[node]]} of tree {owner[node]} {fault}.")

    left, right = joined("left", np.intp), joined("right", np.intp)
    order = order_as_given(left, right, starts, sizes) or searched_order(
        left, right, starts, require
    )
    source, end = order.source, order.end
    split = left[source] >= 0
    column, threshold = joined("column", np.intp)[source], joined("threshold", float)[source]
    categories = {
        place: _numbers([list(values)], "categories", float)
        for tree, start in zip(trees, starts, strict=True)
        for node, values in tree.categories.items()
        if (place := order.place_of(start + node)) >= 0 and split[place]
    }
    threshold[list(categories)] = 0.0
    value = _values(trees, sizes)[source]
    np.copyto(value, 0.0, where=split[:, None])
    known = (column >= 0) & (column < n_columns)
    require(known | ~split, source, f"tests no column from 0 to {n_columns - 1}. Mend `column`")
    require(~np.isnan(threshold) | ~split, source, "has the threshold NaN. Give a number")
    require(np.isfinite(value).all(axis=1), source, "has a value that is not finite. Mend `value`")
    outputs = np.array([tree.output for tree in trees], np.intp)
    require(outputs >= 0, starts, "adds to a negative output. Number outputs from 0")
    return Layout(
        roots=np.array([order.place_of(start) for start in starts], np.intp),
        tree=owner[source],
        depth=order.depth,
        right=np.where(split, np.roll(end, -1), -1),
        end=end,
        column=np.where(split, column, -1),
        threshold=threshold,
        missing_left=joined("missing_left", bool, False)[source],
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


def _joined(
    arrays: Sequence[ArrayLike | None], sizes: Array, name: str, dtype: type, default: Any
) -> Array:
    parts = []
    for tree, (array, size) in enumerate(zip(arrays, sizes.tolist(), strict=True)):
        absent = array is None and default is not None
        parts.append(part := np.full(size, default) if absent else np.asarray(array))
        if part.shape != (size,):
            raise _wrong_shape(part.shape, size, tree, name)
    return _numbers(parts, name, dtype)


def _numbers(parts: Sequence[Any], name: str, dtype: type) -> Array:
    try:
        return np.concatenate(
            parts, dtype=dtype, casting="unsafe" if dtype is bool else "same_kind"
        )
    except TypeError as error:
        kind = "whole numbers" if dtype is np.intp else "numbers"
        raise PluginError(f"A tree's `{name}` must hold {kind}. Convert it.") from error


def _values(trees: Sequence[Tree], sizes: Array) -> Array:
    parts = [np.asarray(tree.value) for tree in trees]
    parts = [part[:, None] if part.ndim == 1 else part for part in parts]
    for tree, (part, size) in enumerate(zip(parts, sizes.tolist(), strict=True)):
        if part.ndim != 2 or part.shape != (size, parts[0].shape[1]):
            raise PluginError(
                f"Tree {tree} has {size} nodes, but its `value` has the shape {part.shape}. "
                "Give each node one number, or in every tree the same count of numbers."
            )
    return _numbers(parts, "value", float)
