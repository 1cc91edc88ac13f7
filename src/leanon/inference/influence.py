"""From the rows' influence values to an estimate, over the sample's independent units."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from leanon.data.buckets import N_BUCKETS, bucket_of
from leanon.data.types import Array
from leanon.inference.estimate import Estimate
from leanon.inference.serial import is_serial
from leanon.inference.statistic import InfluenceSums, effective_dof


class Units:
    """The independent units of a sample: its rows, or the sets of them that `codes` numbers.

    `shares` are the rows' weights, which sum to 1. `first` is the position of the first row in a
    larger table, and `n_codes` the count of that table's codes.
    """

    def __init__(
        self,
        shares: Array,
        codes: Array | None,
        class_weights: Array | None = None,
        name: str = "rows",
        first: int = 0,
        n_codes: int = 0,
    ) -> None:
        self.codes, self.class_weights, self.name = codes, class_weights, name
        self.size = len(shares) if codes is None else max(n_codes, int(codes.max()) + 1)
        """The count of the codes, of which some may have no row."""
        self.all_shares, self._is_segment = shares, False
        self.buckets = bucket_of(np.arange(self.size) + (first if codes is None else 0))
        self._weigh(shares)

    def of_segment(self, rows: Array) -> "Units":
        """The same units, for a mean over some rows only. All may still be donors."""
        units, shares = copy.copy(self), np.zeros(len(self.shares))
        shares[rows] = self.shares[rows] / self.shares[rows].sum()
        units._weigh(shares)
        units._is_segment = True
        return units

    @cached_property
    def signs(self) -> Array:
        """A fixed, random 1 or -1 for each row as a receiver, and another as a donor."""
        bits = np.random.default_rng(0).integers(2, size=(len(self.shares), 2), dtype=np.int8)
        return np.ascontiguousarray(1 - 2 * bits.T)

    def mean(self, values: Array) -> Array:
        """Over the last axis. A BLAS product would round by its count of threads."""
        return np.asarray((values * self.shares).sum(axis=-1))

    def estimate(
        self,
        value: float,
        influences: Array,
        counted_twice: float = 0.0,
        noise: Array | None = None,
        in_order: Array | None = None,
    ) -> Estimate:
        """`influences` has each row's first-order term in the error of `value`.

        `noise` has random terms whose variances add up to `counted_twice`; see `PairSums`.
        `in_order` has the terms whose neighbours are compared, if those are not the influences.
        """
        if self.class_weights is not None:
            # The score is a ratio whose divisor is the mean class weight. By the delta method,
            # a row's effect on that divisor is part of its influence.
            influences = influences - value * self.all_shares * (self.class_weights - 1)
        by_unit = self.by_unit(influences)
        sums = replace(InfluenceSums.of(by_unit), count=self.count)
        lines = [by_unit] if noise is None else [by_unit, self.by_unit(noise)]
        return sums.estimate(value, self.dof, counted_twice, self.name)._with(
            _buckets=np.array([np.bincount(self.buckets, each, N_BUCKETS) for each in lines]),
            _is_serial=not self._is_segment
            and is_serial(by_unit if in_order is None else in_order),
        )

    def by_unit(self, values: Array) -> Array:
        return values if self.codes is None else np.bincount(self.codes, values, self.size)

    def _weigh(self, shares: Array) -> None:
        self.shares, totals = shares, self.by_unit(shares)
        self.count = int(np.count_nonzero(totals))
        self.dof = effective_dof(float(np.square(totals).sum()))


def estimate_from_buckets(value: float, buckets: Array, unit_name: str) -> Estimate:
    """With each bucket that holds something as a unit."""
    influences = buckets[0][buckets[0] != 0]
    if not len(influences):
        return Estimate(value, 0.0)._with()
    counted_twice = float(np.square(buckets[1:]).sum())
    sums = InfluenceSums.of(influences)
    return sums.estimate(value, max(1, len(influences) - 1), counted_twice, unit_name)
