"""The independent units of a sample: its rows, or its `within` groups."""

import numpy as np

from leanon.arrays import Array
from leanon.estimates.estimate import Estimate

_FEWEST = 10
_FEW_CARRIERS = 5


class Units:
    def __init__(self, shares: Array, codes: Array | None) -> None:
        self.shares, self.codes = shares, codes
        totals = self._totals(shares)
        self.count = len(totals)
        self.dof = max(1.0, 1 / float(np.square(totals).sum()) - 1)
        self._title = "rows" if codes is None else "`within` groups"
        self.lack = f"they need {_FEWEST} {self._title} or more" if self.count < _FEWEST else ""

    def mean(self, values: Array) -> Array:
        """Over the last axis. A BLAS product would round by its count of threads."""
        return np.asarray((values * self.shares).sum(axis=-1))

    def estimate(self, value: float, pulls: Array, noise: float = 0.0) -> Estimate:
        """`pulls` add up to the estimate's error, and their squares hold `noise` once too often."""
        if self.lack:
            return Estimate(value, _lack=self.lack)
        totals = self._totals(pulls)
        largest = float(np.abs(totals).max())
        if not np.isfinite(largest):
            return Estimate(value, _lack="the score is undefined for some shuffles")
        if largest == 0:
            return Estimate(value, 0.0, self.dof)
        squares = np.square(totals / largest)
        total, n = float(squares.sum()), self.count
        # With one shuffle the noise is typically half of the total. Few rows can make it all.
        variance = max(total * largest**2 - noise, total * largest**2 / 4) * n / (n - 1)
        # Satterthwaite's rule: the fewer units make up the variance, the less sure it is.
        carriers = total**2 / float(np.square(squares).sum())
        dof = min(self.dof, 2 * carriers / max(1 - carriers / n, 1 / n))
        few = self._title if carriers < min(_FEW_CARRIERS, n / 5) else ""
        return Estimate(value, float(np.sqrt(variance)), dof, _few=few)

    def _totals(self, values: Array) -> Array:
        return values if self.codes is None else np.bincount(self.codes, values)
