"""What the methods behind `leanon.effects` share: their options, and all but the estimate."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

import leanon
from leanon_effects.distribution import Levels
from leanon_effects.grid import (
    Grid,
    feature_named,
    features_with_axes,
    holds_arrays,
    listed,
    make_grid,
)
from leanon_effects.rows import Array, Rows, Spread, count_rows, summed

Sums = TypeVar("Sums")

_MOST_LEVELS, _FEWEST_ROWS = 1000, 10
_FEW_POINTS, _FEW_LEVELS = 12, 20


class Curve(NamedTuple):
    """One feature's."""

    effect: Array
    """Of shape (points, outputs), as is `variance`."""
    variance: Array
    single: Array | None = None
    """The curves of the rows in `Curves.sample`, if they are known: (points, rows, outputs)."""


@dataclass(frozen=True)
class Totals(Generic[Sums]):
    """What one pass over the rows gives. Weights are relative to the mean in the job's table."""

    by_feature: dict[leanon.Feature, Sums]
    predictions: Spread
    squared_weight: float
    scale: str
    notes: list[leanon.Note]

    @property
    def effective_rows(self) -> float:
        """Kish's count of rows of equal weight."""
        return self.predictions.weight**2 / self.squared_weight


def check_scale(scale: object) -> None:
    if scale not in ("margin", "response"):
        raise leanon.InputError(f"scale must be 'margin' or 'response', not {scale!r}.")


def check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise leanon.InputError(f"{name} must be a whole number from {least}, not {value!r}.")


def sum_over_rows(
    job: leanon.Job,
    model: leanon.ScaledModel,
    grid: Grid,
    sums_of: Callable[[leanon.Curves, Rows, Grid, leanon.Feature], Sums],
) -> Totals[Sums]:
    """One pass, in which each part's curves give each feature's sums."""
    unit = float(Rows.of(job).weights.mean())

    def on_part(rows: Rows) -> tuple[Any, ...]:
        curves = model.curves(rows.table, rows.given_weights, grid.table, rows.offset)
        features = list(grid.axes)
        scaled = Rows(rows.table, rows.weights / unit)
        spread = Spread.of(curves.own.T, scaled.weights)
        found = curves.map(partial(sums_of, curves, scaled, grid), features)
        squares = float(np.square(scaled.weights).sum())
        said = frozenset([curves.scale]), frozenset(curves.notes)
        return dict(zip(features, found, strict=True)), spread, squares, *said

    by_feature, spread, squares, scales, notes = summed(job, on_part, with_offset=True)
    if len(scales) > 1:
        raise leanon.ModelError(
            "The model's margin can be seen in some partitions, but not in all.",
            remedy=leanon.Remedy("Pass ", ("scale", "response"), "."),
        )
    return Totals(by_feature, spread, squares, min(scales), sorted(notes))


