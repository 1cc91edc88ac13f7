"""Importance as the fall in score when the model is fitted again without a feature."""

import leanon
from leanon_refit.drop_column import DropColumn


@leanon.hookimpl
def leanon_importance_methods() -> list[type[leanon.Method]]:
    return [DropColumn]
