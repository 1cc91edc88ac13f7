"""Every model of the support table in docs/models.md, against its own predictions."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leanon
import oracles
from leanon.data.table import as_table
from leanon.trees.links import LINKS
from tree_models import CASES, fitted

TREE_METHODS = ("impurity", "total_gain", "gain", "total_cover", "cover", "splits")


def support_table():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")
    section = page.split("## Support\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| (.+?) \| (.+?) \|", section, re.M)[2:]
    return {model: ({"yes": True, "no": False}[trees], engine) for model, trees, engine in rows}


SUPPORT = support_table()
READ = [name for name, case in CASES.items() if SUPPORT[case.row][0]]
SUMMED = [name for name in READ if SUPPORT[CASES[name].row][1] == "tree"]


def classifies(name):
    model, labelled = fitted(name)[0], CASES[name].target in ("binary", "three")
    return hasattr(model, "predict_proba") or (labelled and type(model).__name__ == "Booster")


def own_output(model, X, **options):
    if type(model).__module__ == "xgboost.core":
        import xgboost

        return model.predict(xgboost.DMatrix(X, enable_categorical=True), **options)
    return model.predict(X, **options)


def own_probabilities(model, X, y):
    """One array for each output."""
    p = model.predict_proba(X) if hasattr(model, "predict_proba") else own_output(model, X)
    if isinstance(p, list):
        return p
    if p.ndim == 1 or y.ndim == 2:
        return [np.c_[1 - each, each] for each in p.reshape(len(p), -1).T]
    return [p]


def own_margins(model, X):
    """The library's sum of the trees, where it gives one."""
    library = type(model).__module__.partition(".")[0]
    if library == "xgboost":
        return own_output(model, X, output_margin=True)
    if library == "lightgbm":
        return model.predict(X, raw_score=True)
    if library == "catboost" and "Ranker" not in type(model).__name__:
        return model.predict(X, prediction_type="RawFormulaVal")
    return model.decision_function(X) if hasattr(model, "decision_function") else None


def own_loss(name, scoring):
    model = fitted(name)[0]

    def loss(X, y):
        truth = y.reshape(len(y), -1)
        if scoring == "neg_mean_squared_error":
            return ((own_output(model, X).reshape(truth.shape) - truth) ** 2).mean(axis=1)
        if scoring == "accuracy":
            return (own_output(model, X).reshape(truth.shape) != truth).any(axis=1).astype(float)
        losses = []
        for p, column in zip(own_probabilities(model, X, y), truth.T, strict=True):
            hot = column[:, None] == np.unique(column)
            squares = (p.astype(float) - hot) ** 2
            losses.append(squares[:, 1] if p.shape[1] == 2 else squares.sum(axis=1))
        return np.mean(losses, axis=0)

    return loss


def each_column(X):
    return {column: [column] for column in getattr(X, "columns", range(X.shape[1]))}


def neutral_form(model):
    registry = leanon.Registry()
    adapter = registry.adapter(model)
    while (parts := adapter.unwrap()) is not None:
        adapter = registry.adapter(parts[1])
    return adapter.trees()


def walked(ensemble, X):
    """The sums as the fields of `Tree` define them, one row and one node at a time."""
    table = as_table(X)
    seen = np.array([ensemble.read(table.column(j)) for j in range(table.n_columns)], float).T
    width = np.size(ensemble.trees[0].value[0])
    sums = np.zeros((len(seen), max(tree.output for tree in ensemble.trees) + width))
    for tree in ensemble.trees:
        for total, row in zip(sums, seen, strict=True):
            node = 0
            while tree.left[node] >= 0:
                x, threshold = row[tree.column[node]], float(tree.threshold[node])
                if np.isnan(x):
                    left = tree.missing_left[node]
                elif node in tree.categories:
                    left = x in tree.categories[node]
                else:
                    left = x < threshold if ensemble.strict else x <= threshold
                node = tree.left[node] if left else tree.right[node]
            total[tree.output : tree.output + width] += tree.value[node]
    if ensemble.average:
        sums /= sum(tree.output == 0 for tree in ensemble.trees)
    return sums + np.ravel(ensemble.offset)


def on_and_beside_thresholds(ensemble, X, n_rows=150):
    rng, nodes = np.random.default_rng(0), ensemble.nodes()
    frame = pd.DataFrame(X).sample(n_rows, replace=True, random_state=0).reset_index(drop=True)
    for j, column in enumerate(frame):
        cuts = nodes["threshold"][nodes["column"] == j].to_numpy()
        cuts = cuts[np.abs(cuts) < 1e30]
        if len(cuts) and frame[column].dtype.kind == "f":
            both = (cuts, cuts.astype(np.float32))
            near = [np.nextafter(c, c + way * (1 + abs(c))) for c in both for way in (-1, 0, 1)]
            probes = rng.choice(np.concatenate(near), n_rows).astype(frame[column].dtype)
            frame[column] = np.where(rng.random(n_rows) < 0.7, probes, frame[column])
    return frame if isinstance(X, pd.DataFrame) else frame.to_numpy()


