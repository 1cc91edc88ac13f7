"""`Interactions`: how far pairs of features act together."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from leanon.data.types import Array
from leanon.errors import InputError, unknown
from leanon.notes import Remedy
from leanon.render.value_axis import quantity
from leanon.results.answer import Answer
from leanon.results.outputs import is_count, output_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Pair = tuple[Hashable, Hashable]

_SHOWN_PAIRS = 20


@dataclass(frozen=True, kw_only=True)
class Interactions(Answer):
    """The part of the prediction that features give together, and not one by one.

    Parameters
    ----------
    pairs : pandas.DataFrame
        What `to_frame` gives.
    totals : pandas.DataFrame
        What `overall` gives, always with the column `output`.
    values : dict
        For the features of `joint_effects`, a Series of the points on each one's axis.
    joint_effects : dict
        From the names of the leading pairs to their partial dependence, of shape (points of the
        first, points of the second, outputs).
    joint_shares : dict
        For the same pairs, the part of the rows at or near each two points.
    feature_groups : dict
        From each feature's name to its columns.
    outputs : tuple
        The class or target of each output. A regressor's only one is None.
    task : {"regression", "classification"}
        The model's.
    scale : {"margin", "response"}
        That of the strengths and the joint effects.
    exact : bool
        Whether all rows were used, and no pair that may interact was left out.
    n_rows : int
        The count of the rows that were used.
    """

    kind = "leanon.interactions"
    shows_rows = False

    pairs: pd.DataFrame
    totals: pd.DataFrame
    values: Mapping[Hashable, pd.Series]
    joint_effects: Mapping[Pair, Array]
    joint_shares: Mapping[Pair, Array]
    feature_groups: Mapping[Hashable, Sequence[Hashable]]
    outputs: tuple[Hashable, ...]
    task: str
    scale: str
    exact: bool
    n_rows: int

    @property
    def title(self) -> str:
        """The heading of its text and its page."""
        return f"Interactions ({'exact' if self.exact else 'sampled'}) on {self.n_rows:,} rows"

    @property
    def description(self) -> str:
        """A sentence on what the numbers are."""
        total = quantity(self.task, self.scale, self.outputs[0] if len(self.outputs) == 1 else None)
        if not self.pairs["strength"].any():
            return f"No pair of these features interacts in {total}."
        text = f"A strength is how far a pair typically moves {total} beyond its single effects."
        if len(self.pairs) > _SHOWN_PAIRS:
            text += f" The table has the strongest {_SHOWN_PAIRS} of {len(self.pairs):,}."
        return text

    def to_frame(self) -> pd.DataFrame:
        """Give one row for each pair and output, strongest first.

        Returns
        -------
        pandas.DataFrame
            The columns `feature`, `partner`, `output`, `strength` and `h2`. Pairs that cannot
            interact may be left out.
        """
        return self.pairs.copy()

    def summary(self) -> pd.DataFrame:
        """Give the strongest pairs, as they are printed.

        Returns
        -------
        pandas.DataFrame
            The first rows of `to_frame`, with `output` only if there are several.
        """
        return self._for_outputs(self.pairs.head(_SHOWN_PAIRS))

    def overall(self) -> pd.DataFrame:
        """Give each feature's interaction with all others together, strongest first.

        Returns
        -------
        pandas.DataFrame
            By feature, `strength` and `h2`. With several outputs there is a row for each, and a
            column `output`.
        """
        return self._for_outputs(self.totals)

    def joint(self, pair: Sequence[Hashable], output: Hashable = None) -> pd.DataFrame:
        """Give a pair's joint effect: the mean prediction with both features set.

        Parameters
        ----------
        pair : pair of hashable
            The names of one of the leading pairs, or of one that was asked for.
        output : hashable, optional
            One of `outputs`. With several, one must be named.

        Returns
        -------
        pandas.DataFrame
            With a row for each value of the first feature, and a column for each of the second.
        """
        effects, _ = self._joint(pair)
        axes = [pd.Index(self.values[name], tupleize_cols=False).rename(name) for name in pair]
        return pd.DataFrame(effects[:, :, output_position(self.outputs, output)], *axes, copy=True)

    def plot(  # type: ignore[override]
        self,
        pair: Sequence[Hashable] | None = None,
        *,
        output: Hashable = None,
        ax: Axes | None = None,
        max_pairs: int | None = 15,
    ) -> Axes:
        """Draw the strongest pairs as bars, or one pair's joint effect as a heat map.

        Parameters
        ----------
        pair : pair of hashable, optional
            The names of one of the leading pairs, or of one that was asked for.
        output : hashable, optional
            One of `outputs`. With several, a heat map needs one. Without one, a pair's bar is
            that of its strongest output.
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.
        max_pairs : int or None, default 15
            How many of the strongest pairs to draw. None draws all.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from leanon.render.interaction_plots import draw_heat_map, draw_pairs

        if max_pairs is not None and not is_count(max_pairs):
            raise InputError(f"max_pairs must be a count from 1, or None, not {max_pairs!r}.")
        if pair is None and output is None and len(self.outputs) > 1:
            label = f"strength in {quantity(self.task, self.scale, None)}"
            return draw_pairs(self.pairs, self.outputs, max_pairs, label, ax)
        position = output_position(self.outputs, output)
        output = self.outputs[position]
        total = quantity(self.task, self.scale, output)
        if pair is None:
            own = self.pairs.loc[
                [len(self.outputs) == 1 or o == output for o in self.pairs["output"]]
            ]
            return draw_pairs(own, [output], max_pairs, f"strength in {total}", ax)
        effects, shares = self._joint(pair)
        values, label = [self.values[name] for name in pair], f"mean {total.removeprefix('the ')}"
        return draw_heat_map(pair, values, effects[:, :, position], shares, label, ax)

    def _for_outputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.copy() if len(self.outputs) > 1 else frame.drop(columns="output")

    def _joint(self, pair: Sequence[Hashable]) -> tuple[Array, Array]:
        """The joint effects and the shares, with the features in the order of `pair`."""
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError(f"pair must be the names of two features, not {pair!r}.")
        first, second = pair
        if (first, second) in self.joint_effects:
            return self.joint_effects[first, second], self.joint_shares[first, second]
        if (second, first) in self.joint_effects:
            effects, shares = self._joint((second, first))
            return effects.swapaxes(0, 1), shares.T
        for name in pair:
            if name not in list(self.feature_groups):
                raise unknown("feature", name, list(self.feature_groups))
        raise InputError(
            f"There is no joint effect of {first!r} and {second!r}. Only the strongest pairs have "
            "one, and a group of unrelated columns has none.",
            remedy=Remedy("To get it, pass ", ("pairs", [(first, second)]), "."),
        )
