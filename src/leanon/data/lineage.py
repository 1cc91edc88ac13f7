"""Which features feed each column of the encoded table.

The encoder's structure gives the candidates. Rows confirm them, and narrow them down.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leanon.arrays import Array
from leanon.data.features import Feature
from leanon.data.steps import Feeders
from leanon.data.table import Table, as_table
from leanon.errors import LeanonError

_FEWEST_PROBED_ROWS = 500
_CHECKED_ROWS = 200


class Lineage:
    """Features are numbered by their place in `features`, which covers every column."""

    def __init__(
        self,
        encode: Callable[[Any], Any],
        table: Table,
        encoded: Table,
        features: Sequence[Feature],
        candidates: list[Feeders],
    ) -> None:
        self._encode, self._table, self.encoded = encode, table, encoded
        self._features, self._candidates = features, candidates

    @cached_property
    def separable(self) -> dict[Hashable, list[int]]:
        """The encoded columns of each feature that may be shuffled after encoding."""
        mixed = frozenset().union(*{each for each in self._candidates if len(each) > 1})
        owned: dict[int, list[int]] = {k: [] for k in range(len(self._features)) if k not in mixed}
        for output, feeders in enumerate(self._candidates):
            if len(feeders) == 1 and min(feeders) in owned:
                owned[min(feeders)].append(output)
        if not owned:
            return {}
        rows, donors = self._scramble(0, list(owned))
        moved = {output: donors[k] for k, outputs in owned.items() for output in outputs}
        expected = as_table(self.encoded.mix(rows, moved))
        if not (_same(self._probe(rows, donors), expected) and self._row_by_row()):
            return {}
        return {self._features[k].name: outputs for k, outputs in owned.items()}

    def blocks(self) -> list[Sequence[int]]:
        """The encoded columns, grouped so that those with the same candidates stay together."""
        groups: dict[Feeders, list[int]] = {}
        for output, feeders in enumerate(self._candidates):
            groups.setdefault(feeders, []).append(output)
        return list(groups.values())

    def feeders(self, outputs: Sequence[int], names: Sequence[Hashable]) -> dict[int, Feeders]:
        """The features that really feed these outputs, as far as the rows can tell."""
        found = {output: self._candidates[output] for output in outputs}
        unsure = [output for output in outputs if len(found[output]) > 1]
        constant = {output for output in unsure if not self.encoded.codes(output).any()}
        owners = {output: found[output] for output in unsure}
        for seed in range(3 if unsure else 0):  # one round may match a rare level by chance
            rows, donors = self._scramble(seed, range(len(self._features)))
            probed = self._probe(rows, donors)
            for output in unsure:
                owners[output] = self._reproducing(probed, output, owners[output], donors)
        for output in constant:
            owners[output] = self._named(names[output], owners[output])
        found |= {output: owner for output, owner in owners.items() if len(owner) == 1}
        return found | self._movers({o: found[o] for o in unsure if len(found[o]) > 1})

    def _scramble(self, seed: int, moving: Sequence[int]) -> tuple[Array, dict[int, Array]]:
        """Rows, and for each moving feature other rows. Every row turns up in each."""
        size = max(self._table.n_rows, _FEWEST_PROBED_ROWS, 2 * len(moving))
        rng = np.random.default_rng(seed)
        ring = np.tile(rng.permutation(size) % self._table.n_rows, 2)
        shifts = 1 + rng.choice(size - 1, len(moving), replace=False)
        return ring[:size], {k: ring[s : s + size] for k, s in zip(moving, shifts, strict=True)}

    def _probe(self, rows: Array, donors: dict[int, Array]) -> Table | None:
        sources = {j: each for k, each in donors.items() for j in self._features[k].positions}
        try:
            probed = as_table(self._encode(self._table.mix(rows, sources)))
        except LeanonError:
            return None
        return probed if probed.names == self.encoded.names and probed.n_rows == len(rows) else None

    def _row_by_row(self) -> bool:
        n = self._table.n_rows
        rows = np.random.default_rng(0).integers(n, size=min(n + 1, _CHECKED_ROWS))
        return all(
            _same(self._probe(some, {}), self.encoded.take(some)) for some in (rows, rows[:1])
        )

    def _reproducing(
        self, probed: Table | None, output: int, candidates: Feeders, donors: dict[int, Array]
    ) -> Feeders:
        if probed is None:
            return frozenset()
        own, seen = self.encoded.column(output).values, probed.column(output).values
        return frozenset(k for k in candidates if _alike(own[donors[k]], seen))

    def _named(self, name: Hashable, candidates: Feeders) -> Feeders:
        """The candidates whose column's name starts this output's name."""
        bare = f"{name}_".split("__", 1)
        return frozenset(
            k
            for k in candidates
            for column in self._features[k].columns
            if any(part.startswith(f"{column}_") for part in (f"{name}_", bare[-1]))
        )

    def _movers(self, mixed: dict[int, Feeders]) -> dict[int, Feeders]:
        """Shuffle one feature at a time. An output that none moves keeps all its candidates."""
        movers: dict[int, set[int]] = {output: set() for output in mixed}
        for k in frozenset().union(*set(mixed.values())):
            rows, donors = self._scramble(0, [k])
            probed = self._probe(rows, donors)
            for output in mixed:
                if k in mixed[output] and not self._reproducing(
                    probed, output, frozenset([k]), {k: rows}
                ):
                    movers[output].add(k)
        return {
            output: frozenset(ks) if len(ks) > 1 else mixed[output] for output, ks in movers.items()
        }


def _alike(a: Array, b: Array) -> bool:
    if a.dtype.kind == b.dtype.kind == "f":
        if np.array_equal(a, b, equal_nan=True):
            return True
        # A matrix product rounds by the size of its batch.
        scale = np.abs(a[np.isfinite(a)]).max(initial=0)
        return bool(np.allclose(a, b, 0, 16 * np.finfo(a.dtype).eps * scale, equal_nan=True))
    return bool(pd.Series(a, dtype=a.dtype).equals(pd.Series(b, dtype=b.dtype)))


def _same(a: Table | None, b: Table) -> bool:
    if a is None or a.is_sparse != b.is_sparse:
        return False
    if a.is_sparse and (a.native != b.native).nnz == 0 and a.native.nnz == b.native.nnz:
        return True
    columns = ((a.column(j), b.column(j)) for j in range(b.n_columns))
    return all(x.levels == y.levels and _alike(x.values, y.values) for x, y in columns)
