"""One feature's importance and its standard error. docs/permutation.md derives the formulas."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

import leanon
from leanon_permutation.donors import Array, Blocks

_DONORS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float = np.nan
    repeats: Array = field(default_factory=lambda: np.empty(0))


class Estimator:
    """The units of the error are rows, or with `within` its blocks."""

    def __init__(self, job: leanon.Job) -> None:
        self._job, self._units = job, job.within
        weights = np.ones(job.n_rows) if job.sample_weight is None else job.sample_weight
        self._shares = weights / weights.sum()
        unit_shares = self._by_unit(self._shares)
        self.n_units = len(unit_shares)
        self.dof = max(1.0, 1 / float(unit_shares @ unit_shares) - 1)

    def over_all_pairs(self, feature: leanon.Feature) -> Estimate:
        receiver, donor = self._job.pair_means(feature)
        value = float(self._shares @ receiver)
        return Estimate(value, self._variance(self._shares * (receiver + donor - 2 * value)))

    def over_pairs_within(self, feature: leanon.Feature, blocks: Blocks) -> Estimate:
        receiver = np.zeros(self._job.n_rows)
        for steps in range(1, blocks.largest):
            donors, shares = blocks.turn(steps)
            receiver += shares * self._job.loss_rises(feature, donors)
        value = float(self._shares @ receiver)
        return Estimate(value, self._variance(self._shares * (receiver - value)))

    def over_shuffles(
        self, feature: leanon.Feature, draw: Callable[[np.random.Generator], Array], count: int
    ) -> Estimate:
        job, p, n = self._job, self._shares, self._job.n_rows
        batches = self._batches(job.rng(feature), draw, count)
        if not job.row_wise:
            drops = np.concatenate([job.score_drops(feature, donors) for donors in batches])
            return Estimate(float(drops.mean()), repeats=drops)
        repeats, (received, squares, given, gifts) = [], np.zeros((4, n))
        for donors in batches:
            for each, rises in zip(donors, job.loss_rises(feature, donors), strict=True):
                repeats.append(p @ rises)
                received += rises / count
                squares += rises**2 / count
                given += np.bincount(each, p * rises, n) / count
                gifts += np.bincount(each, p, n) / count
        value = float(np.mean(repeats))
        as_receiver = p * (received - value)
        if self._units is not None:  # donors never leave their block, so it holds their part too
            return Estimate(value, self._variance(as_receiver), np.array(repeats))
        # Each pair's own noise is in both its receiver's and its donor's part. Take it out once.
        noise = float(p**2 @ (squares - 2 * value * received + value**2)) / count
        variance = self._variance(as_receiver + given - value * gifts) - noise * n / (n - 1)
        # Few rows can push that below zero. The receivers' part alone is about half of the whole.
        return Estimate(value, max(variance, self._variance(as_receiver) / 4), np.array(repeats))

    def _batches(
        self, rng: np.random.Generator, draw: Callable[[np.random.Generator], Array], count: int
    ) -> Iterator[Array]:
        size = max(1, _DONORS_AT_ONCE // self._job.n_rows)
        for done in range(0, count, size):
            yield np.stack([draw(rng) for _ in range(min(size, count - done))])

    def _by_unit(self, values: Array) -> Array:
        return values if self._units is None else np.bincount(self._units, values)

    def _variance(self, influences: Array) -> float:
        totals = self._by_unit(influences)
        return float(np.square(totals).sum()) * self.n_units / max(1, self.n_units - 1)
