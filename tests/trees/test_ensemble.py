import numpy as np
import pytest

import leanon
import oracles


def stump(**changes):
    fields = {
        "left": [1, -1, -1],
        "right": [2, -1, -1],
        "column": [0, 0, 0],
        "threshold": [0.5, 0, 0],
        "value": [0, 10, 20],
    }
    return leanon.Tree(**fields | changes)


class Stumps(leanon.ModelAdapter):
    task = "regression"

    def trees(self):
        return self.model


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"left": [3, -1, -1]}, "Node 0 of tree 1 has a child outside"),
        ({"right": [-1, -1, -1]}, "Node 0 of tree 1 has a child outside"),
        ({"right": [1, -1, -1]}, "Node 1 of tree 1 is reached twice"),
        ({"left": [1, 0, -1], "right": [2, 2, -1]}, "Node 0 of tree 1 is reached twice"),
        ({"column": [2, 0, 0]}, "Node 0 of tree 1 tests no column from 0 to 1"),
        ({"column": [-1, 0, 0]}, "Node 0 of tree 1 tests no column"),
        ({"right": [2**32 + 2, -1, -1]}, "Node 0 of tree 1 has a child outside"),
        ({"left": np.array([1, 2**32 - 1, 2**32 - 1], np.uint32)}, "Node 1 of tree 1 has a child"),
        ({"column": [2**32, 0, 0]}, "Node 0 of tree 1 tests no column"),
        ({"column": [-(2**63), 0, 0]}, "Node 0 of tree 1 tests no column"),
        ({"threshold": [np.nan, 0, 0]}, "Node 0 of tree 1 has the threshold NaN"),
        ({"value": [0, 1, np.inf]}, "Node 2 of tree 1 has a value that is not finite"),
        ({"value": [0, 1]}, r"Tree 1 has 3 nodes, but its `value` has the shape \(2, 1\)"),
        ({"value": np.ones((3, 2))}, "in every tree the same count"),
        ({"right": [2]}, "Tree 1 has 3 nodes, but its `right`"),
        ({"missing_left": True}, "Tree 1 has 3 nodes, but its `missing_left`"),
        ({"gain": [1.0]}, "Tree 1 has 3 nodes, but its `gain`"),
        ({"threshold": None}, "Tree 1 has 3 nodes, but its `threshold`"),
        ({"threshold": ["low", 0, 0]}, "`threshold` must hold numbers"),
        ({"column": [0.5, 0, 0]}, "`column` must hold whole numbers"),
        ({"categories": {3: [1]}}, "Tree 1 has categories for node 3"),
        ({"categories": {0: ["red"]}}, "`categories` must hold numbers"),
        ({"output": -1}, "negative output"),
        ({"share": -1.0}, "share"),
        ({"left": []}, "at least one node"),
    ],
)
def test_a_faulty_tree_is_refused_with_its_place(changes, fault):
    with pytest.raises(leanon.PluginError, match=fault):
        leanon.TreeEnsemble([stump(), stump(**changes)], n_columns=2)


@pytest.mark.parametrize(
    ("trees", "options", "fault"),
    [
        ([], {}, "at least one tree"),
        ([{"left": [-1]}], {}, "leanon.Tree"),
        ([stump()], {"link": "probit"}, "Unknown link 'probit'"),
        ([stump()], {"link": 3}, "Unknown link 3"),
        ([stump()], {"offset": [1, 2]}, "The offset is"),
        ([stump()], {"offset": np.nan}, "The offset is"),
        ([stump()], {"dtype": int}, "float32 or float64"),
        ([stump(), stump(), stump(output=1)], {"average": True}, "as many trees"),
    ],
)
def test_a_faulty_ensemble_is_refused(trees, options, fault):
    with pytest.raises(leanon.PluginError, match=fault):
        leanon.TreeEnsemble(trees, n_columns=1, **options)


def test_any_negative_number_marks_a_leaf():
    least = -(2**63)  # what NaN is cast to
    tree = stump(left=[1, least, least], right=[2, least, least], column=[1, least, least])
    assert leanon.TreeEnsemble([tree], n_columns=2).nodes()["column"].tolist() == [1, -1, -1]


def test_products_of_the_node_tables_numbers_do_not_overflow():
    nodes = leanon.TreeEnsemble([stump(column=[2, 0, 0])] * 3, n_columns=3).nodes()
    assert (nodes[["tree", "column"]] * 2**30).max().tolist() == [2**31, 2**31]


def test_nodes_come_breadth_first_and_unreachable_ones_are_ignored():
    tree = leanon.Tree(
        left=[4, 99, -1, -1, 5, -1, -1],
        right=[2, 99, -1, -1, 3, -1, -1],
        column=[0, 99, 0, 0, 1, 0, 0],
        threshold=[0.5, np.nan, 0, 0, 1.5, 0, 0],
        value=[0, np.nan, 1, 2, 0, 3, np.nan],
        samples=range(7),
        gain=[5, 9, 9, 9, 2, 9, 9],
    )
    nodes = leanon.TreeEnsemble([tree, tree], n_columns=2).nodes()
    assert nodes["node"].tolist() == [1, 2, 3, 4, 5] * 2
    assert nodes["samples"].tolist() == [0, 4, 2, 5, 3] * 2
    assert nodes["importance"].tolist() == [5, 2, 0, 0, 0] * 2
    assert nodes["cover"].isna().all()


def test_trees_without_statistics_serve_only_the_count_of_splits():
    model = Stumps(leanon.TreeEnsemble([stump(), stump()], n_columns=2))
    assert oracles.importances(leanon.importance(model, method="splits")) == {0: 2, 1: 0}
    for method in ("impurity", "gain", "cover"):
        with pytest.raises(leanon.ModelError, match="do not record"):
            leanon.importance(model, method=method)


def test_a_trees_share_weighs_it_in_impurity_but_not_in_the_sums():
    trees = [stump(gain=[8, 0, 0], share=1), stump(column=[1, 0, 0], gain=[2, 0, 0], share=3)]
    model = Stumps(leanon.TreeEnsemble(trees, n_columns=2))
    assert oracles.importances(leanon.importance(model, method="impurity")) == {0: 0.25, 1: 0.75}
    sums = leanon.importance(model, method="impurity", normalize=False)
    assert oracles.importances(sums) == {0: 8, 1: 2}


def test_only_ensembles_of_one_kind_are_joined():
    parts = [leanon.TreeEnsemble([stump()], n_columns=1, strict=each) for each in (True, False)]
    with pytest.raises(leanon.ModelError, match="one kind"):
        leanon.TreeEnsemble.join(parts)


def test_the_least_value_that_goes_right_is_the_next_float():
    tiny, huge = 5e-324, np.finfo(float).max
    thresholds = np.array([-np.inf, -huge, -1.5, -tiny, -0.0, 0.0, tiny, 0.1, huge, np.inf])
    stumps = [
        leanon.Tree(
            left=[1, -1, -1], right=[2, -1, -1], column=[0] * 3, threshold=[t] * 3, value=[0, 0, 1]
        )
        for t in thresholds
    ]
    limits = leanon.TreeEnsemble(stumps, n_columns=1)._limits_of(3 * np.arange(len(stumps)))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(limits, [*np.nextafter(thresholds[:-1], np.inf), np.nan])
