"""Which way a feature acts and by how much, as two points of its curve."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from leanon.data.types import Array
from leanon.render.amounts import Unit
from leanon.render.names import quoted, short_names
from leanon.render.value_axis import has_order, value_kind, value_texts
from leanon.results.direction import missing_matters, size
from leanon.results.effects import Effects

FEWEST_NAMED_ROWS = 5
"""A level with fewer rows is not named, since it may identify them."""

_ENDS, _RARE = 0.1, 0.01
# The ends of the usual values must show this part of the curve's range, or its own ends are taken.
_LEAST_PART = 0.2


@dataclass(frozen=True)
class Outcome:
    """What a curve or a contribution is about."""

    noun: str
    unit: Unit

    @classmethod
    def of(cls, task: str, scale: str, output: Hashable, plain: "Outcome") -> "Outcome":
        """`plain` is what the model's `predict` gives, if it is no classifier."""
        if scale == "margin":
            of_class = "" if output is None else f" for {quoted(output)}"
            return cls(f"the margin{of_class}", Unit())
        if task == "classification":
            of_class = "" if output is None else f" of {quoted(output)}"
            return cls(f"the predicted probability{of_class}", Unit(is_percent=True))
        of_output = "" if output is None else f" of output {quoted(output)}"
        return cls(f"{plain.noun}{of_output}", plain.unit)


@dataclass(frozen=True)
class Tendency:
    """For the output that the feature moves most."""

    word: str
    """As in `Effects.summary`."""
    outcome: Outcome
    output: Hashable
    """None unless there are several."""
    gap: float = 0.0
    """How much higher the curve is at `higher` than at `lower`. 0 if there are no such points."""
    higher: str = ""
    lower: str = ""
    is_level: bool = False
    is_sure: bool = True
    """False if the gap may come from the sample of the rows."""
    missing: float = 0.0
    """How much higher it is for a missing value than for the others, if that is much."""

    @property
    def brief(self) -> str:
        """For a table's cell."""
        if not self.gap:
            return "depends on the level" if self.word == "levels" else self.word
        if not self.is_sure:
            return "uncertain"
        amount = self.outcome.unit.difference(self.gap, 2, brief=True)
        text = {
            "mixed": f"mixed, spans {amount}",
            "levels": f"highest: {short_names([self.higher], 16)[0]}, spans {amount}",
        }.get(self.word, f"{self.word} by {amount}")
        return text if self.output is None else f"{text} for {short_names([self.output], 16)[0]}"

    @property
    def sentences(self) -> str:
        noun, unit = self.outcome.noun, self.outcome.unit
        subject = noun[0].upper() + noun[1:]
        if self.word == "flat":
            return f"On average, {noun} hardly changes with it."
        if not self.gap:
            return "Too few rows share a value to tell which way it acts."
        if not self.is_sure:
            return "The sample of rows is too small to tell which way it acts."
        opening = {
            "rises": f"{subject} rises with higher values",
            "falls": f"{subject} falls with higher values",
            "mixed": f"{subject} goes both up and down",
            "levels": f"{subject} depends on the value",
        }[self.word]
        side, points = "higher", [self.higher, self.lower]
        if self.word == "falls":
            side, points = "lower", points[::-1]
        first, second = (f"for {quoted(p)}" if self.is_level else f"at {p}" for p in points)
        amount = unit.difference(self.gap, 2)
        text = f"{opening}: on average it is about {amount} {side} {first} than {second}."
        if not self.missing:
            return text
        amount = unit.difference(abs(self.missing), 2)
        side = "higher" if self.missing > 0 else "lower"
        return f"{text} For a missing value it is about {amount} {side} than for the others."


def tendency(effects: Effects, name: Hashable, n_rows: int, plain: Outcome) -> Tendency:
    """`n_rows` counts all rows, also if the curves are on a sample."""
    values, shares = effects.values[name], effects.shares[name]
    position = int(np.argmax([size(each, shares) for each in effects.effects[name].T.copy()]))
    word, output = str(effects._summary(name, position)[1]), effects.outputs[position]
    output = output if len(effects.outputs) > 1 else None  # the opening names an only one
    outcome = Outcome.of(effects.task, effects.scale, output, plain)
    effect, present = effects.effects[name][:, position], values.notna().to_numpy()
    may_be_named = is_named(values, shares, n_rows)
    candidates = np.flatnonzero(may_be_named if word == "levels" else may_be_named & present)
    if word == "flat" or len(candidates) < 2:
        return Tendency(word, outcome, output)
    high, low = candidates[list(_two_points(word, effect[candidates], shares[candidates]))]
    gap, missing = float(effect[high] - effect[low]), 0.0
    has_missing = word != "levels" and not present[-1] and shares[-1] >= _RARE
    if has_missing and missing_matters(effect, shares, effects.deviations[position]):
        missing = float(effect[-1] - np.average(effect[:-1], weights=shares[:-1]))
    higher, lower = value_texts(values.iloc[[high, low]], 60)
    is_sure = effects.exact or _is_clear(effects, name, position, high, low)
    return Tendency(
        word,
        outcome,
        output,
        max(gap, 0.0),
        higher,
        lower,
        is_level=value_kind(values) == "levels" or not has_order(values),
        is_sure=is_sure,
        missing=missing if abs(missing) >= gap / 2 else 0.0,
    )


def is_named(values: pd.Series, shares: Array, n_rows: int) -> Array:
    """For each point, whether a report may show it."""
    if value_kind(values) != "levels":
        return np.ones(len(values), bool)
    return np.asarray(shares * n_rows >= FEWEST_NAMED_ROWS - 1e-6)


def _two_points(word: str, effect: Array, shares: Array) -> tuple[int, int]:
    """The higher and the lower one, among the values that many rows have where that can be."""
    if word == "levels":
        usual = np.flatnonzero(shares >= _RARE)
    else:
        below = np.cumsum(shares + 1e-12) / np.sum(shares + 1e-12)
        first, last = np.searchsorted(below, [_ENDS, 1 - _ENDS])
        usual = np.arange(first, last + 1)
    for points in (usual, np.arange(len(effect))):
        if len(points) < 2:
            continue
        if word in ("rises", "falls"):
            low, high = points[[0, -1] if word == "rises" else [-1, 0]]
        else:
            low, high = points[effect[points].argmin()], points[effect[points].argmax()]
        if effect[high] - effect[low] >= _LEAST_PART * np.ptp(effect):
            return int(high), int(low)
    if word in ("rises", "falls"):  # the largest step that goes its way
        signed = effect if word == "rises" else -effect
        stop = int((signed - np.minimum.accumulate(signed)).argmax())
        start = int(signed[: stop + 1].argmin())
        return (stop, start) if word == "rises" else (start, stop)
    return int(effect.argmax()), int(effect.argmin())


def _is_clear(effects: Effects, name: Hashable, position: int, high: int, low: int) -> bool:
    """Whether the gap's 95% interval excludes 0, by its spread over the single rows' curves."""
    curves, effect = effects.row_curves[name][:, :, position], effects.effects[name][:, position]
    if len(curves) < 2:
        return False
    error = np.std(curves[:, high] - curves[:, low], ddof=1) / np.sqrt(effects.dof + 1)
    return bool(effect[high] - effect[low] > stdtrit(len(curves) - 1, 0.975) * error)
