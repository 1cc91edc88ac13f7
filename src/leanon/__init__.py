"""What does a fitted model lean on? Start with `leanon.importance`."""

from importlib.metadata import version as _version

from leanon.adapter import ModelAdapter
from leanon.api.importance import importance
from leanon.api.nodes import nodes
from leanon.data.column import Column
from leanon.data.features import Feature
from leanon.errors import InputError, LeanonError, ModelError, PluginError
from leanon.fallback import EstimatorAdapter
from leanon.hooks import hookimpl
from leanon.job import Job
from leanon.method import Method
from leanon.registry import Registry, register
from leanon.result import Result
from leanon.trees.ensemble import Tree, TreeEnsemble

__version__ = _version("leanon")

__all__ = [
    "Column",
    "EstimatorAdapter",
    "Feature",
    "InputError",
    "Job",
    "LeanonError",
    "Method",
    "ModelAdapter",
    "ModelError",
    "PluginError",
    "Registry",
    "Result",
    "Tree",
    "TreeEnsemble",
    "hookimpl",
    "importance",
    "nodes",
    "register",
]

_PENDING = {
    "Estimate": "leanon.estimates.estimate",
    "Correlated": "leanon.data.correlated",
    "Explanation": "leanon.explanation",
    "Comparison": "leanon.comparison",
    "compare": "leanon.api.compare",
    "cross_importance": "leanon.api.cross",
    "explain": "leanon.api.explain",
    "plot_tree": "leanon.api.plot_tree",
    "plugins": "leanon.registry",
    "read_json": "leanon.api.read_json",
}


def __getattr__(name: str) -> object:
    if name in ("compat", "testing"):
        return __import__("importlib").import_module(f"leanon.{name}")
    if name not in _PENDING:
        raise AttributeError(name)
    return getattr(__import__("importlib").import_module(_PENDING[name]), name)
