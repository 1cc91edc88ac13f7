"""The neutral views of an answer, from which text, plots and HTML are made."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from leanon.data.types import Array
from leanon.render.curve import Directions
from leanon.render.figures import figure_text, number_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Series:
    """One set of bars: a number for each row of a view, with NaN where there is none."""

    title: str
    """Above its column of the table."""
    legend: str
    """Beside its colour in a chart."""
    unit: str
    """Series of one unit share an axis."""
    values: Array
    low: Array
    high: Array
    is_share: bool = False
    needs_legend: bool = False
    """Whether the unit alone does not say what it is."""

    @property
    def has_intervals(self) -> bool:
        return bool(np.isfinite(self.low).any())

    def without_intervals(self) -> Series:
        blank = np.full_like(self.values, np.nan)
        return replace(self, low=blank, high=blank)

    def head(self, count: int) -> Series:
        return replace(
            self, values=self.values[:count], low=self.low[:count], high=self.high[:count]
        )

    def with_intervals(self) -> list[str]:
        """Each value, followed by its interval if it has one."""
        cells = zip(*map(self.written, (self.values, self.low, self.high)), strict=True)
        return [f"{value} ({low} to {high})" if low else value for value, low, high in cells]

    def written(self, numbers: Array) -> list[str]:
        """Format its values, or one end of its intervals, in the style that they all share."""
        style = "z.1%" if self.is_share else number_style([*self.values, *self.low, *self.high])
        return ["" if math.isnan(number) else figure_text(number, style) for number in numbers]


@dataclass(frozen=True)
class Provenance:
    """How a series was computed."""

    description: str | None
    settings: Mapping[str, str]
    """Text under each heading, or "" where the heading does not apply."""
    versions: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class View:
    """What every answer shows. `title` and `summary` are `printable` already."""

    title: str
    summary: Sequence[str] = ()
    notes: Sequence[str] = ()
    features: Mapping[Hashable, Sequence[Hashable]] = field(default_factory=dict)
    """Each feature's columns."""

    @property
    def groups(self) -> dict[Hashable, Sequence[Hashable]]:
        """The features that are more than the column of their name."""
        return {name: each for name, each in self.features.items() if set(each) != {name}}


@dataclass(frozen=True, kw_only=True)
class FrameView(View):
    """Any table, with a plot."""

    frame: pd.DataFrame
    draw: Callable[[Axes], object] | None = None
    """The answer's own plot. Without one, the table's numbers are drawn as bars."""
    page_frame: pd.DataFrame | None = None
    """A wider table, which a page shows in place of `frame`."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    sources: Mapping[str, Provenance] = field(default_factory=dict)
    """With `tables`, as in `ImportanceView`."""


@dataclass(frozen=True, kw_only=True)
class ImportanceView(View):
    """A row for each of `features`, most important first, and one or more series of numbers."""

    series: Sequence[Series]
    sources: Mapping[str, Provenance] = field(default_factory=dict)
    marks: Mapping[Hashable, str] = field(default_factory=dict)
    """A few words beside a row."""
    directions: Directions | None = None
    opening: Sequence[str] = ()
    """Paragraphs that stand before the table."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Further ones for a page, under their headings."""
    n_hidden: int = 0
    row_noun: str = "features"
    prints_intervals: bool = True
    """False where they would make the lines of text too long."""
    caption: str = ""
    """What a page says below its charts, after what it says of all importances."""

    def head(self, count: int) -> ImportanceView:
        return replace(
            self,
            features=dict(list(self.features.items())[:count]),
            series=[series.head(count) for series in self.series],
            n_hidden=self.n_hidden + max(0, len(self.features) - count),
        )

    @property
    def panels(self) -> dict[str, list[tuple[int, Series]]]:
        """The numbered series of each unit."""
        panels: dict[str, list[tuple[int, Series]]] = {}
        for number, series in enumerate(self.series):
            panels.setdefault(series.unit, []).append((number, series))
        return panels

    def needs_legend(self, members: Sequence[Series]) -> bool:
        """Whether a panel's unit leaves open what its series are."""
        return len(members) > 1 or members[0].needs_legend

    @property
    def excerpt(self) -> str:
        """How many of the rows are shown, or "" if all are."""
        if not self.n_hidden:
            return ""
        shown = len(self.features)
        return f"The first {shown:,} of {shown + self.n_hidden:,} {self.row_noun}"


AnyView = ImportanceView | FrameView
