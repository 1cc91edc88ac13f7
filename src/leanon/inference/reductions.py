"""Reductions over the rows that make no array on the way, since every feature needs several."""

import numpy as np

from leanon.data.types import Array


def inner(a: Array, b: Array) -> float:
    """Without BLAS, which would round by its count of threads."""
    return float(np.einsum("i,i", a, b))


def largest_size(values: Array) -> float:
    return float(np.maximum(values.max(), -values.min()))
