"""Effects and interactions beside their peers, together with importance, and their growth."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from sklearn.datasets import make_classification
from sklearn.inspection import partial_dependence
from woodelf.pdp import woodelf_pdp

import leanon
from measures import (
    HEADER,
    Seconds,
    added_megabytes,
    print_beside,
    ratio,
    scaled_up,
    seconds_of,
    timed,
)
from peers import woodelf_seconds
from workloads import Workload, catalogue, xgboost_wide

WORKLOADS = ("xgboost-wide", "xgboost-housing", "lightgbm-wide", "forest-housing")
PAIRS_ROWS, CURVE_POINTS = 200, 20


def by_scikit_learn(work: Workload, ours: leanon.Effects) -> Seconds:
    """Scaled up from some of the leading feature's points, at which its curve must be ours."""
    name = next(n for n in ours.summary().index if len(ours.feature_groups[n]) == 1)
    points = ours.values[name].dropna().to_numpy()[:CURVE_POINTS]

    def curve(count: int) -> Any:
        given = {"custom_values": {name: points[:count]}, "method": "brute"}
        return partial_dependence(work.model, work.X, [name], **given)["average"][0]

    if not np.allclose(curve(len(points)), ours.effects[name][: len(points), 0], rtol=1e-5):
        raise SystemExit("leanon and scikit-learn disagree, so their times mean nothing.")
    return lambda: scaled_up(curve, len(points), sum(map(len, ours.values.values())))[0]


def by_xgboost(work: Workload) -> Seconds | None:
    if not isinstance(work.model, xgboost.XGBModel):
        return None
    booster = work.model.get_booster()

    def pairs(n_rows: int) -> Any:
        return booster.predict(xgboost.DMatrix(work.X[:n_rows]), pred_interactions=True)

    return lambda: scaled_up(pairs, PAIRS_ROWS, len(work.X))[0]


def beside_the_peers(name: str, work: Workload) -> None:
    effects = partial(leanon.effects, work.model, work.X)
    peers = {
        "Woodelf": woodelf_seconds(work, lambda X: woodelf_pdp(work.model, X, k=100)),
        "scikit-learn": by_scikit_learn(work, effects()),
    }
    print_beside("Effects", name, seconds_of(effects), peers)
    if (peer := by_xgboost(work)) is not None:
        pairs = partial(leanon.interactions, work.model, work.X)
        pairs()  # compiles the kernels, or loads them
        print_beside("Interactions", name, seconds_of(pairs), {"`pred_interactions`": peer})


def together() -> None:
    work = xgboost_wide()
    alone = partial(leanon.importance, work.model, work.X, work.y)
    for title, options in (("without partners", {"interactions": False}), ("in full", {})):
        report = partial(leanon.explain, work.model, work.X, work.y, **options)
        report()
        print(f"explain, {title}, takes {ratio(report, alone):.2f} times as long as importance")


def growth() -> None:
    X, y = make_classification(110_000, 20, n_informative=10, random_state=0)
    wide = xgboost_wide()
    many = np.tile(wide.X, (100, 1))
    many += np.random.default_rng(0).standard_normal(many.shape, np.float32) / 100
    few_trees, many_trees = (
        xgboost.XGBClassifier(n_estimators=count, learning_rate=0.02).fit(X[-10_000:], y[-10_000:])
        for count in (100, 1000)
    )
    for ask in (leanon.effects, leanon.interactions):
        cases = (few_trees, X[:10_000]), (few_trees, X[:100_000]), (many_trees, X[:10_000])
        base, rows, trees = (timed(partial(ask, *case))[0] for case in cases)
        size, spent = added_megabytes(partial(ask, wide.model, many))
        print(
            f"{ask.__name__}: ten times the rows {rows / base:.1f}, the trees {trees / base:.1f}; "
            f"1,000,000 rows {spent:.0f} s and {size:,.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="workloads, 'together' or 'growth'; by default all"
    )
    parser.add_argument("--housing", type=Path, help="the California housing table, as CSV")
    arguments = parser.parse_args()
    makers, others = catalogue(arguments.housing), {"together": together, "growth": growth}
    warnings.simplefilter("ignore")
    print(HEADER)
    for part in arguments.parts or [*(name for name in WORKLOADS if name in makers), *others]:
        if part in others:
            others[part]()
        else:
            beside_the_peers(part, makers[part]())


if __name__ == "__main__":
    main()
