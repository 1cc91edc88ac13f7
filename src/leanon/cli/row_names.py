"""What the rows of DATA are called: by --id, or by their position."""

import numpy as np
import pandas as pd

from leanon.cli.dataset import Dataset
from leanon.cli.file_table import TEXT, first
from leanon.data.types import Array
from leanon.errors import InputError
from leanon.notes import Note


def row_names(dataset: Dataset, lines: Array) -> tuple[pd.Index, list[Note]]:
    """A name for each row of DATA, and notes. `lines` is where these rows stand in the file."""
    if dataset.ids is not None:
        return _ids(dataset.ids)
    # pandas skips a blank line, but counts a row of empty cells.
    empty, notes = dataset.table.empty_lines, []
    if empty:
        finding = (
            f"Rows whose cells are all empty were left out: {len(empty):,}, first on "
            f"{dataset.table.cells.index[0][1]} {empty[0]} of {dataset.data}. They count in the "
            "numbers of the other rows."
        )
        notes.append(Note(finding, code="empty_rows"))
    return pd.Index(np.arange(len(lines)) + np.searchsorted(empty, lines), name="row"), notes


def row_position(names: pd.Index, given: str) -> int:
    """The position of the row that --row names."""
    found = np.flatnonzero(names.astype(str) == given.strip())
    if len(found) > 1:
        raise InputError(
            f"{len(found):,} rows have the ID {given!r}. Leave out --id, and pass the row's number."
        )
    if len(found):
        return int(found[0])
    if names.dtype.kind == "i":
        raise InputError(
            f"There is no row {given!r}. Pass a number from {names[0]} to {names[-1]} as --row, or "
            "name the column of IDs with --id."
        )
    raise InputError(
        f"No row has the ID {given!r}. Write --row as it stands in the file, such as {names[0]!r}."
    )


def _ids(raw: pd.Series) -> tuple[pd.Index, list[Note]]:
    text, notes = raw.astype(TEXT).str.strip().fillna(""), []
    if (missing := text[text.eq("").to_numpy(bool)]).size:
        raise InputError(
            f"The --id column {raw.name!r} is empty in {len(missing):,} rows, first "
            f"{first(missing)}. Give every row an ID, or leave out --id."
        )
    if (repeated := text[text.duplicated().to_numpy()]).size:
        finding = (
            f"Rows repeat the ID of an earlier one: {len(repeated):,}, first {first(repeated)}."
        )
        notes.append(Note(finding, "To tell them apart, leave out --id.", code="repeated_ids"))
    return pd.Index(text.to_numpy(object), object, name="row"), notes
