"""The rows of DATA, --train and --background, with their target, dropped columns and groups."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from leanon.cli import cells
from leanon.cli.file_table import UNNAMED, FileTable, first, stacked
from leanon.cli.reading import Dialect, check_sheet_flag, read_table
from leanon.cli.row_numbers import RowNumbers
from leanon.data.types import Array
from leanon.errors import InputError, listed
from leanon.notes import Note


@dataclass(frozen=True)
class Roles:
    """What a subcommand's own flags say about the columns and the rows."""

    target: str | None
    within: str | None = None
    id: str | None = None
    background: Path | None = None
    every_row: bool = False
    """Whether all rows of DATA are explained, with or without a target. If not, held-out ones."""
    by: str | None = None
    clusters: str | None = None
    second: Path | None = None
    """A table whose rows count as more rows of DATA."""


@dataclass(frozen=True)
class Dataset:
    """The rows of DATA, --train and --background, and the roles that flags give their columns."""

    table: FileTable
    """The rows of DATA come first."""
    target: str | None
    columns: list[str]
    """All but the target and those in --drop."""
    categories: frozenset[str]
    """Those in --category."""
    data: Path
    train: Path | None
    unshared: list[str]
    """Those that only one of DATA and --train has, which are not in `table`."""
    within: str | None
    """The column in --within."""
    every_row: bool
    targets: FileTable | None
    """With `every_row`, the target in the file to fit on. In `table` it is then empty."""
    background: Path | None
    not_in_background: list[str]
    """The columns that --background lacks, which are not in `table` either."""
    ids: pd.Series | None
    """DATA's cells in the column of --id."""
    by: str | None
    clusters: str | None
    labels: FileTable
    """DATA's cells in the columns of --by and --clusters, which --train need not have."""
    second: Path | None
    numbers: RowNumbers

    @property
    def data_name(self) -> str:
        return " and ".join(path.name for path in (self.data, self.second) if path)

    @property
    def candidates(self) -> list[str]:
        """The columns that are taken as features, unless a saved model names its own."""
        others = (self.within, self.clusters, None if self.ids is None else self.ids.name)
        return [
            name for name in self.columns if name not in (*others, *self.numbers.names.values())
        ]

    @property
    def files(self) -> list[Path]:
        paths = (self.data, self.second, self.train, self.background)
        return list(dict.fromkeys(filter(None, paths)))

    @property
    def in_training_file(self) -> Array:
        return self.in_file(self.train)

    def in_file(self, path: Path | None) -> Array:
        index = self.table.cells.index
        is_this = np.array([bool(path) and file == str(path) for file in index.levels[0]], bool)
        return np.asarray(is_this[index.codes[0]])


def read_dataset(
    data: Path,
    train: Path | None,
    dialect: Dialect,
    roles: Roles,
    *,
    drop: Sequence[str],
    categories: Sequence[str],
    fits: bool,
    number_flags: Mapping[str, str | None],
) -> Dataset:
    """`fits` is whether a model will be fitted, which needs a target.

    `number_flags` has the columns of --weight, --offset and --exposure.
    """
    check_sheet_flag(dialect, [data, roles.second, train, roles.background])
    tables = {data: read_table(data, dialect)}
    if second := _add_file(tables, roles.second, dialect):
        tables[data] = _both(tables, data, second, drop)
    own, target, targets = tables[data], roles.target, None
    if target is not None and not roles.every_row:
        target = own.require(target, "--target")
    within = None if roles.within is None else own.require(roles.within, "--within")
    id_name = None if roles.id is None else own.require(roles.id, "--id")
    by = None if roles.by is None else own.require(roles.by, "--by")
    clusters = None if roles.clusters is None else own.require(roles.clusters, "--clusters")
    train = _add_file(tables, train, dialect)
    if train is not None and train in (data, second) and not roles.every_row:
        role = "DATA" if train == data else "SECOND"
        raise InputError(f"--train is the same file as {role}. Pass held-out rows as {role}.")
    background = _add_file(tables, roles.background, dialect)
    if target is not None and roles.every_row:
        target, targets = _set_target_aside(tables, target, (train or data) if fits else None)
    numbers = RowNumbers.of(number_flags, tables)
    apart = {"--within": within, "--id": id_name, "--clusters": clusters, **numbers.names}
    for flag, name in apart.items():
        if name is not None and name == target:
            raise InputError(f"{target!r} is the target. Pass another column as {flag}.")

    table, unshared, not_in_background = tables[data], list[str](), list[str]()
    if train is not None and train != data:
        if target is not None and tables[train].find(target) is None:
            raise InputError(f"{train} has no column {target!r}. Both files need the target.")
        if within is not None and tables[train].find(within) is None:
            raise InputError(f"{train} has no column {within!r}. Both files need it for --within.")
        table, unshared = stacked(table, tables[train])
    if background is not None and background not in (data, train):
        not_in_background = [name for name in table.names if not tables[background].find(name)]
        table = stacked(table, tables[background])[0]
    dropped = {
        _in_any(name, "--drop", *tables.values()) for name in column_names(drop, *tables.values())
    }
    if target in dropped:
        raise InputError(f"{target!r} is the target. Take it out of --drop.")
    # A column that the background lacks gets its own error, if the model needs it.
    named = own if not_in_background else table
    unneeded = {*dropped, id_name, *numbers.names.values()}
    return Dataset(
        replace(table, checks_each_file=roles.every_row or second is not None),
        target,
        [name for name in table.names if name != target and name not in dropped],
        frozenset(named.require(name, "--category") for name in column_names(categories, named)),
        data,
        train,
        [name for name in unshared if name not in unneeded and name != clusters],
        within,
        roles.every_row,
        targets,
        background,
        [name for name in not_in_background if name not in unneeded],
        None if id_name is None else own.cells[id_name],
        by,
        clusters,
        replace(own, cells=own.cells[list(dict.fromkeys(filter(None, (by, clusters))))]),
        second,
        numbers,
    )


