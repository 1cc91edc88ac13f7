"""Converting scikit-learn's decision trees, alone or in an ensemble, to `leanon.Tree`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import leanon
from leanon_sklearn import columns

_NODE_FIELDS = frozenset(
    """left_child right_child feature threshold impurity n_node_samples weighted_n_node_samples
    missing_go_to_left split_kind left_cat_bitset""".split()  # noqa: SIM905
)
_NUMERIC, _BITSET, _HASH = range(3)


def are_trees(estimators: Sequence[Any]) -> bool:
    """Whether all these estimators are scikit-learn's decision trees."""
    from sklearn.tree import BaseDecisionTree

    return all(isinstance(estimator, BaseDecisionTree) for estimator in estimators)


def ensemble(model: Any, trees: Sequence[leanon.Tree], **options: Any) -> leanon.TreeEnsemble:
    """The trees as an ensemble that reads its columns as the model does."""
    encoder = getattr(model, "_categorical_encoder", None)
    labels = {} if encoder is None else columns.known_labels(model.is_categorical_, encoder)
    read = partial(columns.read, dtype=np.float32, labels=labels)
    return leanon.TreeEnsemble(trees, n_columns=model.n_features_in_, read=read, **options)


def refuse_own_encoders(estimators: Sequence[Any]) -> None:
    """Raise if the trees of an ensemble each encode the categories themselves."""
    if any(getattr(each, "_categorical_encoder", None) is not None for each in estimators):
        raise leanon.ModelError("Each of this model's trees codes the categories in its own way.")


def predictions(estimator: Any) -> Any:
    """Each node's values, or the class fractions of all its outputs side by side."""
    value = estimator.tree_.value
    if value.shape[1] == 1:
        return value[:, 0]
    return np.hstack([value[:, k, :n] for k, n in enumerate(estimator.tree_.n_classes)])


def tree(
    estimator: Any,
    value: Any,
    *,
    output: int = 0,
    share: float | None = None,
    inputs: Any = None,
) -> leanon.Tree:
    """Convert one tree. `inputs` has the model's column for each of the tree's, if they differ."""
    nodes = estimator.tree_.__getstate__()["nodes"]
    if strange := sorted(set(nodes.dtype.names) - _NODE_FIELDS):
        raise leanon.ModelError(
            f"This scikit-learn version stores the unknown node field {strange[0]!r}."
        )
    left, right, column = nodes["left_child"], nodes["right_child"], nodes["feature"]
    cover = nodes["weighted_n_node_samples"]
    loss = cover * nodes["impurity"]
    gain = loss - loss[left] - loss[right]
    return leanon.Tree(
        left=left,
        right=right,
        column=column if inputs is None else np.asarray(inputs)[np.maximum(column, 0)],
        threshold=nodes["threshold"],
        value=value,
        missing_left=nodes["missing_go_to_left"],
        categories=_categories(estimator, nodes) if "split_kind" in nodes.dtype.names else {},
        output=output,
        gain=gain,
        cover=cover,
        samples=nodes["n_node_samples"],
        impurity=nodes["impurity"],
        importance=gain / cover[0],
        share=share,
    )


def as_equal(tree: leanon.Tree) -> leanon.Tree:
    """The tree with the weight 1 in impurity importance, or 0 if it lowered no impurity."""
    # Not `np.dot`, after which the threads of BLAS would keep the cores busy for a while.
    lowered = np.einsum("n,n", np.asarray(tree.importance), np.asarray(tree.left) >= 0) > 0
    return replace(tree, share=float(lowered))


def _categories(estimator: Any, nodes: Any) -> dict[int, Any]:
    """Categorical splits came with scikit-learn 1.10."""
    found = {}
    for node in np.flatnonzero((nodes["split_kind"] != _NUMERIC) & (nodes["left_child"] >= 0)):
        kind, bitset = nodes["split_kind"][node], nodes["left_cat_bitset"][node]
        if kind == _BITSET:
            found[int(node)] = columns.members(bitset)
        elif kind == _HASH:
            codes = np.arange(estimator._categorical_counts[nodes["feature"][node]], dtype="u4")
            found[int(node)] = np.flatnonzero(_lowbias32(codes ^ bitset[0]) & 1)
        else:
            raise leanon.ModelError(f"These scikit-learn trees have the unknown split kind {kind}.")
    return found


def _lowbias32(words: Any) -> Any:
    """The hash by which extra trees send a category left or right."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        words = (words ^ (words >> np.uint32(shift))) * np.uint32(factor)
    return words
