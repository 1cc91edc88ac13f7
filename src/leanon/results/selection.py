"""`Selection`: which features are kept, why, and what that does to the score."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from leanon.render.figures import figure_text, number_style
from leanon.results.answer import Answer
from leanon.results.outputs import labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class Selection(Answer):
    """The features to keep, with a reason for each feature.

    Parameters
    ----------
    goal : str
        The method that chose them.
    feature_groups : dict
        From the name of every feature, kept or not, to its columns.
    features : list
        The kept ones, in the order of X.
    columns : list
        Their columns, in the order of X.
    reasons : dict
        Why each feature was kept or dropped.
    importances : dict
        Each feature's permutation importance, in the last of the models that had it.
    p_values : dict or None
        For a goal that tests each feature, its p-value before any adjustment.
    path : pandas.DataFrame
        The sets that were tried: `n_features`, `score`, and the `std_error` of its difference from
        the score with all features.
    path_rows : str
        Which rows those scores are from.
    scoring : str
        The score's name. Higher is better.
    score_before, score_after : float
        With all features and with the kept ones, on rows that had no part in the choice.
    change_interval : tuple of float
        The 95% interval of `score_after - score_before`, for these two fitted models.
    n_rows, n_held_out : int
        The count of all rows, and of those that gave the two scores.
    n_fits : int
        How many models were fitted.

    Attributes
    ----------
    fewest_rows : int
        A selection needs so many.
    exact : bool
        False, since it rests on folds and shuffles.
    """

    kind = "leanon.selection"
    shows_rows = False
    fewest_rows: ClassVar[int] = 30
    exact: ClassVar[bool] = False

    goal: str
    feature_groups: Mapping[Hashable, Sequence[Hashable]]
    features: Sequence[Hashable]
    columns: Sequence[Hashable]
    reasons: Mapping[Hashable, str]
    importances: Mapping[Hashable, float]
    p_values: Mapping[Hashable, float] | None = None
    path: pd.DataFrame
    path_rows: str
    scoring: str
    score_before: float
    score_after: float
    change_interval: tuple[float, float]
    n_rows: int
    n_held_out: int
    n_fits: int

    @property
    def title(self) -> str:
        """The heading of its text and its page."""
        counts = f"{len(self.features):,} of {len(self.feature_groups):,}"
        return f"Selection ({self.goal}): {counts} features are kept"

    @property
    def description(self) -> str:
        """A sentence on the scores before and after."""
        scores = [self.score_before, self.score_after]
        change = [self.score_after - self.score_before, *self.change_interval]
        style = number_style([each for each in (*scores, *change) if np.isfinite(each)])
        before, after, difference, low, high = (figure_text(v, style) for v in (*scores, *change))
        text = (
            f"On {self.n_held_out:,} rows that had no part in the choice, {self.scoring} is "
            f"{before} with all features"
        )
        if np.isnan(self.score_after):
            return f"{text}."
        text += f" and {after} with those kept"
        if np.isnan(self.change_interval).any():
            return f"{text}."
        return f"{text}: a change of {difference} (95% interval {low} to {high})."

    def to_frame(self) -> pd.DataFrame:
        """Give every feature's outcome.

        Returns
        -------
        pandas.DataFrame
            By feature, with the kept ones first: `kept`, `importance`, `p_value` if features were
            tested, and `reason`.
        """
        names, kept = list(self.feature_groups), set(self.features)
        columns: dict[str, list[object]] = {
            "kept": [name in kept for name in names],
            "importance": [self.importances[name] for name in names],
        }
        if self.p_values is not None:
            columns["p_value"] = [self.p_values[name] for name in names]
        columns["reason"] = [self.reasons[name] for name in names]
        frame = pd.DataFrame(columns, labels(names).rename("feature"))
        return frame.sort_values(["kept", "importance"], ascending=False, kind="stable")

    def plot(self, ax: Axes | None = None) -> Axes:  # type: ignore[override]
        """Draw the score against the number of features, and mark the kept set.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from leanon.render.selection_plot import draw_path

        return draw_path(self.path, len(self.features), self.scoring, self.path_rows, ax)
