"""A pipeline is an encoder and its last step."""

import sys
from typing import Any

import leanon


class PipelineAdapter(leanon.EstimatorAdapter):
    def __init__(self, model: Any) -> None:
        last = model.steps[-1][1]
        if last is None or isinstance(last, str):
            raise leanon.ModelError(
                f"This pipeline ends in {last!r}, so it predicts nothing. Add the model as its "
                "last step, or pass the pipeline as encoder=."
            )
        # scikit-learn calls a pipeline unfitted if its last step keeps its state in its own way.
        super().__init__(last)
        self.model = model
        self.feature_names = getattr(model, "feature_names_in_", None)

    def unwrap(self) -> tuple[Any, Any]:
        from sklearn.pipeline import Pipeline

        # The samplers in imbalanced-learn's pipelines act only while fitting.
        steps = [pair for pair in self.model.steps[:-1] if not hasattr(pair[1], "fit_resample")]
        return (Pipeline(steps) if steps else None), self.model.steps[-1][1]


def pipeline_adapter(model: Any) -> leanon.ModelAdapter | None:
    module = sys.modules.get("sklearn.pipeline")
    return PipelineAdapter(model) if module and isinstance(model, module.Pipeline) else None
