"""A model's classes, which statsmodels recodes in several ways."""

from typing import Any

import numpy as np
import pandas as pd

import leanon


def classes_of(model: Any) -> list[Any] | None:
    """The labels in the order of the probabilities, or None for a regressor."""
    kind, endog = type(model).__name__, model.data.orig_endog
    if kind == "OrderedModel":
        return list(model.labels)
    if kind == "MNLogit":
        if _width(endog) > 1:
            return _levels(model)
        return list(pd.Categorical(pd.DataFrame(endog).iloc[:, 0]).categories)
    is_binomial = type(getattr(model, "family", None)).__name__ == "Binomial"
    if not (is_binomial or kind in ("Logit", "Probit")):
        return None
    if _width(endog) == 1:  # shares between 0 and 1 are no labels
        return [0, 1] if np.isin(model.endog, (0, 1)).all() else None
    if hasattr(model, "formula") and all(name.endswith("]") for name in endog.columns):
        return _levels(model)[::-1]  # the first level counts as the success
    return None  # counts of successes and failures


def _width(endog: Any) -> int:
    return 1 if np.ndim(endog) == 1 else int(np.shape(endog)[1])


def _levels(model: Any) -> list[Any]:
    """The label behind each of the dummies into which a formula turned the response."""
    names = [str(name) for name in getattr(model.data.orig_endog, "columns", ())]
    frame = getattr(model.data, "frame", {})
    for column in frame:
        if names and names[0].startswith((f"{column}[", f"C({column})[")):
            stem = column if names[0].startswith(f"{column}[") else f"C({column})"
            levels = {f"{stem}[{each}]": each for each in pd.Categorical(frame[column]).categories}
            if levels.keys() >= set(names):
                return [levels[name] for name in names]
    raise leanon.ModelError(
        f"The labels of this {type(model).__name__} cannot be told from its response. Fit it on a "
        "plain column of labels, or pass a function that returns the probabilities of the sorted "
        "labels."
    )
