"""The vector instructions that numba does not find by itself.

`divide` and `move` take 16 items at once, and need AVX-512. Other processors lack the instruction
that packs chosen lanes together, and keep the plain loops of `lists.py`. `advance` serves on all.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from leanon.data.types import Array

LANES, SCANNED_LANES = 16, 32
_FEATURES = numba.config.CPU_FEATURES
HAS_LANES = "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")

_WORD, _HALF, _BITS = ir.IntType(32), ir.IntType(16), ir.IntType(LANES)
_WORDS, _MASK = ir.VectorType(_WORD, LANES), ir.VectorType(ir.IntType(1), LANES)
_HALVES = ir.VectorType(_HALF, SCANNED_LANES)
_ZEROS = ir.Constant(_WORDS, None)


def padded(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array, with memory behind it such that any 16-bit number can be read as an index."""
    size = math.prod(shape)
    return np.empty(size + (1 << 16), dtype)[:size].reshape(shape)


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

    def repeated(self, number: Any, kind: Any = _WORDS) -> Any:
        each = self.builder.trunc(number, kind.element) if number.type != kind.element else number
        first = self.builder.insert_element(ir.Constant(kind, None), each, _WORD(0))
        places = ir.Constant(ir.VectorType(_WORD, kind.count), None)
        return self.builder.shuffle_vector(first, first, places)

    def first_lanes(self, count: Any) -> Any:
        lanes = ir.Constant(_WORDS, list(range(LANES)))
        return self.builder.icmp_signed("<", lanes, self.repeated(count))

    def load(self, array: int, position: Any, count: Any) -> Any:
        address = self.builder.bitcast(self.address(array, position, count), _WORDS.as_pointer())
        mask = self.first_lanes(count)
        return self.call("masked.load.v16i32.p0", _WORDS, address, _WORD(4), mask, _ZEROS)

    def looked_up(self, table: int, items: Any) -> Any:
        """The 16-bit entries of a table at the low halves of the 16 items at an address.

        They are loaded one by one: on many processors the gather instruction takes twice as long.
        """
        builder, zero = self.builder, ir.IntType(64)(0)
        halves, base = builder.bitcast(items, _HALF.as_pointer()), self.address(table, zero, zero)
        found = ir.Constant(ir.VectorType(_HALF, LANES), None)
        for lane in range(LANES):
            # LLVM leaves an atomic load as it is, and would take a plain one out of the vector.
            row = builder.load_atomic(builder.gep(halves, [_WORD(2 * lane)]), "unordered", 2)
            entry = builder.load(builder.gep(base, [builder.zext(row, zero.type)]))
            found = builder.insert_element(found, entry, _WORD(lane))
        return builder.zext(found, _WORDS)

    def store(self, array: int, position: Any, count: Any, words: Any) -> None:
        address = self.builder.bitcast(self.address(array, position, count), _WORDS.as_pointer())
        mask = self.first_lanes(count)
        self.call("masked.store.v16i32.p0", ir.VoidType(), words, address, _WORD(4), mask)

    def packed(self, words: Any, mask: Any) -> Any:
        """The chosen lanes first, and then any."""
        return self.call("x86.avx512.mask.compress.v16i32", _WORDS, words, words, mask)


def _divide(
    _: Any, items: Any, start: Any, count: Any, bins: Any, low: Any, high: Any,
    left: Any, spare: Any, right: Any,
) -> Any:  # fmt: skip
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out = _Emitter(context, builder, signature, arguments)
        _, start, count, _, low, high, left, _, right = arguments
        words, found = out.load(0, start, count), out.looked_up(3, out.address(0, start, count))
        above, span = builder.sub(found, out.repeated(low)), out.repeated(builder.sub(high, low))
        goes_left = builder.and_(builder.icmp_unsigned("<", above, span), out.first_lanes(count))
        # Both sides get `count` lanes, so that no store waits for a count. The rest is overwritten.
        out.store(0, left, count, out.packed(words, goes_left))
        out.store(7, right, count, out.packed(words, builder.not_(goes_left)))
        return builder.zext(builder.ctpop(builder.bitcast(goes_left, _BITS)), count.type)

    whole = numba.int64
    return whole(items, whole, whole, bins, whole, whole, whole, spare, whole), emit


def _move(_: Any, source: Any, start: Any, count: Any, target: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out = _Emitter(context, builder, signature, arguments)
        _, start, count, _, position = arguments
        out.store(3, position, count, out.load(0, start, count))
        return context.get_dummy_value()

    return numba.void(source, numba.int64, numba.int64, target, numba.int64), emit


def _advance(
    _: Any, reached: Any, bins: Any, start: Any, split: Any, low: Any, high: Any, right: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out, kind = _Emitter(context, builder, signature, arguments), _HALVES
        start, split, low, high, right = arguments[2:]
        places = (out.address(k, start, start.type(SCANNED_LANES)) for k in (0, 1))
        addresses = [builder.bitcast(each, kind.as_pointer()) for each in places]
        nodes, found = (builder.load(each, align=2) for each in addresses)
        last = builder.sub(high, high.type(1))  # `high` itself may need 17 bits
        split, low, last, right = (out.repeated(each, kind) for each in (split, low, last, right))
        tests = builder.icmp_unsigned(">=", found, low), builder.icmp_unsigned("<=", found, last)
        left = builder.add(split, ir.Constant(kind, 1))
        child = builder.select(builder.and_(*tests), left, right)
        is_here = builder.icmp_unsigned("==", nodes, split)
        builder.store(builder.select(is_here, child, nodes), addresses[0], align=2)
        return context.get_dummy_value()

    return numba.void(reached, bins, *[numba.int64] * 5), emit


advance: Callable[..., None] = intrinsic(_advance)
"""Of `SCANNED_LANES` items from `start`, take those that have `reached` a split to its children.
Both arrays have 16 bits. LLVM has instructions for this on every processor."""

divide: Callable[..., int] = intrinsic(_divide)
"""Take `count` 32-bit items from `start`, and look up their low halves in the 16-bit `bins`. Those
with `low <= bin < high` go to `items[left:]`, and the others to `spare[right:]`. Returns the count
of the first. It looks up 16 items whatever `count` is, so `items` and `bins` must be `padded`."""

move: Callable[..., None] = intrinsic(_move)
"""Copy `count` 32-bit items from `source[start:]` to `target[position:]`."""
