"""The colours of series in plots and pages, which people with colour blindness can tell apart."""

from colorsys import hls_to_rgb
from typing import Any

_COLOURS = ("#2b7bba", "#e9a23b", "#3a9e7e", "#c777a5", "#7fc3ec", "#cf5a1c", "#8a8f98", "#d9cc3f")
N_COLOURS = len(_COLOURS)


def colour(number: int) -> str:
    """Beyond the first eight, hues follow by the golden angle, so that none repeats."""
    if number < N_COLOURS:
        return _COLOURS[number]
    parts = hls_to_rgb((0.74 + 0.381966 * (number - N_COLOURS)) % 1, (0.4, 0.6)[number % 2], 0.55)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)


def line_style(number: int, **changes: Any) -> dict[str, Any]:
    """Beyond the first eight colours, dashes and markers also tell the lines apart."""
    turn = number // len(_COLOURS) % 4
    dashes = ("-", "--", ":", "-.")[turn]
    return {"color": colour(number), "linestyle": dashes, "marker": "o^sD"[turn], **changes}


def hatch(number: int) -> str:
    """The same for bars."""
    return ("", "//", "..", "xx")[number // len(_COLOURS) % 4]
