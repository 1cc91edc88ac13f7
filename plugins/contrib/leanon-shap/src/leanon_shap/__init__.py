"""The method "shap": mean absolute SHAP values from the shap library."""

import leanon
from leanon_shap.method import Shap

__all__ = ["Shap"]


@leanon.hookimpl
def leanon_importance_methods() -> list[type[leanon.Method]]:
    return [Shap]
