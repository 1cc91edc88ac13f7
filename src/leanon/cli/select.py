"""`leanon select`: which columns of a file can go."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from leanon.api.select import select as select_features
from leanon.cli.dataset import Dataset, Roles, cluster_codes, column_names, group_codes
from leanon.cli.flags import Clusters, Many, Out, Scoring, Source, Target, Within, flag
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.prepared import ModelAndData
from leanon.cli.reporting import reporting_errors, save_all
from leanon.cli.scores import check_score, is_ndcg, usual_score, with_positive_class
from leanon.cli.steps import check_flags, model_and_data, read_files, with_notes
from leanon.data.types import Array
from leanon.errors import InputError
from leanon.extension.registry import default_registry
from leanon.jobs.method import declared, option_names
from leanon.notes import Note
from leanon.render.text import as_text
from leanon.results.selection import Selection

_OWN_FLAGS = ("goal", "fdr", "keep", "clusters")
_FOLDS = 4
_OF_ROWS = ("clusters", "sample_weight", "offset", "train_sample_weight", "train_offset")


def select(
    source: Source,
    target: Target = None,
    out: Out = None,
    goal: Annotated[
        str,
        flag("--goal", "NAME", "compact is a small set as good as all. relevant is all that help."),
    ] = "compact",
    fdr: Annotated[
        float | None,
        flag("--fdr", "RATE", "For relevant, the false discovery rate. By default 0.1."),
    ] = None,
    keep: Annotated[Many, flag("--keep", "A,B", "Keep these columns whatever they add.")] = None,
    scoring: Scoring = None,
    within: Within = None,
    clusters: Clusters = None,
) -> None:
    """Choose the columns to keep, by fitting models without the others."""
    with reporting_errors(_OWN_FLAGS):
        if target is None:
            raise InputError("Name the column to predict with --target COLUMN.")
        _check_goal(goal, fdr)
        kind, keywords = check_flags(source, goal, out or (), settings={"fdr": fdr}, fits=True)
        if "keep" in keywords:
            raise InputError("Pass --keep A,B in place of --option keep.")
        check_score(scoring, default_registry(), has_within=within is not None)
        dataset = read_files(source, Roles(target, within=within, clusters=clusters))
        kept = [
            dataset.table.require(name, "--keep")
            for name in column_names(keep or (), dataset.table)
        ]
        prepared, keywords = model_and_data(source, dataset, keywords, ranks=is_ndcg(scoring))
        if unused := [name for name in kept if name not in prepared.members]:
            raise InputError(f"The model does not use {unused[0]!r}. Take it out of --keep.")
        keywords = {name: value for name, value in keywords.items() if name not in _OF_ROWS}
        keywords |= _rows(dataset, prepared, source.seed)
        del dataset  # the file's text is larger than anything that follows

        scorer, on_score = with_positive_class(
            scoring or usual_score(prepared, kind), prepared.classes
        )
        inputs = [member for name in kept for member in prepared.members[name]]
        found = select_features(prepared.model, goal=goal, keep=inputs, scoring=scorer, **keywords)
        notes = [*map(_as_for_a_selection, prepared.notes), *on_score]
        answer = with_notes(_in_file_terms(found, prepared), source, notes, _OWN_FLAGS)
        raise_if_interrupted()
    print(as_text(answer._view(), rest="a file saved with --out"))
    save_all(out or (), lambda _: answer)


def _check_goal(goal: str, fdr: float | None) -> None:
    methods = default_registry().methods()
    goals = [name for name in methods if issubclass(declared(methods[name], "returns"), Selection)]
    if goal not in goals:
        raise InputError(f"--goal cannot be {goal!r}. Pass {' or '.join(goals)}.")
    if fdr is not None and "fdr" not in option_names(methods[goal]):
        raise InputError(
            f"--goal {goal} has no false discovery rate. Leave out --fdr, or pass --goal relevant."
        )


def _rows(dataset: Dataset, prepared: ModelAndData, seed: int) -> dict[str, Any]:
    """The keywords for all rows. Those that `leanon explain` would explain are set aside."""
    X, y, places, n_choosing = prepared.X, prepared.y, prepared.places, None
    if prepared.train is not None:
        assert prepared.train_places is not None
        X = pd.concat([prepared.train[0], X], ignore_index=True)
        y, places = np.concatenate([prepared.train[1], y]), prepared.train_places.append(places)
        n_choosing = len(prepared.train_places)
    within = group_codes(dataset)
    if within is not None:
        within = pd.Series(within, dataset.table.cells.index).loc[places].to_numpy()
    groups = within
    if dataset.clusters is not None:
        if dataset.clusters not in dataset.table.cells:
            raise InputError(f"--clusters names {dataset.clusters!r}. Give both files that column.")
        groups = cluster_codes(replace(dataset, labels=dataset.table), places)
    units = np.arange(len(X)) if groups is None else groups
    cv = _folds(units, n_choosing, np.random.default_rng(seed))
    by_row = dataset.numbers.keywords(places)
    return {"X": X, "y": y, "cv": cv, "groups": groups, "within": within, **by_row}


def _folds(units: Array, n_choosing: int | None, rng: np.random.Generator) -> list[Any]:
    """Random folds of whole units. The last has the rows from `n_choosing` on, if that is given."""
    codes = pd.factorize(units[:n_choosing])[0]
    count = _FOLDS + (n_choosing is None)
    if codes.max() + 1 < count:
        raise InputError(
            f"A selection needs {count} groups of rows to choose on, and has {codes.max() + 1}. "
            "Pass a column with more values to --clusters or --within."
        )
    fold_of = np.full(len(units), _FOLDS)
    fold_of[:n_choosing] = (rng.permutation(codes.max() + 1) % count)[codes]
    return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(_FOLDS + 1)]


def _in_file_terms(selection: Selection, prepared: ModelAndData) -> Selection:
    """A saved model may know one column of the file as several dummies."""
    origin: dict[Any, str] = {
        member: name for name, members in prepared.members.items() for member in members
    }

    def in_file(columns: Any) -> list[Any]:
        return list(dict.fromkeys(origin.get(column, column) for column in columns))

    groups = {name: in_file(columns) for name, columns in selection.feature_groups.items()}
    return replace(selection, columns=in_file(selection.columns), feature_groups=groups)


def _as_for_a_selection(note: Note) -> Note:
    """Only the kind of model counts here, and not the rows that it was first fitted on."""
    starts = {"fitted_model": " It was fitted on ", "saved_model": " The rows of "}
    if note.code not in starts:
        return note
    return Note(note.finding.partition(starts[note.code])[0], code=note.code)
