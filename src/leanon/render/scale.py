"""The places of numbers along a chart in a page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leanon.render.view import Series


@dataclass(frozen=True)
class Scale:
    """From numbers to percentages of a chart's width."""

    start: float
    stop: float

    @classmethod
    def of(cls, members: Sequence[Series]) -> "Scale":
        ends = np.concatenate([[0.0], *(x for s in members for x in (s.values, s.low, s.high))])
        ends = ends[np.isfinite(ends)]
        return cls(float(ends.min()), float(ends.max()) if ends.any() else 1.0)

    def at(self, number: float) -> float:
        return round(100 * min(max((number - self.start) / (self.stop - self.start), 0), 1), 2)

    def span(self, one: float, other: float) -> str:
        """The style of a box between two numbers, or "" if one is missing."""
        if math.isnan(one) or math.isnan(other):
            return ""
        left, right = sorted((self.at(one), self.at(other)))
        return f"left:{left}%;width:{right - left:.2f}%"

    def ticks(self, is_share: bool) -> dict[str, float]:
        """Round numbers within the scale, and their places."""
        size = self.stop - self.start
        power = 10.0 ** math.floor(math.log10(size / 4))
        step = next(power * k for k in (1, 2, 5, 10) if size / (power * k) <= 4.5)
        steps = range(math.ceil(self.start / step - 1e-9), math.floor(self.stop / step + 1e-9) + 1)
        largest = max(abs(self.start), abs(self.stop))
        return {_label(k * step, largest, is_share): self.at(k * step) for k in steps}


def _label(number: float, largest: float, is_share: bool) -> str:
    if is_share:
        return f"{100 * number:.3g}%"
    for size, letter in ((1e9, "B"), (1e6, "M")):
        if number and size <= largest < 1e12:
            return f"{number / size:.10g}{letter}"
    return f"{number:,.10g}"
