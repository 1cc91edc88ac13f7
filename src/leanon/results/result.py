"""The answer with one number for each feature."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from leanon.data.types import Array
from leanon.errors import InputError
from leanon.notes import Remedy
from leanon.render.names import printable
from leanon.render.view import ImportanceView, Provenance, Series
from leanon.results.answer import Answer
from leanon.results.context import Context
from leanon.results.intervals import adjusted_skew, holm, interval, p_above_zero
from leanon.results.json_fields import AnswerReader
from leanon.results.json_format import Record
from leanon.results.json_result import result_fields, result_record
from leanon.results.migration import missing_declarations

_UNKNOWN = Context()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Answer):
    """The importance of each feature, and how it was found. Print it to read it.

    Attributes
    ----------
    method : str
        The method's name.
    options : dict
        The method's options.
    feature_groups : dict
        Each feature's columns in X.
    scoring : str or None
        The score's name, if the method used one.
    baseline : float or None
        The untouched model's score, in the scorer's sign.
    exact : bool
        Whether every feature is free of shuffling noise.
    notes : tuple of Note
        What to know about this model and this data before trusting the numbers.
    n_rows : int or None
        The count of the rows, if there were any.
    n_folds : int or None
        How many refitted models it is the mean of, if `cross_importance` made it.
    random_state : int
        The seed.
    engines : dict
        "tree" or "predict", for each feature that was swapped.
    versions : dict
        Of Python, leanon and the libraries that took part.
    description : str or None
        What the numbers mean, in the method's words.
    unit : str or None
        The label of their axis, if the method states one.
    """

    kind = "result"
    shows_rows = False

    method: str
    options: dict[str, Any]
    feature_groups: dict[Hashable, list[Hashable]]
    scoring: str | None
    baseline: float | None
    exact: bool
    n_rows: int | None
    n_folds: int | None = None
    random_state: int
    engines: dict[Hashable, str]
    versions: dict[str, str] = field(default_factory=dict)
    description: str | None = None
    unit: str | None = None
    _are_shares: bool = False
    _importance: Array
    _std_error: Array | None
    _dof: float | Array
    _repeats: tuple[Array, ...]
    _model: str | None = None
    _context: Context = _UNKNOWN
    _skew: float | Array = 0.0
    _tail: float | Array = 0.0
    _buckets: tuple[Array | None, ...] = ()
    """Each feature's influence values by bucket, where they are known; see `Estimate`."""
    _fingerprint: str | None = None
    """Results with the same one are on the same rows, and so have the same buckets."""
    _segments: "dict[int, Result] | None" = None
    """For `importance_by`, which takes them out. They are not saved."""

    @property
    def scores(self) -> pd.DataFrame:
        """Each feature's importance in each shuffle or fold, with NaN for one that was exact."""
        width = max(map(len, self._repeats), default=0)
        table = np.full((len(self._importance), width), np.nan)
        for row, repeats in zip(table, self._repeats, strict=False):
            row[: len(repeats)] = repeats
        return self._ranked(pd.DataFrame(table))

    def to_frame(self, level: float = 0.95, p_values: bool = False) -> pd.DataFrame:
        """Give one row for each feature, most important first.

        Parameters
        ----------
        level : float, default 0.95
            The intervals' coverage.
        p_values : bool, default False
            Add `p_value`, of the one-sided test that the importance is at most 0, and `p_holm`,
            which Holm's method corrects for testing all of these features.

        Returns
        -------
        pandas.DataFrame
            The columns are `importance`, then `std_error`, `ci_low` and `ci_high` where the method
            has them.
        """
        low, high = self._interval(level)
        frame = pd.DataFrame({"importance": self._importance})
        if self._std_error is not None:
            frame = frame.assign(std_error=self._std_error, ci_low=low, ci_high=high)
        if p_values:
            frame["p_value"] = single = self._p_values()
            frame["p_holm"] = holm(single)
        return self._ranked(frame)

    @property
    def _adjusted_skew(self) -> Array:
        """A negative skewness is left alone: correcting for it widened intervals that held."""
        return adjusted_skew(np.maximum(self._skew, 0), self._tail)

    def _interval(self, level: float) -> tuple[Array, Array]:
        """In the order of `feature_groups`, and NaN where there is none."""
        error = np.nan if self._std_error is None else self._std_error
        return interval(self._importance, error, self._dof, self._adjusted_skew, level)

    def _p_values(self) -> Array:
        if self._std_error is None:
            raise InputError(
                f"This result of the method {self.method!r} has no standard errors, so it has no "
                "p-values.",
                remedy=Remedy(
                    "Use ", ("method", "permutation"), " on 10 rows or more, or cross_importance."
                ),
            )
        return p_above_zero(self._importance, self._std_error, self._dof, self._adjusted_skew)

    @property
    def _ranking(self) -> dict[Hashable, list[Hashable]]:
        """`feature_groups`, most important first."""
        items = list(self.feature_groups.items())
        return dict(items[k] for k in self._order)

    @property
    def _order(self) -> Array:
        return np.argsort(-self._importance, kind="stable")

    def _ranked(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.set_axis(feature_index(self.feature_groups)).iloc[self._order]

    def _series(self, names: Iterable[Hashable], title: str = "", legend: str = "") -> Series:
        """These features' numbers and 95% intervals, with NaN for a name that is not here."""
        position = {name: k for k, name in enumerate(self.feature_groups)}
        rows = [position.get(name, -1) for name in names]
        values, low, high = (
            np.append(each, np.nan)[rows] for each in (self._importance, *self._interval(0.95))
        )
        return Series(
            title=printable(title),
            legend=printable(legend or title),
            unit=printable(self._axis_label),
            values=values,
            low=low,
            high=high,
            is_share=self._are_shares,
            needs_legend=bool(legend),
        )

    @property
    def _axis_label(self) -> str:
        if self.unit is not None:
            return self.unit
        if self.scoring is not None:
            return f"Importance ({self.scoring.removeprefix('neg_').replace('_', ' ')})"
        return f"Importance ({self.method})"

    @property
    def _measures_rows(self) -> bool:
        """Unlike a method that only reads the model. Not all that swap features have a score."""
        return self.scoring is not None or bool(self.engines)

    def _heading(self, rows: str = "rows") -> str:
        """Such as "permutation (exact) on 500 rows"."""
        text = printable(self.method)
        if self._measures_rows:
            text += " (exact)" if self.exact else " (sampled)"
            if self.n_rows is not None:
                text += f" on {self.n_rows:,} {rows}"
        return text if self.n_folds is None else f"{text}, over {self.n_folds} folds"

    def _baseline_lines(self) -> list[str]:
        """A line on the untouched model's score, if there is one."""
        if self.baseline is None:
            return []
        return [f"Baseline {printable(self.scoring)}: {self.baseline:.4g}"]

    def _provenance(self) -> Provenance:
        engines, context = list(self.engines.values()), self._context
        settings = {
            "Date": context.date,
            "Target": context.target,
            "Model": self._model or "",
            "Its parts": context.parts,
            "Method": self.method,
            "Options": ", ".join(f"{name}={value!r}" for name, value in self.options.items()),
            "Score": self.scoring or "",
            "Baseline": "" if self.baseline is None else f"{self.baseline:.6g}",
            "Rows": f"{self.n_rows:,}" if self._measures_rows and self.n_rows else "",
            "Weights": context.weights,
            "Shuffled within": context.within,
            "Dependent rows": context.clusters,
            "Offset": context.offset,
            "Folds": str(self.n_folds or ""),
            "Shuffling noise": "none" if self.exact else "some",
            "Features by engine": ", ".join(f"{e}: {engines.count(e)}" for e in sorted({*engines})),
            "Seed": str(self.random_state),
        }
        return Provenance(self.description, settings, self.versions)

    def _view(self) -> ImportanceView:
        features = self._ranking
        return ImportanceView(
            title=f"Importance by {self._heading()}",
            summary=self._baseline_lines(),
            features=features,
            series=[self._series(features, "importance")],
            notes=self.notes,
            sources={"importance": self._provenance()},
        )

    def _record(self) -> Record:
        return result_record({each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def _from_record(cls, record: Record, read_answer: AnswerReader) -> Self:
        return cls(**result_fields(record))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 0.1.0 lacks the method's declarations."""
        super().__setstate__(missing_declarations(state["method"], state["options"]) | state)


def feature_index(names: Iterable[Hashable]) -> pd.Index:
    """An index that keeps every name as it is, tuples included."""
    names = list(names)
    alike = len(set(map(type, names))) == 1  # or pandas would turn the name 1 into 1.0
    return pd.Index(names, None if alike else object, name="feature", tupleize_cols=False)
