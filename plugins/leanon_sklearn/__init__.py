"""scikit-learn's models and wrappers."""

import sys
from typing import Any

import leanon
from leanon_sklearn.pipelines import pipeline_adapter


@leanon.hookimpl
def leanon_model_adapter(model: Any) -> leanon.ModelAdapter | None:
    return pipeline_adapter(model) if "sklearn" in sys.modules else None
