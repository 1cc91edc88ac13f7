"""The error of a score whose rows have no known influence, by a jackknife over a few lots."""

from functools import cached_property

import numpy as np

from leanon.arrays import Array
from leanon.errors import LeanonError, cause
from leanon.estimates.estimate import Estimate
from leanon.estimates.units import Units
from leanon.scoring.trials import Trial

_LOTS = 10
# From here on a lot alone is enough to score, which costs a fraction of scoring all the others.
_LARGE_LOT = 200


class Jackknife:
    """Deals the units into lots, and sees how far the pairs that touch each lot pull the drop."""

    def __init__(self, units: Units, own: Trial, rng: np.random.Generator) -> None:
        self._units, self._own = units, own
        lots = rng.permutation(units.count) % _LOTS
        self._lots = lots if units.codes is None else lots[units.codes]

    def estimate(self, other: Trial, donors: Array | None, repeats: Array) -> Estimate:
        """`other` has the first of the `repeats`. Without `donors`, rows stand for themselves."""
        value, count = float(repeats.mean()), len(other.scores)
        if self._units.lack:
            return Estimate(value, _lack=self._units.lack)
        givers = self._lots[None] if donors is None else self._lots[donors]
        try:
            variance = float(np.var(self._pulls(other, givers), ddof=1)) * _LOTS
        except LeanonError as error:
            failure = cause(error.__cause__) if error.__cause__ else "it gave no finite score"
            return Estimate(value, _lack=f"the scorer fails on a part of the rows ({failure})")
        noise = float(repeats.var(ddof=1)) if len(repeats) > 1 else 0.0
        # A pair across two lots is in the pulls of both. And the later shuffles took noise away.
        excess = noise / count * (1 + (givers != self._lots).mean()) - noise / len(repeats)
        std_error = np.sqrt(max(variance - excess, variance / 2))
        return Estimate(value, float(std_error), min(_LOTS - 1.0, self._units.dof))

    def _pulls(self, other: Trial, givers: Array) -> Array:
        if self._power is not None and self._units.count >= _LOTS * _LARGE_LOT:
            try:
                return self._pulls_by(other, givers, alone=True)
            except LeanonError:  # as when a lot lacks a rare class
                pass
        return self._pulls_by(other, givers, alone=False)

    def _pulls_by(self, other: Trial, givers: Array, *, alone: bool) -> Array:
        drops, shares = np.empty((2, _LOTS))
        for lot in range(_LOTS):
            kept = ((self._lots == lot) | (givers == lot)) == alone
            versions, rows = np.nonzero(kept)
            shares[lot] = self._units.mean(kept).mean()
            if self._power is None:
                each = [
                    self._drop(other, versions[versions == k], rows[versions == k])
                    for k in set(versions)
                ]
                drops[lot] = np.mean(each)
            else:
                drops[lot] = (
                    self._drop(other, versions, rows) / (shares[lot] * len(kept)) ** self._power
                )
        return np.asarray(shares * (drops - drops.mean()))

    def _drop(self, other: Trial, versions: Array, rows: Array) -> float:
        return self._own.rescore(np.zeros_like(rows), rows) - other.rescore(versions, rows)

    @cached_property
    def _power(self) -> int | None:
        """0 for a score like a mean and 1 for one like a sum, whose shuffles can be pooled."""
        twice = np.tile(np.arange(len(self._lots)), 2)
        score = self._own.rescore(np.zeros_like(twice), twice)
        return next(
            (k for k in (0, 1) if np.isclose(score, self._own.scores[0] * 2**k, 1e-6, 0)), None
        )
