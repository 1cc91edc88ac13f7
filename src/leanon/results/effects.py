"""`Effects`: how the prediction changes with each feature's value."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy.special import stdtrit

from leanon.data.types import Array
from leanon.errors import InputError, unknown
from leanon.notes import as_note
from leanon.render.curve import Curve, Directions
from leanon.render.value_axis import has_order, quantity
from leanon.results.answer import Answer
from leanon.results.direction import direction, missing_matters, size
from leanon.results.intervals import check_level
from leanon.results.outputs import is_count, labels, output_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUMMARY = ["output", "direction", "size", "lowest", "lowest_at", "highest", "highest_at"]


@dataclass(frozen=True, kw_only=True)
class Effects(Answer):
    """A curve for each feature: the prediction's dependence on its value.

    Parameters
    ----------
    values : dict
        From each feature's name to a Series of the points on its axis, in the user's own units.
        A point for missing values comes last.
    effects, errors : dict
        For each feature, the effect at each point and its standard error, as arrays of shape
        (points, outputs).
    shares : dict
        For each feature, the part of the rows at or near each point.
    row_curves : dict
        For each feature, some single rows' predictions, of shape (rows, points, outputs).
    row_labels : pandas.Index
        Those rows' labels in the index of X.
    means, deviations : ndarray of shape (outputs,)
        The mean and the standard deviation of the predictions for the rows as they are.
    dof : float
        The degrees of freedom of Student's t, for the intervals.
    feature_groups : dict
        From each feature's name to its columns.
    outputs : tuple
        The class or target of each output. A regressor's only one is None.
    task : {"regression", "classification"}
        The model's.
    scale : {"margin", "response"}
        That of all the numbers.
    method : str
        The name of the method that made the curves.
    is_centred : bool
        Whether the effects are differences from the mean, and not predictions.
    title : str
        The heading of its text and its page.
    exact : bool
        Whether nothing was sampled.
    n_rows : int
        The count of the rows behind the curves.
    """

    kind = "leanon.effects"
    shows_rows = False

    values: Mapping[Hashable, pd.Series]
    effects: Mapping[Hashable, Array]
    errors: Mapping[Hashable, Array]
    shares: Mapping[Hashable, Array]
    row_curves: Mapping[Hashable, Array]
    row_labels: pd.Index
    means: Array
    deviations: Array
    dof: float
    feature_groups: Mapping[Hashable, Sequence[Hashable]]
    outputs: tuple[Hashable, ...]
    task: str
    scale: str
    method: str
    is_centred: bool
    title: str
    exact: bool
    n_rows: int

    @property
    def description(self) -> str:
        """A sentence on what the numbers are."""
        total = quantity(self.task, self.scale, self.outputs[0] if len(self.outputs) == 1 else None)
        if self.is_centred:
            return f"An effect is how far a value moves {total} from its mean."
        return f"An effect is the mean of {total} when all rows are given that value."

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Give one row for each point of each curve, the leading features first.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' coverage. Each holds for its own point, and not for the whole curve.

        Returns
        -------
        pandas.DataFrame
            The columns `feature`, `output`, `value`, `effect`, `ci_low`, `ci_high` and `share`.
        """
        names, width = self._ranking(), len(self.outputs)
        counts = np.array([len(self.values[name]) for name in names], int)

        def stacked(parts: Mapping[Hashable, Array], repeats: int = 1) -> Array:
            return np.concatenate(
                [[], *(np.tile(parts[name].T.ravel(), repeats) for name in names)]
            )

        effect, margin = stacked(self.effects), self._quantile(level) * stacked(self.errors)
        outputs = np.repeat(np.tile(np.arange(width), len(names)), np.repeat(counts, width))
        columns = {
            "feature": labels(names).repeat(width * counts),
            "output": labels(self.outputs)[outputs],
            "value": _one_column([self.values[name] for name in names for _ in range(width)]),
            "effect": effect,
            "ci_low": effect - margin,
            "ci_high": effect + margin,
            "share": stacked(self.shares, width),
        }
        return pd.DataFrame(columns)

    def ice(self, feature: Hashable, output: Hashable = None) -> pd.DataFrame:
        """Give single rows' curves: their individual conditional expectations.

        Parameters
        ----------
        feature : hashable
            Its name.
        output : hashable, optional
            One of `outputs`. With several, one must be named.

        Returns
        -------
        pandas.DataFrame
            The predictions for at most 100 random rows, by their index, with a column for each
            value.
        """
        if feature not in self.values:
            raise unknown("feature", feature, list(self.values))
        curves = self.row_curves[feature][:, :, output_position(self.outputs, output)]
        points = pd.Index(self.values[feature], tupleize_cols=False).rename(feature)
        return pd.DataFrame(curves, self.row_labels, points, copy=True)

    def summary(self) -> pd.DataFrame:
        """Say which way each feature acts, the leading features first.

        Returns
        -------
        pandas.DataFrame
            By feature: `direction` ("rises", "falls", "mixed", "flat", or "levels" where there is
            no order, also if only one value was given or only the missing one
            matters), `size` (the effect's standard deviation over the rows), the `lowest` and
            `highest` effect, and the values `lowest_at` and `highest_at` which they are. With
            several outputs there is a row for each, and a column `output`.
        """
        names = self._ranking()
        lines = [self._summary(name, k) for name in names for k in range(len(self.outputs))]
        index = labels(names).repeat(len(self.outputs)).rename("feature")
        frame = pd.DataFrame(lines, index, _SUMMARY, dtype=object)
        frame = frame.astype(dict.fromkeys(["size", "lowest", "highest"], float))
        return frame if len(self.outputs) > 1 else frame.drop(columns="output")

    def plot(  # type: ignore[override]
        self,
        features: Any = None,
        *,
        output: Hashable = None,
        ice: bool = False,
        ax: Axes | None = None,
        max_features: int | None = 9,
    ) -> Axes:
        """Draw the curves in a grid on one scale, with 95% bands and where the rows are.

        Parameters
        ----------
        features : hashable or list, optional
            The name of one feature, or of several. By default the leading ones.
        output : hashable, optional
            One of `outputs`. By default each has a line.
        ice : bool, default False
            Also draw single rows' curves, centred if the effects are. With several outputs, one
            must be named.
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure. A grid takes its room from `ax`.
        max_features : int or None, default 9
            How many of the leading features to draw. None draws all.

        Returns
        -------
        matplotlib.axes.Axes
            Those of the first feature.
        """
        from leanon.render.effect_plots import draw_effects

        if max_features is not None and not is_count(max_features):
            raise InputError(f"max_features must be a count from 1, or None, not {max_features!r}.")
        positions = list(range(len(self.outputs)))
        if output is not None or ice:
            positions = [output_position(self.outputs, output)]
        names = self._ranking()[:max_features] if features is None else self._named(features)
        outputs = [self.outputs[k] for k in positions]
        total = quantity(self.task, self.scale, outputs[0] if len(outputs) == 1 else None)
        return draw_effects(
            [self._curve(name, positions, ice) for name in names],
            outputs,
            np.zeros(1) if self.is_centred else self.means[positions],
            f"change in {total}" if self.is_centred else f"mean {total.removeprefix('the ')}",
            len(self.values if features is None else names),
            ax,
        )

    def _named(self, features: Any) -> list[Hashable]:
        """A tuple is one name if a feature has it."""
        known = list(self.values)
        is_one = not is_list_like(features) or (isinstance(features, tuple) and features in known)
        names = [features] if is_one else list(features)
        if not names:
            raise InputError(
                "features is empty. Name a feature, or pass None for the leading ones."
            )
        for name in names:
            if name not in known:
                for note in map(as_note, self.notes):
                    if name in note.features:
                        raise InputError(f"{name!r} has no curve. {note}")
                raise unknown("feature", name, known)
        return names

    def _curve(self, name: Hashable, positions: list[int], ice: bool = False) -> Curve:
        shares, rows = (
            self.shares[name],
            self.row_curves[name][: None if ice else 0, :, positions[0]],
        )
        if self.is_centred:
            rows = (
                rows
                - np.average(rows, 1, shares if shares.any() else np.ones(len(shares)))[:, None]
            )
        margin = self._quantile(0.95) * self.errors[name][:, positions]
        return Curve(
            name, self.values[name], self.effects[name][:, positions], margin, shares, rows
        )

    def _directions(self, words: Mapping[Hashable, str]) -> Directions:
        """What to show beside the bars of an explanation."""
        curves = {name: self._curve(name, list(range(len(self.outputs)))) for name in self.values}
        total = quantity(self.task, self.scale, self.outputs[0] if len(self.outputs) == 1 else None)
        return Directions(words, curves, total, self.outputs)

    def _quantile(self, level: float) -> float:
        """An interval reaches so many standard errors to each side."""
        check_level(level)
        return float(stdtrit(self.dof, (1 + level) / 2))

    def _ranking(self) -> list[Hashable]:
        def total(name: Hashable) -> float:
            return sum(size(each, self.shares[name]) ** 2 for each in self.effects[name].T.copy())

        return sorted(self.values, key=total, reverse=True)

    def _summary(self, name: Hashable, position: int) -> list[object]:
        values, shares = self.values[name], self.shares[name]
        effect, present = self.effects[name][:, position].copy(), values.notna().to_numpy()
        word, deviation = "levels", self.deviations[position]
        if has_order(values):
            word = direction(effect[present], shares[present], deviation)
        if word == "flat" and (
            (present.sum() < 2 and self._was_given_one_value(name))
            or (not present[-1] and missing_matters(effect, shares, deviation))
        ):
            word = "levels"
        points, low, high = values.tolist(), effect.argmin(), effect.argmax()
        ends = [effect[low], points[low], effect[high], points[high]]
        return [self.outputs[position], word, size(effect, shares), *ends]

    def _was_given_one_value(self, name: Hashable) -> bool:
        return any(n.code == "one_value" and name in n.features for n in map(as_note, self.notes))


def _fits_floats(numbers: pd.Series) -> bool:
    return bool(np.abs(numbers.to_numpy(float)).max() < 2**53)


def _one_column(parts: Sequence[pd.Series]) -> pd.Series:
    """Numbers if all are plain numbers, and otherwise each value as it is."""
    if parts and all(isinstance(p.dtype, np.dtype) and p.dtype.kind in "iuf" for p in parts):
        numbers = np.concatenate([part.to_numpy() for part in parts])
        # Floats would not tell large whole numbers apart.
        if all(p.dtype.kind in ("f", numbers.dtype.kind) or _fits_floats(p) for p in parts):
            return pd.Series(numbers)
    return pd.Series([value for part in parts for value in part.tolist()], dtype=object)
