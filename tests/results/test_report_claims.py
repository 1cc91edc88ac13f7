"""What the opening may claim for a part of the features or rows, and for other kinds of model."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LinearRegression, RidgeClassifier

import leanon


def said(report, tmp_path):
    report.to_json(tmp_path / "report.json")
    assert str(leanon.read_json(tmp_path / "report.json")) == str(report)
    return " ".join(str(report).split())


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    return X, (10 * X["a"] - 3 * X["b"] + rng.normal(size=300)).rename("price")


def test_a_chosen_feature_is_not_called_the_models_strongest(rows, tmp_path):
    model = LinearRegression().fit(*rows)
    text = said(leanon.explain(model, *rows, features=["b"]), tmp_path)
    assert "Only 1 of the 3 features was examined, and it may lean more on the others." in text
    assert "Among those examined, it leans most on “b”." in text
    assert "Only" not in said(leanon.explain(model, *rows, features=["a", "b", "c"]), tmp_path)


def test_the_rows_of_the_error_are_told_from_those_of_a_sample(rows, tmp_path):
    X, y = rows
    model = LinearRegression().fit(X, y)
    text = said(leanon.explain(model, X, y, max_samples=40), tmp_path)
    assert "examined on 300 rows, and its features were ranked on a sample of 40." in text
    assert f"typical error is {np.sqrt(np.mean((model.predict(X) - y) ** 2)):#.3g}," in text


def test_the_training_rows_themselves_are_not_called_new(rows, tmp_path):
    report = leanon.explain(LinearRegression().fit(*rows), *rows, train=rows)
    assert "It was examined on 300 rows. " in said(report, tmp_path)


def test_outputs_have_the_names_of_the_targets_columns(rows, tmp_path):
    X, y = rows
    Y = pd.DataFrame({"price": y, "rent": 100 * X["c"] + 1000})
    report = leanon.explain(LinearRegression().fit(X, Y), X, Y, examples=1)
    text = said(report, tmp_path)
    assert "c: The prediction of output “rent” rises" in text
    assert "a: The prediction of output “price” rises" in text
    assert "For this row, the prediction of output “rent”" in re.sub("<.*?>", "", report.to_html())


def test_a_risk_is_not_told_in_days(rows, tmp_path):
    X, y = rows
    days = np.exp(-y / 10)
    model, target = LinearRegression().fit(X, y), (days > 0, days)
    report = leanon.explain(model, X, target, scoring="concordance@risk", unit="days", examples=1)
    text = said(report, tmp_path)
    assert "a higher one means an earlier event" in text
    assert "a: The risk score rises with higher values" in text
    assert "days" not in text + report.to_html()


def test_a_rankers_score_is_not_in_the_units_of_the_relevance(rows, tmp_path):
    X, y = rows
    relevance = pd.cut(y, 4, labels=False)
    model = pytest.importorskip("lightgbm").LGBMRanker(n_estimators=5, verbose=-1)
    model.fit(X, relevance, group=[10] * 30)
    report = leanon.explain(model, X, relevance, within=np.arange(300) // 10, scoring="ndcg")
    assert "a: The ranking score rises" in (text := said(report, tmp_path))
    assert "in the units of" not in text


def test_an_outlier_score_says_which_way_is_unusual(rows, tmp_path):
    X, _ = rows
    model = IsolationForest(n_estimators=10, random_state=0).fit(X)
    centre, far = model.decision_function(pd.DataFrame([[0] * 3, [9] * 3], columns=X.columns))
    assert far < centre
    text = said(leanon.explain(model, X, method="prediction_change"), tmp_path)
    assert "a lower one means a more unusual row" in text
    assert "The normality score goes both up and down" in text


def test_a_classifier_without_probabilities_says_how_it_is_counted(rows, tmp_path):
    X, y = rows
    report = leanon.explain(RidgeClassifier().fit(X, y > 0), X, y > 0)
    assert "each of its answers counts as 0% or 100%" in said(report, tmp_path)


def test_a_gain_that_the_offset_gives_is_not_credited_to_the_model_alone(rows, tmp_path):
    X, y = rows
    model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=1, max_depth=1)
    offset = y.to_numpy()
    report = leanon.explain(model.fit(X, y, base_margin=offset), X, y, offset=offset)
    assert "Unlike the guess, the model is given each row's offset" in said(report, tmp_path)


@pytest.mark.parametrize(
    ("scoring", "error"),
    [
        ("neg_mean_absolute_percentage_error", lambda y, c: 100 * np.mean(abs(y - c) / y)),
        ("neg_mean_squared_log_error", lambda y, c: np.mean((np.log1p(y) - np.log1p(c)) ** 2)),
        ("neg_median_absolute_error", lambda y, c: np.median(abs(y - c))),
    ],
)
def test_the_guess_is_the_best_constant_by_the_reports_own_score(rows, tmp_path, scoring, error):
    X, y = rows[0], np.exp(rows[1].to_numpy() / 10)
    model = DummyRegressor(strategy="median").fit(X, y)
    text = said(leanon.explain(model, X, y, scoring=scoring), tmp_path)
    best = min(error(y, guess) for guess in np.linspace(y.min(), y.mean(), 2000))
    assert float(re.search(r"against ([\d.]+)", text)[1]) == pytest.approx(best, rel=0.02)
    assert "so it is better" not in text


def test_the_guess_for_f1_flags_every_row_and_recall_has_none(rows, tmp_path):
    X, y = rows[0], rows[1] > 5
    model = RidgeClassifier().fit(X, y)
    text = said(leanon.explain(model, X, y, scoring="f1"), tmp_path)
    assert f"against {2 * y.mean() / (1 + y.mean()):.3f} for" in text
    assert "guess" not in said(leanon.explain(model, X, y, scoring="recall"), tmp_path)
