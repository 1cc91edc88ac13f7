"""`Contributions`: what each feature adds to each row's prediction."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from leanon.data.types import Array
from leanon.errors import InputError, unknown
from leanon.render.figures import figure_text, number_style
from leanon.render.value_axis import as_numbers, quantity
from leanon.results.answer import Answer
from leanon.results.feature_values import feature_values
from leanon.results.outputs import is_count, labels, output_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIRECTIONS = ("both", "up", "down")
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Contributions(Answer):
    """What each feature adds to each row's prediction, beside the background's mean.

    With all features, `base` and a row's values add up to its `prediction`.

    Parameters
    ----------
    values : ndarray of shape (rows, features, outputs)
        The Shapley values.
    errors : ndarray or None
        Their standard errors, if they were sampled.
    base_values : ndarray of shape (outputs,)
        The mean prediction over the background.
    predictions : ndarray of shape (rows, outputs)
        Each row's own.
    rows : pandas.DataFrame
        The explained rows, with the index of X.
    feature_groups : dict
        From each feature's name to its columns.
    levels : dict
        For each one-hot block, the level of each of its columns.
    outputs : tuple
        The class or target of each output. A regressor's only one is None.
    task : {"regression", "classification"}
        The model's.
    scale : {"margin", "response"}
        That of all the numbers.
    exact : bool
        Whether nothing was sampled.
    n_background : int
        The count of the background's rows.
    """

    kind = "leanon.contributions"
    shows_rows = True

    values: Array
    errors: Array | None
    base_values: Array
    predictions: Array
    rows: pd.DataFrame
    feature_groups: Mapping[Hashable, Sequence[Hashable]]
    levels: Mapping[Hashable, Sequence[str]] = field(default_factory=dict)
    outputs: tuple[Hashable, ...]
    task: str
    scale: str
    exact: bool
    n_background: int

    @property
    def base(self) -> float | pd.Series:
        """The mean prediction over the background. With several outputs, a Series by output."""
        if len(self.outputs) == 1:
            return float(self.base_values[0])
        return pd.Series(self.base_values, labels(self.outputs), name="base", copy=True)

    @property
    def prediction(self) -> pd.Series | pd.DataFrame:
        """Each row's prediction. With several outputs, a frame with a column for each."""
        if len(self.outputs) == 1:
            return pd.Series(self.predictions[:, 0], self.rows.index, name="prediction", copy=True)
        return pd.DataFrame(self.predictions, self.rows.index, labels(self.outputs), copy=True)

    @property
    def std_error(self) -> pd.DataFrame | None:
        """Like `to_frame()` if values were sampled, else None. Of several outputs, index by one."""
        if self.errors is None:
            return None
        frames = [self._frame(self.errors, k) for k in range(len(self.outputs))]
        if len(frames) == 1:
            return frames[0]
        return pd.concat(frames, axis=1, keys=labels(self.outputs))

    @property
    def title(self) -> str:
        """The heading of its text and its page."""
        count, how = len(self.rows), "exact" if self.exact else "sampled"
        return f"Contributions ({how}) to {count:,} {'row' if count == 1 else 'rows'}"

    @property
    def description(self) -> str:
        """A sentence on the scale and the background."""
        text = (
            f"Shapley values of {self._quantity()}, against {self.n_background:,} background rows."
        )
        if len(self.outputs) > 1:
            return f"{text} The table has their mean size for each output."
        if len(self.rows) > 1:
            return f"{text} Its mean there is {_texts(self.base_values[0])[0]}."
        base, own = _texts(self.base_values[0], self.predictions[0, 0])
        return f"{text} Its mean there is {base}, and this row has {own}."

    def to_frame(self, output: Hashable = None) -> pd.DataFrame:
        """Give the values as a table.

        Parameters
        ----------
        output : hashable, optional
            One of `outputs`. With several, one must be named.

        Returns
        -------
        pandas.DataFrame
            Rows by features, with the index of X.
        """
        return self._frame(self.values, output_position(self.outputs, output))

    def summary(self) -> pd.DataFrame:
        """Rank the features.

        Returns
        -------
        pandas.DataFrame
            By feature, the mean absolute contribution, and the lowest and the highest. For one row,
            its value and its contribution. For several outputs, the mean absolute one of each.
        """
        by_feature = self.values.transpose(1, 0, 2)
        sizes = np.array([np.abs(each, order="C").mean(axis=0) for each in by_feature])
        frame = self._ranking(sizes, self.values[:, :, 0])
        if len(self.rows) > 1 or len(self.outputs) > 1:
            return frame
        own = [self._own_values(name).tolist()[0] for name in frame.index]
        frame = frame[["lowest"]].set_axis(["contribution"], axis=1)
        frame.insert(0, "value", pd.array(own, object))
        return frame if self.std_error is None else frame.assign(std_error=self.std_error.iloc[0])

    def reasons(
        self, top: int | None = 4, direction: str = "both", *, output: Hashable = None
    ) -> pd.DataFrame:
        """List each row's largest contributions, with its own values.

        Parameters
        ----------
        top : int or None, default 4
            The most reasons for a row. None gives all. A contribution of 0 is no reason.
        direction : {"both", "up", "down"}, default "both"
            "up" keeps those that raise the prediction, and "down" those that lower it.
        output : hashable, optional
            One of `outputs`. With several, one must be named.

        Returns
        -------
        pandas.DataFrame
            The columns `row` (the label in the index of X), `rank` (from 1), `feature`, `value`
            (for a one-hot block its level) and `contribution`.
        """
        values = self.values[:, :, output_position(self.outputs, output)]
        rows, ranks, features = _largest(values, top, direction)
        names, own = labels(self.feature_groups), np.empty(len(rows), object)
        for k, places in pd.Series(features).groupby(features).indices.items():
            own[places] = self._own_values(names[k], rows[places]).to_numpy(object)
        columns = {
            "row": self.rows.index.to_flat_index()[rows],
            "rank": ranks + 1,
            "feature": names[features],
            "value": pd.Series(own, dtype=object),
            "contribution": values[rows, features],
        }
        return pd.DataFrame(columns)

    def plot(  # type: ignore[override]
        self,
        row: Hashable = None,
        *,
        feature: Hashable = None,
        output: Hashable = None,
        ax: Axes | None = None,
        max_features: int | None = 15,
    ) -> Axes:
        """Draw all rows as a swarm, one row as a waterfall, or one feature against its values.

        Parameters
        ----------
        row : hashable, optional
            A label in the index of X, for its waterfall. An answer of one row needs none.
        feature : hashable, optional
            A feature's name, to draw its values against its contributions.
        output : hashable, optional
            One of `outputs`. Without one, several outputs get bars of their mean absolute values.
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.
        max_features : int or None, default 15
            How many of the leading features to draw. None draws all.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from leanon.render import contribution_plots as plots

        if row is not None and feature is not None:
            raise InputError("A plot shows one row or one feature. Pass only one of the two.")
        if max_features is not None and not is_count(max_features):
            raise InputError(f"max_features must be a count from 1, or None, not {max_features!r}.")
        if output is None and row is None and feature is None and len(self.outputs) > 1:
            sizes = self.summary().head(max_features)
            return plots.draw_sizes(sizes, f"mean absolute contribution to {self._quantity()}", ax)
        position = output_position(self.outputs, output)
        values, total = self.values[:, :, position], self._quantity(position)
        names = list(self.feature_groups)
        if feature is not None:
            if feature not in names:
                raise unknown("feature", feature, names)
            own = self._own_values(feature)
            return plots.draw_scatter(feature, own, values[:, names.index(feature)], total, ax)
        if row is None and len(self.rows) > 1:
            sizes = np.array([np.abs(each).mean() for each in values.T])
            order = np.argsort(-sizes, kind="stable")[:max_features]
            rows = plots.drawn_rows(values, order)
            columns = [(names[k], self._own_values(names[k], rows), values[rows, k]) for k in order]
            return plots.draw_swarm(columns, len(names), total, ax)
        place = 0 if row is None else self._row_position(row)
        order = np.argsort(-np.abs(values[place]), kind="stable")[:max_features]
        steps = [
            (names[k], self._own_values(names[k], np.array([place])).iloc[0], values[place, k])
            for k in order
        ]
        ends = self.base_values[position], self.predictions[place, position]
        return plots.draw_waterfall(self.rows.index[place], steps, *ends, total, ax)

    def to_shap(self) -> Any:
        """Convert the values, so that the plots of the shap package work.

        Returns
        -------
        shap.Explanation
            Of shape (rows, features), or (rows, features, outputs). Its `data` are numbers, with
            codes for levels, and its `display_data` are the rows' own values.
        """
        try:
            import shap
        except ImportError as error:
            raise InputError("to_shap needs the shap package. Run `pip install shap`.") from error
        own = [self._own_values(name) for name in self.feature_groups]
        only: int | slice = 0 if len(self.outputs) == 1 else slice(None)
        base = np.broadcast_to(self.base_values, self.predictions.shape)
        return shap.Explanation(
            values=self.values[:, :, only].copy(),
            base_values=base[:, only].copy(),
            data=np.column_stack([as_numbers(each) for each in own]),
            display_data=np.column_stack([each.to_numpy(object) for each in own]),
            feature_names=[str(name) for name in self.feature_groups],
            output_names=None if only == 0 else [str(output) for output in self.outputs],
            error_std=None if self.errors is None else self.errors[:, :, only].copy(),
        )

    def _ranking(self, sizes: Array, first_output: Array) -> pd.DataFrame:
        """`sizes` has the mean absolute values, and `first_output` holds that output's extremes."""
        columns: dict[Hashable, Array] = dict(zip(self.outputs, sizes.T, strict=True))
        if len(self.outputs) == 1:
            lowest, highest = first_output.min(axis=0), first_output.max(axis=0)
            columns = {"mean_absolute": sizes[:, 0], "lowest": lowest, "highest": highest}
        frame = pd.DataFrame(dict(enumerate(columns.values())), labels(self.feature_groups))
        frame = frame.set_axis(labels(columns), axis=1).rename_axis("feature")
        return frame.iloc[np.argsort(-sizes.sum(axis=1), kind="stable")]

    def _row_position(self, row: Hashable) -> int:
        index = self.rows.index
        found = index.get_loc(row) if row in index else []
        places: Array = np.atleast_1d(np.arange(len(index))[found])
        if len(places) != 1:
            raise InputError(
                f"{len(places) or 'No'} rows of X have the label {row!r}. Name a row by its own "
                f"label in the index, such as {index[:1].tolist()[0]!r}."
            )
        return int(places[0])

    def _frame(self, cells: Array, position: int) -> pd.DataFrame:
        names = labels(self.feature_groups)
        return pd.DataFrame(cells[:, :, position], self.rows.index, names, copy=True)

    def _own_values(self, name: Hashable, rows: Array | None = None) -> pd.Series:
        """A feature's value in these rows, or in all."""
        return feature_values(self.rows, self.feature_groups[name], self.levels.get(name), rows)

    def _quantity(self, position: int | None = None) -> str:
        """Words for what the values add up to."""
        output = None if position is None and len(self.outputs) > 1 else self.outputs[position or 0]
        return quantity(self.task, self.scale, output)

    def _take(self, rows: Array) -> Contributions:
        return replace(
            self,
            values=self.values[rows],
            errors=None if self.errors is None else self.errors[rows],
            predictions=self.predictions[rows],
            rows=self.rows.iloc[rows],
        )


def _texts(*numbers: float) -> list[str]:
    return [figure_text(number, number_style(numbers)) for number in numbers]


def _largest(values: Array, top: int | None, direction: str) -> tuple[Array, Array, Array]:
    """The row, the rank from 0 and the feature of each reason. Ties go by the features' order."""
    if direction not in _DIRECTIONS:
        raise unknown("direction", direction, _DIRECTIONS)
    if top is not None and not is_count(top):
        raise InputError(f"top must be a count from 1, or None for all, not {top!r}.")
    parts, step = [], max(1, _CELLS_AT_ONCE // values.shape[1])
    for first in range(0, max(1, len(values)), step):
        some = np.ascontiguousarray(values[first : first + step])
        sizes = np.abs(some) if direction == "both" else some if direction == "up" else -some
        order = np.argsort(-sizes, axis=1, kind="stable")[:, :top]
        rows, ranks = np.nonzero(np.take_along_axis(sizes, order, axis=1) > 0)
        parts.append((first + rows, ranks, order[rows, ranks]))
    rows, ranks, features = map(np.concatenate, zip(*parts, strict=True))
    return rows, ranks, features
