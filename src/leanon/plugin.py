"""One plugin: checking its hooks, and calling them so that a fault names it."""

import inspect
from dataclasses import dataclass
from typing import Any

import pluggy

from leanon import hooks
from leanon.errors import LeanonError, PluginError, cause, listed
from leanon.method import Method, validate_method

_HOOKS = tuple(name for name in dir(hooks) if name.startswith("leanon_"))
_PROVIDES = {"leanon_model_adapter": "adapters", "leanon_load_model": "model files"}


@dataclass(frozen=True)
class Plugin:
    """Each has a manager to itself, so a faulty one leaves no trace among the others."""

    name: str
    source: object
    manager: pluggy.PluginManager
    methods: tuple[type[Method], ...] = ()

    def ask(self, hook: str, **arguments: Any) -> Any:
        try:
            return getattr(self.manager.hook, hook)(**arguments)
        except LeanonError:
            raise
        except Exception as error:
            raise PluginError(
                f"The plugin {self.name!r} failed in {hook} ({cause(error)}). Mend it, or if it "
                f"is installed, turn it off with LEANON_DISABLE_PLUGINS={self.name}."
            ) from error

    def implementations(self, hook: str) -> list[pluggy.HookImpl]:
        return list(getattr(self.manager.hook, hook).get_hookimpls())

    def lateness(self, hook: str) -> int:
        """-1 for `tryfirst` and 1 for `trylast`."""
        return sum(each.trylast - each.tryfirst for each in self.implementations(hook))

    @property
    def provides(self) -> str:
        kinds = [kind for hook, kind in _PROVIDES.items() if self.implementations(hook)]
        names = ", ".join(method.name for method in self.methods)
        return "; ".join([*kinds, f"methods: {names}"] if names else kinds)


def checked_plugin(source: object, name: str) -> Plugin:
    if isinstance(source, type):
        raise PluginError(
            f"{source.__name__} is a class. A plugin is a module or an instance, with functions "
            f"marked @leanon.hookimpl among {listed(_HOOKS)}."
        )
    plugin = Plugin(name, source, _manager_of(source, name))
    methods: list[type[Method]] = []
    for answer in plugin.ask("leanon_importance_methods"):
        if not isinstance(answer, list | tuple):
            raise PluginError(
                f"leanon_importance_methods of the plugin {name!r} returned {answer!r}. "
                "Return a list of subclasses of leanon.Method."
            )
        methods += answer
    for method in methods:
        validate_method(method)
    return Plugin(name, source, plugin.manager, tuple(methods))


def _manager_of(source: object, name: str) -> pluggy.PluginManager:
    manager = pluggy.PluginManager("leanon")
    manager.add_hookspecs(hooks)
    try:
        manager.register(source, name)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        raise PluginError(
            f"The plugin {name!r} is faulty ({cause(error)}). The hooks are {_signatures()}."
        ) from error
    for attribute in dir(source):
        is_function = inspect.isroutine(inspect.getattr_static(source, attribute, None))
        if not (attribute.startswith("leanon_") and is_function):
            continue
        if manager.parse_hookimpl_opts(source, attribute) is None:
            raise PluginError(
                f"{attribute} of the plugin {name!r} would never be called. Put @leanon.hookimpl "
                f"above it. The hooks are {_signatures()}."
            )
    if not (callers := manager.get_hookcallers(source)):
        raise PluginError(
            f"The plugin {name!r} has no hooks. Give it one of {_signatures()}, marked "
            "@leanon.hookimpl."
        )
    for caller in callers:
        if any(each.wrapper or each.hookwrapper for each in caller.get_hookimpls()):
            raise PluginError(
                f"{caller.name} of the plugin {name!r} is a wrapper, and plugins cannot wrap each "
                "other. Make it a plain hook."
            )
    return manager


def _signatures() -> str:
    arguments = (", ".join(inspect.signature(getattr(hooks, hook)).parameters) for hook in _HOOKS)
    return ", ".join(f"{hook}({each})" for hook, each in zip(_HOOKS, arguments, strict=True))
