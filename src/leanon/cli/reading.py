"""Reading a CSV file, a workbook or a Parquet file into a `FileTable`, and checking its header."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from leanon.cli.csv_text import LayoutError, parse_csv, read_csv_text, separator_of
from leanon.cli.diagnosis import diagnosed
from leanon.cli.file_table import UNNAMED, FileTable, Notation, check_names, first, places
from leanon.cli.limits import check_width
from leanon.cli.unpacking import UNPACKING_ERRORS
from leanon.errors import InputError, cause

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """The flags that say how a file is written."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise InputError(f"--sep takes one character, such as ';', or tab, not {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.thousands not in (None, ",", ".", " ", "'"):
            raise InputError(f"--thousands takes ',', '.', ' ' or \"'\", not {self.thousands!r}.")
        if self.thousands == (self.decimal or "."):
            raise InputError(
                f"{self.thousands!r} cannot mark both decimals and thousands. Pass --decimal and "
                "--thousands with different marks."
            )
        try:
            "a".encode(self.encoding)
        except LookupError as error:
            raise InputError(
                f"Unknown --encoding {self.encoding!r}. Common ones are utf-8, cp1252 and utf-16."
            ) from error


def read_table(path: Path, dialect: Dialect) -> FileTable:
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise InputError(
            f"{path} is a workbook in the format {suffix}, which leanon does not read. Save it as "
            ".xlsx or as CSV, and pass that."
        )
    notation = Notation(dialect.decimal, dialect.thousands)
    if suffix in _WORKBOOKS:
        cells, empty = _workbook_cells(path, dialect)
        return FileTable(cells, notation, empty)
    is_parquet = suffix in (".parquet", ".pq", ".parq")
    try:
        cells, empty = (_parquet_cells(path), []) if is_parquet else _csv_cells(path, dialect)
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, *UNPACKING_ERRORS) as error:
        kind = "Parquet" if is_parquet else "CSV"
        raise InputError(
            f"{path} cannot be read as {kind} ({cause(error)}). Check that the file is whole, and "
            "that its suffix fits its format."
        ) from error
    if cells.empty:
        raise InputError(f"{path} has no rows. Pass a table with a header and rows below it.")
    return FileTable(cells, notation, empty)


def check_file(path: Path) -> None:
    if not path.is_file():
        problem = "is a folder or a pipe" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Pass the path of a file.")


def check_sheet_flag(dialect: Dialect, paths: Iterable[Path | None]) -> None:
    has_workbook = any(
        path and path.suffix.lower() in _WORKBOOKS + _OTHER_WORKBOOKS for path in paths
    )
    if dialect.sheet is not None and not has_workbook:
        raise InputError("--sheet names a sheet of a workbook, but no file is .xlsx. Leave it out.")


def _workbook_cells(path: Path, dialect: Dialect) -> tuple[pd.DataFrame, list[int]]:
    # openpyxl is slow to import, and most runs do not need it.
    from leanon.cli.sheet_table import sheet_cells
    from leanon.cli.workbook import read_sheet

    sheet = read_sheet(path, dialect.sheet)
    cells, empty = sheet_cells(sheet, dialect.skip_rows, dialect.decimal or ".")
    _check_last_row(cells)
    return cells, empty


def _parquet_cells(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        names = file.schema_arrow.names
        check_width(path, len(names))
        check_names(path, [name.strip() for name in names])
        table = file.read([name for name in names if not name.startswith("__index_level_")])
    cells = table.to_pandas(ignore_metadata=True, date_as_object=False).rename(columns=str.strip)
    return cells.set_axis(places(path, "row", range(1, len(cells) + 1)))


def _csv_cells(path: Path, dialect: Dialect) -> tuple[pd.DataFrame, list[int]]:
    file = read_csv_text(path, dialect.encoding, dialect.skip_rows)
    sep = dialect.sep
    try:
        sep = sep or separator_of(file)
        records, empty_lines = parse_csv(file, sep)
        return _below_header(path, records), empty_lines
    except LayoutError as error:
        raise diagnosed(file, error, given=dialect.sep, used=sep) from error


def _below_header(path: Path, records: pd.DataFrame) -> pd.DataFrame:
    """The rows under their columns' names, without the columns that are wholly blank."""
    names = [name.strip() for name in records.iloc[0]]
    cells = records.iloc[1:]
    kept = [j for j, name in enumerate(names) if name or cells.iloc[:, j].str.strip().ne("").any()]
    remedy = "Correct the header, or pass --skip-rows if it stands further down."
    if len(kept) < 2:
        raise LayoutError(f"it has only one column. {remedy}")
    if "|" in names:
        raise LayoutError(f"a column is named '|'. {remedy}")
    if nameless := [j for j in kept if j and not names[j]]:
        raise LayoutError(f"column {nameless[0] + 1} has values but no name. {remedy}")
    names = [names[j] or UNNAMED for j in kept]
    check_names(path, names)
    cells = (cells.iloc[:, kept] if len(kept) < cells.shape[1] else cells).set_axis(names, axis=1)
    _check_last_row(cells)
    return cells


def _check_last_row(cells: pd.DataFrame) -> None:
    """A row of sums would pass for an ordinary row with huge values."""
    if cells.empty:
        return
    for _, column in cells.items():
        text = column.iloc[-1]
        if _TOTAL.fullmatch(text) and column.eq(text).sum() == 1:
            raise InputError(
                f"The last row holds totals: it says {first(column.tail(1))}. Delete that row."
            )
