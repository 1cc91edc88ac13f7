"""Loading plugins, and looking up what they provide."""

import inspect
import warnings
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from leanon import hooks
from leanon.adapter import ModelAdapter
from leanon.errors import PluginError, cause, listed, unknown
from leanon.method import Method, validate_method


class Registry:
    """The installed plugins, and any that you register.

    Registered plugins win over installed ones, and those over the built-in ones.

    >>> "permutation" in Registry().methods()
    True
    """

    def __init__(self) -> None:
        self._tiers = self._registered, installed, built_in = _manager(), _manager(), _manager()
        for point in sorted(entry_points(group="leanon"), key=lambda point: point.name):
            source = point.dist.name if point.dist else "an unknown distribution"
            try:
                _add(built_in if source == "leanon" else installed, point.load(), point.value)
            except Exception as error:
                message = f"Skipped the leanon plugin {point.name!r} of {source} ({cause(error)})."
                warnings.warn(message, stacklevel=2)

    def register(self, plugin: object) -> None:
        """Add a module or an object with hooks. It replaces an earlier one of the same name."""
        name = plugin.__name__ if inspect.ismodule(plugin) else type(plugin).__qualname__
        _add(self._registered, plugin, name)

    def adapter(self, model: Any) -> ModelAdapter | None:
        """The adapter of the first plugin that claims `model`, if any does."""
        if isinstance(model, ModelAdapter):
            return model
        for tier in self._tiers:
            adapter = tier.hook.leanon_model_adapter(model=model)
            if isinstance(adapter, ModelAdapter):
                return adapter
            if adapter is not None:
                raise PluginError(
                    f"A plugin's leanon_model_adapter returned {adapter!r}. "
                    "Return an instance of leanon.ModelAdapter, or None."
                )
        return None

    def load_model(self, path: Path) -> Any:
        """The model from the first plugin that can read the file, if any can."""
        answers = (tier.hook.leanon_load_model(path=path) for tier in self._tiers)
        return next((model for model in answers if model is not None), None)

    def methods(self) -> dict[str, type[Method]]:
        """Every method, by name."""
        found = {method.name: method for tier in self._tiers[::-1] for method in _methods(tier)}
        return dict(sorted(found.items()))

    def method(self, name: str) -> type[Method]:
        """The method that answers to `name`."""
        for tier in self._tiers:
            found = list(dict.fromkeys(m for m in _methods(tier) if m.name == name))
            if len(found) > 1:
                rivals = listed(f"{method.__module__}.{method.__qualname__}" for method in found)
                raise PluginError(
                    f"Several plugins provide the method {name!r}: {rivals}. "
                    "Pass an instance of the one you mean as method=."
                )
            if found:
                return found[0]
        raise unknown("method", name, self.methods())


def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("leanon")
    manager.add_hookspecs(hooks)
    return manager


def _methods(manager: pluggy.PluginManager) -> list[type[Method]]:
    return [method for some in manager.hook.leanon_importance_methods() for method in some]


def _add(manager: pluggy.PluginManager, plugin: object, name: str) -> None:
    """Try the plugin on its own first, so that a faulty one leaves `manager` as it was."""
    trial = _manager()
    try:
        trial.register(plugin, name)
        trial.check_pending()
    except pluggy.PluginValidationError as error:
        known = listed(hook for hook in dir(hooks) if hook.startswith("leanon_"))
        raise PluginError(
            f"The plugin {name} is faulty: {error}. The hooks are {known}."
        ) from error
    for method in _methods(trial):
        validate_method(method)
    if manager.has_plugin(name):
        manager.unregister(name=name)
    manager.register(plugin, name)


@cache
def default_registry() -> Registry:
    return Registry()


def register(plugin: object) -> None:
    """Add a plugin for every later call that names no registry of its own."""
    default_registry().register(plugin)
