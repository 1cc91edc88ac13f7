"""The plugin is reached through its entry point alone, so install it first."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import leanon
from leanon.testing import check_method

N = 40
rng = np.random.default_rng(0)
RAW = pd.DataFrame(
    {"size": rng.normal(size=N), "age": rng.normal(size=N), "town": rng.choice(list("abc"), N)}
)
X = pd.get_dummies(RAW, dtype=float)
y = (2 * X["size"] - X["age"] + 3 * X["town_a"] - X["town_b"] + rng.normal(size=N)).to_numpy()
THREE = np.digitize(y, [-1, 2])
COLUMNS = {"size": [0], "age": [1], "town": [2, 3, 4]}


def values(model, table=X, **arguments):
    result = leanon.importance(model, table, method="shap", **arguments)
    return result.to_frame()["importance"].to_dict()


def summarised(per_column, weights=None):
    return {
        name: np.average(np.abs(per_column[:, columns].sum(axis=1)), axis=0, weights=weights).sum()
        for name, columns in COLUMNS.items()
    }


def linear_values(coefficients, weights=None):
    """A linear model's SHAP values are known in closed form."""
    return (X.to_numpy() - np.average(X, axis=0, weights=weights)) * np.ravel(coefficients)


def test_it_is_loaded_through_its_entry_point_without_importing_shap():
    code = "import leanon, sys; print(leanon.plugins().to_csv(), 'shap' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "shap,leanon-shap,0.1.0,methods: shap,loaded" in output
    assert output.split()[-1] == "False"


@pytest.mark.parametrize("options", [{"max_samples": 10, "n_background": 5}, {"explainer": "tree"}])
def test_it_conforms(options):
    check_method(leanon.Registry().method("shap")(**options))


def test_columns_are_summed_before_the_absolute_value():
    model = Ridge().fit(X, y)
    per_column = linear_values(model.coef_)
    assert values(model) == pytest.approx(summarised(per_column))
    assert values(model)["town"] < 0.99 * np.abs(per_column[:, 2:]).sum(axis=1).mean()


def test_a_pipeline_on_text_is_explained_by_raw_column():
    encoder = make_column_transformer(("passthrough", ["size", "age"]), (OneHotEncoder(), ["town"]))
    model = make_pipeline(encoder, Ridge()).fit(RAW, y)
    assert values(model, RAW) == pytest.approx(summarised(linear_values(model[-1].coef_)))


def test_a_sparse_matrix_gives_the_same():
    model = Ridge().fit(X.to_numpy(), y)
    found = values(model, sparse.csr_matrix(X), feature_groups=COLUMNS)
    assert found == pytest.approx(summarised(linear_values(model.coef_)))


def test_weights_count_in_the_mean_and_in_the_background():
    model, weights = Ridge().fit(X, y), np.where(X["size"] > 0.5, 10.0, 1.0)
    found = values(model, sample_weight=weights, n_background=3000, n_permutations=1)
    assert found == pytest.approx(
        summarised(linear_values(model.coef_, weights), weights), rel=0.05
    )
    assert found != pytest.approx(summarised(linear_values(model.coef_), weights), rel=0.05)


@pytest.mark.parametrize(("labels", "outputs"), [(y > 0, [1]), (THREE, [0, 1, 2])])
def test_probabilities_agree_with_exact_shapley_values(labels, outputs):
    # With two columns, an order and its reverse are all the orders.
    two = X[["size", "age"]].to_numpy()
    model = LogisticRegression().fit(two, labels)
    grid = np.stack(np.meshgrid(*two.T, indexing="ij"), axis=-1).reshape(-1, 2)
    p = model.predict_proba(grid).reshape(N, N, -1)[..., outputs]
    both, none = p[range(N), range(N)], p[range(N), range(N)].mean(axis=0)
    first, second = p.mean(axis=1), p.mean(axis=0)
    shapley = [(first - none + both - second) / 2, (second - none + both - first) / 2]
    expected = {j: np.abs(each).mean(axis=0).sum() for j, each in enumerate(shapley)}
    assert values(model, two) == pytest.approx(expected)


def test_a_classifier_without_probabilities_is_explained_by_its_margin():
    model = LinearSVC().fit(X, y > 0)
    assert values(model) == pytest.approx(summarised(linear_values(model.coef_)))


@pytest.mark.parametrize(
    ("model", "target", "outputs"),
    [
        (DecisionTreeRegressor(max_depth=4), y, ...),
        (GradientBoostingClassifier(n_estimators=5), y > 0, ...),
        (RandomForestClassifier(5), y > 0, (..., 1)),
        (RandomForestClassifier(5), THREE, ...),
    ],
)
def test_the_tree_explainer_gives_the_librarys_own_values(model, target, outputs):
    model.set_params(random_state=0).fit(X, target)
    expected = summarised(shap.TreeExplainer(model).shap_values(X)[outputs])
    assert values(model, X[X.columns[::-1]], explainer="tree") == pytest.approx(expected)


def test_the_tree_explainer_refuses_what_it_would_misread():
    scaler = StandardScaler().fit(X)
    tree = DecisionTreeRegressor().fit(scaler.transform(X), y)
    for model, encoder in ((tree, scaler), (make_pipeline(scaler, tree), None), (len, None)):
        with pytest.raises(leanon.ModelError, match="explainer='permutation'"):
            values(model, explainer="tree", encoder=encoder)


@pytest.mark.parametrize(
    "options", [{"explainer": "deep"}, {"max_samples": 0.5}, {"n_background": 0}]
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(leanon.InputError, match=f"{next(iter(options))} must be"):
        values(len, **options)


def test_the_example_in_the_readme_runs(capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    exec(readme.split("```python")[1].split("```")[0], {})
    assert "bmi" in capsys.readouterr().out
