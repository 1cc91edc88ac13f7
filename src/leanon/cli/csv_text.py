"""Decoding a CSV file, and splitting it into cells of text that know their line."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from leanon.cli.file_table import places, shortened
from leanon.cli.limits import check_width
from leanon.cli.unpacking import unpacked
from leanon.data.types import Array
from leanon.errors import InputError, cause

_BLOCK_BYTES = 1 << 26  # Arrow parses block by block, and no row may be longer than a block
_QUICK_BLOCK_BYTES, _QUICK_BYTES_PER_COLUMN = 1 << 20, 1 << 14
_CHECKED_FOR_ZEROS = 1 << 20  # characters
_UNIT_SEPARATOR = "\x1f"
# A blank line is put after the text, so that a quote which is never closed spans a line break.
_ENDING = "\n\n"
_BLANK_LINES = re.compile(r'(?:[,;"\t ]*(?:\n|\Z))*')
_ENCODING_REMEDY = (
    "If it is a CSV file, name the encoding that it was saved in, such as --encoding cp1252 or "
    "--encoding utf-16. If not, unpack it, or save the table as CSV or as Parquet named *.parquet."
)


class LayoutError(Exception):
    """The text does not split into a table. `diagnosis` makes the user's error from it."""


@dataclass(frozen=True)
class CsvText:
    """A file's text from its header on. Line feeds stand between its lines."""

    path: Path
    text: str
    header_line: int
    """Counted from 1."""

    def lines(self) -> Iterator[str]:
        """Each with a line feed, as in `text + _ENDING`."""
        end = 0
        while (start := end) < len(self.text) and (end := self.text.find("\n", start) + 1):
            yield self.text[start:end]
        yield from (self.text[start:] + "\n", "\n")


def read_csv_text(path: Path, encoding: str, skip_rows: int) -> CsvText:
    """Decode the file, which is unpacked if its suffix says so."""
    try:
        with io.TextIOWrapper(unpacked(path), encoding) as file:
            whole = file.read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise _undecodable(path, encoding, error) from error
    parts = whole.split("\n", skip_rows)
    below = parts[-1] if len(parts) > skip_rows else ""
    blank = _BLANK_LINES.match(below)
    assert blank is not None
    if not (text := below[blank.end() :]):
        flag = " below --skip-rows" if skip_rows else ""
        raise InputError(f"{path} is empty{flag}. Pass a table with a header and rows below it.")
    result = CsvText(path, text, header_line=skip_rows + blank[0].count("\n") + 1)
    if (at := text.find("\0", 0, _CHECKED_FOR_ZEROS)) >= 0:
        line = result.header_line + text.count("\n", 0, at)
        raise InputError(
            f"Line {line} of {path} holds zero bytes, which text does not. {_ENCODING_REMEDY}"
        )
    return result


def separator_of(file: CsvText) -> str:
    """The separator that the header suggests."""
    try:
        return csv.Sniffer().sniff(next(file.lines())).delimiter
    except csv.Error as error:
        raise LayoutError("its header shows no separator. Name it with --sep.") from error


def parse_csv(file: CsvText, sep: str) -> tuple[pd.DataFrame, list[int]]:
    """The header and every row that is not blank, as text, indexed by line.

    Types are left to `cells`, since "007" is a number in one column and a label in another. It
    also returns the lines of the rows of empty cells, such as `,,`, that stand between the others.
    """
    width = len(next(_strict_records(file, sep))[1])
    check_width(file.path, width)
    try:
        table, misfits = _arrow_table(file.text, sep, width)
    except pa.ArrowInvalid as error:
        _record_lines(file, sep)  # it names the line of a quote that is never closed
        raise LayoutError(f"{cause(error)}. Check its quotes and its separator.") from error
    n_records = table.num_rows + len(misfits)
    if '"' not in file.text or n_records == file.text.count("\n") + len(_ENDING):
        lines = file.header_line + np.arange(n_records)
    else:
        lines = _record_lines(file, sep)
    for row in misfits:
        if row.text.replace(_arrow_separator(sep), "").replace('"', "").strip():
            raise _wrong_width(row, lines[row.number - 1], sep)
    starts, lines = lines, np.delete(lines, [row.number - 1 for row in misfits])
    is_filled = ~_is_blank(table)
    if not is_filled.any():
        raise LayoutError("it has no cells. Pass a table with a header and rows below it.")
    kept = lines[is_filled]
    table = table[: len(kept)] if is_filled[: len(kept)].all() else table.filter(is_filled)
    cells = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"), use_threads=False)
    blank = starts[(starts < kept[-1]) & ~np.isin(starts, kept, kind="table")].tolist()
    texts = file.text.split("\n") if blank else []
    empty = [line for line in blank if {sep, '"'} & set(texts[line - file.header_line])]
    return cells.set_axis(places(file.path, "line", kept)), empty


