"""How many times as fast as its peers is leanon? Prints a Markdown table, a row at a time."""

import argparse
import os
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import leanon
from measures import HEADER, Seconds, print_beside, seconds_of, timed
from peers import HAVE_PROCESSES, PEERS
from release import Release
from workloads import Workload, catalogue

SLOW = ("xgboost-wide-auc", "xgboost-5-classes")


def explained(work: Workload, **options: Any) -> leanon.Result:
    options = {"n_repeats": work.shuffles or "auto", "scoring": work.scoring, **options}
    return leanon.importance(work.model, work.X, work.y, **options)


def require_agreement(work: Workload, ours: leanon.Result, theirs: Any, peer: str) -> None:
    """On every column that we take alone, as the peers do, up to the noise of the shuffles."""
    alone = [name for name, columns in ours.feature_groups.items() if columns == [name]]
    expected = ours.to_frame().loc[alone, "importance"]
    found = pd.Series(theirs, getattr(work.X, "columns", None))[alone]
    noise = explained(work, n_repeats=20, random_state=1).scores.loc[alone].std(axis=1)
    allowed = 6 * noise * np.sqrt(2 / (work.shuffles or 5)) + 1e-4 * expected.abs().max()
    if apart := list(expected.index[~((found - expected).abs() <= allowed)]):
        raise SystemExit(f"leanon and {peer} disagree on {apart}, so their times mean nothing.")


def seconds_of_peer(work: Workload, ours: leanon.Result, peer: str, *, quick: bool) -> Seconds:
    """At its better count of processes. In quick mode it shuffles once, which is scaled up."""
    count, n_columns = work.shuffles or 5, work.X.shape[1]
    once = replace(work, shuffles=1)
    processes = 1
    if peer in HAVE_PROCESSES:
        few = replace(once, X=work.X[:: len(work.y) // 50], y=work.y[:: len(work.y) // 50])
        PEERS[peer](few, joblib.cpu_count())  # starts them
        processes = min(
            (1, joblib.cpu_count()), key=lambda n: timed(partial(PEERS[peer], once, n), 1)[0]
        )
    is_scaled = quick and peer == "scikit-learn"
    run, checked = once if is_scaled else work, []

    def seconds() -> float:
        spent, theirs = timed(partial(PEERS[peer], run, processes), 1)
        if not checked:
            require_agreement(run, ours, theirs, peer)
            checked.append(peer)
        return spent * ((1 + count * n_columns) / (1 + n_columns) if is_scaled else 1)

    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="by default, all")
    parser.add_argument("--housing", type=Path, help="the California housing table, as CSV")
    parser.add_argument("--all-peers", action="store_true", help="not only scikit-learn")
    parser.add_argument("--quick", action="store_true", help="a few minutes; see the docs")
    parser.add_argument("--release", type=Path, help="a Python that has an earlier leanon")
    arguments = parser.parse_args()
    makers = catalogue(arguments.housing)
    if strange := set(arguments.workloads) - set(makers):
        parser.error(f"{sorted(strange)} is not in {list(makers)}. Some need --housing.")
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # in the peers' worker processes too
    release = arguments.release and Release(arguments.release)
    usual = [name for name in makers if not (arguments.quick and name.startswith(SLOW))]
    print(HEADER)
    for name in arguments.workloads or usual:
        work = makers[name]()
        result, ours = explained(work), seconds_of(partial(explained, work))
        # The others are called with one column of predictions and 5 shuffles.
        is_plain = work.shuffles is None and len(getattr(work.model, "classes_", ())) <= 2
        for peer in PEERS if arguments.all_peers and is_plain else ["scikit-learn"]:
            theirs = seconds_of_peer(work, result, peer, quick=arguments.quick)
            print_beside("Importance", name, ours, {peer: theirs})
        if release:
            options = {"n_repeats": work.shuffles or "auto", "scoring": work.scoring}
            release.load(work.model, work.X, work.y, **options)
            print_beside("Importance", name, ours, {"Release": release.seconds})


if __name__ == "__main__":
    main()
