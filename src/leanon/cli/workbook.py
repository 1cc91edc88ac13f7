"""Opening an Excel workbook, and taking the cells of one sheet."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from leanon.cli.file_table import folded
from leanon.errors import InputError, cause, listed

Rows = dict[int, dict[int, Any]]
"""The cells that are not empty, by the sheet's own numbers of the row and the column."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    title: str
    rows: Rows
    """For a formula, the value that was saved with it."""
    formulas: Mapping[tuple[int, int], str]
    without_value: Sequence[tuple[int, int]]
    """The formulas that no spreadsheet program has computed."""
    merged: Sequence[Any]
    """openpyxl's ranges of merged cells."""

    def __str__(self) -> str:
        return f"sheet {self.title!r} of {self.path}"


def address(row: int, column: int) -> str:
    return f"{get_column_letter(column)}{row}"


def read_sheet(path: Path, name: str | None) -> Sheet:
    """The sheet of that name, or else the only visible one that is not empty."""
    sheet = _chosen(path, _opened(path, formulas=False).worksheets, name)
    rows: Rows = {}
    empty_texts = set()
    for place, cell in sorted(_cells(sheet).items()):
        if _is_filled(cell):
            rows.setdefault(place[0], {})[place[1]] = _value(cell)
        elif cell.data_type != "n":
            empty_texts.add(place)
    # openpyxl gives either the formulas or their values.
    formulas = {
        place: str(getattr(cell.value, "text", cell.value))
        for place, cell in sorted(_cells(_opened(path, formulas=True)[sheet.title]).items())
        if cell.data_type == "f"
    }
    saved = {(row, column): rows.get(row, {}).get(column) for row, column in formulas}
    # Libraries that write formulas save no value with them, or else 0 with all.
    are_zeros = all(type(value) is int and value == 0 for value in saved.values())
    without_value = [
        place
        for place, value in saved.items()
        if are_zeros or (value is None and place not in empty_texts)
    ]
    return Sheet(path, sheet.title, rows, formulas, without_value, list(sheet.merged_cells.ranges))


def _opened(path: Path, *, formulas: bool) -> Any:
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore", UserWarning)  # on styles and extensions that it skips
            return openpyxl.load_workbook(file, data_only=not formulas, keep_links=False)
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on the errors of its ZIP and XML readers
        raise InputError(
            f"{path} cannot be read as a workbook ({cause(error)}). It may have a password, be "
            "cut off, or be in another format than its suffix says. Open it, and save it as .xlsx "
            "without a password, or as CSV."
        ) from error


def _chosen(path: Path, sheets: Sequence[Any], name: str | None) -> Any:
    filled = [each for each in sheets if any(map(_is_filled, _cells(each).values()))]
    visible = [each for each in filled if each.sheet_state == "visible"]
    if not filled:
        raise InputError(f"{path} is empty. Pass a table with a header and rows below it.")
    if name is None and len(visible) == 1:
        return visible[0]
    if name is not None:
        for sheet in sorted(sheets, key=lambda each: each.title != name):
            if folded(sheet.title) == folded(name):
                return sheet
    parts = [f"the sheets {listed([each.title for each in visible], 20)}"] if visible else []
    if hidden := [each.title for each in filled if each not in visible]:
        parts.append(f"the hidden sheets {listed(hidden, 20)}")
    start = f"{path} has" if name is None else f"{path} has no sheet {name!r}, but"
    raise InputError(f"{start} {' and '.join(parts)}. Name the table's with --sheet NAME.")


def _cells(sheet: Any) -> dict[tuple[int, int], Any]:
    """The cells in the file. `iter_rows` would make all others up to the last formatted one."""
    cells: dict[tuple[int, int], Any] = sheet._cells
    return cells


def _is_filled(cell: Any) -> bool:
    value = cell.value
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if type(value) is int and cell.has_style and set(cell.number_format) == {"0"}:
        padded = str(value).zfill(len(cell.number_format))  # a postcode that shows as 01067
        return value if padded == str(value) else padded
    return value
