"""The neutral form in which adapters describe their trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from leanon.data.column import Column
from leanon.data.types import Array
from leanon.errors import ModelError, PluginError, listed
from leanon.trees.layout import Layout, flatten
from leanon.trees.links import LINKS, Link, side_by_side
from leanon.trees.tree import Tree


def _as_numbers(column: Column) -> Array:
    return column.values.astype(np.float64)


def _widened(value: ArrayLike, width: int) -> Array:
    rows = np.reshape(value, (np.shape(value)[0], -1))
    return rows if rows.shape[1] == width else np.pad(rows, ((0, 0), (0, width - rows.shape[1])))


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """A model that is a link over a sum of trees. The constructor checks the trees.

    It raises a `PluginError` that names the tree and the node at fault.

    Parameters
    ----------
    trees : sequence of Tree
        At least one.
    n_columns : int
        How many columns the model takes.
    link : str, callable or None, default "identity"
        From the sums, of shape (rows, outputs), to a regressor's `predict` or a classifier's
        `predict_proba`: a function, or "identity", "exp", "sigmoid", "logistic" (two classes from
        one margin) or "softmax". None if the model is no sum of trees: the trees then serve only
        the methods that read their splits.
    offset : float or array-like, default 0
        The intercept: one number, or one for each output.
    average : bool, default False
        Take the mean of each output's trees, as a forest does, in place of their sum.
    strict : bool, default False
        A row goes left only if its value is below the threshold.
    dtype : {float64, float32}, default float64
        The precision in which the model sums and links.
    read : callable, optional
        From a `Column` to the numbers that the trees see: after any cast or recoding, and NaN if
        missing. By default its values as float64.
    argmax_labels : bool, default True
        Whether a classifier's label is always its most probable class.

    Examples
    --------
    >>> stump = Tree(left=[1, -1, -1], right=[2, -1, -1], column=[0, 0, 0],
    ...              threshold=[0.5, 0, 0], value=[0, 10, 20])
    >>> len(TreeEnsemble([stump], n_columns=1).nodes())
    3
    """

    trees: Sequence[Tree]
    n_columns: int = field(kw_only=True)
    link: str | Link | None = field(default="identity", kw_only=True)
    offset: ArrayLike = field(default=0.0, kw_only=True)
    average: bool = field(default=False, kw_only=True)
    strict: bool = field(default=False, kw_only=True)
    dtype: DTypeLike = field(default=np.float64, kw_only=True)
    read: Callable[[Column], Array] = field(default=_as_numbers, kw_only=True)
    argmax_labels: bool = field(default=True, kw_only=True)
    _layout: Layout = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not (self.link is None or callable(self.link) or self.link in list(LINKS)):
            raise PluginError(f"Unknown link {self.link!r}. Use a function or {listed(LINKS)}.")
        if not all(isinstance(tree, Tree) for tree in self.trees):
            raise PluginError("An ensemble takes a list of trees. Make each a leanon.Tree.")
        if np.dtype(self.dtype) not in (np.float32, np.float64):
            raise PluginError(f"The dtype is {np.dtype(self.dtype)}. Use float32 or float64.")
        layout = flatten(self.trees, self.n_columns)
        if self.average and len(set(np.unique(layout.outputs, return_counts=True)[1])) > 1:
            raise PluginError("With average=True, give each output as many trees as the others.")
        offset = np.asarray(self.offset, float)
        if offset.size not in (1, layout.n_outputs) or not np.isfinite(offset).all():
            raise PluginError(
                f"The offset is {offset.tolist()}, and the trees have {layout.n_outputs} outputs. "
                "Give one finite number, or one for each output."
            )
        object.__setattr__(self, "_layout", layout)

    @classmethod
    def join(cls, parts: Sequence["TreeEnsemble"]) -> "TreeEnsemble":
        """One model with the outputs of several side by side.

        Parameters
        ----------
        parts : sequence of TreeEnsemble
            They must agree in `n_columns`, `strict` and `dtype`, and in how many trees they
            average.

        Returns
        -------
        TreeEnsemble
        """
        kinds = {(p.n_columns, p.strict, np.dtype(p.dtype), p._divisor) for p in parts}
        if len(kinds) != 1:
            raise ModelError("The models for the outputs are not all of one kind.")
        starts = np.cumsum([0, *(part._layout.n_outputs for part in parts)]).tolist()
        width = max(part._layout.value.shape[1] for part in parts)
        trees = [
            replace(tree, value=_widened(tree.value, width), output=start + tree.output)
            for part, start in zip(parts, starts, strict=False)
            for tree in part.trees
        ]
        offset = np.zeros(max(tree.output for tree in trees) + width)
        for part, start, stop in zip(parts, starts, starts[1:], strict=False):
            offset[start:stop] = np.ravel(part.offset)
        links = [LINKS[p.link] if isinstance(p.link, str) else p.link for p in parts]
        link: str | Link | None = partial(side_by_side, [f for f in links if f], starts)
        if None in links:
            link = None
        elif len(offset) == starts[-1] and all(part.link == "identity" for part in parts):
            link = "identity"
        readers = {column: part.read for part in parts for column in part._layout.splits}
        return replace(
            parts[0],
            trees=trees,
            link=link,
            offset=offset,
            read=lambda column: readers.get(column.position, parts[0].read)(column),
            argmax_labels=all(part.argmax_labels for part in parts),
        )

    @property
    def _divisor(self) -> int:
        """What the sum of an output's trees is divided by."""
        return int(np.bincount(self._layout.outputs).max()) if self.average else 1

    def _limits_of(self, splits: Array) -> Array:
        """For each, the least value that goes right. NaN sorts last, and none reaches it."""
        limits: Array = self._layout.threshold.take(splits)
        if not self.strict:
            is_infinite = limits == np.inf
            limits += 0.0  # which turns -0.0 into 0.0
            # The next float has the next bits. `np.nextafter` takes ten times as long.
            bits = limits.view(np.int64)
            bits += bits >> 63 | 1
            limits[is_infinite] = np.nan
        return limits

    def _rounding(self, largest_sum: float, linked: Array | None) -> Array | float:
        """How far rounding can move the model's sums, or its answers `linked` after the link."""
        eps = max(float(np.finfo(self.dtype).eps), 1e-13)
        # Each addition rounds by at most eps / 2 of the largest sum. 8 eps more allow for the rest.
        of_sums = eps * (len(self.trees) / 2 + 8) * largest_sum
        if linked is None:
            return of_sums
        return np.asarray((of_sums + 8 * eps) * np.maximum(1, np.abs(linked)))

    def nodes(self) -> pd.DataFrame:
        """One row for each node, tree by tree and breadth-first, with NaN where nothing is stored.

        Returns
        -------
        pandas.DataFrame
            The columns are `tree` (from 0), `node` (from 1), `column` (-1 at a leaf), `threshold`,
            `samples`, `cover`, `impurity`, `gain` and `importance`.
        """
        layout = self._layout
        order = np.lexsort((layout.depth, layout.tree))
        tree, column = layout.tree[order].astype(np.intp), layout.column[order].astype(np.intp)
        threshold = np.where(layout.column < 0, np.nan, layout.threshold)
        threshold[list(layout.categories)] = np.nan
        table = {"tree": tree, "node": np.arange(len(tree)) - layout.roots[tree] + 1}
        table |= {"column": column, "threshold": threshold[order]}
        for name in ("samples", "cover", "impurity", "gain", "importance"):
            stored = [getattr(each, name) for each in self.trees]
            if name == "importance":
                stored = [
                    each.gain if each.importance is None else each.importance for each in self.trees
                ]
            table[name] = layout.gather(stored, name)[order]
        for name in ("gain", "importance"):
            table[name][column < 0] = 0.0
        return pd.DataFrame(table)
