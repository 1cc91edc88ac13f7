"""Fitted statsmodels results. A formula model takes the raw columns, so those are its features."""

import sys
from typing import Any

import leanon
from leanon_statsmodels.adapters import adapter_of


@leanon.hookimpl
def leanon_model_adapter(model: Any) -> leanon.ModelAdapter | None:
    base = sys.modules.get("statsmodels.base.model")
    if base is None:
        return None
    if isinstance(model, base.Model):
        raise leanon.ModelError(
            f"This {type(model).__name__} is not fitted. Pass the results that its fit() returns."
        )
    wrapper = sys.modules["statsmodels.base.wrapper"].ResultsWrapper
    return adapter_of(model) if isinstance(model, base.Results | wrapper) else None
