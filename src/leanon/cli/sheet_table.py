"""Finding the table in a sheet, and writing its cells as the text that a CSV file would have."""

import math
import re
from datetime import datetime, time
from typing import Any

import pandas as pd
from openpyxl.utils import get_column_letter

from leanon.cli.file_table import TEXT, UNNAMED, check_names, places, shortened
from leanon.cli.workbook import Rows, Sheet, address
from leanon.errors import InputError

_TOTAL_OF_RANGE = re.compile(
    r"=\+?(?:SUM|AVERAGE|SUBTOTAL)\((?:\d+, ?)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)", re.IGNORECASE
)
_TOTAL_OF_TABLE = re.compile(r"=SUBTOTAL\(\d+, ?[\w.]*\[[^@#\[]")
_FEWEST_SUMMED = 3


def sheet_cells(sheet: Sheet, skip_rows: int, decimal: str) -> tuple[pd.DataFrame, list[int]]:
    """The rows under their columns' names, and the numbers of the empty rows between them.

    Numbers are written with `decimal`, so that one notation holds for them and for text.
    """
    rows = _without_title({at: row for at, row in sheet.rows.items() if at > skip_rows})
    top = min(rows, default=skip_rows + 1)
    _check_formulas(sheet, top)
    if len(rows) < 2:
        flag = " below --skip-rows" if skip_rows else ""
        raise InputError(f"The {sheet} has no rows{flag}. Pass a table with a header and rows.")
    columns = sorted({column for row in rows.values() for column in row})
    _check_merged(sheet, rows, columns)
    _check_header(sheet, rows, columns)
    header = rows.pop(top)
    names = [_text(header.get(column), ".").strip() or UNNAMED for column in columns]
    check_names(sheet.path, names)
    _check_last_row(sheet, rows, len(columns))
    texts = {
        name: pd.array([_text(row.get(column), decimal) for row in rows.values()], TEXT)
        for name, column in zip(names, columns, strict=True)
    }
    empty = [at for at in range(top + 1, max(rows)) if at not in rows]
    return pd.DataFrame(texts, places(sheet.path, "row", list(rows))), empty


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)


def _is_words(row: dict[int, Any]) -> bool:
    return all(isinstance(value, str) for value in row.values())


def _without_title(rows: Rows) -> Rows:
    """Rows of one cell are a title if a row of names follows them."""
    top = next((at for at, row in rows.items() if len(row) > 1), None)
    if top is None or not _is_words(rows[top]):
        return rows
    return {at: row for at, row in rows.items() if at >= top}


def _check_formulas(sheet: Sheet, top: int) -> None:
    for (row, column), formula in sheet.formulas.items():
        summed = _TOTAL_OF_RANGE.fullmatch(formula)
        is_of_own_column = summed and summed[1].upper() == get_column_letter(column)
        if row > top and (is_of_own_column or _TOTAL_OF_TABLE.match(formula)):
            raise InputError(
                f"Row {row} of {sheet} holds totals: {address(row, column)} is "
                f"{shortened(formula)!r}. Delete that row."
            )
    if place := next((each for each in sheet.without_value if each[0] >= top), None):
        raise InputError(
            f"The formula {shortened(sheet.formulas[place])!r} in cell {address(*place)} of "
            f"{sheet} was saved without its value, or with 0 like all others. Open the workbook "
            "in a spreadsheet program, recalculate and save it. Or replace formulas by values."
        )


def _check_merged(sheet: Sheet, rows: Rows, columns: list[int]) -> None:
    """Only the first of some merged cells has the value, and the others would count as missing."""
    top, used = min(rows), set(columns)
    for cells in sorted(sheet.merged, key=lambda each: (each.min_row, each.min_col)):
        if cells.min_col not in sheet.rows.get(cells.min_row, ()) or cells.max_row < top:
            continue
        down = [at for at in range(cells.min_row, cells.max_row + 1) if at in rows]
        across = used.intersection(range(cells.min_col, cells.max_col + 1))
        if cells.min_row >= top and len(down) == len(across) == 1:
            continue
        remedy = "Unmerge them, and give each its own value, or delete a row that is a note."
        if cells.min_row <= top:
            remedy = "Unmerge them, and name each column in one row."
            if cells.max_row == top and (header := _likely_header(rows, columns)):
                remedy += f" If row {header} has the names, pass --skip-rows {header - 1}."
        raise InputError(f"The cells {cells.coord} of {sheet} are merged. {remedy}")


def _likely_header(rows: Rows, columns: list[int]) -> int | None:
    """The first row that fills every column, if it is not the top one and is mostly text."""
    at = next((at for at, row in rows.items() if len(row) == len(columns)), None)
    if at is None or at == min(rows):
        return None
    n_words = sum(isinstance(value, str) for value in rows[at].values())
    return at if 2 * n_words > len(columns) else None


def _check_header(sheet: Sheet, rows: Rows, columns: list[int]) -> None:
    top = min(rows)
    if len(columns) < 2:
        raise InputError(
            f"The {sheet} has only one column. Split it into columns, or pass another --sheet."
        )
    if nameless := [column for column in columns[1:] if column not in rows[top]]:
        filled = next(at for at, row in rows.items() if nameless[0] in row)
        header = _likely_header(rows, columns)
        remedy = f"row {header} is the header, pass --skip-rows {header - 1}" if header else ""
        raise InputError(
            f"Column {get_column_letter(nameless[0])} of {sheet} has no name in row {top}, but a "
            f"value in row {filled}. Name that column, or delete it. If "
            f"{remedy or 'the header stands further down, pass --skip-rows N'}."
        )


def _check_last_row(sheet: Sheet, rows: Rows, width: int) -> None:
    """A note or a row of sums would pass for an ordinary row."""
    *above, last = rows.values()
    at = max(rows)
    if width > 2 and len(last) == 1 and _is_words(last):
        (text,) = last.values()
        raise InputError(
            f"Row {at} of {sheet} looks like a note: it holds only {shortened(text)!r}. Delete "
            "that row, or complete it."
        )
    sums = [
        _is_sum(value, [row.get(column) for row in above])
        for column, value in last.items()
        if type(value) in (int, float) and value
    ]
    if 2 * sum(sums) > len(sums):
        raise InputError(
            f"Row {at} of {sheet} holds totals: its numbers are the sums of those above. Delete "
            "that row."
        )


def _is_sum(value: float, above: list[Any]) -> bool:
    terms = [each for each in above if type(each) in (int, float) and each]
    total = math.fsum(terms)
    # Small numbers of both signs often add up to one of them.
    stands_out = len(terms) >= _FEWEST_SUMMED and value not in terms
    return stands_out and math.isclose(value, total, rel_tol=1e-9)
