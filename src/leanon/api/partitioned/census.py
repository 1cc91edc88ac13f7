"""What must be known of the whole table before any feature is measured."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leanon.api.partitioned.partitions import Partitions, counted, shared
from leanon.data.onehot import Hot, hot_columns, hot_values

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 2_000_000
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Census:
    """Rows of weight 0 are in `lengths` and in nothing else."""

    lengths: dict[int, int]
    count: int
    weight: float
    squared_weight: float
    sample: pd.DataFrame
    """Random rows, packed, in random order. Each class is among them."""


def take_census(partitions: Partitions, seed: int) -> Census:
    def count(frame: pd.DataFrame, number: int) -> Census:
        kept = counted(frame)
        lots = np.random.default_rng([seed, number]).random(len(kept))
        sample = _drawn(kept.assign(lot=lots), max(2, len(kept) // 4))
        weights = kept["weight"]
        return Census({number: len(frame)}, len(kept), weights.sum(), weights @ weights, sample)

    return partitions.reduce(count, _added)


def survey_dummies(
    partitions: Partitions, census: Census, names: Sequence[Hashable], positions: list[int]
) -> tuple[dict[int, Hot], int]:
    """The evidence for one-hot blocks, as the whole table would give it."""
    table, n_rows = partitions.ordered(names).packing.table, sum(census.lengths.values())
    candidates = list(hot_values(table(census.sample), positions))
    if not candidates:
        return {}, n_rows
    values = partitions.reduce(lambda frame, _: hot_values(table(frame), candidates), _spanned)
    return partitions.reduce(lambda frame, _: hot_columns(table(frame), values), _pooled), n_rows


def _spanned(parts: Sequence[dict[int, tuple[Any, Any]]]) -> dict[int, tuple[Any, Any]]:
    return {j: (min(map(min, each)), max(map(max, each))) for j, each in shared(parts)}


def _pooled(parts: Sequence[dict[int, Hot]]) -> dict[int, Hot]:
    return {
        j: Hot(sum(hot.total for hot in each), max(hot.clash for hot in each))
        for j, each in shared(parts)
    }


def _added(parts: Sequence[Census]) -> Census:
    return Census(
        {number: length for part in parts for number, length in part.lengths.items()},
        sum(part.count for part in parts),
        sum(part.weight for part in parts),
        sum(part.squared_weight for part in parts),
        _drawn(pd.concat([part.sample for part in parts]), _SAMPLE_ROWS),
    )


def _drawn(frame: pd.DataFrame, size: int) -> pd.DataFrame:
    frame = frame.sort_values("lot", ignore_index=True)
    kept = np.arange(len(frame)) < min(size, _SAMPLE_ROWS, _SAMPLE_CELLS // frame.shape[1])
    if "y0" in frame and frame["y0"].nunique() <= min(_MOST_CLASSES, len(frame) // 2):
        kept |= ~frame["y0"].duplicated().to_numpy()
    return frame[kept]
