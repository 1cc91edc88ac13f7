"""The report's sentences and budget, against the model's own predictions and simulated truth."""

import math
import re
from dataclasses import dataclass, replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import leanon
import made_up
from leanon.render.amounts import Unit
from leanon.render.colours import colour
from leanon.results.report.measure import Measure


def words(html):
    body = re.sub(r"<(style|script)>.*?</\1>", "", html, flags=re.S)
    return " ".join(unescape(re.sub(r"</?(b|bdi|a)\b[^>]*>", "", body)).split())


def said(report):
    return " ".join(str(report).split())


def numbers(pattern, text):
    found = re.search(pattern.replace("#", r"(-?[\d,]*\.?\d+)"), text)
    assert found, text
    return [float(each.replace(",", "")) for each in found.groups()]


@pytest.fixture(scope="module")
def homes():
    rng, n = np.random.default_rng(0), 1000
    X = pd.DataFrame({"area": rng.integers(30, 150, n), "age": rng.integers(0, 80, n)})
    X["noise"] = rng.normal(size=n)
    y = (2000 * X["area"] - 1200 * X["age"] + 9000 * rng.normal(size=n)).rename("price")
    model = HistGradientBoostingRegressor(max_iter=60).fit(X[:600], y[:600])
    return model, X[600:], y[600:], (X[:600], y[:600])


def test_the_opening_is_in_the_targets_units_and_equals_brute_force(homes):
    model, X, y, train = homes
    report = leanon.explain(model, X, y, train=train, unit="$")
    error = np.sqrt(np.mean((model.predict(X) - y) ** 2))
    shuffled = [np.mean((model.predict(X.assign(area=value)) - y) ** 2) for value in X["area"]]
    for text in (said(report), words(report.to_html()), words(report._repr_html_())):
        assert "predicts “price”. It was examined on 400 rows that it did not learn from" in text
        found = numbers(r"typical error is \$#, against \$# for the same guess", text)
        assert found == pytest.approx([error, y.std(ddof=0)], rel=5e-3)
        assert "leans most on “area”, then on “age”." in text
        (rise,) = numbers(r"typical error rises by \$#", text)
        assert rise == pytest.approx(np.sqrt(np.mean(shuffled)) - error, rel=5e-3)
        for name, way, side, sign in (
            ("area", "rises", "higher", 1),
            ("age", "falls", "lower", -1),
        ):
            pattern = rf"{way} with higher values: on average it is about \$# {side} at # than at #"
            gap, high, low = numbers(pattern, text)
            means = [model.predict(X.assign(**{name: value})).mean() for value in (high, low)]
            assert high > low
            assert gap == pytest.approx(sign * (means[0] - means[1]), rel=0.05)
            assert f"{way} by ${gap:,.0f}" in text
    assert list(report.to_frame()) == [
        "importance",
        "ci_low",
        "ci_high",
        "train",
        "impurity",
        "note",
    ]


def test_a_classifier_is_told_in_percentage_points():
    rng, n = np.random.default_rng(1), 900
    raw = pd.DataFrame({"debt": rng.integers(0, 50, n), "job": rng.choice(["fixed", "none"], n)})
    risk = raw["debt"] / 12 + 2 * (raw["job"] == "none") + rng.logistic(size=n)
    X, y = pd.get_dummies(raw), pd.Series(np.where(risk > 3, "late", "good"), name="status")
    model = GradientBoostingClassifier(n_estimators=30).fit(X, y)
    text = said(leanon.explain(model, X, y, scoring="accuracy"))
    assert "predicts whether “status” is “late”. It was examined on 900 rows." in text
    expected = [accuracy_score(y, model.predict(X)), y.value_counts(normalize=True).max()]
    assert numbers("right answers is #%, against #%", text) == pytest.approx(
        100 * np.array(expected), abs=0.05
    )
    means = [
        model.predict_proba(X.assign(job_none=flag, job_fixed=not flag))[:, 1].mean()
        for flag in (True, False)
    ]
    (gap,) = numbers("about # percentage points higher for “none” than for “fixed”", text)
    assert gap == pytest.approx(100 * (means[0] - means[1]), abs=0.5)
    auc = roc_auc_score(y, model.predict_proba(X)[:, 1])
    text = said(leanon.explain(model, X, y, scoring="roc_auc"))
    assert numbers("AUC is #%, against #%", text) == pytest.approx([100 * auc, 50], abs=0.05)


def test_the_constant_suits_the_score_and_the_weights(homes):
    model, X, y, _ = homes
    weights = np.arange(len(y)) % 5
    report = leanon.explain(model, X, y, scoring="neg_mean_absolute_error", sample_weight=weights)
    constant = DummyRegressor(strategy="median").fit(X, y, weights)
    errors = [
        mean_absolute_error(y, m.predict(X), sample_weight=weights) for m in (model, constant)
    ]
    assert numbers("average error is #, against #", said(report)) == pytest.approx(errors, rel=5e-3)
    assert "Amounts are in the units of “price”." in said(report)


