"""What a method returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from leanon.arrays import Array
from leanon.errors import InputError
from leanon.report.text import result_text


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """The importance of each feature, and how it was found. Print it to read it."""

    method: str
    options: dict[str, Any]
    feature_groups: dict[Hashable, list[Hashable]]
    """Each feature's columns in X."""
    scoring: str | None
    """The score's name, if the method used one."""
    baseline: float | None
    """The untouched model's score, in the scorer's sign."""
    exact: bool
    """Whether every feature is free of shuffling noise."""
    notes: tuple[str, ...]
    """What to know about this model and this data before trusting the numbers."""
    n_rows: int | None
    random_state: int
    engines: dict[Hashable, str]
    """"tree" or "predict", for each feature that was swapped."""
    _importance: Array
    _std_error: Array | None
    _dof: float
    _repeats: tuple[Array, ...]

    @property
    def scores(self) -> pd.DataFrame:
        """Each feature's importance in each shuffle, with NaN for a feature that was exact."""
        width = max(map(len, self._repeats), default=0)
        table = np.full((len(self._importance), width), np.nan)
        for row, repeats in zip(table, self._repeats, strict=False):
            row[: len(repeats)] = repeats
        return self._ranked(pd.DataFrame(table))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each feature, most important first.

        The columns are `importance`, then `std_error`, `ci_low` and `ci_high` where the method
        has them. `level` is the intervals' coverage.
        """
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        frame = pd.DataFrame({"importance": self._importance})
        if self._std_error is not None:
            margin = stdtrit(self._dof, (1 + level) / 2) * self._std_error
            frame["std_error"] = self._std_error
            frame["ci_low"], frame["ci_high"] = self._importance - margin, self._importance + margin
        return self._ranked(frame)

    def __repr__(self) -> str:
        return result_text(self)

    def _ranked(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = list(self.feature_groups)
        alike = len(set(map(type, names))) == 1  # or pandas would turn the name 1 into 1.0
        frame.index = pd.Index(
            names, None if alike else object, name="feature", tupleize_cols=False
        )
        return frame.iloc[np.argsort(-self._importance, kind="stable")]
