"""Nodes that come in depth-first order, against the search that any others get."""

import itertools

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


def test_right_children_are_those_of_the_search(children):
    given, is_split = order.order_as_given(*map(np.copy, children)), children[0] >= 0
    searched = order.searched_order(*children[:3], lambda *_: None)
    assert searched.source.tolist() == list(range(len(is_split)))
    assert given.right[is_split].tolist() == searched.right[is_split].tolist()


def test_of_all_ways_to_point_right_only_the_depth_first_one_passes():
    def pointing(is_split):
        waiting, right = [], {}
        for node, splits in enumerate(is_split[:-1]):
            if splits:
                waiting.append(node)
            elif waiting:
                right[waiting.pop()] = node + 1
        return right

    n_passed = 0
    for splits in itertools.combinations(range(6), 3):
        is_split = np.isin(np.arange(7), splits)
        left = np.where(is_split, np.arange(7) + 1, -1)
        for rights in itertools.product(range(-1, 8), repeat=3):
            right = np.full(7, -1)
            right[is_split] = rights
            if order._is_in_order(left, right):
                assert dict(zip(splits, rights, strict=True)) == pointing(is_split)
                n_passed += 1
    assert n_passed == 5  # the binary trees with three splits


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
