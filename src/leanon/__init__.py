"""What does a fitted model lean on? Start with `leanon.importance`."""

# Each name is imported when first used. The command starts here too, and must be able to take care
# of Ctrl-C before numpy and pandas load.

from typing import TYPE_CHECKING

import leanon.runtime.moved as _moved

if TYPE_CHECKING:
    from leanon import compat as compat
    from leanon import testing as testing
    from leanon.api.analyze import analyze
    from leanon.api.compare import compare
    from leanon.api.contributions import contributions, explainer
    from leanon.api.cross import cross_importance
    from leanon.api.effects import effects
    from leanon.api.explain import explain
    from leanon.api.importance import importance
    from leanon.api.importance_by import importance_by
    from leanon.api.interactions import interactions
    from leanon.api.nodes import nodes
    from leanon.api.plot_tree import plot_tree
    from leanon.api.read_json import read_json
    from leanon.api.save import save
    from leanon.api.select import select
    from leanon.api.selector import Selector
    from leanon.data.column import Column
    from leanon.data.feature import Feature
    from leanon.data.survival import survival_target
    from leanon.data.table import Table
    from leanon.engines.scaled.curves import Curves
    from leanon.engines.scaled.model import ScaledModel
    from leanon.engines.tree.jit import jit
    from leanon.errors import InputError, LeanonError, ModelError, PluginError
    from leanon.extension.hooks import hookimpl
    from leanon.extension.registry import Registry, plugins, register
    from leanon.features.correlated import Correlated
    from leanon.inference.estimate import Estimate
    from leanon.inference.influences import Influences
    from leanon.jobs.explainer import Explainer
    from leanon.jobs.fold_job import FoldJob
    from leanon.jobs.job import Job
    from leanon.jobs.method import Method
    from leanon.models.adapter import ModelAdapter
    from leanon.models.fallback import EstimatorAdapter
    from leanon.models.first_layer import FirstLayer
    from leanon.models.ndcg_convention import NdcgConvention
    from leanon.models.network import Network, NetworkAdapter
    from leanon.models.schema import InputSchema
    from leanon.notes import Note, Remedy
    from leanon.results.answer import Answer
    from leanon.results.comparison import Comparison
    from leanon.results.contributions import Contributions
    from leanon.results.effects import Effects
    from leanon.results.explanation import Explanation
    from leanon.results.interactions import Interactions
    from leanon.results.result import Result
    from leanon.results.selection import Selection
    from leanon.scoring.custom_loss import Loss
    from leanon.trees.ensemble import TreeEnsemble
    from leanon.trees.flat import FlatTrees
    from leanon.trees.tree import Tree

__version__: str

_moved.register_old_paths()

__all__ = [
    "Answer",
    "Column",
    "Comparison",
    "Contributions",
    "Correlated",
    "Curves",
    "Effects",
    "Estimate",
    "EstimatorAdapter",
    "Explainer",
    "Explanation",
    "Feature",
    "FirstLayer",
    "FlatTrees",
    "FoldJob",
    "Influences",
    "InputError",
    "InputSchema",
    "Interactions",
    "Job",
    "LeanonError",
    "Loss",
    "Method",
    "ModelAdapter",
    "ModelError",
    "NdcgConvention",
    "Network",
    "NetworkAdapter",
    "Note",
    "PluginError",
    "Registry",
    "Remedy",
    "Result",
    "ScaledModel",
    "Selection",
    "Selector",
    "Table",
    "Tree",
    "TreeEnsemble",
    "analyze",
    "compare",
    "contributions",
    "cross_importance",
    "effects",
    "explain",
    "explainer",
    "hookimpl",
    "importance",
    "importance_by",
    "interactions",
    "jit",
    "nodes",
    "plot_tree",
    "plugins",
    "read_json",
    "register",
    "save",
    "select",
    "survival_target",
]

_MODULE_OF = {
    "Answer": "leanon.results.answer",
    "Column": "leanon.data.column",
    "Comparison": "leanon.results.comparison",
    "Contributions": "leanon.results.contributions",
    "Correlated": "leanon.features.correlated",
    "Curves": "leanon.engines.scaled.curves",
    "Effects": "leanon.results.effects",
    "Estimate": "leanon.inference.estimate",
    "EstimatorAdapter": "leanon.models.fallback",
    "Explainer": "leanon.jobs.explainer",
    "Explanation": "leanon.results.explanation",
    "Feature": "leanon.data.feature",
    "FirstLayer": "leanon.models.first_layer",
    "FlatTrees": "leanon.trees.flat",
    "FoldJob": "leanon.jobs.fold_job",
    "Influences": "leanon.inference.influences",
    "InputError": "leanon.errors",
    "InputSchema": "leanon.models.schema",
    "Interactions": "leanon.results.interactions",
    "Job": "leanon.jobs.job",
    "LeanonError": "leanon.errors",
    "Loss": "leanon.scoring.custom_loss",
    "Method": "leanon.jobs.method",
    "ModelAdapter": "leanon.models.adapter",
    "ModelError": "leanon.errors",
    "NdcgConvention": "leanon.models.ndcg_convention",
    "Network": "leanon.models.network",
    "NetworkAdapter": "leanon.models.network",
    "Note": "leanon.notes",
    "PluginError": "leanon.errors",
    "Registry": "leanon.extension.registry",
    "Remedy": "leanon.notes",
    "Result": "leanon.results.result",
    "ScaledModel": "leanon.engines.scaled.model",
    "Selection": "leanon.results.selection",
    "Selector": "leanon.api.selector",
    "Table": "leanon.data.table",
    "Tree": "leanon.trees.tree",
    "TreeEnsemble": "leanon.trees.ensemble",
    "analyze": "leanon.api.analyze",
    "compare": "leanon.api.compare",
    "contributions": "leanon.api.contributions",
    "cross_importance": "leanon.api.cross",
    "effects": "leanon.api.effects",
    "explain": "leanon.api.explain",
    "explainer": "leanon.api.contributions",
    "hookimpl": "leanon.extension.hooks",
    "importance": "leanon.api.importance",
    "importance_by": "leanon.api.importance_by",
    "interactions": "leanon.api.interactions",
    "jit": "leanon.engines.tree.jit",
    "nodes": "leanon.api.nodes",
    "plot_tree": "leanon.api.plot_tree",
    "plugins": "leanon.extension.registry",
    "read_json": "leanon.api.read_json",
    "register": "leanon.extension.registry",
    "save": "leanon.api.save",
    "select": "leanon.api.select",
    "survival_target": "leanon.data.survival",
}


def __getattr__(name: str) -> object:
    from importlib import import_module, metadata, util

    if name in _MODULE_OF:
        value = getattr(import_module(_MODULE_OF[name]), name)
    elif name == "__version__":
        value = metadata.version("leanon")
    elif name.isidentifier() and not name.startswith("_") and util.find_spec(f"leanon.{name}"):
        value = import_module(f"leanon.{name}")
    else:
        raise AttributeError(f"module 'leanon' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "__version__"} - {"TYPE_CHECKING"})
