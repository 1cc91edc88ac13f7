"""Effects and interactions with the file's names, values and labels in place of the model's."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from leanon.cli.file_axes import FileAxes
from leanon.data.types import Array
from leanon.notes import Note
from leanon.results.effects import Effects
from leanon.results.interactions import Interactions
from leanon.results.outputs import labels


def effects_in_file_terms(answer: Effects, axes: FileAxes, *, renames: bool = True) -> Effects:
    """The same numbers. Without `renames`, the features keep the names that a report has."""
    names = _names(answer, axes, renames)
    values, orders = _points(answer, axes)

    def arranged(parts: Mapping[Hashable, Array], axis: int = 0) -> dict[Hashable, Array]:
        return {names[name]: part.take(orders[name], axis) for name, part in parts.items()}

    return replace(
        answer,
        values={names[name]: points for name, points in values.items()},
        effects=arranged(answer.effects),
        errors=arranged(answer.errors),
        shares=arranged(answer.shares),
        row_curves=arranged(answer.row_curves, 1),
        feature_groups={names[n]: axes.columns_of(g) for n, g in answer.feature_groups.items()},
        outputs=tuple(_outputs(answer, axes).values()),
        notes=(*answer.notes, *_notes_on_codes(answer, axes)),
    )


def interactions_in_file_terms(
    answer: Interactions, axes: FileAxes, *, renames: bool = True
) -> Interactions:
    """The same numbers. `renames` is as for effects."""
    names, outputs = _names(answer, axes, renames), _outputs(answer, axes)
    values, orders = _points(answer, axes)

    def arranged(
        parts: Mapping[tuple[Hashable, Hashable], Array],
    ) -> dict[tuple[Hashable, Hashable], Array]:
        return {
            (names[a], names[b]): part[np.ix_(orders[a], orders[b])]
            for (a, b), part in parts.items()
        }

    def named(column: pd.Series | pd.Index, by: Mapping[Hashable, Hashable]) -> pd.Index:
        return labels([by.get(each, each) for each in column.tolist()])

    pairs, totals = answer.pairs, answer.totals
    return replace(
        answer,
        pairs=pairs.assign(
            feature=named(pairs["feature"], names),
            partner=named(pairs["partner"], names),
            output=named(pairs["output"], outputs),
        ),
        totals=totals.assign(output=named(totals["output"], outputs)).set_axis(
            named(totals.index, names).rename("feature")
        ),
        values={names[name]: points for name, points in values.items()},
        joint_effects=arranged(answer.joint_effects),
        joint_shares=arranged(answer.joint_shares),
        feature_groups={names[n]: axes.columns_of(g) for n, g in answer.feature_groups.items()},
        outputs=tuple(outputs.values()),
        notes=(*answer.notes, *_notes_on_codes(answer, axes)),
    )


def _names(
    answer: Effects | Interactions, axes: FileAxes, renames: bool
) -> dict[Hashable, Hashable]:
    """A feature that is named after the model's input gets the name of the file's column."""
    names = {}
    for name, inputs in answer.feature_groups.items():
        column = axes.columns_of(inputs)[0] if renames and list(inputs) == [name] else name
        names[name] = name if column in answer.feature_groups else column
    return names


def _outputs(answer: Effects | Interactions, axes: FileAxes) -> dict[Hashable, Hashable]:
    has_labels = all(output in axes.labels for output in answer.outputs)
    return {output: axes.labels[output] if has_labels else output for output in answer.outputs}


def _points(
    answer: Effects | Interactions, axes: FileAxes
) -> tuple[dict[Hashable, pd.Series], dict[Hashable, Array]]:
    """Each feature's points with the missing one last, and where each stood before."""
    values, orders = {}, {}
    for name, points in answer.values.items():
        own = axes.in_file(name, answer.feature_groups[name], points)
        orders[name] = np.argsort(own.isna().to_numpy(), kind="stable")
        values[name] = own.iloc[orders[name]].reset_index(drop=True)
    return values, orders


def _notes_on_codes(answer: Effects | Interactions, axes: FileAxes) -> list[Note]:
    """An axis of numbers has only so many points, also where the numbers stand for levels."""
    notes = []
    for name, points in answer.values.items():
        axis = axes.axis_of(answer.feature_groups[name])
        if axis and axis.kind == "codes" and points.count() < len(axis.labels):
            finding = (
                f"Only {points.count():,} of the {len(axis.labels):,} levels of {name!r} have a "
                "point. The rows of the others count for the level with the nearest number."
            )
            notes.append(Note(finding, code="many_levels", features=[name]))
    return notes
