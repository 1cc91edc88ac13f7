"""A feature's curve as the places and texts that a page draws. Places are percentages."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from leanon.data.types import Array
from leanon.render.curve import Curve
from leanon.render.figures import figure_text, number_style
from leanon.render.ruler import Ruler, is_discrete
from leanon.render.scale import Scale
from leanon.render.value_axis import as_numbers, value_kind, value_text, value_texts

_MOST_LEVELS, _LONGEST_LEVEL, _BINS = 16, 60, 20
_INCHES = 2.4
"""The narrowest that the chart gets, in units of the plots' labels."""


@dataclass(frozen=True)
class Level:
    """One line of a chart of points."""

    label: str
    effect: Array
    """For each output, as is `margin`."""
    margin: Array
    text: str
    share: str


@dataclass(frozen=True)
class Line:
    """The curve over its finite values. Its SVG has 1,000 units each way."""

    paths: list[str]
    """The points of each output's line."""
    band: str
    rows: str
    """The path of the bars that show where the rows are."""
    ticks: dict[str, float]
    tails: list[tuple[float, float]]
    caption: str
    description: str


@dataclass(frozen=True)
class CurveChart:
    line: Line | None
    levels: list[Level]
    """All points of a category, and otherwise the missing and infinite values."""
    caption: str = ""


def common_scale(curves: Iterable[Curve]) -> Scale:
    """For all curves, so that a weak feature looks weak."""
    effects = np.concatenate([[], *(curve.effect.ravel() for curve in curves)])
    low, high = (float(effects.min()), float(effects.max())) if len(effects) else (0.0, 0.0)
    room = 0.12 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0)
    return Scale(low - room, high + room)


def curve_chart(curve: Curve, scale: Scale) -> CurveChart:
    if not is_discrete(curve.values):
        is_finite = np.isfinite(as_numbers(curve.values))
        if is_finite.sum() > 2:
            line = _line(curve, np.flatnonzero(is_finite), scale)
            return CurveChart(line, _levels(curve, np.flatnonzero(~is_finite)))
    points, count = curve.points(_MOST_LEVELS), len(curve.values)
    if len(points) > _MOST_LEVELS + 1:  # levels with an order
        points = points[np.linspace(0, len(points) - 1, _MOST_LEVELS).round().astype(int)]
    caption = f"These are {len(points)} of {count:,} levels." if len(points) < count else ""
    return CurveChart(None, _levels(curve, points), caption)


def _levels(curve: Curve, points: Array) -> list[Level]:
    labels = value_texts(curve.values.iloc[points], _LONGEST_LEVEL)
    style = number_style(curve.effect.ravel())
    return [
        Level(
            label,
            curve.effect[k],
            curve.margin[k],
            " / ".join(figure_text(each, style) for each in curve.effect[k]),
            figure_text(curve.shares[k], ".0%"),
        )
        for k, label in zip(points, labels, strict=True)
    ]


def _line(curve: Curve, points: Array, scale: Scale) -> Line:
    from leanon.render import ticks  # matplotlib is slow to import

    numbers, unit = ticks.numbers_and_unit(curve.values)
    numbers, shares, effect = numbers[points], curve.shares[points], curve.effect[points]
    ruler = Ruler.of(numbers, shares)
    places = ruler.place(numbers)

    def path(x: Array, y: Array) -> str:
        heights = 1000 - 1000 * np.clip((y - scale.start) / (scale.stop - scale.start), 0, 1)
        return " ".join(f"{a:.0f},{b:.0f}" for a, b in zip(1000 * x, heights, strict=True))

    band, margin = "", curve.margin[points, 0]
    if effect.shape[1] == 1 and np.isfinite(margin).all():
        outline = np.append(effect[:, 0] + margin, (effect[:, 0] - margin)[::-1])
        band = path(np.append(places, places[::-1]), outline)
    counts = np.bincount(np.minimum(places * _BINS, _BINS - 1).astype(int), shares, _BINS)
    width, heights = 1000 // _BINS, 90 * counts / (counts.max() or 1)
    rows = "".join(f"M{k * width},1000v-{h:.0f}h{width}V1000z" for k, h in enumerate(heights) if h)

    found, rest = ticks.round_ticks(curve.values, ruler, _INCHES)
    at, texts = ruler.place(np.array([number for number, _ in found])), [text for _, text in found]
    shown = {texts[k]: round(100 * at[k], 1) for k in ticks.apart(at * _INCHES, texts)}
    first, last = (_end_text(curve, k) for k in points[[0, -1]])
    caption = f"Values run from {first} to {last}."
    caption += f" The axis is in {unit}." if unit else f" The axis is of {rest}." if rest else ""
    caption += " Shaded ends are compressed." if ruler.tails else ""
    tails = [np.sort(1000 * ruler.place(np.array(ends))).round() for ends in ruler.tails]
    style = number_style(effect.ravel())
    low, high = (figure_text(each, style) for each in (effect.min(), effect.max()))
    return Line(
        [path(places, each) for each in effect.T],
        band,
        rows,
        shown,
        [(float(start), float(stop - start)) for start, stop in tails],
        caption,
        f"A curve that lies between {low} and {high}",
    )


def _end_text(curve: Curve, point: int) -> str:
    text = value_text(curve.values.iloc[point])
    return text[:10] if value_kind(curve.values) == "dates" else text
