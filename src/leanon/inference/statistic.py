"""The one statistic behind every interval: sums of powers of influence values.

To first order, an estimate's error is a sum of independent terms, one for each unit: its influence
value u. So the variance is estimated by the sum of u squared, and its degrees of freedom follow
from the sum of u to the fourth, and its skewness from the cubes. The units are rows, clusters or
`within` groups in memory, rows whose sums come from several partitions on Dask, and the groups of
a jackknife.
"""

import math
from dataclasses import dataclass

import numpy as np

from leanon.data.types import Array
from leanon.inference.estimate import Estimate
from leanon.inference.reductions import inner, largest_size

FEWEST_UNITS = 10


@dataclass(frozen=True)
class InfluenceSums:
    """The sums over some units. Those of disjoint sets of units add, so parts can be merged.

    The powers are of u / `scale`, since fourth powers of u itself can leave the range of floats.
    """

    count: int
    squares: float
    cubes: float
    fourth_powers: float
    scale: float = 1.0

    @classmethod
    def of(cls, influences: Array) -> "InfluenceSums":
        scale = largest_size(influences) or 1.0
        squares = influences / scale
        np.square(squares, out=squares)
        sums = float(squares.sum()), inner(influences, squares) / scale, inner(squares, squares)
        return cls(len(influences), *sums, scale)

    def __add__(self, other: "InfluenceSums") -> "InfluenceSums":
        parts = [each for each in (self, other) if each.squares] or [self]
        scale = max(each.scale for each in parts)
        squares = sum(each.squares * (each.scale / scale) ** 2 for each in parts)
        cubes = sum(each.cubes * (each.scale / scale) ** 3 for each in parts)
        fourth_powers = sum(each.fourth_powers * (each.scale / scale) ** 4 for each in parts)
        return InfluenceSums(self.count + other.count, squares, cubes, fourth_powers, scale)

    def std_error(self, counted_twice: float = 0.0) -> float:
        """`counted_twice` is variance that the squares hold once too often; see `PairSums`.

        With one shuffle that is typically half of the squares, and by chance it can exceed them,
        so a quarter of the squares is kept. n / (n - 1) is Bessel's correction for the centring.
        """
        excess = counted_twice / self.scale / self.scale
        variance = max(self.squares - excess, self.squares / 4) * self.count / (self.count - 1)
        return math.sqrt(variance) * self.scale

    def estimate(
        self, value: float, most_dof: float, counted_twice: float = 0.0, unit_name: str = "rows"
    ) -> Estimate:
        return self._unsealed(value, most_dof, counted_twice, unit_name)._with()

    def _unsealed(
        self, value: float, most_dof: float, counted_twice: float, unit_name: str
    ) -> Estimate:
        if self.count < FEWEST_UNITS:
            return Estimate(value, _no_interval=too_few(unit_name))
        if not np.isfinite(self.squares):
            return Estimate(value, _no_interval="the score is undefined for some shuffles")
        if self.squares == 0:
            return Estimate(value, 0.0, most_dof, _n_units=self.count)
        # Satterthwaite's rule is dof = 2 V**2 / var(V). For V = sum(u**2), var(V) is estimated by
        # sum(u**4) - V**2 / n. With m = V**2 / sum(u**4) effective units, dof = 2 m / (1 - m / n).
        effective: float = self.count
        if self.fourth_powers > 0:  # rounding in merged sums must not take it outside 1 to n
            effective = min(max(self.squares**2 / self.fourth_powers, 1.0), self.count)
        dof = 2 * effective / max(1 - effective / self.count, 1 / self.count)
        return Estimate(
            value,
            self.std_error(counted_twice),
            min(most_dof, dof),
            _n_units=self.count,
            _effective_units=effective,
            _unit_name=unit_name,
            _skew=min(max(self.cubes / self.squares**1.5, -1.0), 1.0),
        )


def too_few(unit_name: str) -> str:
    return f"they need {FEWEST_UNITS} {unit_name} or more"


def effective_dof(squared_shares: float) -> float:
    """Kish's effective sample size, less one, from the sum of the units' squared shares."""
    return max(1.0, 1 / squared_shares - 1)
