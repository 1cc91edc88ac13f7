"""Results side by side."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import date
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from leanon.errors import InputError, listed, unknown
from leanon.notes import Remedy
from leanon.render.colours import N_COLOURS
from leanon.render.extremes import extremes_view
from leanon.render.names import printable, short_names
from leanon.render.view import AnyView, ImportanceView, Series
from leanon.results.answer import Answer
from leanon.results.differences import Figures, Side, difference, interval_and_p_value
from leanon.results.intervals import holm
from leanon.results.json_fields import AnswerReader
from leanon.results.json_format import Record, entries, entry
from leanon.results.json_notes import read_notes, write_notes
from leanon.results.json_values import read_value, write_value
from leanon.results.result import Result, feature_index

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DIFFERENCES, _DIFFERENCES_ON_A_PAGE = 1_000_000, 30
_MOST_WITH_INTERVALS = 3
"""The text of more results has no room for their intervals."""
_USUAL_TITLE = "Importances side by side"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Answer):
    """What `leanon.compare` and `leanon.importance_by` return. Print it to read it.

    Attributes
    ----------
    results : dict
        Each `Result`, under its keyword or its segment's label.
    notes : tuple of Note
        The results' own notes, and what to know about comparing them.
    """

    kind = "comparison"
    shows_rows = False

    results: dict[Any, Result]
    _title: str = _USUAL_TITLE

    def __post_init__(self) -> None:
        if not self.results:
            raise InputError("There is nothing to compare. Pass results, as in compare(a=a, b=b).")
        first: dict[Hashable, tuple[Hashable, list[Hashable]]] = {}
        for title, result in self.results.items():
            for name, columns in result.feature_groups.items():
                other, known = first.setdefault(name, (title, columns))
                if set(known) != set(columns):
                    raise InputError(
                        f"The feature {name!r} has the columns {listed(known)} in {other!r}, but "
                        f"{listed(columns)} in {title!r}.",
                        remedy=Remedy("Pass the same ", ("feature_groups",), " to both."),
                    )

    @property
    def feature_groups(self) -> dict[Hashable, list[Hashable]]:
        """Each feature's columns in X."""
        groups: dict[Hashable, list[Hashable]] = {}
        for result in self.results.values():
            groups |= result._ranking
        return groups

    def to_frame(self) -> pd.DataFrame:
        """Give one column of importances for each result, ranked by the first.

        Returns
        -------
        pandas.DataFrame
            With NaN for a feature that a result lacks. The intervals are in each result's frame.
        """
        names = self.feature_groups
        columns = np.column_stack([each._series(names).values for each in self.results.values()])
        return pd.DataFrame(columns, feature_index(names), feature_index(self.results).rename(None))

    def differences(self, level: float = 0.95, *, against: Hashable = None) -> pd.DataFrame:
        """Tell, for each feature and each two results, whether they differ by more than chance.

        Results on the same rows are paired, also after they were saved, and so are segments that
        share donors. Others are taken as independent.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' coverage.
        against : hashable, optional
            The title of one result, to compare each other with it alone.

        Returns
        -------
        pandas.DataFrame
            The largest differences come first. The columns are `feature`, the titles `first` and
            `second`, `difference` (second less first), `ci_low`, `ci_high`, the two-sided
            `p_value`, and `p_holm`, which Holm's method corrects for all of these tests. What a
            result lacks gives NaN.
        """
        names, titles, pairs = list(self.feature_groups), list(self.results), self._pairs(against)
        sides = [Side(result, names) for result in self.results.values()]
        found = Figures(*np.hstack([difference(sides[a], sides[b]) for a, b in pairs]))
        low, high, p_value = interval_and_p_value(found, level)
        p_holm, is_tested = p_value.copy(), ~np.isnan(p_value)
        p_holm[is_tested] = holm(p_value[is_tested])
        first, second = np.repeat(pairs, len(names), axis=0).T
        columns = {
            "feature": feature_index(names)[np.tile(np.arange(len(names)), len(pairs))],
            "first": feature_index(titles)[first],
            "second": feature_index(titles)[second],
            "difference": found.value,
            "ci_low": low,
            "ci_high": high,
            "p_value": p_value,
            "p_holm": p_holm,
        }
        order = np.argsort(-np.abs(found.value), kind="stable")
        return pd.DataFrame(columns).iloc[order].reset_index(drop=True)

    @property
    def _has_one_unit(self) -> bool:
        return len({(each._axis_label, each._are_shares) for each in self.results.values()}) == 1

    def _pairs(self, against: Hashable) -> list[tuple[int, int]]:
        """The positions of the results to compare, or the error that says why none can be."""
        titles = list(self.results)
        if len(titles) < 2:
            raise InputError("A difference takes two results, and there is one. Compare more.")
        if not self._has_one_unit:
            units = listed(dict.fromkeys(each._axis_label for each in self.results.values()))
            raise InputError(
                f"These results are in different units, so they have no differences: {units}.",
                remedy=Remedy("Compute them with the same ", ("scoring",), " and method."),
            )
        if against is not None and against not in titles:
            raise unknown("result", against, titles)
        pairs = list(combinations(range(len(titles)), 2))
        if against is not None:
            pairs = [(titles.index(against), k) for k, each in enumerate(titles) if each != against]
        if (count := len(pairs) * len(self.feature_groups)) > _MOST_DIFFERENCES:
            raise InputError(
                f"There would be {count:,} differences, and the most is {_MOST_DIFFERENCES:,}.",
                remedy=Remedy("Name one result to compare with, as ", ("against",), "."),
            )
        return pairs

    def plot(self, ax: Axes | None = None, *, max_features: int | None = 30) -> Axes:
        """Draw the importances as bars, with their 95% intervals.

        For results in one unit, the features that differ most come first. Two results get a panel
        with their difference, and more than 8 are drawn as a heat map.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure. Further panels take their room from `ax`.
        max_features : int or None, default 30
            How many of the first rows to draw. None draws all.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from leanon.render.bars import draw_bars
        from leanon.render.grid import draw_grid

        return (draw_grid if self._are_many else draw_bars)(self._all_series(), ax, max_features)

    @property
    def _are_many(self) -> bool:
        return len(self.results) > N_COLOURS and self._has_one_unit

    @property
    def _labels(self) -> list[str]:
        """A different text for each title. A date has no time of day unless it needs one."""
        texts = [
            str(title).removesuffix(" 00:00:00") if isinstance(title, date) else str(title)
            for title in self.results
        ]
        if len(set(texts)) < len(texts):
            texts = list(map(repr, self.results))
        return list(map(printable, texts))

    def _headings(self) -> list[str]:
        """A line for each result, or one for all of many."""
        results = list(self.results.values())
        if not self._are_many:
            return [
                ". ".join([f"{label}: {result._heading()}", *result._baseline_lines()])
                for label, result in zip(self._labels, results, strict=True)
            ]
        methods = ", ".join(dict.fromkeys(printable(each.method) for each in results))
        line = f"{printable(results[0]._axis_label)}: {len(results):,} results of {methods}"
        if counts := sorted({each.n_rows for each in results if each.n_rows}):
            ends = dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1]))
            line += f", on {' to '.join(ends)} rows each"
        return [line]

    def _view(self) -> AnyView:
        return extremes_view(self._all_series()) if self._are_many else self._all_series()

    def _page(self) -> AnyView:
        """With the largest differences of all pairs, or against the first of very many results."""
        if len(self.results) < 2 or not self._has_one_unit:
            return self._view()
        n_pairs = len(self.results) * (len(self.results) - 1) // 2
        is_large = n_pairs * len(self.feature_groups) > _MOST_DIFFERENCES // 10
        table = self.differences(against=next(iter(self.results)) if is_large else None)
        heading = "Differences from the first" if is_large else "Differences"
        if len(table) > _DIFFERENCES_ON_A_PAGE:
            heading += f": the largest {_DIFFERENCES_ON_A_PAGE} of {len(table):,}"
        table, labels = table.head(_DIFFERENCES_ON_A_PAGE), self._labels
        titles = list(self.results)
        first, second = ([labels[titles.index(t)] for t in table[k]] for k in ("first", "second"))
        verdicts = np.where(table["p_holm"] < 0.05, "clear", "may be chance")
        shown = {
            "feature": table["feature"],
            "difference": [f"{b} less {a}" for a, b in zip(first, second, strict=True)],
            "size": table["difference"],
            "95% from": table["ci_low"],
            "95% to": table["ci_high"],
            "among all these tests": np.where(table["p_holm"].isna(), "not tested", verdicts),
        }
        return replace(self._view(), tables={heading: pd.DataFrame(shown)})

    def _all_series(self) -> ImportanceView:
        features, labels, results = self.feature_groups, self._labels, list(self.results.values())
        differ = len(results) > 1 and self._has_one_unit
        if differ:
            values, items = self.to_frame().to_numpy(), list(features.items())
            spread = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
            spread[np.isfinite(values).sum(axis=1) < 2] = np.nan
            features = dict(items[k] for k in np.argsort(-spread, kind="stable"))
        named = dict(zip(labels, results, strict=True))
        view = ImportanceView(
            title=printable(self._title),
            summary=self._headings(),
            features=features,
            series=[result._series(features, label, label) for label, result in named.items()],
            notes=self.notes,
            sources={label: result._provenance() for label, result in named.items()},
        )
        if not differ:
            return view
        if len(results) == 2:
            return self._with_difference(view)
        return replace(
            view,
            summary=[*view.summary, "The features that differ most come first."],
            prints_intervals=len(results) <= _MOST_WITH_INTERVALS,
        )

    def _with_difference(self, view: ImportanceView) -> ImportanceView:
        table = self.differences()
        position = {name: k for k, name in enumerate(table["feature"])}
        figures = table[["difference", "ci_low", "ci_high"]].to_numpy()
        values, low, high = figures[[position[name] for name in view.features]].T
        (first, second), short = self._labels, short_names(self._labels, 16)
        unit = f"{short[1]} less {short[0]}"
        series = Series("difference", unit, unit, values, low, high, view.series[0].is_share)
        line = f"The difference is {second} less {first}. The largest come first."
        caption = "Where a difference's interval reaches 0, it may be chance."
        return replace(
            view,
            summary=[*view.summary, line],
            series=[*view.series, series],
            caption=caption if series.has_intervals else "",
        )

    def _record(self) -> Record:
        results = [{"title": write_value(t), **each._record()} for t, each in self.results.items()]
        title = {} if self._title == _USUAL_TITLE else {"title": self._title}
        return {**title, **write_notes(self.notes), "results": results}

    @classmethod
    def _from_record(cls, record: Record, read_answer: AnswerReader) -> Self:
        parts = entries(record, "results", dict)
        results = {
            read_value(part["title"]): Result._from_record(part, read_answer) for part in parts
        }
        if len(results) < len(parts):
            raise ValueError("two results have one title")
        title = entry(record, "title", str) if "title" in record else _USUAL_TITLE
        return cls(results=results, notes=read_notes(record), _title=title)
