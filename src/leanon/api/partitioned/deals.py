"""Sampled importance: the rows are dealt at random into new partitions, and shuffled in those.

So a donor is a random row of the whole table, however that was sorted.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from leanon.api.partitioned.census import Census
from leanon.api.partitioned.partitions import Partitions
from leanon.arrays import Array
from leanon.data.rows import Rows
from leanon.estimates.estimate import Estimate
from leanon.job import Job
from leanon.method import Method
from leanon.request import Request
from leanon.result import Result

_CELLS_IN_A_HAND = 20_000_000


class Dealt(NamedTuple):
    estimates: dict[Hashable, Estimate]
    baseline: float
    n_hands: int


def over_shuffles(
    partitions: Partitions, census: Census, request: Request, method: Method
) -> Dealt:
    packing, bare = partitions.packing, replace(request, rows=None, progress=False)

    def measure(frame: pd.DataFrame, number: int) -> list[tuple[float, Result]]:
        frame = frame.sort_values("lot", ignore_index=True)  # the order of arrival is by chance
        rows = Rows(packing.table(frame), packing.y(frame), frame["weight"].to_numpy())
        seed = int(np.random.SeedSequence([bare.random_state, number]).generate_state(1)[0])
        job = Job(replace(bare, rows=rows.take(np.arange(len(frame))), random_state=seed))
        return [(frame["weight"].sum(), method.compute(job))]

    hands = _dealt(partitions, census, request.random_state).reduce(measure, _chained)
    shares = np.array([weight for weight, _ in hands]) / census.weight
    results = [result for _, result in hands]
    estimates = {
        name: _mean(results, shares, k) for k, name in enumerate(results[0].feature_groups)
    }
    return Dealt(estimates, float(shares @ [result.baseline for result in results]), len(hands))


def _dealt(partitions: Partitions, census: Census, seed: int) -> Partitions:
    """A row's hand depends on the seed and its place in the table, not on the partitions."""
    lengths = [census.lengths.get(number, 0) for number in range(len(partitions.parts))]
    first = int(np.random.SeedSequence(seed).generate_state(1)[0]) << 30
    parts = [
        dask.delayed(_with_lots)(part, first + int(end) - length)
        for part, length, end in zip(partitions.parts, lengths, np.cumsum(lengths), strict=True)
    ]
    count = max(2, math.ceil(census.count * census.sample.shape[1] / _CELLS_IN_A_HAND))
    meta = _with_lots(census.sample[:0], 0)
    with dask.config.set({"dataframe.convert-string": False}):  # the model gets the user's dtypes
        table = dd.from_delayed(parts, meta, verify_meta=False)
        hands = table.shuffle("lot", npartitions=count, shuffle_method="tasks")
        return replace(partitions, parts=hands.to_delayed()).counted()


def _with_lots(frame: pd.DataFrame, first: int) -> pd.DataFrame:
    return frame.assign(lot=pd.util.hash_array(np.arange(first, first + len(frame))))


def _chained(parts: Sequence[list[tuple[float, Result]]]) -> list[tuple[float, Result]]:
    return [hand for part in parts for hand in part]


def _mean(results: Sequence[Result], shares: Array, k: int) -> Estimate:
    """The hands are independent, so their variances add."""
    value = float(shares @ [result._importance[k] for result in results])
    repeats = shares @ np.array([result._repeats[k] for result in results])
    errors = [np.nan if each._std_error is None else each._std_error[k] for each in results]
    variances = np.square(shares * errors)
    dofs = np.array([np.broadcast_to(each._dof, each._importance.shape)[k] for each in results])
    total = float(variances.sum())
    dof = 1 / float((np.square(variances / total) / dofs).sum()) if total > 0 else np.inf
    return Estimate(value, math.sqrt(total), dof, repeats)