def test_on_noise_it_rarely_claims_a_gain_or_a_leader():
    claims = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(400, 12)), rng.normal(size=400)
        model = LinearRegression().fit(X[:200], y[:200])
        text = said(leanon.explain(model, X[200:], y[200:], effects=False))
        claims += "It leans" in text or "so it is better" in text
    assert claims <= 20


@pytest.mark.parametrize(
    ("errors", "sentence"),
    [
        ([0.1] * 4, "It leans most on “a”, then on “b”, then on “c”."),
        ([0.6, 0.1, 0.1, 0.1], "most on “a” and “b” in no certain order, then on “c”."),
        ([0.1, 0.1, 0.1, 1.2], "most on “a”. It also leans on “b” and “c”, though others may"),
        ([0.1, 0.1, 0.1, 9], "It leans on “a”, “b” and “c”, though others may rank as high."),
        ([9] * 4, "These rows do not clearly show a gain from any feature."),
        (None, "There are no intervals, so it is unknown how far that could be chance."),
    ],
)
def test_an_order_is_claimed_only_where_the_intervals_are_apart(errors, sentence):
    result = made_up.result({"a": 4, "b": 3, "c": 2, "d": 1}, errors)
    report = leanon.Explanation(importance=result, train=None, impurity=None, _marks=("",) * 4)
    assert sentence in words(report.to_html())


def test_the_interval_of_the_rise_in_typical_error_holds_the_truth():
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        X = rng.normal(size=(300, 1))
        result = leanon.importance(lambda X: X[:, 0], X, X[:, 0] + rng.normal(size=300))
        low, high = Measure.of(result, Unit()).falls(np.concatenate(result._interval(0.95)))
        held.append(low <= np.sqrt(3) - 1 <= high)
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("budget", [None, 6000, 100])
def test_a_black_box_keeps_to_the_budget_and_says_so(budget):
    X = np.random.default_rng(0).normal(size=(1500, 6))
    counts = []

    def model(X):
        counts.append(len(X))
        return X[:, 0] * X[:, 1] + 3 * X[:, 2]

    y = model(X)
    counts.clear()
    plain = leanon.explain(model, X, y, effects=False)
    without = sum(counts)
    report = leanon.explain(model, X, y, budget=budget)
    checks = 1000
    assert sum(counts) - 2 * without <= (budget or 5 * X.size) + checks
    pd.testing.assert_frame_equal(report.to_frame(), plain.to_frame())
    if budget == 100:
        assert (report.effects, report.interactions) == (None, None)
        assert "The report has no curves." in words(report.to_html())
    else:
        assert f"a budget of {budget or 5 * X.size:,} predicted rows" in words(report.to_html())
        assert report.effects.summary()["direction"][2] == "rises"


def test_without_a_limit_a_black_boxs_curves_are_exact():
    X = np.random.default_rng(0).normal(size=(300, 3))
    report = leanon.explain(lambda X: X[:, 0] ** 3, X, X[:, 0], budget=math.inf)
    assert report.effects.exact
    assert report.effects.effects[0][:, 0] == pytest.approx(report.effects.values[0] ** 3)


def test_rows_are_on_the_page_only_on_request(homes, tmp_path):
    model, X, y, _ = homes
    X = X.set_axis([f"customer-{k}" for k in range(len(X))])
    plain = leanon.explain(model, X, y)
    plain.to_json(tmp_path / "a.json")
    assert "customer-" not in plain.to_html() + (tmp_path / "a.json").read_text()
    assert "This page holds no rows of the data." in plain.to_html()

    report = leanon.explain(model, X, y, examples=["customer-7"])
    text, expected = words(report.to_html()), leanon.contributions(model, X).to_frame().iloc[[7]]
    assert "holds rows of the data: 1 example row." in text
    assert f"area: {X['area'].iloc[7]}" in text
    pd.testing.assert_frame_equal(report.examples.to_frame(), expected)
    found = numbers(r"the prediction is #\. The average is #", text)
    assert found == pytest.approx([model.predict(X)[7], model.predict(X).mean()], rel=5e-3)
    spread = leanon.explain(model, X, y, examples=2).examples.prediction
    assert list(spread) == pytest.approx(np.sort(model.predict(X))[[299, 99]])


def test_a_level_of_few_rows_is_not_named_by_a_curve():
    X = pd.DataFrame({"town": ["Leeds"] * 50 + ["York"] * 48 + ["Sark"] * 2, "x": np.arange(100)})

    def model(X):
        return X["town"].map({"Leeds": 0, "York": 1, "Sark": 50}).astype(float)

    page = leanon.explain(model, X, model(X)).to_html()
    assert "York" in page
    assert "Sark" not in page


