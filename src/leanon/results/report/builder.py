"""From the parts of an explanation to the views that its reader gets."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from leanon.notes import as_note, in_a_row, unique_notes
from leanon.render.amounts import Unit
from leanon.render.names import printable, quoted
from leanon.render.report_view import Bars, Details, Opening, Report
from leanon.render.view import ImportanceView, Series
from leanon.results.answer import Answer
from leanon.results.comparison import Comparison
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.results.interactions import Interactions
from leanon.results.report import details
from leanon.results.report.measure import Measure
from leanon.results.report.opening import on_importance, opening
from leanon.results.report.tendency import Outcome, Tendency, tendency
from leanon.results.result import Result
from leanon.results.skill import Skill

_MOST_DETAILS = 300
_WithOutputs = TypeVar("_WithOutputs", Effects, Contributions)


@dataclass(frozen=True, kw_only=True)
class ReportBuilder:
    """`view` has the figures of the explanation's frame. `Explanation` describes the others."""

    view: ImportanceView
    importance: Result
    train: Result | None
    effects: Effects | None
    interactions: Interactions | None
    segments: Comparison | None
    examples: Contributions | None
    sections: Sequence[Answer]
    skill: Skill | None
    unit: Unit

    def table(self) -> ImportanceView:
        """For a terminal or a notebook."""
        first, measure = self._opening, self._measure
        leaders = (f"- {printable(name)}: {text}" for name, text in first.leaders.items())
        lines = ["", f"{first.summary} {first.ranking}", *leaders, first.closing]
        if measure.changes_numbers:
            lines += [
                "",
                f"{measure.label}, {measure.removal}. Saved tables have the score's own unit.",
            ]
        return replace(self._ranking, opening=lines)

    def page(self) -> Report:
        target, view = self.importance._context.target, self.view
        notes = [*view.notes, *(self.segments.notes if self.segments else ())]
        for part in filter(None, [self.interactions, self.examples]):
            # Their remedies are options of their own functions, which `explain` does not take.
            notes += [as_note(note)._with_remedy(None) for note in part.notes]
        title = (
            f"What the model of {quoted(target)} leans on" if target else "What the model leans on"
        )
        return Report(
            title=title,
            opening=self._opening,
            on_rows=self._on_rows(),
            ranking=self._ranking,
            on_ranking=self._on_ranking(),
            details=self._details(),
            examples=list(details.examples(self._named(self.examples), self._plain))
            if self.examples
            else [],
            sections=[section._view() for section in self.sections],
            notes=unique_notes(notes),
            exact_figures=replace(view, directions=None),
            on_added=self._on_added(),
        )

    @cached_property
    def _measure(self) -> Measure:
        return Measure.of(self.importance, self.unit)

    @cached_property
    def _plain(self) -> Outcome:
        """A score that only orders the rows is not in the target's unit."""
        noun = printable(self.importance._context.prediction)
        if noun in ("", "class"):
            return Outcome("the prediction", self.unit)
        return Outcome(f"the {noun}", Unit())

    def _named(self, answer: _WithOutputs) -> _WithOutputs:
        """With the names of y's columns for outputs that the model only numbers."""
        names = self.importance._context.outputs
        return (
            replace(answer, outputs=names) if answer.outputs == tuple(range(len(names))) else answer
        )

    @cached_property
    def _curves(self) -> Effects | None:
        return None if self.effects is None else self._named(self.effects)

    @cached_property
    def _tendencies(self) -> dict[Hashable, Tendency]:
        if (effects := self._curves) is None:
            return {}
        n_rows = max(self.importance.n_rows or 0, effects.n_rows)
        return {name: tendency(effects, name, n_rows, self._plain) for name in effects.values}

    @property
    def _is_held_out(self) -> bool:
        """On the user's word, unless the training rows give the very same figures."""
        own, train = self.importance, self.train
        return train is not None and not (
            (own.n_rows, own.baseline) == (train.n_rows, train.baseline)
            and np.array_equal(own._importance, train._importance)
        )

    @cached_property
    def _opening(self) -> Opening:
        known = {"is_held_out": self._is_held_out, "has_unit": bool(self.unit.name)}
        return opening(self._measure, self.skill, self.effects, self._tendencies, **known)

    @cached_property
    def _ranking(self) -> ImportanceView:
        view, measure = self.view, self._measure

        def converted(series: Series) -> Series:
            if series.title == "train" and self.train is not None:
                return (
                    Measure.of(self.train, self.unit).series(series) if measure.removal else series
                )
            if series.title != "importance":
                return series
            title = f"{'error rise' if measure.is_error else 'score fall'}"
            return replace(
                measure.series(series), title=title if measure.changes_numbers else series.title
            )

        directions = view.directions
        if directions is not None:
            found = self._tendencies
            words = {name: found[name].brief if name in found else "" for name in view.features}
            directions = replace(directions, words=words)
        series = list(map(converted, view.series))
        return replace(view, series=series, directions=directions)

    def _on_ranking(self) -> str:
        measure = self._measure
        texts = [printable(self.importance.description or "")]
        if measure.removal:
            texts = [f"A feature's bar is the {measure.change} {measure.removal}."]
        if self._ranking.series[0].has_intervals:
            texts.append(
                "The line on a bar is its 95% interval. Where that reaches 0, these rows do not "
                "show that the feature helps."
            )
        texts.append(measure.definition)
        if self.effects is not None:
            texts.append("A direction compares low with high values, as the details tell.")
        if len(self.view.features) > _MOST_DETAILS:
            texts.append(f"The first {_MOST_DETAILS} features have details.")
        return " ".join(filter(None, texts))

    def _details(self) -> dict[Hashable, Details]:
        names, effects = list(self.view.features)[:_MOST_DETAILS], self._curves
        n_rows, found = self.importance.n_rows or 0, {}
        partners: dict[Hashable, Bars] = {}
        if self.interactions is not None:
            partners = details.partners(self.interactions, self._plain)
        segments = details.segments(self.segments, names, self.unit) if self.segments else {}
        figures = self._figures()
        for k, name in enumerate(names):
            figure, direction = None, ""
            if effects is not None and name in self._tendencies:
                figure = details.figure(effects, name, max(n_rows, effects.n_rows), self._plain)
                direction = self._tendencies[name].sentences
            found[name] = Details(
                f"{direction} {on_importance(self._measure, name)}".strip(),
                figure,
                partners.get(name, self._without_partners),
                segments.get(name),
                {title: cells[k] for title, cells in figures.items() if cells[k]},
            )
        return found

    @property
    def _without_partners(self) -> str:
        if self.interactions is None:
            return ""
        if self.interactions.exact:
            return "It acts together with no other listed feature on these rows."
        return "No partner was found, in a search that was not complete."

    def _figures(self) -> dict[str, list[str]]:
        """Under each title, a text for each feature."""
        main, *others = self._ranking.series
        rows = "held-out rows" if self._is_held_out else "these rows"
        titles = {"train": f"{main.unit}, on training rows"}
        titles["impurity"] = "Share of the trees' own importance (impurity), on training rows"
        found = {f"{main.unit}, on {rows}": main.with_intervals()}
        return found | {titles[each.title]: each.written(each.values) for each in others}

    def _on_rows(self) -> str:
        sections = [
            (each._view().title, getattr(each, "shows_rows", None)) for each in self.sections
        ]
        holding = [f"the section {quoted(title)}" for title, shows in sections if shows]
        if self.examples is not None:
            count = len(self.examples.rows)
            holding.insert(0, f"{count:,} example {'row' if count == 1 else 'rows'}")
        unknown = [quoted(title) for title, shows in sections if shows is None]
        if holding:
            text = f"This page holds rows of the data: {in_a_row(holding)}. Forward it with care."
        elif not unknown:
            text = "This page holds no rows of the data."
        else:
            text = "leanon itself put no rows of the data on this page."
        if unknown:
            text += f" A plugin made {in_a_row(unknown)}, which may hold some."
        return f"{text} It names columns and their levels, and shows values that occur in them."

    def _on_added(self) -> dict[str, str]:
        parts = {"Curves": self.effects, "Partners": self.interactions, "Reasons": self.examples}
        found = {
            heading: printable(f"{part.title}. {part.description.partition('. ')[0].rstrip('.')}.")
            for heading, part in parts.items()
            if part is not None
        }
        if self.segments is not None:
            count = len(self.segments.results)
            found["Segments"] = printable(f"{self.segments._title}: {count:,} segments.")
        return found
