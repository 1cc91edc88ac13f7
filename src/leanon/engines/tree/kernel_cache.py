"""numba's cache on disk, made such that a damaged or unwritable one costs only time."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from leanon.runtime.progress import say


def cache_for(function: Callable[..., Any]) -> caching.Cache:
    """The function's cache, or one that keeps nothing if no folder is writable."""
    try:
        return _FaultTolerantCache(function)
    except (RuntimeError, OSError):  # neither the install nor the user's cache folder is writable
        _report_unwritable()
        return caching.NullCache()


@cache
def _engine_digest() -> str:
    """numba notices changes only to a loop's own file, and not to its helpers or its compiler."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _WithDigest(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """numba runs whatever machine code a file holds, so one changed byte could change a number.

    The digest also covers what the code was made from and for. numba writes the index first, so
    on a full disk a new index can point to the code of an older version.
    """

    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        code = serialize.dumps(super().reduce(result))
        return self._digest(code, result.codegen), code

    def rebuild(self, context: Any, saved: tuple[bytes, bytes]) -> Any:
        digest, code = saved
        if digest != self._digest(code, context.codegen()):
            raise pickle.UnpicklingError("The compiled code does not match its digest.")
        return super().rebuild(context, pickle.loads(code))

    def _digest(self, code: bytes, codegen: Any) -> bytes:
        source = self.filename_base, self.locator.get_source_stamp()
        origin = repr((source, _engine_digest(), numba.__version__, codegen.magic_tuple()))
        return hashlib.sha256(origin.encode() + code).digest()


class _FaultTolerantCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _WithDigest

    def load_overload(self, signature: Any, context: Any) -> Any:
        """None makes numba compile the function, and save it over the damaged files."""
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:  # saving reads the index too, which may still be damaged
            _report_unwritable()


@cache
def _report_unwritable() -> None:
    say(
        "the compiled tree engine cannot be saved, so each process compiles it again. "
        "Set NUMBA_CACHE_DIR to a writable folder with free space."
    )