def _both(
    tables: dict[Path, FileTable], data: Path, second: Path, drop: Sequence[str]
) -> FileTable:
    """The rows of both files. A column that only one has must be dropped."""
    pair = tables[data], tables[second]
    table, unshared = stacked(*pair)
    dropped = {each.find(name) for name in column_names(drop, *pair) for each in pair}
    if lacking := [name for name in unshared if name not in dropped and name != UNNAMED]:
        raise InputError(
            f"Only one of {data} and {second} has the columns {listed(lacking)}. Give both the "
            "same columns, or leave these out with --drop."
        )
    # The dropped ones stay, empty, so that --drop finds them.
    return replace(table, cells=table.cells.assign(**dict.fromkeys(unshared, np.nan)))


def _add_file(tables: dict[Path, FileTable], path: Path | None, dialect: Dialect) -> Path | None:
    """Read a file into `tables` unless it is there under any name, and return its key."""
    if path is None:
        return None
    if same := [known for known in tables if known.samefile(path)]:
        return same[0]
    tables[path] = read_table(path, dialect)
    return path


def _in_any(name: str, flag: str, *tables: FileTable) -> str:
    """The column's name in the first table that has it."""
    found = next(filter(None, (table.find(name) for table in tables)), None)
    return found or tables[-1].require(name, flag)


def _set_target_aside(
    tables: dict[Path, FileTable], given: str, to_fit: Path | None
) -> tuple[str, FileTable | None]:
    """Give every table an empty target, and return its name and its cells in the file to fit on."""
    name, targets = _in_any(given, "--target", *tables.values()), None
    if to_fit is not None:
        table = tables[to_fit]
        if (found := table.find(name)) is None:
            raise InputError(
                f"{to_fit} has no column {name!r} to fit a model to. Pass a file that has it as "
                "--train, or a saved model as --model."
            )
        targets = replace(table, cells=table.cells[found].to_frame(name))
    for path, table in tables.items():
        emptied = table.cells.assign(**{table.find(name) or name: np.nan})
        tables[path] = replace(table, cells=emptied)
    return name, targets


def group_codes(dataset: Dataset) -> Array | None:
    """A number for each row's group in --within."""
    if dataset.within is None:
        return None
    return _codes(dataset.table.cells[dataset.within], "--within")


def cluster_codes(dataset: Dataset, places: pd.Index | None) -> Array:
    """A number for the cluster of each of these rows of DATA."""
    return _codes(dataset.labels.cells[dataset.clusters].loc[places], "--clusters")


def _codes(raw: pd.Series, flag: str) -> Array:
    labels = cells.present(raw)
    if (missing := raw[labels.isna().to_numpy()]).size:
        raise InputError(
            f"The {flag} column {raw.name!r} is missing in {len(missing):,} rows, first "
            f"{first(missing)}. Give every row a group, or delete those rows."
        )
    return np.asarray(pd.factorize(labels)[0])


def within_note(dataset: Dataset) -> list[Note]:
    if dataset.within is None:
        return []
    finding = f"The rows are grouped by {dataset.within!r}, and a shuffle stays within a group."
    return [Note(finding, code="grouped_rows")]


def split_groups(groups: Array | None, is_train: Array) -> tuple[Array | None, Array | None]:
    """The groups of the held-out rows, and those of the training rows if there are any."""
    if groups is None:
        return None, None
    return groups[~is_train], groups[is_train] if is_train.any() else None


def column_names(given: Sequence[str], *tables: FileTable) -> list[str]:
    """The names in flags of the form A,B. A name with a comma in it may also stand alone."""
    whole = {text for text in given if any(table.find(text) for table in tables)}
    return [name for text in given for name in ([text] if text in whole else split(text))]


def split(text: str) -> list[str]:
    """The items of A,B. As in a CSV file, quotes go around an item that holds a comma."""
    row = next(csv.reader([text.replace("\n", "\0")], skipinitialspace=True), [])
    return [item.replace("\0", "\n").strip() for item in row]


def labelled_rows(dataset: Dataset, y: pd.Series) -> tuple[Dataset, pd.Series, list[Note]]:
    """Without the rows whose target is missing, and a note on them."""
    if y.dtype.kind == "f" and (infinite := y[np.isinf(y)]).size:
        raise InputError(f"The target holds {first(infinite)}. Correct or empty that cell.")
    kept = y.notna()
    result = replace(dataset, table=dataset.table.rows(kept))
    for path in [dataset.train or dataset.data] if dataset.every_row else dataset.files:
        if (count := result.in_file(path).sum()) < 2:
            raise InputError(
                f"{path} has {count} rows with a value in {dataset.target!r}. Pass a table "
                "with more, or another --target."
            )
    if kept.all():
        return dataset, y, []
    left = dataset.table.cells[dataset.target][~kept]
    what = "left out of the fit" if dataset.every_row else "left out"
    finding = f"Rows without a target were {what}: {len(left):,}, first {first(left)}."
    return result, y[kept], [Note(finding, code="missing_target")]
