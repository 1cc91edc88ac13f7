"""The features of a model that the command fits: columns become numbers or categories."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from leanon.cli import cells
from leanon.cli.dataset import Dataset
from leanon.cli.file_table import UNNAMED, Notation, first, folded, shortened
from leanon.data.types import Array
from leanon.errors import InputError, listed
from leanon.notes import Note
from leanon.render.figures import figure_text

# scikit-learn's boosting takes 255 levels, and one is kept for the rest.
_MAX_LEVELS_KEPT = 254
_FEWEST_IDS = 20
# By a note's code: its finding, with a place for the columns' names, and its remedy.
_COLUMN_NOTES = {
    "nested_columns": ("Left out, as they hold lists, records or bytes: {}.", None),
    "row_labels": ("The first column has no name, so it was left out as row labels.", None),
    "date_columns": ("Dates, taken as days since 1970: {}.", None),
    "dates_split_at_random": (
        "Dates, taken as days since 1970: {}. The split ignores them.",
        "To test on later rows, use --train.",
    ),
    "id_columns": (
        "Left out as IDs or free text, since most of their values occur only once: {}.",
        "To keep one, name it in --category.",
    ),
    "row_numbers": ("These number the rows: {}.", "If they are IDs, leave them out with --drop."),
    "empty_columns": ("Left out, as they are empty in the training rows: {}.", None),
}


def feature_columns(
    dataset: Dataset, is_train: Array, is_labelled: Array
) -> tuple[pd.DataFrame, list[Note]]:
    """X for all rows, and notes on the columns that were changed or left out.

    Only the rows in `is_labelled` tell whether a column holds IDs.
    """
    columns, on_levels = {}, []
    names_by_code = defaultdict(list)
    for name in dataset.candidates:
        column, code = _feature(dataset, name, is_train, is_labelled)
        if code:
            names_by_code[code].append(name)
        if column is not None and cells.is_text(column):
            on_levels += spelling_notes(name, column, features=[name])
            if name not in dataset.categories:
                on_levels += _numbers_as_levels(name, column, dataset.table.notation)
            columns[name], on_pooling = _category(name, column, is_train)
            on_levels += on_pooling
            if dataset.train or dataset.every_row:
                on_levels += _levels_not_in_training(dataset, name, column, columns[name])
        elif column is not None:
            columns[name] = _floats(column)
    notes = []
    for code, names in names_by_code.items():
        finding, remedy = _COLUMN_NOTES[code]
        notes.append(Note(finding.format(listed(names, 20)), remedy, code=code, features=names))
    if not columns:
        raise InputError(" ".join(["No column is left to predict the target from.", *notes]))
    return pd.DataFrame(columns), notes + on_levels


def is_id(text: pd.Series) -> bool:
    """Whether most of its values occur only once."""
    counts = text.value_counts()
    once = int((counts == 1).sum())
    return once == len(text) or (once >= _FEWEST_IDS and 2 * once > counts.sum())


def spelling_notes(name: str, text: pd.Series, features: Sequence[str]) -> list[Note]:
    """A note if two values differ only in letter case, spaces, or how accents are composed."""
    levels = pd.Series(text.unique()).dropna()
    variants = levels[levels.map(folded).duplicated(keep=False)]
    if variants.empty:
        return []
    shown = listed(sorted(map(shortened, variants), key=folded)[:2])
    finding = f"{name!r} has values that differ only in case or form, yet count apart: {shown}."
    return [Note(finding, code="similar_levels", features=features)]


def _feature(
    dataset: Dataset, name: str, is_train: Array, is_labelled: Array
) -> tuple[pd.Series | None, str | None]:
    """The column as numbers or text, or None to leave it out, and a key of `_COLUMN_NOTES`."""
    raw, code = dataset.table.cells[name], None
    if raw.dtype == object and any(isinstance(v, np.ndarray | list | dict | bytes) for v in raw):
        return None, "nested_columns"
    if name in dataset.categories:
        column = cells.labels(dataset.table, name)
    elif name == UNNAMED:
        return None, "row_labels"
    else:
        column = cells.values(dataset.table, name)
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        elif (days := cells.dates(name, column)) is not None:
            column = days
            is_tested = not (dataset.train or dataset.every_row)
            code = "dates_split_at_random" if is_tested else "date_columns"
        elif cells.is_text(column):
            if is_id(column.reset_index(drop=True)[is_labelled]):
                return None, "id_columns"
            column = cells.labels(dataset.table, name)
        elif _numbers_the_rows(_floats(column), is_labelled):
            code = "row_numbers"
    if not (pd.notna(column.array) & is_train).any():
        return None, "empty_columns"
    return column, code


def _floats(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column.to_numpy(), float)
    return np.asarray(column.to_numpy(float, na_value=np.nan))


def _numbers_the_rows(numbers: Array, is_labelled: Array) -> bool:
    """Whether it holds consecutive numbers, which in a sorted file leak the target.

    They may also be years, so such a column is kept.
    """
    values = numbers if is_labelled.all() else numbers[is_labelled]
    if len(values) > 1 and not len(values) - 2 < float(values.max()) - float(values.min()) < len(
        values
    ):
        return False
    return bool((np.diff(np.sort(values)) == 1).all())


def _category(name: str, text: pd.Series, is_train: Array) -> tuple[pd.Categorical, list[Note]]:
    """Numbered levels: the commonest of the training rows, and one for all others."""
    positions, levels = pd.factorize(text)
    in_training = positions[is_train & (positions >= 0)]
    counts = pd.Series(np.bincount(in_training, minlength=len(levels)), levels).sort_index()
    by_frequency = counts[counts > 0].sort_values(ascending=False, kind="stable").index
    kept = by_frequency[:_MAX_LEVELS_KEPT].sort_values()
    codes = np.append(kept.get_indexer(levels), -1)[positions]
    is_other = (codes < 0) & text.notna().to_numpy()
    if not is_other[is_train].any():  # a level that training never saw stays missing
        return pd.Categorical.from_codes(codes, list(range(len(kept)))), []
    codes[is_other] = len(kept)
    note = Note(
        f"{name!r} has {text.nunique():,} levels. The model tells the {_MAX_LEVELS_KEPT} commonest "
        f"apart, and takes the others, {figure_text(is_other.mean(), '.0%')} of the rows, as one.",
        code="pooled_levels",
        features=[name],
    )
    return pd.Categorical.from_codes(codes, list(range(len(kept) + 1))), [note]


def _levels_not_in_training(
    dataset: Dataset, name: str, text: pd.Series, category: pd.Categorical
) -> list[Note]:
    unseen = text[text.notna().to_numpy() & category.isna()]
    if unseen.empty:
        return []
    lacking = "--train lacks" if dataset.train else "the training rows lack"
    note = Note(
        f"{name!r} has a level that {lacking} in {len(unseen):,} rows, first {first(unseen)}. "
        "It counts as missing.",
        "Check that both files have the same spelling and encoding." if dataset.train else None,
        code="unseen_levels",
        features=[name],
    )
    return [note]


def _numbers_as_levels(name: str, text: pd.Series, notation: Notation) -> list[Note]:
    numbers = cells.numbers_among(text, notation)
    if not 0 < len(numbers) < text.count():
        return []
    finding = (
        f"{name!r} is mostly text, so it was taken as a category, although {len(numbers):,} of its "
        f"values are numbers, first {first(numbers)}."
    )
    return [Note(finding, code="numbers_as_levels", features=[name])]
