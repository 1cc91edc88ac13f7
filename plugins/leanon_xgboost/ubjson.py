"""The part of Universal Binary JSON that XGBoost writes.

Its typed arrays become numpy arrays without a loop, which makes this several times as fast as JSON.
"""

from typing import Any

import numpy as np

_NUMBERS = {
    ord(marker): np.dtype(f">{code}")
    for marker, code in zip("iUIlLdD", ("i1", "u1", "i2", "i4", "i8", "f4", "f8"), strict=True)
}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}


def loads(data: bytes) -> Any:
    return _value(data, 0)[0]


def _count(data: bytes, at: int) -> tuple[int, int]:
    end = at + 1 + _NUMBERS[data[at]].itemsize
    return int.from_bytes(data[at + 1 : end]), end


def _text(data: bytes, at: int) -> tuple[str, int]:
    size, at = _count(data, at)
    return data[at : at + size].decode(), at + size


def _value(data: bytes, at: int) -> tuple[Any, int]:
    marker, at = data[at], at + 1
    if marker == ord("["):
        if data[at] == ord("$"):
            dtype, (size, at) = _NUMBERS[data[at + 1]], _count(data, at + 3)
            return np.frombuffer(data, dtype, size, at), at + size * dtype.itemsize
        size, at = _count(data, at + 1)
        items = [None] * size
        for i in range(size):
            items[i], at = _value(data, at)
        return items, at
    if marker == ord("{"):
        fields = {}
        while data[at] != ord("}"):
            key, at = _text(data, at)
            fields[key], at = _value(data, at)
        return fields, at + 1
    if marker == ord("S"):
        return _text(data, at)
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    return np.frombuffer(data, _NUMBERS[marker], 1, at).item(), at + _NUMBERS[marker].itemsize
