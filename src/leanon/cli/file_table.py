"""A file's cells, indexed by file and line so that an error can name their place."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from leanon.data.types import Array
from leanon.errors import InputError, listed, unknown

TEXT = "string[pyarrow]"
UNNAMED = "Unnamed: 0"
"""pandas' name for a first column without one, which is how it saves its own row labels."""


@dataclass(frozen=True)
class Notation:
    """How numbers are written. None where the user has not said."""

    decimal: str | None = None
    thousands: str | None = None


@dataclass(frozen=True)
class FileTable:
    """The cells of a file, before their types are decided."""

    cells: pd.DataFrame
    """Text as it stands in a CSV file, or Parquet's own types, indexed by `places`."""
    notation: Notation
    empty_lines: Sequence[int] = ()
    """The lines of the rows whose cells are all empty. They are not in `cells`."""
    checks_each_file: bool = False
    """Whether each file must fit a saved model's levels, so that a large one hides no small one."""

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, name: str) -> str | None:
        """The column of that name, or else the only one that differs in letter case alone."""
        if name.strip() in self.cells.columns:
            return name.strip()
        return self._by_folded_name.get(folded(name))

    def require(self, name: str, flag: str) -> str:
        if (found := self.find(name)) is None:
            raise unknown(f"column in {flag}:", name, self.names)
        return found

    def rows(self, kept: pd.Series) -> FileTable:
        return replace(self, cells=self.cells[kept.to_numpy(bool)])

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return by_unique_key(self.names, folded)


def folded(text: str) -> str:
    """Equal for texts that differ in letter case, spaces, or how accents are composed."""
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def by_unique_key(texts: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Each text under its key, without the keys that several share."""
    keys = {text: key(text) for text in texts}
    counts = Counter(keys.values())
    return {own: text for text, own in keys.items() if counts[own] == 1}


def places(path: Path, unit: str, numbers: Sequence[int] | Array) -> pd.MultiIndex:
    """The index of a file's rows, whose numbers rise. `unit` is "line" for CSV, or else "row"."""
    same = np.zeros(len(numbers), np.int8)
    return pd.MultiIndex(
        [[str(path)], [unit], numbers],
        [same, same, np.arange(len(numbers))],
        names=["file", "unit", "at"],
        verify_integrity=False,
    )


def first(values: pd.Series) -> str:
    """The first value and its place, for a message."""
    file, unit, number = values.index[0]
    return f"{shortened(str(values.iloc[0]))!r} on {unit} {number} of {file}"


def shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."


def check_names(path: Path, names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has several columns named {listed(twice)}. Rename them.")


def stacked(held_out: FileTable, train: FileTable) -> tuple[FileTable, list[str]]:
    """Both files as one, so that a column is read alike in each, and the columns that one lacks."""
    other = train.cells.rename(columns={train.find(name): name for name in held_out.names})
    unshared = held_out.cells.columns.symmetric_difference(other.columns, sort=False)
    cells = pd.concat([held_out.cells, other], join="inner")
    return replace(held_out, cells=cells), list(unshared)
