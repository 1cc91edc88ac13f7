"""Compiling loops with numba: once, and to run without the GIL."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, ParamSpec, TypeVar, overload

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import Signature
from numba.extending import intrinsic

from leanon.engines.tree.kernel_cache import cache_for
from leanon.engines.tree.pipelines import HelperCompiler, LoopCompiler, as_helper
from leanon.runtime.progress import say

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
P = ParamSpec("P")
T = TypeVar("T")

# No loop allocates, so none needs numba's reference counts. A test for division by 0 would keep a
# loop from using vector instructions.
_OPTIONS = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_OPTIONS |= {"fastmath": {"contract"}}


@cache
def _announce() -> None:
    say("compiling the tree engine. This happens once.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        """numba requires it, and we have nothing to add."""


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging the user's own functions, and still holds for those.

    Our loops rely on machine integers, and as Python they would be far slower than the model.
    """
    numba.config.reload_config()  # or the compiler would, and undo this
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = disabled


@contextmanager
def _without_collections() -> Iterator[None]:
    """The compiler makes many objects, and each full collection would search all the user's."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def tuple_type(kind: type[tuple[Any, ...]], *fields: numba.types.Type) -> numba.types.Type:
    """numba's type for a named tuple with fields of these types, for use in a signature."""
    return numba.types.BaseTuple.from_types(fields, kind)


def compiled(signature: str | Signature) -> Decorator:
    """Like `jit`, for this signature alone."""

    def build(function: Callable[..., Any]) -> Any:
        loop: Any = jit(function)

        def prepare(*_: object) -> Any:
            with global_compiler_lock:
                if not loop.overloads:
                    loop.compile(signature)
                    loop.disable_compile()
            return loop

        loop.prepare = loop._compile_for_args = prepare
        return loop

    return build


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a helper that only compiled loops call. It is compiled into them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": HelperCompiler}
    with _jit_enabled():
        helper: Callable[..., Any] = as_helper(numba.njit(**options, **_OPTIONS)(function))
    return helper


@overload
def jit(function: Callable[P, T], /) -> Callable[P, T]: ...
@overload
def jit(*, inline: bool) -> Callable[[Callable[P, T]], Callable[P, T]]: ...
def jit(function: Callable[..., Any] | None = None, /, *, inline: bool = False) -> Any:
    """Compile a plugin's loop with numba at its first call, as leanon compiles its own.

    The loop runs without the GIL, and cannot allocate arrays. Its machine code is kept on disk,
    where a damaged or unwritable cache costs only time.

    Parameters
    ----------
    function : callable
        Of numbers, arrays and named tuples of those.
    inline : bool, default False
        True for a helper that only other such loops call.

    Returns
    -------
    callable
        The compiled function. Without `function`, a decorator.
    """
    if function is None:
        return inlined if inline else jit
    with _jit_enabled():
        loop = numba.njit(pipeline_class=LoopCompiler, **_OPTIONS)(function)
    # The cache goes where `cache=True` would put numba's own.
    loop._cache, compile_for = cache_for(function), loop.compile

    def compile_now(signature: Signature) -> Any:
        announcing = event.install_listener("numba:compile", _Announcer())
        with global_compiler_lock, _jit_enabled(), announcing, _without_collections():
            return compile_for(signature)

    loop.compile = compile_now
    return loop


def _viewed(_: Any, number: Any, kind: Any) -> Any:
    """A number's bits as another type. numba's own `view` takes no type from a variable."""
    assert number.bitwidth == kind.dtype.bitwidth

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind.dtype))

    return kind.dtype(number, kind), emit


viewed: Callable[[Any, Any], Any] = intrinsic(_viewed)
