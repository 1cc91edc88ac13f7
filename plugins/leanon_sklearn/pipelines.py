"""A pipeline is an encoder and its last step."""

import sys
from typing import Any

import leanon


class PipelineAdapter(leanon.EstimatorAdapter):
    def unwrap(self) -> tuple[Any, Any]:
        return (self.model[:-1] if len(self.model) > 1 else None), self.model[-1]


def pipeline_adapter(model: Any) -> leanon.ModelAdapter | None:
    module = sys.modules.get("sklearn.pipeline")
    return PipelineAdapter(model) if module and isinstance(model, module.Pipeline) else None
