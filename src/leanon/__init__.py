"""What does a fitted model lean on? Start with `leanon.importance`."""

from importlib.metadata import version as _version

from leanon.adapter import ModelAdapter
from leanon.api.compare import compare
from leanon.api.cross import cross_importance
from leanon.api.explain import explain
from leanon.api.importance import importance
from leanon.api.nodes import nodes
from leanon.api.plot_tree import plot_tree
from leanon.api.read_json import read_json
from leanon.comparison import Comparison
from leanon.data.column import Column
from leanon.data.correlated import Correlated
from leanon.data.features import Feature
from leanon.errors import InputError, LeanonError, ModelError, PluginError
from leanon.estimates.estimate import Estimate
from leanon.explanation import Explanation
from leanon.fallback import EstimatorAdapter
from leanon.hooks import hookimpl
from leanon.job import Job
from leanon.method import Method
from leanon.registry import Registry, plugins, register
from leanon.result import Result
from leanon.trees.ensemble import Tree, TreeEnsemble

__version__ = _version("leanon")

__all__ = [
    "Column",
    "Comparison",
    "Correlated",
    "Estimate",
    "EstimatorAdapter",
    "Explanation",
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
    "compare",
    "cross_importance",
    "explain",
    "hookimpl",
    "importance",
    "nodes",
    "plot_tree",
    "plugins",
    "read_json",
    "register",
]


def __getattr__(name: str) -> object:
    """These two import scikit-learn, so they load when first used."""
    if name not in ("compat", "testing"):
        raise AttributeError(f"module 'leanon' has no attribute {name!r}")
    from importlib import import_module

    return import_module(f"leanon.{name}")
