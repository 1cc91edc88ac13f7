"""Intervals and p-values from a standard error, degrees of freedom and a skewness.

Where influence values are skewed, a small estimate comes with a small standard error, and Student's
interval misses on one side. Hall (1992) removes that with a rising cubic function of the t
statistic T. With a the influence values' skewness divided by the root of their count, it is

    G(T) = T + b T² / 3 + b² T³ / 27 + a / 6,

with b = a, and G(T) is taken to have Student's distribution. With a = 0 the interval is Student's.

We depart from Hall in three ways, each chosen by the simulations of docs/coverage.md. On the side
that the correction shortens, b is a / 3, or noise would seem to matter too often. a is capped, as
the other side grows without need beyond that. And where the losses have a heavy tail, a sample
mostly lacks the largest, and shows too little skewness, so a is doubled.
"""

from numbers import Real

import numpy as np
from scipy.special import stdtr, stdtrit

from leanon.data.types import Array
from leanon.errors import InputError

Numbers = Array | float

_SHORT_SIDE = 1 / 3
_MOST_SKEW, _MOST_HEAVY_SKEW = 0.3, 0.45


def adjusted_skew(skew: Numbers, tail: Numbers) -> Array:
    """The a of G, from the sample's own, and from `tail`: 0 for a light one, 1 for a heavy one."""
    most = _MOST_SKEW + tail * (_MOST_HEAVY_SKEW - _MOST_SKEW)
    return np.asarray(np.clip(skew * (1 + tail), -most, most))


def check_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def interval(
    values: Array, errors: Numbers, dof: Numbers, skew: Numbers, level: float
) -> tuple[Array, Array]:
    check_level(level)
    quantile = stdtrit(dof, (1 + level) / 2)
    low, high = (values - errors * _inverse(end, skew) for end in (quantile, -quantile))
    return low, high


def p_above_zero(values: Array, errors: Array, dof: Numbers, skew: Numbers) -> Array:
    """The one-sided p-value of the hypothesis that the true value is at most 0."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        t = values / errors
        bent = skew * t * np.where(skew * t > 0, _SHORT_SIDE, 1)
        transformed = t * (1 + bent / 3 + bent**2 / 27) + skew / 6
    p = stdtr(dof, -np.where(np.isfinite(t), transformed, t))
    return np.where((values == 0) & (errors == 0), 1.0, p)


def holm(p_values: Array) -> Array:
    """Holm's (1979) step-down adjustment: the k-th smallest of m is multiplied by m - k + 1.

    A feature without a p-value still counts as a test, and keeps its NaN.
    """
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.minimum(stepped, 1.0)
    return adjusted


def _inverse(x: Numbers, skew: Numbers) -> Array:
    """Of G. With r the cube root below it is 3 (r - 1) / b, here in a form that holds at b = 0."""
    shifted = x - skew / 6
    root = np.cbrt(1 + skew * shifted * np.where(skew * shifted > 0, _SHORT_SIDE, 1))
    return np.asarray(shifted * (3 / (root * root + root + 1)))
