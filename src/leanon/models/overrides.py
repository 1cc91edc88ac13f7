"""Finding the subclass or the patch that changes how a model answers.

An adapter's trees, parts and coefficients describe the library's own classes. A subclass may change
the prediction on rows that no check happens to try, so an override rules the shortcut out.
"""

import inspect
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress
from types import CodeType
from typing import Any

import numpy as np

from leanon.data.types import Model
from leanon.models.adapter import RESPONSES, ModelAdapter

_SCALARS = frozenset({bool, int, float, str, type(None), np.int64, np.float64})


def find_override(adapter: ModelAdapter, response: str, shortcut: str) -> str | None:
    """Find a redefined method that may make a shortcut differ from the model's own response.

    Parameters
    ----------
    adapter : ModelAdapter
        The adapter that offers the shortcut.
    response : str
        "predict", "predict_proba" or "decision_function".
    shortcut : str
        The adapter's method that declares it. For "trees", the models inside count too.

    Returns
    -------
    str or None
        Words such as "Capped overrides predict", or None if there is no override.
    """
    if found := adapter_override(adapter, response, shortcut):
        return found
    trusted = frozenset({_package(type(adapter)), *adapter.known_overrides})
    kind: Any = type(adapter)
    called = _reached_names(kind, frozenset({response}))
    if found := _model_override(adapter.model, response, called, trusted):
        return found
    if shortcut == "trees":
        for member in members(adapter.model):
            if found := _model_override(member, "predict", frozenset(RESPONSES), trusted):
                return found
    return None


def adapter_override(adapter: ModelAdapter, response: str, shortcut: str) -> str | None:
    """Words for an adapter that redefines `response`, but inherits the declaration `shortcut`."""
    kinds = type(adapter).__mro__
    owner = next(kind for kind in kinds if shortcut in vars(kind))
    if getattr(owner, response, None) in (None, getattr(ModelAdapter, response)):
        return None
    if response in vars(adapter) or getattr(type(adapter), response) != getattr(owner, response):
        return f"{type(adapter).__name__} overrides {response}"
    return None


def _model_override(
    model: Model, response: str, called: frozenset[str], trusted: frozenset[str]
) -> str | None:
    """Words for a method on the way to the response that a subclass or the instance redefines."""
    kind: Any = type(model)
    reached = _reached_names(kind, called)
    if inspect.isfunction(kind.__getattribute__) and _package(kind) not in trusted:
        return f"{kind.__name__} overrides __getattribute__"
    if response != "predict" and hasattr(kind, response):
        reached -= {"predict"}  # a threshold of its own leaves the probabilities as they were
    own = getattr(model, "__dict__", {})
    for name in compress(own, map(callable, own.values())):
        if name in reached and _function(getattr(kind, name, None)):
            return f"this {kind.__name__} has its own {name}"
    return _class_override(kind, reached, trusted | _library(kind, called))


@lru_cache(256)
def _library(kind: type, called: frozenset[str]) -> frozenset[str]:
    """The package of the first class to define one of these methods, if any does."""
    owners = [each for each in kind.__mro__[:-1] if any(_defines(each, name) for name in called)]
    return frozenset(map(_package, owners[-1:]))


@lru_cache(256)
def _class_override(kind: type, names: frozenset[str], trusted: frozenset[str]) -> str | None:
    """A class that redefines one of these methods, which it inherits from another package."""
    kinds = kind.__mro__[:-1]
    for place, each in enumerate(kinds):
        if _package(each) in trusted:
            continue
        bases = [base for base in kinds[place + 1 :] if _package(base) != _package(each)]
        for name in sorted(names, key=lambda name: (name not in RESPONSES, name)):
            if _defines(each, name) and any(_defines(base, name) for base in bases):
                return f"{each.__name__} overrides {name}"
    return None


@lru_cache(256)
def _reached_names(kind: type, start: frozenset[str]) -> frozenset[str]:
    """These names, those that the class's methods of these names mention, and so on."""
    reached, waiting = set(start), list(start)
    while waiting:
        name = waiting.pop()
        for each in kind.__mro__:
            if function := _function(vars(each).get(name)):
                new = set(_names_in(function.__code__)) - reached
                reached |= new
                waiting += new
    return frozenset(reached)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a nested function or a comprehension
            yield from _names_in(constant)


def _function(attribute: Any) -> Any:
    """The Python function behind a method, a property or a decorator, or None."""
    if isinstance(attribute, property):
        attribute = attribute.fget
    function = inspect.unwrap(attribute)
    return function if inspect.isfunction(function) else None


def _defines(kind: type, name: str) -> bool:
    return hasattr(vars(kind).get(name), "__get__")


def members(model: Model, seen: set[int] | None = None) -> Iterator[Any]:
    """The models among a model's attributes, also in lists and arrays, and theirs in turn."""
    seen = set() if seen is None else seen
    waiting = _without_scalars(getattr(model, "__dict__", {}).values())
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, np.ndarray):
            if value.dtype.kind == "O":
                waiting += _without_scalars(value.flat)
        elif isinstance(value, (list, tuple)):
            waiting += _without_scalars(value)
        elif hasattr(type(value), "predict"):
            yield value
            waiting += _without_scalars(getattr(value, "__dict__", {}).values())


def _without_scalars(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if type(value) not in _SCALARS]


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]