@dataclass(frozen=True, kw_only=True)
class Widths(leanon.Answer):
    kind = "tests.widths"
    title = "Widths of the features"
    widths: dict

    def to_frame(self):
        return pd.Series(self.widths).rename_axis("feature").to_frame("width")


@dataclass(frozen=True)
class Measuring(leanon.Method):
    name = "widths"
    needs = frozenset({"rows"})
    returns = Widths

    def compute(self, job):
        note = leanon.Note("ptp was used.", "Pass robust=True.", meaning="One row can set a width.")
        return Widths(widths={f.name: np.ptp(job.X[f.name]) for f in job.features}, notes=(note,))


class Plugin:
    @leanon.hookimpl
    def leanon_importance_methods(self):
        return [Measuring]


def test_a_plugins_answer_is_a_section_and_all_parts_are_saved(homes, tmp_path):
    model, X, y, train = homes
    registry = leanon.Registry()
    registry.register(Plugin())
    parts = {"by": X["age"] > 40, "examples": 1, "sections": ["widths"], "unit": "EUR"}
    report = leanon.explain(model, X, y, train=train, registry=registry, **parts)
    text = words(report.to_html())
    assert report.sections[0].widths["area"] == np.ptp(X["area"])
    assert "<h2>Widths of the features</h2>" in text
    assert "One row can set a width." in text
    assert "A plugin made “Widths of the features”, which may hold some." in text
    expected = leanon.importance_by(model, X, y, by=X["age"] > 40).to_frame()
    pd.testing.assert_frame_equal(report.segments.to_frame(), expected)
    report.to_json(tmp_path / "a.json")
    assert leanon.read_json(tmp_path / "a.json", registry=registry).to_html() == report.to_html()


def test_by_may_name_a_column_that_the_model_does_not_take(homes):
    model, X, y, (X_train, y_train) = homes
    X, X_train = (each.assign(side=each["age"] % 2) for each in (X, X_train))
    report = leanon.explain(model, X, y, train=(X_train, y_train), by="side")
    assert (list(report.segments.results), len(report.to_frame())) == ([0, 1], 3)


def test_the_page_says_how_it_was_made_and_gives_its_reader_no_orders(homes):
    _, X, y, _ = homes
    X, y = X.assign(copy=X["area"] + X["noise"]), (y > y.median()).rename("dear")
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    rows = np.arange(len(y))
    report = leanon.explain(model, X, y, sample_weight=1 + rows % 3, within=rows % 4)
    reader, _, auditor = words(report.to_html()).partition("How it was computed")
    assert "Some features carry much the same information: “area” and “copy”." in reader
    assert "feature_groups" not in reader
    assert "neg_log_loss" not in reader
    date = pd.Timestamp.now("UTC").strftime("%Y-")
    for fact in ("dear", "StandardScaler, then LogisticRegression", "4 groups", "one for each row"):
        assert f"<div>{fact}</div>" in auditor
    assert f"<div>{date}" in auditor
    assert "feature_groups='correlated'" in auditor
    assert "xgboost" not in auditor


def test_a_page_of_300_features_and_10_classes_is_under_5_megabytes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 300)), rng.integers(10, size=150)
    report = leanon.explain(LogisticRegression().fit(X, y), X, y, by=np.arange(150) % 12)
    page = report.to_html()
    assert page.count("<polyline") == 300 * 4
    assert len(page.encode()) < 5e6


def test_a_comparisons_page_has_the_differences_with_intervals():
    results = {
        k: made_up.result({"a": 1.0, "b": b}, [0.1, 0.1])
        for k, b in zip("xyz", [1, 1, 5], strict=True)
    }
    text = re.sub(r"(<[^>]*>| )+", " ", words(leanon.compare(**results).to_html()))
    assert "b z less x 4 3.723 4.277 clear" in text
    assert "a y less x 0 -0.277 0.277 may be chance" in text
    assert len({colour(k) for k in range(60)}) == 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"examples": 21}, "0 to 20 example rows"),
        ({"examples": True}, "examples must be a count"),
        ({"examples": [3]}, "no row of X that counts has that label"),
        ({"budget": "fast"}, "budget must be a count"),
        ({"unit": 5}, "unit must be a text"),
        ({"sections": "interactions"}, "Put it in brackets"),
        ({"sections": ["interaction"]}, "Did you mean 'interactions'"),
    ],
)
def test_bad_arguments(homes, arguments, message):
    with pytest.raises(leanon.InputError, match=message):
        leanon.explain(*homes[:3], **arguments)


def test_a_method_that_declares_no_removal_keeps_its_own_unit(homes):
    report = leanon.explain(*homes[:3], method="sage")
    assert "typical error rises" not in said(report)
    assert "typical error rises" in said(replace(report, importance=leanon.importance(*homes[:3])))