def test_every_row_of_the_support_table_has_a_model():
    assert {case.row for case in CASES.values()} == set(SUPPORT)


@pytest.mark.parametrize("name", SUMMED)
def test_the_neutral_form_gives_the_models_own_predictions(name):
    model, X, y = fitted(name)
    ensemble = neutral_form(model)
    X = on_and_beside_thresholds(ensemble, X)
    sums, tolerance = walked(ensemble, X), 1e-5 if ensemble.dtype == np.float32 else 1e-12
    if (margins := own_margins(model, X)) is not None:
        assert sums == pytest.approx(margins.reshape(len(X), -1), rel=tolerance, abs=tolerance)
    own = np.hstack(own_probabilities(model, X, y)) if classifies(name) else own_output(model, X)
    linked = LINKS.get(ensemble.link, ensemble.link)(sums)
    assert linked == pytest.approx(own.reshape(len(X), -1), rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_exact_permutation_equals_brute_force_on_the_promised_engine(name):
    model, X, y = fitted(name)
    scoring = "neg_brier_score" if classifies(name) else "neg_mean_squared_error"
    result = leanon.importance(model, X, y, scoring=scoring, n_repeats="exact")
    expected = oracles.brute_force(own_loss(name, scoring), X, y, each_column(X))
    scale = max(map(abs, expected.values()))
    assert scale > 0
    tolerance = 1e-5 if "xgb" in name else 1e-10
    assert oracles.importances(result) == pytest.approx(expected, abs=tolerance * scale)
    engine, _, noted = SUPPORT[CASES[name].row][1].partition(", ")
    assert result.engines == dict.fromkeys(expected, engine)
    assert any("in place of its trees" in note for note in result.notes) == bool(noted)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, case in CASES.items()
        if case.target in ("binary", "three", "words", "flags", "labels")
        and not re.search("booster|rank", name)
    ],
)
def test_accuracy_scores_the_models_own_labels(name):
    model, X, y = fitted(name)
    result = leanon.importance(model, X, y, scoring="accuracy", n_repeats="exact")
    expected = oracles.brute_force(own_loss(name, "accuracy"), X, y, each_column(X))
    assert oracles.importances(result) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", READ)
def test_tree_methods_list_an_unused_feature_with_exactly_zero(name):
    model, X, _ = fitted(name)
    flat = "flat" if isinstance(X, pd.DataFrame) else 2
    for method in TREE_METHODS:
        if "vector" in name and method != "splits" and leanon.nodes(model)["cover"].isna().all():
            with pytest.raises(leanon.ModelError, match="do not record"):  # older XGBoost
                leanon.importance(model, method=method)
            continue
        values = oracles.importances(leanon.importance(model, X, method=method))
        assert values.keys() == each_column(X).keys()
        assert values[flat] == 0
        assert max(values.values()) > 0


@pytest.mark.parametrize("name", READ)
def test_the_node_table_adds_up_to_unnormalised_impurity(name):
    model = fitted(name)[0]
    nodes = leanon.nodes(model)
    if "vector" in name and nodes["cover"].isna().all():
        pytest.skip("This XGBoost records no gain for vector leaves.")
    values = oracles.importances(leanon.importance(model, method="impurity", normalize=False))
    sums = nodes.groupby("feature")["importance"].sum().to_dict()
    assert values == pytest.approx(dict.fromkeys(values, 0.0) | sums, rel=1e-12)


@pytest.mark.parametrize("name", [name for name in CASES if name not in READ])
def test_a_tree_method_on_another_model_names_the_methods_that_apply(name):
    model = fitted(name)[0]
    with pytest.raises(leanon.ModelError, match=r"needs the model's trees.*'permutation'"):
        leanon.importance(model, method="impurity")
    with pytest.raises(leanon.ModelError):
        leanon.nodes(model)


@pytest.mark.parametrize("name", ["forest", "histogram", "xgb", "lgbm-classes", "cat"])
def test_the_model_and_the_rows_are_left_as_they_were(name):
    model, X, y = fitted(name)
    own_output(model, X)  # some libraries fill a cache on the first call
    before = pickle.dumps(model), X.copy()
    leanon.importance(model, X, y)
    leanon.importance(model, X, method="impurity")
    assert pickle.dumps(model) == before[0]
    pd.testing.assert_frame_equal(X, before[1])
