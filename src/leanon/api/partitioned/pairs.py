"""Exact importance as a map-reduce, with no shuffle between partitions.

One pass finds, for each feature, a donor for each value that the model can tell apart, with that
value's share of the table. A second gives each partition those few donors.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb

import numpy as np
import pandas as pd

from leanon.api.partitioned.census import Census
from leanon.api.partitioned.partitions import Packing, Partitions, shared
from leanon.arrays import Array
from leanon.bench import Bench
from leanon.data.column import first_rows
from leanon.data.features import Feature
from leanon.data.rows import Rows
from leanon.data.table import as_table
from leanon.engines.engine import Engine
from leanon.estimates.estimate import Estimate
from leanon.estimates.units import from_sums
from leanon.request import Request

MOST_DONORS = 100_000
# Each partition is joined by some random rows with no share, so that however small or sorted it
# is, the self-check sees the model's whole range, and y has every class.
_WITNESSES = 200
_POWERS = [(power, k) for power in (2, 4) for k in range(power + 1)]


@dataclass(frozen=True)
class _Donors:
    """Each feature has its own columns, so the donors of all fit in the same few packed rows."""

    frame: pd.DataFrame
    shares: dict[Hashable, Array]


@dataclass(frozen=True)
class _Sums:
    loss: float
    by_donor: dict[Hashable, Array]
    """For each donor, the rise that it causes. Then, over the rows with its value, the sums of
    share * rise received, and of share**power * rise**k for each of `_POWERS`."""


def over_all_pairs(
    partitions: Partitions, census: Census, bench: Bench, engines: dict[Feature, str], cheap: bool
) -> tuple[dict[Hashable, Estimate], float]:
    """The estimates of the features that allow it, or that are also `cheap`, and the baseline.

    `bench` is on the census's sample, and `engines` are those that answer there.
    """
    sample = census.sample
    assert bench.scorer.loss is not None
    is_witness = np.arange(len(sample)) < _WITNESSES
    if bench.target.classes:
        for labels in bench.target.truth(np.asarray(bench.rows.y)).T:
            is_witness[first_rows(labels)] = True
    worker = _Worker(
        replace(bench.request, rows=None),
        partitions.packing,
        sample[is_witness].drop(columns="lot"),
        census.weight,
        engines,
        census.count if cheap else None,
    )
    counted = partitions.counted()
    donors = counted.reduce(worker.donors_in, worker.thinned)
    sums = counted.reduce(lambda frame, _: worker.sums(frame, donors), _added)
    dof = max(1.0, census.weight**2 / census.squared_weight - 1)
    found = {name: _estimate(each, census.count, dof) for name, each in sums.by_donor.items()}
    return found, bench.scorer.loss.best - sums.loss


@dataclass(frozen=True)
class _Worker:
    request: Request
    packing: Packing
    witnesses: pd.DataFrame
    weight: float
    engines: dict[Feature, str]
    """Values that one engine takes as equal may differ to the other, so none may change."""
    cheap_for: int | None

    def donors_in(self, frame: pd.DataFrame, _: int) -> _Donors:
        shares = frame["weight"].to_numpy() / self.weight
        return self.thinned([_Donors(frame, {feature.name: shares for feature in self.engines})])

    def thinned(self, parts: Sequence[_Donors]) -> _Donors:
        """One donor for each code."""
        frame, bench = self._bench([part.frame for part in parts])
        rows: dict[Feature, Array] = {}
        shares: dict[Hashable, Array] = {}
        for feature, engine, columns in self._routes(bench, parts):
            if self.cheap_for and not engine.pairs_are_cheap(columns, self.cheap_for):
                continue
            given = np.concatenate([_padded(p.shares[feature.name], len(p.frame)) for p in parts])
            givers = np.flatnonzero(given)
            codes = np.unique(engine.codes(columns)[givers], return_inverse=True)[1]
            if codes.max() < MOST_DONORS:
                rows[feature] = givers[first_rows(codes)]
                shares[feature.name] = np.bincount(codes, given[givers])
        size = max(map(len, rows.values()), default=1)
        sources = {
            self.packing.position(column): np.resize(each, size)
            for feature, each in rows.items()
            for column in feature.columns
        }
        return _Donors(as_table(frame).mix(np.zeros(size, np.intp), sources), shares)

    def sums(self, frame: pd.DataFrame, donors: _Donors) -> _Sums:
        joined, bench = self._bench([frame, donors.frame])
        n, p, scorer = len(frame), frame["weight"].to_numpy() / self.weight, bench.scorer
        assert scorer.response is not None
        by_donor = {}
        for feature, engine, columns in self._routes(bench, [donors]):
            given, codes = donors.shares[feature.name], engine.codes(columns)
            roles = _padded(p, len(joined)), _padded(np.append(np.zeros(n), given), len(joined))
            receiver, donor = engine.pair_means(scorer, columns, *roles)
            places = slice(n, n + len(given))
            own, rises = pd.Index(codes[places]).get_indexer(codes[:n]), receiver[:n]
            terms = [p * rises, *(p**power * rises**k for power, k in _POWERS)]
            totals = (np.bincount(own, term, len(given)) for term in terms)
            by_donor[feature.name] = np.stack([donor[places], *totals])
        losses = scorer.losses(bench.router.untouched(scorer.response)[:n], np.arange(n))
        return _Sums(float((p * losses).sum()), by_donor)

    def _bench(self, frames: list[pd.DataFrame]) -> tuple[pd.DataFrame, Bench]:
        frame = pd.concat([*frames, self.witnesses], ignore_index=True)
        rows = Rows(self.packing.table(frame), self.packing.y(frame))
        return frame, Bench(replace(self.request, rows=rows))

    def _routes(
        self, bench: Bench, parts: Sequence[_Donors]
    ) -> Iterator[tuple[Feature, Engine, Sequence[int]]]:
        for feature, name in self.engines.items():
            if all(feature.name in part.shares for part in parts):
                engine, columns, _ = bench.route_losses(feature)
                if engine.name == name:
                    yield feature, engine, columns


def _padded(values: Array, size: int) -> Array:
    return np.append(values, np.zeros(size - len(values)))


def _added(parts: Sequence[_Sums]) -> _Sums:
    by_donor = {name: np.sum(each, axis=0) for name, each in shared([p.by_donor for p in parts])}
    return _Sums(sum(part.loss for part in parts), by_donor)


def _estimate(sums: Array, count: int, dof: float) -> Estimate:
    """A row pulls by share * (rise received + rise caused - 2 * value). Expand that binomial."""
    value = float(sums[1].sum())
    shift, totals = sums[0] - 2 * value, {2: 0.0, 4: 0.0}
    for (power, k), moments in zip(_POWERS, sums[2:], strict=True):
        totals[power] += comb(power, k) * float((moments * shift ** (power - k)).sum())
    return from_sums(value, max(totals[2], 0.0), max(totals[4], 0.0), count, dof)
