"""Saving a report in the form that a file's suffix names."""

import csv
from collections.abc import Callable, Hashable
from functools import partial
from numbers import Real

from leanon.errors import InputError
from leanon.report.atomic import FilePath, checked_path, writable_file, write_atomically
from leanon.report.base import Report


def check_destination(path: FilePath) -> None:
    """Refuse a path that `save` could not write."""
    if checked_path(path).suffix.lower() not in _WRITERS:
        raise InputError(
            f"Cannot tell what to write to {str(path)!r}. End its name in one of "
            f"{', '.join(_WRITERS)}."
        )
    writable_file(path)


def save(report: Report, path: FilePath) -> None:
    """Write the report atomically. Pictures need no screen."""
    check_destination(path)
    _WRITERS[checked_path(path).suffix.lower()](report, path)


def _write_csv(report: Report, path: FilePath) -> None:
    frame = report.to_frame().rename(columns=_inert)
    frame.insert(0, "feature", [_inert(name) for name in frame.index], allow_duplicates=True)
    if "note" in frame:
        frame["note"] = frame["note"].map(_inert)
    text = frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    # Without a byte-order mark, Excel takes UTF-8 for another encoding.
    write_atomically(path, text.encode("utf-8-sig", "backslashreplace"))


def _inert(name: Hashable) -> object:
    """A cell that a spreadsheet does not run as a formula."""
    if isinstance(name, float):
        return name
    text = str(name)
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and not isinstance(name, Real)
    return f"'{text}" if runs else text


def _write_picture(form: str, report: Report, path: FilePath) -> None:
    from leanon.report.bars import picture

    write_atomically(path, picture(report._sheet(), form))


_WRITERS: dict[str, Callable[[Report, FilePath], None]] = {
    ".html": Report.to_html,
    ".json": Report.to_json,
    ".csv": _write_csv,
    ".png": partial(_write_picture, "png"),
    ".svg": partial(_write_picture, "svg"),
}
