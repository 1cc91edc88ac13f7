"""What the command is asked to explain, before and after it has a model."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leanon.arrays import Array
from leanon.cli.reading import Dialect, read_sheet
from leanon.cli.sheet import Sheet, first, stacked
from leanon.errors import InputError


@dataclass(frozen=True)
class Source:
    """The rows of DATA and of --train, and the parts that the user gave their columns."""

    sheet: Sheet
    target: str
    columns: list[str]
    """All but the target and those in --drop."""
    categories: frozenset[str]
    """Those in --category."""
    data: Path
    train: Path | None
    lone: list[str]
    """Those that only one of the two files has, which are not in `sheet`."""

    @property
    def in_training_file(self) -> Array:
        return np.asarray(self.sheet.cells.index.get_level_values("file") != str(self.data))


@dataclass(frozen=True)
class Study:
    """The arguments of `leanon.explain`, and notes on how we came by them."""

    model: Any
    X: pd.DataFrame
    y: Array
    train: tuple[pd.DataFrame, Array] | None
    notes: list[str]
    members: dict[str, list[str]]
    """For each column of the file that the model uses, the columns of X that it became."""


def read_source(
    data: Path,
    train: Path | None,
    dialect: Dialect,
    *,
    target: str,
    drop: Sequence[str],
    categories: Sequence[str],
) -> Source:
    sheets = [read_sheet(data, dialect)]
    target = sheets[0].require(target, "--target")
    sheet, lone = sheets[0], list[str]()
    if train is not None:
        sheets.append(read_sheet(train, dialect))
        if train.samefile(data):
            raise InputError("--train is the same file as DATA. Pass held-out rows as DATA.")
        if sheets[1].find(target) is None:
            raise InputError(f"{train} has no column {target!r}. Both files need the target.")
        sheet, lone = stacked(*sheets)
    dropped = {
        sheets[0].find(name) or sheets[-1].require(name, "--drop")
        for name in column_names(drop, *sheets)
    }
    if target in dropped:
        raise InputError(f"{target!r} is the target. Take it out of --drop.")
    return Source(
        sheet,
        target,
        [name for name in sheet.names if name != target and name not in dropped],
        frozenset(sheet.require(name, "--category") for name in column_names(categories, sheet)),
        data,
        train,
        [name for name in lone if name not in dropped],
    )


def column_names(given: Sequence[str], *sheets: Sheet) -> list[str]:
    """The names in flags of the form A,B. A name with a comma in it may also stand alone."""
    whole = {text for text in given if any(sheet.find(text) for sheet in sheets)}
    return [name for text in given for name in ([text] if text in whole else split(text))]


def split(text: str) -> list[str]:
    """The items of A,B. As in a CSV file, quotes go around an item that holds a comma."""
    row = next(csv.reader([text.replace("\n", "\0")], skipinitialspace=True), [])
    return [item.replace("\0", "\n").strip() for item in row]


def labelled_rows(source: Source, y: pd.Series) -> tuple[Source, pd.Series, list[str]]:
    """Without the rows whose target is missing, and a note on them."""
    if y.dtype.kind == "f" and (endless := y[np.isinf(y)]).size:
        raise InputError(f"The target holds {first(endless)}. Mend or empty that cell.")
    kept = y.notna()
    result = replace(source, sheet=source.sheet.rows(kept))
    for path, rows in (
        (source.data, ~result.in_training_file),
        (source.train, result.in_training_file),
    ):
        if path is not None and rows.sum() < 2:
            raise InputError(
                f"{path} has {rows.sum()} rows with a value in {source.target!r}. Pass a table "
                "with more, or another --target."
            )
    if kept.all():
        return source, y, []
    left = source.sheet.cells[source.target][~kept]
    note = f"Rows without a target were left out: {len(left):,}, first {first(left)}."
    return result, y[kept], [note]
