"""Any answer of `leanon explain`, with the file's values and labels in place of the model's."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from leanon.cli.advice import note_for_command
from leanon.cli.curve_terms import effects_in_file_terms, interactions_in_file_terms
from leanon.cli.file_axes import FileAxes
from leanon.cli.file_terms import FileTerms, in_file_terms
from leanon.notes import Note, Remedy, as_note
from leanon.results.answer import Answer
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.results.explanation import Explanation
from leanon.results.interactions import Interactions


@dataclass(frozen=True)
class Translation:
    """Each part is None unless an answer needs it."""

    axes: FileAxes | None
    terms: FileTerms | None
    labels: pd.Index
    """Those of the rows of X."""

    def __call__(self, answer: Any) -> Any:
        if isinstance(answer, Explanation):
            return self._report(answer)
        if isinstance(answer, Contributions) and self.terms is not None:
            return in_file_terms(answer, self.terms)
        if isinstance(answer, Effects) and self.axes is not None:
            return effects_in_file_terms(answer, self.axes)
        if isinstance(answer, Interactions) and self.axes is not None:
            return interactions_in_file_terms(answer, self.axes)
        return answer

    def _report(self, report: Explanation) -> Explanation:
        assert self.axes is not None
        effects, pairs, examples = report.effects, report.interactions, report.examples
        notes = list(report.notes)
        if effects is not None:
            count = len(effects.notes)
            effects = effects_in_file_terms(effects, self.axes, renames=False)
            notes += effects.notes[count:]
        if pairs is not None:
            pairs = interactions_in_file_terms(pairs, self.axes, renames=False)
        if examples is not None and self.terms is not None:
            values = self.terms.values.iloc[self.labels.get_indexer(examples.rows.index)]
            examples = in_file_terms(examples, replace(self.terms, values=values))
        return replace(
            report,
            effects=effects and _in_flags(effects, "effects"),
            interactions=pairs and _in_flags(pairs, "interactions"),
            examples=examples and _in_flags(examples, "reasons"),
            sections=tuple(map(self, report.sections)),
            notes=tuple(_for_subcommand(as_note(note), "effects", "effects") for note in notes),
        )


def _in_flags(answer: Answer, subcommand: str) -> Any:
    """Its remedies are settings of its own subcommand."""
    notes = (_for_subcommand(as_note(note), subcommand, None) for note in answer.notes)
    return replace(answer, notes=tuple(map(note_for_command, notes)))


def _for_subcommand(note: Note, subcommand: str, keyword: str | None) -> Note:
    """Name the subcommand after each setting, or after `keyword`, which is --method there."""
    if note.remedy is None:
        return note
    parts: list[Any] = []
    for part in note.remedy.parts:
        if isinstance(part, str) or keyword not in (None, part[0]):
            parts.append(part)
        else:
            parts += [("method", *part[1:]) if keyword else part, f" to `leanon {subcommand}`"]
    return note._with_remedy(Remedy(*parts, needs_python=note.remedy.needs_python))
