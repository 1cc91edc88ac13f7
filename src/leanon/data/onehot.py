"""Finding the one-hot blocks of an encoded table."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from leanon.arrays import Array
from leanon.data.table import Table

_SEPARATOR = re.compile(r"[_.=\[]")
# Columns that are never hot together form a block if independent ones would have been this often.
_EXPECTED_COLLISIONS = 5
# Reading a sparse column costs a dense one, and a matrix this wide holds words, not dummies.
_WIDEST_SPARSE, _MOST_SPARSE_CELLS = 2000, 200_000_000
_GLANCED_ROWS = 64

Block = tuple[str, list[int]]


@dataclass
class Blocks:
    found: list[Block] = field(default_factory=list)
    doubtful: list[Block] = field(default_factory=list)
    """They may be blocks, but the names or the rows do not show it."""


class _Hot(NamedTuple):
    """The rows in which a column has the higher of its two values."""

    bits: Array
    total: int


def find_blocks(names: Sequence[Hashable], table: Table | None, skip: Collection[int]) -> Blocks:
    """The blocks among the columns not in `skip`. Without rows, every block is doubtful."""
    free = [position for position in range(len(names)) if position not in skip]
    if table is None:
        return Blocks(doubtful=_by_name_alone(names, free))
    widest = min(_WIDEST_SPARSE, _MOST_SPARSE_CELLS // table.n_rows)
    if table.is_sparse and table.n_columns > widest:
        return Blocks()
    if table.n_rows > 100 * _GLANCED_ROWS:  # a few rows rule out most columns
        glance = table.take(np.linspace(0, table.n_rows - 1, _GLANCED_ROWS).astype(np.intp))
        free = [position for position in free if _hot_rows(glance, position)]
    hot = {j: rows for j in free if (rows := _hot_rows(table, j))}
    blocks, n = Blocks(), table.n_rows

    def settle(into: list[Block], prefix: str, run: list[int]) -> None:
        into.append((prefix, run))
        for position in run:
            del hot[position]

    for prefix, run in _runs(names, hot, longest_first=True):
        if _exclusive(hot, run) and sum(hot[j].total for j in run) == n:
            settle(blocks.found, prefix, run)
    for prefix, run in _runs(names, hot, longest_first=False):
        if _exclusive(hot, run) and _collisions(hot, run, n) >= _EXPECTED_COLLISIONS:
            settle(blocks.found, prefix, run)
    for prefix, run in _runs(names, hot, longest_first=False):
        if _exclusive(hot, run):
            settle(blocks.doubtful, prefix, run)
    for run in _exclusive_runs(hot):
        if _collisions(hot, run, n) >= _EXPECTED_COLLISIONS:
            blocks.doubtful.append((f"{names[run[0]]} to {names[run[-1]]}", run))
    return blocks


def _hot_rows(table: Table, position: int) -> _Hot | None:
    """None if the column cannot be a dummy."""
    column = table.column(position)
    values = column.values
    if column.levels is not None or values.dtype.kind not in "biuf":
        return None
    low, high = values.min(), values.max()
    if not ((values == low) | (values == high)).all():
        return None
    # A constant is a level that every row has, or that none has.
    rows = values == (high if low < high else 1)
    return _Hot(np.packbits(rows), int(np.count_nonzero(rows)))


def _runs(
    names: Sequence[Hashable], free: Collection[int], *, longest_first: bool
) -> Iterator[Block]:
    """Adjacent columns that share a prefix. `free` is read anew for each prefix, as it shrinks."""
    members = defaultdict(list)
    for position in free:
        if isinstance(name := names[position], str):
            for match in _SEPARATOR.finditer(name, 1):
                members[name[: match.end()]].append(position)
    for prefix in sorted(members, key=len, reverse=longest_first):
        remaining = [position for position in members[prefix] if position in free]
        for _, pairs in groupby(enumerate(remaining), lambda pair: pair[1] - pair[0]):
            run = [position for _, position in pairs]
            if len(run) > 1:
                yield prefix[:-1], run


def _by_name_alone(names: Sequence[Hashable], positions: list[int]) -> list[Block]:
    free, offers = set(positions), []
    for prefix, run in _runs(names, dict.fromkeys(positions), longest_first=False):
        if free.issuperset(run):
            offers.append((prefix, run))
            free.difference_update(run)
    return offers


def _exclusive_runs(hot: dict[int, _Hot]) -> Iterator[list[int]]:
    """Adjacent columns, whatever their names, that are never hot together."""
    run: list[int] = []
    taken: Array | int = 0
    for position, (bits, _) in hot.items():
        if run and (position != run[-1] + 1 or (bits & taken).any()):
            yield run
            run, taken = [], 0
        run.append(position)
        taken = bits | taken
    yield run


def _exclusive(hot: dict[int, _Hot], run: list[int]) -> bool:
    return next(_exclusive_runs({position: hot[position] for position in run})) == run


def _collisions(hot: dict[int, _Hot], run: list[int], n_rows: int) -> float:
    counts = np.array([hot[j].total for j in run], float)
    return float(counts.sum() ** 2 - counts @ counts) / (2 * n_rows)
