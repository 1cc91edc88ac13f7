"""Nodes that come in depth-first order, against the search that any others get."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

import leanon
from leanon.trees import order


@pytest.fixture(scope="module")
def children():
    X = np.random.default_rng(0).normal(size=(700, 2))
    trees = [each.tree_ for each in ExtraTreesRegressor(3, random_state=0).fit(X, X[:, 0])]
    left, right = (
        np.concatenate([getattr(t, f"children_{s}") for t in trees]) for s in ("left", "right")
    )
    sizes = np.array([tree.node_count for tree in trees])
    return left, right, np.cumsum(sizes) - sizes, sizes


def test_ends_and_depths_are_those_of_the_search(children):
    given, searched = (
        order.order_as_given(*children),
        order.searched_order(*children[:3], lambda *_: None),
    )
    assert searched.source.tolist() == list(range(len(children[0])))
    assert (given.end.tolist(), given.depth.tolist()) == (
        searched.end.tolist(),
        searched.depth.tolist(),
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_changed_child_is_noticed(children, seed):
    rng, arrays = np.random.default_rng(seed), [each.copy() for each in children]
    side, node = seed % 2, rng.choice(np.flatnonzero(children[0] >= 0))
    arrays[side][node] = rng.choice([-1, 0, arrays[side][node] + 1, arrays[1 - side][node], 10**6])
    assert order.order_as_given(*arrays) is None


def test_a_large_tree_with_a_bad_column_is_named(children):
    left, right = (each[: children[3][0]] for each in children[:2])
    zeros = np.zeros(len(left))
    tree = leanon.Tree(
        left=left, right=right, column=np.full(len(left), 7), threshold=zeros, value=zeros
    )
    with pytest.raises(leanon.PluginError, match="Node 0 of tree 0 tests no column"):
        leanon.TreeEnsemble([tree], n_columns=2)
