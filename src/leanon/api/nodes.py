"""The node table."""

from typing import Any

import numpy as np
import pandas as pd

from leanon.api.adaptation import adapt
from leanon.registry import Registry, default_registry


def nodes(model: Any, *, registry: Registry | None = None) -> pd.DataFrame:
    """One row for each node of a tree model, to trace impurity importance to its splits.

    The columns are `tree` (from 0), `node` (breadth-first, from 1), `feature` (the column that the
    tree itself tests), `threshold` (the library's own), `samples`, `cover`, `impurity` and
    `importance`. They are NaN where the library stores nothing. A leaf has no feature, and an
    importance of 0.
    """
    subject = adapt(model, None, None, registry or default_registry())
    table = subject.trees.nodes()
    names = np.fromiter([*subject.output_names(subject.trees.n_columns), np.nan], object)
    table.insert(2, "feature", pd.Series(names[table.pop("column")], dtype=object))
    return table.drop(columns="gain")
