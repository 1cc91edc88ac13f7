"""Shapley values beside their peers, one row from a prepared background, and growth."""

import argparse
import pickle
import statistics
import timeit
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shap
import woodelf
import xgboost
from scipy.special import comb
from sklearn.datasets import make_classification

import leanon
from measures import HEADER, Seconds, added_megabytes, print_beside, scaled_up, seconds_of, timed
from peers import woodelf_seconds
from workloads import Workload, catalogue, xgboost_wide

WORKLOADS = ("xgboost-wide", "xgboost-housing", "lightgbm-wide", "forest-housing")
SHAP_BACKGROUND, SHAP_ROWS = 100, 100


def by_the_library(work: Workload) -> Seconds | None:
    """Its own contributions, by path weights."""
    if isinstance(work.model, xgboost.XGBModel):
        booster = work.model.get_booster()
        return seconds_of(lambda: booster.predict(xgboost.DMatrix(work.X), pred_contribs=True))
    if hasattr(work.model, "booster_"):
        return seconds_of(lambda: work.model.predict(work.X, pred_contrib=True))
    return None


def by_definition(predict: Any, row: Any, background: Any) -> Any:
    """One row's values from every coalition of the columns, which must be few."""
    n = len(row)
    coalitions = np.arange(2**n)
    is_in = (coalitions[:, None] >> np.arange(n)) % 2 == 1
    mixed = np.where(is_in[:, None], row, background).reshape(-1, n)
    worth, values = predict(mixed).reshape(2**n, -1).mean(axis=1), []
    for k in range(n):
        without = coalitions[~is_in[:, k]]
        weights = 1 / (n * comb(n - 1, is_in[without].sum(axis=1)))
        values.append(weights @ (worth[without + 2**k] - worth[without]))
    return np.array(values)


def by_shap(work: Workload) -> Seconds:
    """With the same background and single columns as players, its values must be ours, or wrong."""
    X = work.X.astype(np.float32)
    background = X[-SHAP_BACKGROUND:]

    def values(n_rows: int) -> Any:
        explainer = shap.TreeExplainer(work.model, background)
        return explainer.shap_values(X[:n_rows], check_additivity=False)

    theirs = values(SHAP_ROWS)
    ours = leanon.contributions(
        work.model, X[:SHAP_ROWS], background=background, feature_groups=None
    )
    errors = np.abs(ours.to_frame().to_numpy() - theirs)
    print(f"<!-- from shap: median {np.median(errors):.1g}, most {errors.max():.1g} -->")
    if np.median(errors) > 1e-6:
        row = errors.max(axis=1).argmax()
        truth = by_definition(work.model.predict, np.asarray(X)[row], np.asarray(background))
        own, other = (np.abs(each[row] - truth).max() for each in (ours.values[:, :, 0], theirs))
        print(f"<!-- from every coalition, in that row: leanon {own:.1g}, shap {other:.1g} -->")
        if own > 1e-9:
            raise SystemExit("leanon's values are wrong, so its time means nothing.")
    return lambda: scaled_up(values, SHAP_ROWS, len(X))[0]


def beside_the_peers(name: str, work: Workload) -> None:
    leanon.contributions(work.model, work.X[:1000])  # compiles the kernels, or loads them
    peers = {
        "The library's own": by_the_library(work),
        "Woodelf": woodelf_seconds(
            work, lambda X: woodelf.WoodelfExplainer(work.model, X).shap_values(X)
        ),
        "shap": by_shap(work),
    }
    print_beside(
        "Contributions", name, seconds_of(partial(leanon.contributions, work.model, work.X)), peers
    )


def one_row(name: str, work: Workload) -> None:
    saved = pickle.dumps(leanon.explainer(work.model, work.X))
    explain, rows = pickle.loads(saved), [work.X[k : k + 1] for k in range(300)]
    times = [1000 * timeit.timeit(partial(explain, row), number=1) for row in rows]
    print(
        f"{name}: one row in {statistics.median(times):.2f} ms, 95% in "
        f"{np.quantile(times, 0.95):.2f} ms, the first in {times[0]:.0f} ms; "
        f"the pickle has {len(saved) / 1e6:.0f} MB"
    )


def growth() -> None:
    X, y = make_classification(110_000, 20, n_informative=10, random_state=0)

    def seconds(rows: int = 10_000, background: int = 10_000, trees: int = 100) -> float:
        model = xgboost.XGBClassifier(n_estimators=trees, learning_rate=0.02)
        model.fit(X[-10_000:], y[-10_000:])
        return timed(partial(leanon.contributions, model, X[:rows], background=X[:background]))[0]

    base = seconds()
    for change in ("rows", "background", "rows background", "trees"):
        sizes = {name: 1000 if name == "trees" else 100_000 for name in change.split()}
        print(f"{sizes}: {seconds(**sizes) / base:.1f} times as long")
    wide = xgboost_wide()
    many = np.tile(wide.X, (100, 1))
    many += np.random.default_rng(0).standard_normal(many.shape, np.float32) / 100
    size, spent = added_megabytes(partial(leanon.contributions, wide.model, many))
    answer = (8 * many.size + many.nbytes) / 1e6  # the values, and a copy of the rows
    print(
        f"1,000,000 rows: {spent:.0f} s, and {size:,.0f} MB, of which the answer is {answer:,.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="workloads, 'row' or 'growth'; by default all")
    parser.add_argument("--housing", type=Path, help="the California housing table, as CSV")
    arguments = parser.parse_args()
    makers = catalogue(arguments.housing)
    known = [name for name in WORKLOADS if name in makers]
    warnings.simplefilter("ignore")
    print(HEADER)
    for part in arguments.parts or [*known, "row", "growth"]:
        if part == "growth":
            growth()
        elif part == "row":
            for name in known[:-1] if "forest-housing" in known else known:
                one_row(name, makers[name]())
        else:
            beside_the_peers(part, makers[part]())


if __name__ == "__main__":
    main()