@dataclass(frozen=True)
class CurveMethod(leanon.Method):
    """A subclass estimates the curves."""

    needs = frozenset({"rows"})
    returns = leanon.Effects
    uses = frozenset({"sample_weight", "offset"})
    runs_on_partitions = True
    judges_correlation = True

    heading: ClassVar[str]
    is_centred: ClassVar[bool]
    predictions_beside: ClassVar[int] = 0
    """The most that it takes for a row and a feature, beside one for each point."""

    scale: str = "response"
    """"response" or "margin"."""
    values: Mapping[Hashable, Any] | None = None
    """From a feature's name to the points of its axis."""
    max_points: int = 100
    """The most points on an axis of numbers or dates, without the one for missing values."""
    max_predictions: int | None = None
    """Where the model itself must answer, fewer points and a sample of the rows keep to this."""

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_count("max_points", self.max_points, 2)
        if self.max_predictions is not None:
            check_count("max_predictions", self.max_predictions, 1)
        if not (self.values is None or isinstance(self.values, Mapping)):
            raise leanon.InputError(
                "values must be a dict from a feature's name to its points, such as "
                f"{{'income': [50, 100]}}, not {self.values!r:.60}."
            )

    def estimate(
        self, job: leanon.Job, model: leanon.ScaledModel, grid: Grid
    ) -> tuple[dict[leanon.Feature, Curve], Totals[Any]]:
        raise NotImplementedError

    def compute(self, job: leanon.Job) -> leanon.Effects:
        features = features_with_axes(job, job.features)
        notes = self._check_features(job, features)
        model = job.model.on_scale(self.scale)
        job, grid, on_sample = self._within_budget(job, model, features)
        curves, totals = self.estimate(job, model, grid)
        n_rows = count_rows(job)
        has_intervals = 1.0
        if n_rows < _FEWEST_ROWS or totals.effective_rows < 2:
            reason = "one row has most of the weight"
            if n_rows < _FEWEST_ROWS:
                reason = f"they need {_FEWEST_ROWS} rows or more"
            has_intervals = np.nan
            notes.append(
                leanon.Note(f"There are no intervals, since {reason}.", code="no_interval")
            )
        if totals.scale != model.scale:
            model = job.model.on_scale(totals.scale)
        chosen = leanon.Curves.sample(job.n_rows)
        single: dict[leanon.Feature, Any] = {
            feature: curve.single for feature, curve in curves.items()
        }
        if job.partitions is not None or any(each is None for each in single.values()):
            sample = Rows.of(job, with_offset=True).take(chosen)
            single = _single_curves(model, sample, grid.with_own_table(job.table))
        return leanon.Effects(
            values={f.name: axis.values for f, axis in grid.axes.items()},
            effects={f.name: curve.effect for f, curve in curves.items()},
            errors={f.name: np.sqrt(c.variance) * has_intervals for f, c in curves.items()},
            shares={f.name: shares for f, shares in grid.shares.items()},
            row_curves={f.name: np.swapaxes(each, 0, 1) for f, each in single.items()},
            row_labels=job.row_labels[chosen],
            means=totals.predictions.mean,
            deviations=np.sqrt(totals.predictions.variance),
            dof=max(1.0, totals.effective_rows - 1),
            feature_groups={f.name: list(f.columns) for f in features},
            outputs=model.outputs,
            task=model.task,
            scale=totals.scale,
            method=self.name,
            is_centred=self.is_centred,
            title=f"{self.heading} on {n_rows:,} rows",
            exact=model.is_repeatable and not on_sample,
            n_rows=n_rows,
            notes=(*totals.notes, *notes, *on_sample, *grid.notes),
        )

    def _within_budget(
        self, job: leanon.Job, model: leanon.ScaledModel, features: Mapping[leanon.Feature, Levels]
    ) -> tuple[leanon.Job, Grid, list[leanon.Note]]:
        """The job and the grid to use, and a note if that job has only a sample of the rows."""
        values, n_rows = self.values or {}, job.n_rows
        grid = make_grid(job, features, self.max_points, _MOST_LEVELS, values)
        if self.max_predictions is None:
            return job, grid, []
        if job.partitions is not None:
            raise leanon.InputError("A Dask X does not take max_predictions. Pass fewer rows.")
        predicted = [feature for feature in features if model.predicts_curve(feature)]

        def rows_that_fit(grid: Grid) -> int:
            each = 1 + sum(len(grid.donors[f]) + self.predictions_beside for f in predicted)
            return (self.max_predictions or 0) // each

        if not predicted or rows_that_fit(grid) >= n_rows:
            return job, grid, []
        grid = make_grid(job, features, min(self.max_points, _FEW_POINTS), _FEW_LEVELS, values)
        if (size := rows_that_fit(grid)) >= n_rows:
            return job, grid, []
        if size < _FEWEST_ROWS:
            raise leanon.InputError(
                f"{self.max_predictions:,} predictions are too few for the curves of "
                f"{len(predicted):,} features.",
                remedy=leanon.Remedy("Allow more, or choose fewer ", ("features",), "."),
            )
        note = leanon.Note(
            f"To keep to {self.max_predictions:,} predictions, the curves are on a sample of "
            f"{size:,} of the {n_rows:,} rows.",
            code="sample_only",
            meaning=f"The curves come from a sample of {size:,} of the {n_rows:,} rows, so they "
            "are approximate.",
        )
        rows = np.sort(job.rng().choice(n_rows, size, replace=False))
        return job.subset(rows), grid.with_own_table(job.table), [note]

    def _check_features(
        self, job: leanon.Job, features: Mapping[leanon.Feature, Levels]
    ) -> list[leanon.Note]:
        """A note on those without an axis."""
        given = [feature_named(job, name, "values") for name in self.values or {}]
        arrays = [feature.name for feature in job.features if holds_arrays(job, feature)]
        notes = [_note_on_arrays(arrays)] if arrays else []
        if len(arrays) == len(job.features) or any(feature.name in arrays for feature in given):
            raise leanon.InputError(notes[0])
        names = [f.name for f in job.features if f not in features and f.name not in arrays]
        finding = (
            f"There is no curve for {listed(names)}: a group of unrelated columns has no axis."
        )
        remedy = leanon.Remedy("Leave it out of ", ("feature_groups",), " to see each column's.")
        if any(feature.name in names for feature in given):
            raise leanon.InputError(finding, remedy=remedy)
        if names:
            notes.append(leanon.Note(finding, remedy, code="no_axis", features=names))
        return notes


def _note_on_arrays(names: list[Hashable]) -> leanon.Note:
    return leanon.Note(
        f"There is no curve for {listed(names)}: an array in each row has no axis to draw it on.",
        "Use importance or contributions for such a feature.",
        code="no_axis",
        features=names,
    )


def _single_curves(model: leanon.ScaledModel, rows: Rows, grid: Grid) -> dict[leanon.Feature, Any]:
    curves = model.curves(rows.table, None, grid.table, rows.offset)
    return {feature: curves.means(feature, donors)[-1] for feature, donors in grid.donors.items()}
