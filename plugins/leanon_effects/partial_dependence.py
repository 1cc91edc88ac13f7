"""Partial dependence (Friedman, 2001): the mean prediction when all rows are given one value."""

from dataclasses import dataclass, replace

import numpy as np

import leanon
from leanon_effects.curves import Curve, CurveMethod, Totals, sum_over_rows
from leanon_effects.grid import Grid, listed
from leanon_effects.mixes import described, unseen_mixes
from leanon_effects.rows import Array, Rows

# Of the standard deviation of the predictions. A smaller curve misleads nobody.
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Means:
    """With w a row's weight and d its output less `mean`: the sums of w, w², w² d and w² d²."""

    mean: Array
    weight: float
    squared_weight: float
    first: Array
    second: Array
    single: Array | None = None
    """Single rows' curves, unless this is a sum of parts."""

    @classmethod
    def of(cls, curves: leanon.Curves, rows: Rows, grid: Grid, feature: leanon.Feature) -> "Means":
        mean, first, second, single = curves.means(feature, grid.donors[feature])
        weight, squares = float(rows.weights.sum()), float(np.square(rows.weights).sum())
        return cls(mean, weight, squares, first * weight**2, second * weight**2, single)

    def __add__(self, other: "Means") -> "Means":
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * other.weight / weight
        first, second = np.add(self._sums_about(mean), other._sums_about(mean))
        return Means(mean, weight, self.squared_weight + other.squared_weight, first, second)

    def curve(self) -> Curve:
        """The variance of a weighted mean, with Bessel's correction for the effective rows."""
        correction = max(self.weight**2 - self.squared_weight, self.weight**2 / 2)
        return Curve(self.mean, np.maximum(self.second, 0) / correction, self.single)

    def _sums_about(self, centre: Array) -> tuple[Array, Array]:
        gap = self.mean - centre
        first = self.first + gap * self.squared_weight
        return first, self.second + 2 * gap * self.first + gap**2 * self.squared_weight


@dataclass(frozen=True)
class PartialDependence(CurveMethod):
    """The mean prediction over all rows, with a feature set to each of its values."""

    name = "partial_dependence"
    heading = "Partial dependence"
    is_centred = False

    def estimate(
        self, job: leanon.Job, model: leanon.ScaledModel, grid: Grid
    ) -> tuple[dict[leanon.Feature, Curve], Totals[Means]]:
        totals = sum_over_rows(job, model, grid, Means.of)
        curves = {feature: means.curve() for feature, means in totals.by_feature.items()}
        deviation = np.sqrt(totals.predictions.variance.sum())
        sizes = {f: np.linalg.norm(np.ptp(curve.effect, axis=0)) for f, curve in curves.items()}
        leading = sorted(sizes, key=lambda feature: -sizes[feature])
        leading = [feature for feature in leading if sizes[feature] > _NEGLIGIBLE * deviation]
        used = [model.features[k] for k in model.used_features]
        if not (mixes := unseen_mixes(job, leading, used)):
            return curves, totals
        note = leanon.Note(
            f"Some curves rest on mixes of values that do not occur: {described(mixes)}.",
            leanon.Remedy("To stay near the rows that exist, pass ", ("method", "ale"), "."),
            code="unseen_mixes",
            meaning=f"The curves of {listed([feature.name for feature, *_ in mixes])} partly rest "
            "on combinations of values that never occur. Their sizes may not hold for real cases.",
            features=[feature.name for feature, *_ in mixes],
        )
        return curves, replace(totals, notes=[*totals.notes, note])
