"""A score and its falls, in words and in the target's units where the score has them."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from leanon.data.types import Array
from leanon.notes import as_note
from leanon.render.amounts import Unit
from leanon.render.names import printable
from leanon.render.view import Series
from leanon.results.result import Result


class _Score(NamedTuple):
    noun: str
    definition: str = ""
    unit: Literal["target", "percent", "none"] = "none"


_TYPICAL = _Score(
    "typical error", "The typical error is the root of the mean squared error.", "target"
)
_SCORES = {
    "neg_mean_squared_error": _TYPICAL,
    "neg_root_mean_squared_error": _TYPICAL,
    "neg_mean_absolute_error": _Score("average error", "", "target"),
    "neg_median_absolute_error": _Score("median error", "", "target"),
    "neg_max_error": _Score("largest error", "", "target"),
    "neg_mean_absolute_percentage_error": _Score("average relative error", "", "percent"),
    "r2": _Score("share of the variation explained", "That share is R\u00b2.", "percent"),
    "accuracy": _Score("share of right answers", "", "percent"),
    "balanced_accuracy": _Score("share of right answers in an average class", "", "percent"),
    "roc_auc": _Score(
        "AUC",
        "AUC is how often the model puts a positive row above a negative one. A guess gets 50%.",
        "percent",
    ),
    "neg_log_loss": _Score(
        "error (log loss)",
        "Log loss is 0 for perfect probabilities, and counts confident mistakes most.",
    ),
    "neg_brier_score": _Score(
        "error (Brier score)", "The Brier score is the mean squared error of the probabilities."
    ),
}


@dataclass(frozen=True)
class Measure:
    """How to tell one result's score."""

    result: Result
    noun: str
    definition: str
    unit: Unit
    is_in_target_units: bool

    @classmethod
    def of(cls, result: Result, target_unit: Unit) -> Self:
        name = result.scoring or ""
        words = printable(name.removeprefix("neg_").replace("_", " "))
        score = _Score(f"{'error' if name.startswith('neg_') else 'score'} ({words})")
        score = _SCORES.get(name, score)
        units = {"target": target_unit, "percent": Unit(is_percent=True), "none": Unit()}
        return cls(result, score.noun, score.definition, units[score.unit], score.unit == "target")

    @property
    def is_error(self) -> bool:
        return (self.result.scoring or "").startswith("neg_")

    @property
    def removal(self) -> str:
        """When the score falls by an importance, or "" if the importances are no such falls."""
        result = self.result
        has_other_start = any(as_note(note).code == "refit_differs" for note in result.notes)
        if result.baseline is None or result.unit is not None or has_other_start:
            return ""
        return printable(result._context.removal)

    @property
    def change(self) -> str:
        """Such as "rise in typical error"."""
        return f"{'rise' if self.is_error else 'fall'} in {self.noun}"

    @property
    def label(self) -> str:
        """Of an axis of `series`."""
        if not self.removal:
            return printable(self.result._axis_label)
        unit = self.unit.of_differences
        return self.change[0].upper() + self.change[1:] + (f", in {unit}" if unit else "")

    def score(self, value: float) -> float:
        """From the scorer's sign."""
        if self._is_squared:
            return float(np.sqrt(max(-value, 0)))
        return -value if self.is_error else value

    def falls(self, importances: Array) -> Array:
        """The same in the unit of `score`. The baseline counts as known."""
        if not (self.removal and self._is_squared):
            return importances
        before = -(self.result.baseline or 0.0)
        sums = np.sqrt(np.maximum(before + importances, 0)) + np.sqrt(before)
        # This is the difference of the two roots, in a form that keeps a small one's digits.
        return np.asarray(np.maximum(importances, -before) / np.where(sums > 0, sums, 1))

    def series(self, series: Series) -> Series:
        """One of the result's, in the unit of `label`."""
        if not self.removal:
            return series
        values, low, high = (
            self.unit.factor * self.falls(each) for each in (series.values, series.low, series.high)
        )
        return replace(series, unit=self.label, values=values, low=low, high=high)

    @property
    def changes_numbers(self) -> bool:
        """Whether `series` differs from the result's frame."""
        return bool(self.removal) and (self._is_squared or self.unit.is_percent)

    @property
    def _is_squared(self) -> bool:
        return self.result.scoring == "neg_mean_squared_error"
