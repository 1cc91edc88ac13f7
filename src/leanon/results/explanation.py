"""Held-out importance, training importance and impurity in one table."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from leanon.render.amounts import Unit
from leanon.render.report_view import Report
from leanon.render.view import ImportanceView, Series
from leanon.results.answer import Answer
from leanon.results.comparison import Comparison
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.results.interactions import Interactions
from leanon.results.json_fields import AnswerReader
from leanon.results.json_format import Record, entries, entry
from leanon.results.json_notes import read_notes, write_notes
from leanon.results.report.builder import ReportBuilder
from leanon.results.result import Result
from leanon.results.skill import Skill

_ADDED: dict[str, type[Answer]] = {
    "effects": Effects,
    "interactions": Interactions,
    "segments": Comparison,
    "examples": Contributions,
}
_USUAL: Record = {"sections": [], "unit": "", "skill": None, "lists_directions": True}
"""What a key that a file lacks stands for."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation(Answer):
    """What `leanon.explain` returns. Print it to read it.

    Attributes
    ----------
    importance : Result
        The method's result on X and y.
    train : Result or None
        The same on the training rows.
    impurity : Result or None
        Each feature's share of the fall in impurity, if the model has trees.
    effects : Effects or None
        Each feature's curve. It has single rows' curves only if it was asked for.
    interactions : Interactions or None
        The pairs of features that act together.
    segments : Comparison or None
        The importance in each segment, if it was asked for.
    examples : Contributions or None
        Some rows' reasons, if they were asked for.
    sections : tuple of Answer
        Further answers for the page.
    unit : str
        That of the target, or "".
    notes : tuple of Note
        What to know about this model and this data before trusting the numbers.
    """

    kind = "explanation"
    shows_rows = False

    importance: Result
    train: Result | None
    impurity: Result | None
    effects: Effects | None = None
    interactions: Interactions | None = None
    segments: Comparison | None = None
    examples: Contributions | None = None
    sections: tuple[Answer, ...] = ()
    unit: str = ""
    _marks: tuple[str, ...]
    """For each of `feature_groups`, its entry in the column `note`."""
    _skill: Skill | None = None
    _lists_directions: bool = True
    """False if the curves were not asked for, so that the frame keeps its released columns."""

    @property
    def feature_groups(self) -> dict[Hashable, list[Hashable]]:
        """Each feature's columns in X."""
        return self.importance.feature_groups

    def to_frame(self, level: float = 0.95, p_values: bool = False) -> pd.DataFrame:
        """Give one row for each feature, most important first.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' coverage. The column `note` rests on 95% intervals, whatever it is.
        p_values : bool, default False
            Add `p_value`, of the one-sided test that the importance is at most 0, and `p_holm`,
            which Holm's method corrects for testing all of these features.

        Returns
        -------
        pandas.DataFrame
            The columns are always `importance`, `ci_low`, `ci_high`, `train`, `impurity` and
            `note`, with NaN where there is no figure. If `effects` were asked for,
            `direction` follows.
        """
        own = self.importance.to_frame(level, p_values)
        frame = own.reindex(columns=["importance", "ci_low", "ci_high"])
        beside = self._beside()
        for title in ("train", "impurity"):
            frame[title] = beside[title].values if title in beside else np.nan
        frame["note"] = [self._marks[k] for k in self.importance._order]
        if self.effects is not None and self._lists_directions:
            frame["direction"] = list(self._directions().values())
        if p_values:
            frame[["p_value", "p_holm"]] = own[["p_value", "p_holm"]].to_numpy()
        return frame

    def _directions(self) -> dict[Hashable, str]:
        """For each feature in the order of importance. "mixed" also if its outputs disagree."""
        found: dict[Hashable, set[str]] = {name: set() for name in self.importance._ranking}
        if self.effects is not None:
            for name, word in self.effects.summary()["direction"].items():
                found[name].add(word)
        moving = {name: words - {"flat"} or words for name, words in found.items()}
        return {name: "mixed" if len(w) > 1 else "".join(w) for name, w in moving.items()}

    def _beside(self) -> dict[str, Series]:
        """The series that stand beside the main one."""
        features, beside = self.importance._ranking, {}
        if self.train is not None:
            series = self.train._series(features, "train", "training rows")
            beside["train"] = series.without_intervals()
        if self.impurity is not None:
            series = self.impurity._series(features, "impurity")
            unknown = mixed_features(self.importance, self.impurity)
            values = np.where([name in unknown for name in features], np.nan, series.values)
            beside["impurity"] = replace(series, values=values)
        return beside

    def _view(self) -> ImportanceView:
        main, train, features = self.importance, self.train, self.importance._ranking
        first = main._series(features, "importance", "held-out rows" if train else "")
        beside = self._beside()
        if self.impurity is not None and first.unit == beside["impurity"].unit:  # the same numbers
            beside.pop("impurity", None)
        sources = {"importance": main} | {title: getattr(self, title) for title in beside}
        summary = main._baseline_lines()
        if summary and train is not None and train.baseline is not None and train.n_rows:
            summary[0] += f" ({train.baseline:.4g} on {train.n_rows:,} training rows)"
        directions = None if self.effects is None else self.effects._directions(self._directions())
        return ImportanceView(
            title=f"Importance by {main._heading('held-out rows' if train else 'rows')}",
            summary=summary,
            features=features,
            series=[first, *(s for s in beside.values() if not np.isnan(s.values).all())],
            marks=dict(zip(self.feature_groups, self._marks, strict=True)),
            directions=directions,
            notes=self.notes,
            sources={title: result._provenance() for title, result in sources.items()},
        )

    def _table(self) -> ImportanceView:
        """One from release 0.1.0 lacks what the sentences need, and prints as it did."""
        return self._builder().table() if self.importance._context.date else self._view()

    def _page(self) -> Report:
        return self._builder().page()

    def _builder(self) -> ReportBuilder:
        return ReportBuilder(
            view=self._view(),
            importance=self.importance,
            train=self.train,
            effects=self.effects,
            interactions=self.interactions,
            segments=self.segments,
            examples=self.examples,
            sections=self.sections,
            skill=self._skill,
            unit=Unit(self.unit),
        )

    def _record(self) -> Record:
        optional = {
            "sections": [section._record_with_kind() for section in self.sections],
            "unit": self.unit,
            "skill": self._skill and self._skill.record(),
            "lists_directions": self._lists_directions,
        }
        return {
            **write_notes(self.notes),
            "marks": list(self._marks),
            "importance": self.importance._record(),
            "train": self.train and self.train._record(),
            "impurity": self.impurity and self.impurity._record(),
            **{key: part._record() for key in _ADDED if (part := getattr(self, key)) is not None},
            **{key: value for key, value in optional.items() if value != _USUAL[key]},
        }

    @classmethod
    def _from_record(cls, record: Record, read_answer: AnswerReader) -> Self:
        importance = Result._from_record(entry(record, "importance", dict), read_answer)
        train, impurity = (entry(record, key, dict, None) for key in ("train", "impurity"))
        record = _USUAL | record
        added: dict[str, Any] = {
            key: kind._from_record(entry(record, key, dict), read_answer)
            for key, kind in _ADDED.items()
            if key in record
        }
        sections: list[Any] = list(map(read_answer, entries(record, "sections", dict)))
        skill = entry(record, "skill", dict, None)
        marks = tuple(entries(record, "marks", str))
        if len(marks) != len(importance.feature_groups):
            raise ValueError("'marks' needs an entry for each feature")
        return cls(
            importance=importance,
            train=None if train is None else Result._from_record(train, read_answer),
            impurity=None if impurity is None else Result._from_record(impurity, read_answer),
            **added,
            sections=tuple(sections),
            unit=entry(record, "unit", str),
            notes=read_notes(record),
            _marks=marks,
            _skill=None if skill is None else Skill.of_record(skill),
            _lists_directions=entry(record, "lists_directions", bool),
        )


def mixed_features(importance: Result, impurity: Result) -> dict[Hashable, None]:
    """The features whose share is unknown, as an encoder mixes them with others in one column."""
    groups = importance.feature_groups
    outside = (each for name, each in impurity.feature_groups.items() if name not in groups)
    mixed = {column for columns in outside for column in columns}
    return dict.fromkeys(name for name, columns in groups.items() if mixed.intersection(columns))
