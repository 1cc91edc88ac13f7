"""The formulas of docs/intervals.md, by brute force over all pairs of rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer, roc_auc_score

import leanon
import oracles
from interval_oracle import hall

N = 48
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
Y = X[:, 0] + RNG.normal(size=N)
MODEL = LinearRegression().fit(X, Y)
RISES = oracles.pair_rises(oracles.squared_error(MODEL), X, Y, [0])
WEIGHTS = RNG.uniform(0.2, 3, N)
GROUPS = RNG.permutation(np.repeat(np.arange(12), [2, 3, 7] * 4))
both_ways = pytest.mark.parametrize("weights", [np.ones(N), WEIGHTS], ids=["plain", "weighted"])


@dataclass(frozen=True)
class Given(leanon.Method):
    name = "given"
    donors: list | None = None
    blocks: list | None = None

    def compute(self, job):
        return job.result([job.estimate(f, self.donors, blocks=self.blocks) for f in job.features])


def first(model=MODEL, X=X, y=Y, **keywords):
    row = leanon.importance(model, X, y, features=[0], **keywords).to_frame().loc[0]
    return row["importance"], row["std_error"] ** 2


def chances_within(weights):
    chances = (GROUPS[:, None] == GROUPS) * weights * (1 - np.eye(N))
    return chances / chances.sum(axis=1, keepdims=True)


@both_ways
def test_the_exact_error_counts_each_row_as_receiver_and_as_donor(weights):
    p = weights / weights.sum()
    value = p @ RISES @ p
    variance = p**2 @ (RISES @ p + p @ RISES - 2 * value) ** 2 * N / (N - 1)
    assert first(sample_weight=weights, n_repeats="exact") == pytest.approx((value, variance))


def test_the_sampled_error_takes_out_the_noise_that_counts_twice():
    donors = np.array([np.random.default_rng(k).permutation(N) for k in range(4)])
    h = RISES[np.arange(N), donors]
    r, c = h.mean(axis=0), np.take_along_axis(h, donors.argsort(axis=1), axis=1).mean(axis=0)
    variance = (np.var(r + c) - np.var(h) / 4) / (N - 1)
    assert first(method=Given(donors.tolist())) == pytest.approx((h.mean(), variance))


@both_ways
@pytest.mark.parametrize("within", [None, GROUPS], ids=["all rows", "within"])
def test_many_shuffles_come_to_the_exact_value_and_error(weights, within):
    run = partial(first, sample_weight=weights, within=within)
    assert run(n_repeats=6000) == pytest.approx(run(n_repeats="exact"), rel=0.04)


@both_ways
def test_within_takes_the_error_over_groups(weights):
    p, r = weights / weights.sum(), (chances_within(weights) * RISES).sum(axis=1)
    variance = np.sum(np.bincount(GROUPS, p * (r - p @ r)) ** 2) * 12 / 11
    assert first(sample_weight=weights, within=GROUPS) == pytest.approx((p @ r, variance))


@both_ways
def test_blocks_that_are_no_units_leave_the_error_over_rows(weights):
    p, chances = weights / weights.sum(), chances_within(weights)
    r = (chances * RISES).sum(axis=1)
    means = (np.bincount(GROUPS, p * r) / np.bincount(GROUPS, p))[GROUPS]
    inside, sizes = p * (r - means) + p @ (chances * (RISES - means)), np.bincount(GROUPS)[GROUPS]
    pulls = p * (means - p @ r) + inside * np.sqrt((sizes - 0.25) / (sizes - 1))
    found = first(method=Given(blocks=GROUPS.tolist()), sample_weight=weights)
    assert found == pytest.approx((p @ r, pulls @ pulls * N / (N - 1)))


def test_one_shuffle_never_gives_a_variance_below_zero():
    """Neighbours on a ring that rise and fall in turn cancel in r + c."""
    steps, ring = np.arange(N)[:, None] % 2.0, np.roll(np.arange(N), 1)
    h = np.where(steps[:, 0], -1, 1) + np.random.default_rng(0).normal(size=N) / 10
    y = np.where(steps[:, 0], 1 + h, 1 - h) / 2
    found = first(lambda X: X[:, 0], steps, y, method=Given([ring.tolist()]))
    assert np.var(h + np.roll(h, -1)) < np.var(h)
    assert found == pytest.approx((h.mean(), np.var(h + np.roll(h, -1)) / 4 / (N - 1)))


def test_the_degrees_of_freedom_follow_satterthwaite():
    terms = (RISES.mean(axis=0) + RISES.mean(axis=1) - 2 * RISES.mean()) / N
    dof = min(N - 1, 2 * (terms**2).sum() ** 2 / (N * (terms**2).var()))
    row = leanon.importance(MODEL, X, Y, n_repeats="exact").to_frame(0.9).loc[0]
    assert dof < N - 1
    assert [row.ci_low, row.ci_high] == pytest.approx(hall(row.importance, terms, dof, 0.9))


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_the_error_scales_with_y(scale):
    value, variance = first(lambda X: scale * MODEL.predict(X), y=scale * Y)
    assert (value / scale**2, variance / scale**4) == pytest.approx(first(MODEL.predict))


def test_the_error_of_auc_is_the_spread_over_fresh_rows():
    def draw(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 2))
        return X, X[:, 0] + X[:, 1] + rng.normal(size=200) > 0

    model = LogisticRegression().fit(*draw(1000))
    found = np.array(
        [first(model, *draw(k), scoring="roc_auc", random_state=k) for k in range(100)]
    )
    assert np.sqrt(found[:, 1].mean()) == pytest.approx(found[:, 0].std(), rel=0.15)


def own_mean(y, predictions, sample_weight=None):
    return -np.average((y - predictions) ** 2, weights=sample_weight)


def own_sum(y, predictions):
    return -np.sum((y - predictions) ** 2) / 300


def own_root(y, predictions):
    """Neither a mean nor a sum, but near the mean for about 300 rows."""
    return own_mean(y, predictions) - 1 / len(y)


@pytest.mark.parametrize(
    ("metric", "n", "keywords"),
    [
        (own_mean, 300, {}),
        (own_mean, 2000, {}),
        (own_mean, 300, {"n_repeats": 20, "sample_weight": np.linspace(0.1, 3, 300)}),
        (own_mean, 300, {"within": np.arange(300) // 5, "n_repeats": 3}),
        (own_sum, 300, {}),
        (own_root, 300, {}),
    ],
)
def test_resampling_finds_about_the_error_that_the_formula_gives(metric, n, keywords):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(n, 2))
    run = partial(first, lambda X: X[:, 0], X, X[:, 0] + rng.normal(size=n), **keywords)
    known, resampled = (
        np.mean([run(scoring=scoring, random_state=k) for k in range(25)], axis=0)
        for scoring in (None, make_scorer(metric))
    )
    assert resampled[0] == pytest.approx(known[0])
    assert 0.85 < np.sqrt(resampled[1] / known[1]) < 1.25


def test_resampling_a_callable_scorer_asks_the_model_nothing_more():
    calls = []

    def predict(X):
        calls.append(len(X))
        return MODEL.predict(X)

    def scorer(model, X, y):
        return own_mean(y, model.predict(X))

    found, asked = first(predict, scoring=scorer), sum(calls)
    leanon.importance(predict, X, Y, features=[0], scoring=scorer, intervals=False)
    assert sum(calls) == 2 * asked
    assert found == pytest.approx(first(scoring=make_scorer(own_mean)))


def test_a_scorer_that_is_bound_to_all_rows_gives_values_and_says_why_no_interval():
    bound = make_scorer(lambda y, predictions: -WEIGHTS @ (y - predictions) ** 2)
    result = leanon.importance(MODEL, X, Y, scoring=bound)
    assert list(result.to_frame()) == ["importance"]
    assert any("no intervals, since the scorer fails on a part" in note for note in result.notes)


@pytest.mark.filterwarnings("ignore:Only one class")
def test_a_lot_without_the_rare_class_does_not_cost_the_interval():
    X = np.random.default_rng(0).normal(size=(2000, 1))
    y = X[:, 0] > np.sort(X[:, 0])[-3]
    scorer = make_scorer(lambda y, scores: roc_auc_score(y, scores))
    assert first(lambda X: X[:, 0], X, y, scoring=scorer, n_repeats=1)[1] > 0


@pytest.mark.parametrize("scoring", [None, "r2", make_scorer(own_mean)])
def test_there_is_no_interval_under_ten_units(scoring):
    run = partial(leanon.importance, MODEL, scoring=scoring)
    for result, units in (run(X[:9], Y[:9]), "rows"), (run(X, Y, within=GROUPS % 9), "`within`"):
        assert list(result.to_frame()) == ["importance"]
        assert any(f"need 10 {units}" in note for note in result.notes)
    assert "ci_low" in run(X[:10], Y[:10]).to_frame()


def test_a_note_names_the_feature_whose_effect_few_rows_carry():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300), np.arange(300) < 3])
    y = X @ [1, 5] + rng.normal(size=300)
    (note,) = leanon.importance(LinearRegression().fit(X, y), X, y).notes
    assert note.startswith("Few rows carry the effect of 1,")
