"""Accumulated local effects (Apley and Zhu, 2020).

Each point of an axis but one is reached by a *step* from another point. A step's local effect is
the mean change in prediction between its two ends, over the step's own rows. For numbers a step
comes from the point before, and its rows lie between the two. A level, or the missing value, is
reached from the commonest level or the median, and its rows are those that have it. The curve adds
up the steps, and is centred on the rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import leanon
from leanon_effects.axis import Axis
from leanon_effects.curves import Curve, CurveMethod, Totals, sum_over_rows
from leanon_effects.distribution import as_numbers
from leanon_effects.grid import Grid
from leanon_effects.rows import Array, Rows


@dataclass(frozen=True)
class AccumulatedLocalEffects(CurveMethod):
    """The sum of the changes in prediction over small steps, each on the rows that are there."""

    name = "ale"
    heading = "Accumulated local effects"
    is_centred = True
    predictions_beside = 2

    def estimate(
        self, job: leanon.Job, model: leanon.ScaledModel, grid: Grid
    ) -> tuple[dict[leanon.Feature, Curve], Totals[Any]]:
        totals = sum_over_rows(job, model, grid, _step_sums)
        curves = {
            feature: _accumulated(grid.axes[feature], grid.shares[feature], sums, totals)
            for feature, sums in totals.by_feature.items()
        }
        return curves, totals


def _origins(axis: Axis, shares: Array) -> Array:
    """The point that each point's step comes from. The one without a step is its own."""
    present = shares[: max(axis.n_present, 1)]
    if axis.kind == "levels":
        return np.full(len(shares), present.round(12).argmax())
    origins = np.maximum(np.arange(len(shares)) - 1, 0)
    origins[axis.n_present :] = np.searchsorted(present.cumsum(), present.sum() / 2 * (1 - 1e-9))
    return origins


def _steps_of_rows(axis: Axis, table: leanon.Table) -> Array:
    """For each row the point that its step leads to, or -1 if it lies outside the axis."""
    values = axis.read(table)
    steps = axis.nearest(values)
    if axis.kind == "levels" or not axis.n_present:
        return steps
    numbers, edges = as_numbers(values, axis.kind), axis.numbers
    is_inside = (edges[0] <= numbers) & (numbers <= edges[-1]) & (len(edges) > 1)
    between = np.where(is_inside, np.maximum(np.searchsorted(edges, numbers), 1), -1)
    return np.where(np.isnan(numbers), steps, between)


def _step_sums(curves: leanon.Curves, rows: Rows, grid: Grid, feature: leanon.Feature) -> Array:
    """For each step the sums of 1, w, w², w d, w² d and w² d², of shape (6, points, outputs).

    w is a row's weight, and d the change in its prediction.
    """
    axis, donors = grid.axes[feature], grid.donors[feature]
    steps, origins = _steps_of_rows(axis, rows.table), _origins(axis, grid.shares[feature])
    before, after = curves.swapped(feature, donors[np.array([origins[steps], steps])])
    w, sums = rows.weights, np.empty((6, len(donors), before.shape[1]))
    for output, d in enumerate((after - before).T):
        for k, terms in enumerate([None, w, w**2, w * d, w**2 * d, (w * d) ** 2]):
            sums[k, :, output] = np.bincount(steps + 1, terms, len(donors) + 1)[1:]
    return sums


def _accumulated(axis: Axis, shares: Array, sums: Array, totals: Totals[Any]) -> Curve:
    origins = _origins(axis, shares)
    has_step = origins != np.arange(len(origins))
    if len(empty := np.flatnonzero(has_step & (sums[0, :, 0] == 0))):
        raise _no_rows(axis, int(empty[0]))
    means, variances = np.zeros((2, *sums.shape[1:]))
    count, weight, squared_weight, total, first, second = sums[:, has_step]
    means[has_step] = mean = total / weight
    squares = np.maximum(second - 2 * mean * first + mean**2 * squared_weight, 0)
    # One row shows no spread, so its square stands in, which is on average no smaller.
    correction = np.maximum(weight**2 - squared_weight, weight**2 / 2)
    variances[has_step] = np.where(count > 1, squares / correction, mean**2)

    # A point's effect is the sum of the steps on its way, less the mean of that over the rows.
    # `passing` is the share of the rows whose own way has a step. Steps have disjoint rows, so
    # their variances add, times (1 - passing)² on the way and passing² off it.
    weights = shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))
    order = np.flatnonzero(has_step)
    passing = weights.copy()
    for point in order[::-1]:
        passing[origins[point]] += passing[point]
    effect, variance = means.copy(), variances * (1 - 2 * passing[:, None])
    for point in order:
        effect[point] += effect[origins[point]]
        variance[point] += variance[origins[point]]
    effect -= weights @ effect
    variance += passing**2 @ variances
    # The shares that it is centred by are a sample's too.
    return Curve(effect, np.maximum(variance, 0) + weights @ effect**2 / totals.effective_rows)


def _no_rows(axis: Axis, point: int) -> leanon.InputError:
    points = axis.values.tolist()
    where = f"between {points[point - 1]} and {points[point]}"
    return leanon.InputError(
        f"Local effects need rows near each value, but no row has {axis.feature.name!r} "
        f"{where if point < axis.n_present else 'missing'}.",
        remedy=leanon.Remedy("Pass fewer ", ("values",), " for it, or none."),
    )
