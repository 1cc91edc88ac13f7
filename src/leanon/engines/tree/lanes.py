"""Dividing and copying 16 items at once, on a processor with AVX-512.

numba finds no vector instructions for a partition by itself. Other processors lack the one that
packs chosen lanes together, and keep the plain loops of `kernels.py`.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

LANES = 16
_FEATURES = numba.config.CPU_FEATURES
HAS_LANES = "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")

_WORD, _BITS = ir.IntType(32), ir.IntType(LANES)
_WORDS, _MASK = ir.VectorType(_WORD, LANES), ir.VectorType(ir.IntType(1), LANES)
_ZEROS = ir.Constant(_WORDS, None)


class _Emitter:
    """The instructions, for contiguous arrays with one axis."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self._context, self.builder = context, builder
        self._types, self._arguments = signature.args, arguments

    def address(self, array: int, position: Any, count: Any) -> Any:
        """In the argument at this place, of so many elements."""
        builder, context = self.builder, self._context
        found = context.make_array(self._types[array])(context, builder, self._arguments[array])
        if numba.config.BOUNDSCHECK:
            end = builder.add(position, builder.zext(count, position.type))
            cgutils.do_boundscheck(context, builder, end, builder.add(found.nitems, end.type(1)))
        return builder.gep(found.data, [position])

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(returns, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def repeated(self, number: Any) -> Any:
        word = self.builder.trunc(number, _WORD) if number.type != _WORD else number
        first = self.builder.insert_element(_ZEROS, word, _WORD(0))
        return self.builder.shuffle_vector(first, _ZEROS, _ZEROS)

    def first_lanes(self, count: Any) -> Any:
        lanes = ir.Constant(_WORDS, list(range(LANES)))
        return self.builder.icmp_signed("<", lanes, self.repeated(count))

    def load(self, array: int, position: Any, count: Any) -> Any:
        address = self.builder.bitcast(self.address(array, position, count), _WORDS.as_pointer())
        mask = self.first_lanes(count)
        return self.call("masked.load.v16i32.p0", _WORDS, address, _WORD(4), mask, _ZEROS)

    def store(self, array: int, position: Any, count: Any, words: Any) -> None:
        address = self.builder.bitcast(self.address(array, position, count), _WORDS.as_pointer())
        mask = self.first_lanes(count)
        self.call("masked.store.v16i32.p0", ir.VoidType(), words, address, _WORD(4), mask)

    def store_chosen(self, array: int, position: Any, words: Any, mask: Any) -> Any:
        """Returns their count."""
        ones = self.call("ctpop.i16", _BITS, self.builder.bitcast(mask, _BITS))
        count = self.builder.zext(ones, ir.IntType(64))
        packed = self.call("x86.avx512.mask.compress.v16i32", _WORDS, words, words, mask)
        self.store(array, position, count, packed)
        return count


def _divide(
    _: Any, items: Any, start: Any, count: Any, bins: Any, low: Any, high: Any,
    left: Any, spare: Any, right: Any,
) -> Any:  # fmt: skip
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out = _Emitter(context, builder, signature, arguments)
        _, start, count, _, low, high, left, _, right = arguments
        words, is_item = out.load(0, start, count), out.first_lanes(count)
        low_half, zero = out.repeated(_WORD(0xFFFF)), count.type(0)
        base = builder.bitcast(out.address(3, zero, zero), cgutils.voidptr_t)
        rows = builder.and_(words, low_half)
        name = "x86.avx512.mask.gather.dpi.512"
        found = builder.and_(
            out.call(name, _WORDS, _ZEROS, base, rows, is_item, _WORD(2)), low_half
        )
        above, span = builder.sub(found, out.repeated(low)), out.repeated(builder.sub(high, low))
        goes_left = builder.and_(builder.icmp_unsigned("<", above, span), is_item)
        out.store_chosen(7, right, words, builder.xor(goes_left, is_item))
        return out.store_chosen(0, left, words, goes_left)

    whole = numba.int64
    return whole(items, whole, whole, bins, whole, whole, whole, spare, whole), emit


def _move(_: Any, source: Any, start: Any, count: Any, target: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out = _Emitter(context, builder, signature, arguments)
        _, start, count, _, position = arguments
        out.store(3, position, count, out.load(0, start, count))
        return context.get_dummy_value()

    return numba.void(source, numba.int64, numba.int64, target, numba.int64), emit


divide: Callable[..., int] = intrinsic(_divide)
"""Take `count` 32-bit items from `start`, and look up their low halves in the 16-bit `bins`. Those
with `low <= bin < high` go to `items[left:]`, and the others to `spare[right:]`. Returns the count
of the first. It reads 2 bytes beyond a bin, so `bins` must not end its block of memory."""

move: Callable[..., None] = intrinsic(_move)
"""Copy `count` 32-bit items from `source[start:]` to `target[position:]`."""
