"""numba's compiler, with the settings that suit our loops, and less the work that they do not need.

numba optimises each helper as a whole module and makes machine code for it, though only its inlined
copies ever run. Here that happens once, in the loop that calls it.
"""

import platform
from typing import Any

from llvmlite.binding import llvm_version_info
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


class _LoopLibrary(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                # llvmlite's own `add` refuses an attribute that has a value.
                set.update(function.attributes, self._attributes(function.name))
        super().add_ir_module(module)

    def _attributes(self, name: str) -> set[str]:
        if name.startswith("_ZN7cpython"):  # it only unpacks the arguments from Python
            return {"optnone", "noinline"}
        wanted = {'"prefer-vector-width"="512"'}
        if llvm_version_info >= (18,):  # see `lanes.py` on gathers
            features = filter(None, [self._codegen._tm_features, "+prefer-no-gather"])
            wanted.add(f'"target-features"="{",".join(features)}"')
        return wanted if _IS_X86 else set()


class _HelperLibrary(_LoopLibrary):
    def _optimize_final_module(self) -> None:
        """The loop that it is inlined into does that."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LoopCompiler(Compiler):  # type: ignore[misc]
    library_class: type[_LoopLibrary] = _LoopLibrary

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = self.library_class(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(LoopCompiler):
    library_class = _HelperLibrary

    def compile_extra(self, function: Any) -> Any:
        def entry_point(*_: object) -> None:
            raise TypeError(f"{function.__name__} is inlined, so only a compiled loop can call it.")

        self.state.flags.no_compile = True
        context, result = self.state.targetctx, super().compile_extra(function)
        context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)


def as_helper(helper: CPUDispatcher) -> CPUDispatcher:
    """One copy serves every constant and width of integer, and Python gets no entry to it."""
    template_for = helper.get_call_template

    def widened(kind: Any) -> Any:
        if isinstance(kind, types.Boolean):
            return types.boolean
        return types.int64 if getattr(kind, "signed", False) else kind

    helper.get_call_template = lambda given, named: template_for(tuple(map(widened, given)), named)
    helper._insert = lambda *_: None
    return helper
