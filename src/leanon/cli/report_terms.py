"""Any answer of `leanon explain`, with the file's values and labels in place of the model's."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from leanon.cli.advice import note_for_command
from leanon.cli.curve_terms import effects_in_file_terms, interactions_in_file_terms
from leanon.cli.file_axes import FileAxes
from leanon.cli.file_terms import FileTerms, in_file_terms
from leanon.notes import Note, Remedy, as_note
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
            effects=effects and replace(effects, notes=tuple(map(note_for_command, effects.notes))),
            interactions=pairs,
            examples=examples,
            sections=tuple(map(self, report.sections)),
            notes=tuple(_for_effects(as_note(note)) for note in notes),
        )


def _for_effects(note: Note) -> Note:
    """Here --effects takes no value, so a method of the curves needs their subcommand."""
    if note.remedy is None:
        return note
    parts: list[Any] = []
    for part in note.remedy.parts:
        is_method = not isinstance(part, str) and part[0] == "effects"
        parts += [("method", *part[1:]), " to `leanon effects`"] if is_method else [part]
    return note._with_remedy(Remedy(*parts, needs_python=note.remedy.needs_python))
