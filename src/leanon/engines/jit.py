"""Compiling loops with numba: once, and to run without the GIL."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# No loop allocates, so none needs numba's reference counts. A test for division by 0 would keep a
# loop from using vector instructions.
_OPTIONS = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_OPTIONS |= {"fastmath": {"contract"}}


@cache
def _announce() -> None:
    print("leanon: compiling the tree engine. This happens once.", file=sys.stderr, flush=True)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        """numba requires it, and we have nothing to add."""


def compiled(signature: str) -> Decorator:
    def build(function: Callable[..., Any]) -> Any:
        with event.install_listener("numba:compile", _Announcer()):
            try:
                return numba.njit(signature, cache=True, **_OPTIONS)(function)
            except RuntimeError:  # neither the install nor the user's cache folder is writable
                return numba.njit(signature, **_OPTIONS)(function)

    return build


inlined: Decorator = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def _viewed(_: Any, number: Any, kind: Any) -> Any:
    """A number's bits as another type. numba's own `view` takes no type from a variable."""
    assert number.bitwidth == kind.dtype.bitwidth

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind.dtype))

    return kind.dtype(number, kind), emit


viewed: Callable[[Any, Any], Any] = intrinsic(_viewed)