def _undecodable(path: Path, encoding: str, error: UnicodeError) -> InputError:
    line = 1
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
    return InputError(
        f"Line {line} of {path} is not {encoding} ({cause(error)}). {_ENCODING_REMEDY}"
    )


def _arrow_separator(sep: str) -> str:
    """Arrow splits only at an ASCII character, so any other is swapped for one while it parses."""
    return sep if sep.isascii() else _UNIT_SEPARATOR


def _arrow_table(text: str, sep: str, width: int) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The records that have `width` cells, and the others."""
    misfits = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    names, delimiter = [str(j) for j in range(width)], _arrow_separator(sep)
    # This joins and encodes them in one copy.
    data = pa.array([text.replace(sep, delimiter), _ENDING], pa.large_string()).buffers()[2]

    def parsed(block_size: int, handler: Callable[[arrow_csv.InvalidRow], str] | None) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=names,
                # With threads, Arrow does not know the number of a record that it sets aside.
                use_threads=handler is None and len(data) > block_size and pa.cpu_count() > 1,
                block_size=block_size,
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values='"' in text,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )

    try:
        quick = max(_QUICK_BLOCK_BYTES, _QUICK_BYTES_PER_COLUMN * width)
        table = parsed(min(quick, _BLOCK_BYTES), None)
    except pa.ArrowInvalid:  # a record has another width, or is longer than a small block
        table = parsed(_BLOCK_BYTES, set_aside)
    if delimiter != sep:
        table = pa.table([pc.replace_substring(each, delimiter, sep) for each in table], names)
    return table, misfits


def _record_lines(file: CsvText, sep: str) -> Array:
    """The line on which each record starts, for a file in which some cells span lines."""
    return np.array([line for line, _ in _strict_records(file, sep)])


def _strict_records(file: CsvText, sep: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with its line. It refuses stray quotes, between which Arrow would join rows."""
    reader, line = csv.reader(file.lines(), delimiter=sep, strict=True), file.header_line
    try:
        for record in reader:
            yield line, record
            line = file.header_line + reader.line_num
    except csv.Error as error:
        raise LayoutError(
            f"line {line} cannot be split ({error}). Check that its quotes are closed."
        ) from error


def _is_blank(table: pa.Table) -> Array:
    """For each row, whether all its cells are empty or white space."""
    is_blank = np.ones(table.num_rows, bool)
    for column in table:
        rows = np.flatnonzero(is_blank)
        if not rows.size:
            break
        part = column[rows[0] : rows[-1] + 1]
        if 2 * len(rows) < len(part):
            part = column.take(rows)
        else:
            rows = np.arange(rows[0], rows[-1] + 1)
        is_blank[rows] &= np.array(pc.binary_length(pc.utf8_trim_whitespace(part))) == 0
    return is_blank


def _wrong_width(row: arrow_csv.InvalidRow, line: int, sep: str) -> LayoutError:
    if row.actual_columns > row.expected_columns:
        remedy = f"Put quotes around cells that hold {sep!r}, and give every column a name."
    else:
        remedy = "Complete that line, or delete it if it is a note or was cut off."
    text = shortened(row.text.replace(_arrow_separator(sep), sep))
    return LayoutError(
        f"the header has {row.expected_columns} cells, but line {line} has {row.actual_columns} "
        f"({text!r}). {remedy}"
    )
