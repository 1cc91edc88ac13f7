"""A view as plain text."""

import textwrap
import unicodedata
from collections.abc import Callable, Sequence

from leanon.notes import Note, as_note
from leanon.render.frames import text_columns
from leanon.render.names import printable, short_names
from leanon.render.view import AnyView, FrameView, ImportanceView, Series

_WIDTH = 100
_MOST_ROWS, _MOST_COLUMNS, _MOST_MEMBERS, _LONGEST_NAME = 50, 12, 12, 60
_FIXED_SPACE = "\0"
"""Stands for a space where no line may break. `printable` text has none of its own."""


def as_text(
    view: AnyView,
    *,
    rest: str = "to_frame() and in saved tables",
    word_note: Callable[[Note], str] = str,
) -> str:
    """Lay out the title, the table, the groups and the notes.

    Parameters
    ----------
    view : ImportanceView or FrameView
    rest : str, optional
        Where the reader finds the rows that are not shown.
    word_note : callable, default str
        From a note to its text for this reader.

    Returns
    -------
    str
    """
    if isinstance(view, ImportanceView):
        view = view.head(_MOST_ROWS)
        table = _importance_table(view, rest)
    else:
        table = _frame_table(view, rest)
    groups = []
    for name, members in view.groups.items():
        text = f"{name}: {', '.join(map(str, members[:_MOST_MEMBERS]))}"
        if len(members) > _MOST_MEMBERS:
            text += f" and {len(members) - _MOST_MEMBERS} more"
        groups.append(printable(text))
    notes = [_with_fixed_settings(note, word_note(note)) for note in map(as_note, view.notes)]
    sections = [*_section("Columns taken together", groups), *_section("Notes", notes)]
    opening = map(_paragraph, view.opening if isinstance(view, ImportanceView) else ())
    return "\n".join([view.title, *view.summary, *opening, "", *table, *sections])


def _paragraph(text: str) -> str:
    indent = "  " if text.startswith("- ") else ""
    return textwrap.fill(
        text, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _importance_table(view: ImportanceView, rest: str) -> list[str]:
    columns = [_set_left(["feature", *short_names(view.features, _LONGEST_NAME)])]
    for series in view.series:
        columns.append(_set_right([series.title, *series.written(series.values)]))
        if series.has_intervals and view.prints_intervals:
            columns.append(_set_right(["95% interval", *_intervals(series)]))
    if view.directions is not None:
        columns.append(_set_left(["direction", *(view.directions.words[f] for f in view.features)]))
    if any(marks := [printable(view.marks.get(name, "")) for name in view.features]):
        columns.append(["note", *marks])
    lines = _joined(columns)
    if view.n_hidden:
        lines.append(f"... and {view.n_hidden:,} more, in {rest}")
    return lines


def _frame_table(view: FrameView, rest: str) -> list[str]:
    columns = []
    for column in text_columns(view.frame.iloc[:_MOST_ROWS, :_MOST_COLUMNS]):
        align = _set_left if column.numbers is None else _set_right
        columns.append(align(short_names([column.title, *column.cells], _LONGEST_NAME)))
    lines, (n_rows, n_columns) = _joined(columns), view.frame.shape
    if n_rows > _MOST_ROWS:
        lines.append(f"... and {n_rows - _MOST_ROWS:,} more rows, in {rest}")
    if n_columns > _MOST_COLUMNS:
        lines.append(f"... and {n_columns - _MOST_COLUMNS:,} more columns, in {rest}")
    return lines


def _with_fixed_settings(note: Note, worded: str) -> str:
    """Keep all from the remedy's first setting to its last on one line, so that it can be pasted.

    Readers spell settings in their own ways, so these are found as what lies between the note's
    own opening and closing words.
    """
    text = printable(worded)
    parts = note.remedy.parts if note.remedy else ()
    settings = [k for k, part in enumerate(parts) if not isinstance(part, str)]
    if all(len(parts[k]) == 1 for k in settings):  # no setting has a value
        return text
    rest = text
    for opening in (note.finding, " ", *parts[: settings[0]]):
        rest = rest.removeprefix(printable(opening))
    start = len(text) - len(rest)
    for closing in reversed(parts[settings[-1] + 1 :]):
        rest = rest.removesuffix(printable(closing))
    return text[:start] + rest.replace(" ", _FIXED_SPACE) + text[start + len(rest) :]


def _intervals(series: Series) -> list[str]:
    lows, highs = (_set_right(series.written(end)) for end in (series.low, series.high))
    return [
        f"{low} to {high}" if low.strip() else "" for low, high in zip(lows, highs, strict=True)
    ]


def _section(title: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    wrapper = textwrap.TextWrapper(
        _WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False
    )
    return ["", f"{title}:", *(wrapper.fill(item).replace(_FIXED_SPACE, " ") for item in items)]


def _joined(columns: Sequence[Sequence[str]]) -> list[str]:
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _set_left(cells: Sequence[str]) -> list[str]:
    return [cell + gap for cell, gap in zip(cells, _gaps(cells), strict=True)]


def _set_right(cells: Sequence[str]) -> list[str]:
    return [gap + cell for cell, gap in zip(cells, _gaps(cells), strict=True)]


def _gaps(cells: Sequence[str]) -> list[str]:
    widths = [sum(map(_terminal_width, cell)) for cell in cells]
    return [" " * (max(widths) - width) for width in widths]


def _terminal_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
