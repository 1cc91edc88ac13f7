"""Binding a request to rows: the model is unwrapped, and the features are found."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from leanon.data.feature import Feature
from leanon.data.labelled import is_one_hot
from leanon.data.rows import Rows, checked_offset, checked_rows, group_codes
from leanon.data.stacking import TableForm, concatenated
from leanon.data.table import Table
from leanon.data.training import TrainingRows
from leanon.data.types import Array, NativeTable, RowValues
from leanon.errors import InputError, ModelError, listed
from leanon.features.resolution import WholeTable, resolve_features
from leanon.jobs.background import TITLES, sample_of
from leanon.jobs.request import BoundRequest, Request
from leanon.models.offsets import require_offset
from leanon.models.task import Evidence, one_hot_labels
from leanon.models.unwrapped import UnwrappedModel, aligned, input_adapter
from leanon.notes import Note, Remedy, as_note
from leanon.scoring.names import counts_lone_rows


def require_data(request: Request, X: NativeTable, y: RowValues, train: Any) -> None:
    """Refuse a call that lacks data which the method needs."""
    needs, title = request.method.needs, request.method.title
    if X is None and (needs & {"rows", "labels", "background"} or y is not None):
        raise InputError(f"{title} needs rows. Pass {'X and y' if 'labels' in needs else 'X'}.")
    if y is None and "labels" in needs:
        others = listed(request.methods_without_labels)
        remedy = f" The methods that need none are {others}." if others else ""
        raise InputError(f"{title} needs labels. Pass y.{remedy}")
    if train is None and "train" in needs:
        raise InputError(
            f"{title} needs the training rows.",
            remedy=Remedy("Pass ", ("train",), " with their X and y."),
        )


def bind(
    request: Request,
    X: NativeTable,
    y: RowValues,
    *,
    sample_weight: RowValues = None,
    within: RowValues = None,
    clusters: RowValues = None,
    offset: RowValues = None,
    segments: Array | None = None,
    train: TrainingRows | None = None,
    whole: Callable[[Sequence[Hashable]], WholeTable] | None = None,
    explained: Table | None = None,
    unwrapped: UnwrappedModel | None = None,
) -> BoundRequest:
    """If X is a sample, `whole` gives the whole table, with its columns in a given order.

    If X is a background, `explained` has the other rows. Features are then found on both.
    `unwrapped` is the model, if it has been unwrapped on these rows.
    """
    method, any_labels = request.method, request.takes_any_labels
    rows = None
    if X is not None:
        used_offset = None if method.reads_only_trees or "background" in method.needs else offset
        rows = checked_rows(X, y, sample_weight, within, offset=used_offset, any_labels=any_labels)
    if rows is not None and clusters is not None:
        rows = replace(rows, clusters=group_codes("clusters", clusters, rows.table.n_rows))
    if rows is not None and segments is not None:
        rows = replace(rows, segments=segments)
    if rows is not None and "background" in method.needs:
        bound = _bind_background(request, rows, explained, whole)
        if offset is None or bound.explained is None:
            return bound
        offset = checked_offset(offset, bound.explained.n_rows)
        require_offset(bound.unwrapped, bound.sample or bound.explained, offset)
        return replace(bound, explained_offset=offset)
    request, unwrapped = with_target_name(request, y), unwrapped or request.unwrap(rows)
    if "trees" in method.needs:
        require_trees(request, unwrapped)

    notes = [as_note(note) for note in unwrapped.notes]
    if method.reads_only_trees:
        given = {"scoring": request.scoring, "sample_weight": sample_weight, "within": within}
        given |= {"clusters": clusters, "offset": offset}
        unused = [name for name, value in given.items() if value is not None]
        finding = f"{method.title} reads the trees, and ignores {listed(unused)}."
        notes = [Note(finding, code="ignored_argument")] if unused else []

    if rows is None:
        features, doubts = resolve_features(request.feature_groups, _input_names(unwrapped), None)
    else:
        given_names, rows = rows.table.names, _in_training_order(rows, unwrapped)
        rest = None if whole is None else whole(rows.table.names)
        features, doubts = _features(request, given_names, rows.table, rest)
        rows, left_out = rows.counted(keep_lone=counts_lone_rows(request.scoring))
        notes += left_out
        if rows.offset is not None:
            require_offset(unwrapped, sample_of(rows.table), rows.offset)
    if train is not None:
        train = train.with_rows(_like(train.rows, rows, unwrapped))
    return BoundRequest(
        **{field.name: getattr(request, field.name) for field in fields(Request)},
        rows=rows,
        train=train,
        unwrapped=unwrapped,
        features=features,
        notes=notes + doubts,
        is_part=whole is not None,
    )


def with_target_name(request: Request, y: RowValues) -> Request:
    """That of a Series, or those of a frame's columns."""
    names = y.columns if isinstance(y, pd.DataFrame) else [getattr(y, "name", None)]
    text = ", ".join(name for name in names if isinstance(name, str))
    outputs = tuple(map(str, names)) if len(set(map(str, names))) == len(names) > 1 else ()
    return replace(request, target_name=text, output_names=outputs) if text else request


