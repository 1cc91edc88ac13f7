"""A result as plain text."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leanon.result import Result

_WIDTH = 100
_MOST_ROWS, _MOST_MEMBERS = 50, 12


def result_text(result: Result) -> str:
    frame = result.to_frame()
    shown = frame.head(_MOST_ROWS)
    columns = {"feature": [printable(name) for name in shown.index]}
    style = number_style(shown["importance"])
    columns["importance"] = [format(value, style) for value in shown["importance"]]
    if "ci_low" in shown:
        lows, highs = (
            _padded([format(v, style) for v in shown[end]]) for end in ("ci_low", "ci_high")
        )
        columns["95% interval"] = [
            f"{low} to {high}" for low, high in zip(lows, highs, strict=True)
        ]
    lines = [*heading(result), "", *table_lines(columns)]
    if len(frame) > len(shown):
        lines.append(f"... and {len(frame) - len(shown)} more in to_frame()")
    groups = []
    for name in shown.index:
        if (members := result.feature_groups[name]) != [name]:
            more = f" and {len(members) - _MOST_MEMBERS} more" * (len(members) > _MOST_MEMBERS)
            groups.append(f"{name}: {', '.join(map(str, members[:_MOST_MEMBERS]))}{more}")
    return "\n".join(
        [*lines, *section("Columns taken together", groups), *section("Notes", result.notes)]
    )


def heading(result: Result) -> list[str]:
    title = f"Importance by {printable(result.method)}"
    if result.scoring is None:
        return [title]
    kind = "exact" if result.exact else "sampled"
    return [
        f"{title} ({kind}) on {result.n_rows:,} rows",
        f"Baseline {printable(result.scoring)}: {result.baseline:.4g}",
    ]


def number_style(values: Iterable[float]) -> str:
    """One format for a column: four digits of its largest value, so that the points line up."""
    sizes = [abs(value) for value in values if math.isfinite(value)]
    largest = max(sizes, default=0)
    if largest and not 1e-4 <= largest < 1e12:
        return ".3e"
    whole = all(size == int(size) for size in sizes)
    return ",.0f" if whole else f",.{max(0, 3 - math.floor(math.log10(largest)))}f"


def table_lines(columns: dict[str, list[str]]) -> list[str]:
    """The first column is set left, and the others right."""
    cells = [[title, *column] for title, column in columns.items()]
    first = [cell.ljust(max(map(len, cells[0]))) for cell in cells[0]]
    return ["  ".join(row) for row in zip(first, *map(_padded, cells[1:]), strict=True)]


def section(title: str, items: Sequence[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False
    )
    # A dict to paste must not be broken inside one of its strings.
    texts = [printable(item) for item in items]
    lines = [f"- {text}" if "={" in text else wrapper.fill(text) for text in texts]
    return ["", f"{title}:", *lines] if items else []


def printable(value: object) -> str:
    """Text that cannot steer a terminal: control characters are spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def _padded(cells: list[str]) -> list[str]:
    return [cell.rjust(max(map(len, cells))) for cell in cells]