def _bind_background(
    request: Request,
    rows: Rows,
    explained: Table | None,
    whole: Callable[[Sequence[Hashable]], WholeTable] | None,
) -> BoundRequest:
    both, is_own_background = rows.table, explained is None or explained.native is rows.table.native
    if explained is not None and not is_own_background:
        explained = TableForm.of(rows.table).matched(explained, TITLES)
        both = concatenated(rows.table, explained)
    unwrapped = request.unwrap(Rows(sample_of(both)))
    given_names, adapter = both.names, input_adapter(unwrapped.encoders, unwrapped.inner)
    both = aligned(both, adapter)
    if is_own_background:
        rows, explained = replace(rows, table=both), None if explained is None else both
    elif explained is not None:
        rows, explained = _in_training_order(rows, unwrapped), aligned(explained, adapter)
    rest = None if whole is None else whole(both.names)
    features, doubts = _features(request, given_names, both, rest)
    rows, left_out = rows.counted()
    return BoundRequest(
        **{field.name: getattr(request, field.name) for field in fields(Request)},
        rows=rows,
        train=None,
        unwrapped=unwrapped,
        features=features,
        notes=[*map(as_note, unwrapped.notes), *left_out, *doubts],
        is_part=whole is not None,
        explained=explained,
        sample=sample_of(both),
    )


def _features(
    request: Request, given_names: Sequence[Hashable], table: Table, whole: WholeTable | None
) -> tuple[list[Feature], list[Note]]:
    notes = not request.method.judges_correlation
    return resolve_features(
        request.feature_groups, given_names, table, whole, notes_correlation=notes
    )


def require_trees(request: Request, unwrapped: UnwrappedModel) -> None:
    try:
        _ = unwrapped.trees
    except ModelError as error:
        raise ModelError(
            f"{request.method.title} needs the model's trees. {error} "
            f"The methods that do apply are {listed(request.methods_without_trees)}."
        ) from error


def _in_training_order(rows: Rows, unwrapped: UnwrappedModel) -> Rows:
    return replace(
        rows, table=aligned(rows.table, input_adapter(unwrapped.encoders, unwrapped.inner))
    )


def _like(train: Rows, rows: Rows | None, unwrapped: UnwrappedModel) -> Rows:
    """A feature's positions must mean the same in both, also if the model records no names."""
    train = _in_training_order(train, unwrapped)
    is_fitted_on_labels = unwrapped.one_hot is not None and hasattr(
        unwrapped.inner.model, "classes_"
    )
    if is_fitted_on_labels and train.y is not None and is_one_hot(train.y):
        inputs = train.table.copy
        labels, _ = one_hot_labels(unwrapped.adapter, Evidence(train, inputs))
        train = train if labels is None else replace(train, y=labels[train.y.argmax(axis=1)])
    if rows is None or not (rows.table.named and train.table.named):
        return train
    wanted, place = rows.table.names, {name: j for j, name in enumerate(train.table.names)}
    if input_adapter(unwrapped.encoders, unwrapped.inner).feature_names is not None:
        return train
    if lone := sorted(place.keys() ^ set(wanted), key=str):
        raise InputError(
            f"Only one of X and train has the columns {listed(lone)}. Pass the same in both."
        )
    return replace(train, table=train.table.select([place[name] for name in wanted]))


def _input_names(unwrapped: UnwrappedModel) -> tuple[Hashable, ...]:
    """The columns of an X that was not given."""
    if unwrapped.adapter.feature_names is not None:
        return tuple(unwrapped.adapter.feature_names)
    first = unwrapped.encoders[0] if unwrapped.encoders else unwrapped.inner.model
    if hasattr(first, "n_features_in_"):
        return tuple(range(first.n_features_in_))
    if unwrapped.has_trees and not unwrapped.encoders:
        return tuple(range(unwrapped.trees.n_columns))
    raise InputError("The model does not say which columns it takes. Pass X.")
