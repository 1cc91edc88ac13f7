"""The two default losses, compiled: from the trees' sums straight to each row's loss.

numpy needs a dozen passes for the same, and the GIL between them. A loop compiles to vector
instructions only if it calls nothing and looks nothing up, so exp and log are written out here.
docs/performance.md has what that gains.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled, inlined, viewed
from leanon.scoring.scorer import Scorer
from leanon.trees.ensemble import TreeEnsemble

CurveLoss = Callable[[Array, Array, int], Array]
"""From sums of shape (outputs, n), their rows in a block, and its first row, to n losses.

It may overwrite the sums.
"""

_LOG_2 = math.log(2)
_WIDEST_MARGIN = 40.0  # log loss clips all that lies beyond
_IN_CACHE = 1024


def find_curve_loss(ensemble: TreeEnsemble, scorer: Scorer) -> CurveLoss | None:
    """The model's link and the scorer's loss in one, if we have that pair compiled."""
    assert scorer.loss is not None
    widths = ensemble._layout.n_outputs, scorer.truth.values.shape[1]
    if widths != (1, 1) or ensemble.average or not isinstance(ensemble.link, str):
        return None
    dtype = np.dtype(ensemble.dtype)
    if (loop := _LOOPS.get((ensemble.link, scorer.loss.metric, dtype.name))) is None:
        return None
    truth = np.array(scorer.truth.values[:, 0], dtype if scorer.target.classes else float)

    def losses(sums: Array, rows: Array, first: int) -> Array:
        loop(sums[0], rows, truth[first:], np.empty(_IN_CACHE, dtype))
        return scorer.finished(sums[0], rows, first)

    return losses


class _Format(NamedTuple):
    """What exp and log need to know of a type of float."""

    eps: Any
    fraction_bits: int
    bits_of_one: int
    bits_of_root_of_half: int
    exp_series: tuple[Any, ...]
    atanh_series: tuple[Any, ...]


def _format(real: Any, whole: Any, exp_terms: int, atanh_terms: int) -> _Format:
    return _Format(
        np.finfo(real).eps,
        np.finfo(real).nmant,
        int(real(1).view(whole)),
        int(real(0.5**0.5).view(whole)),
        tuple(real(1 / math.factorial(k)) for k in reversed(range(exp_terms))),
        tuple(real(1 / (2 * k + 1)) for k in reversed(range(atanh_terms))),
    )


# On the ranges below, the first term that is left out is under a tenth of eps.
_FLOAT_32, _FLOAT_64 = _format(np.float32, np.int32, 8, 6), _format(np.float64, np.int64, 14, 10)


@inlined
def _series(terms: tuple[float, ...], x: float) -> float:
    """Last term first, and two at a time, which halves the wait for each product."""
    total = terms[0] * x + terms[1]
    for k in range(2, len(terms), 2):
        total = total * (x * x) + (terms[k] * x + terms[k + 1])
    return total


@inlined
def _exp(x: Any, real: Any, whole: Any, form: _Format) -> Any:
    """2**power * exp(rest), where the rest is at most log(2) / 2."""
    power = np.rint(x * real(1 / _LOG_2))
    scale = viewed(whole(form.bits_of_one + (np.int32(power) << form.fraction_bits)), real)
    return scale * _series(form.exp_series, x - power * real(_LOG_2))


@inlined
def _log(x: Any, real: Any, whole: Any, form: _Format) -> Any:
    """power * log(2) + log(rest), where the rest is within a factor of root 2 from 1."""
    bits = viewed(x, whole)
    power = whole(bits - form.bits_of_root_of_half) >> form.fraction_bits
    rest = viewed(whole(bits - (power << form.fraction_bits)), real)
    ratio = (rest - real(1)) / (rest + real(1))
    atanh = ratio * _series(form.atanh_series, ratio * ratio)
    return real(np.int32(power)) * real(_LOG_2) + (atanh + atanh)


@inlined
def _log_loss(
    sums: Array, rows: Array, truth: Array, work: Array, real: Any, whole: Any, form: _Format
) -> None:
    """It rounds wherever the model does, since the loss of a sure mistake feels that."""
    one, widest = real(1), real(_WIDEST_MARGIN)
    for start in range(0, len(sums), len(work)):
        part, places = sums[start : start + len(work)], rows[start:]
        size = np.uint64(len(part))
        for i in range(size):  # a loop gets only as many lanes as its widest type has
            work[i] = part[i]
        for i in range(size):
            work[i] = one / (one + _exp(min(max(-work[i], -widest), widest), real, whole, form))
        for i in range(size):
            work[i] += truth[places[i]] - one
        for i in range(size):
            work[i] = _log(min(max(abs(work[i]), form.eps), one - form.eps), real, whole, form)
        for i in range(size):
            part[i] = -work[i]


@inlined
def _squared_error(sums: Array, rows: Array, truth: Array, real: Any) -> None:
    for i in range(np.uint64(len(sums))):
        sums[i] = (real(sums[i]) - truth[rows[i]]) ** 2


@compiled("void(f8[::1], u2[::1], f4[::1], f4[::1])")
def log_loss_32(sums: Array, rows: Array, truth: Array, work: Array) -> None:
    _log_loss(sums, rows, truth, work, np.float32, np.int32, _FLOAT_32)


@compiled("void(f8[::1], u2[::1], f8[::1], f8[::1])")
def log_loss_64(sums: Array, rows: Array, truth: Array, work: Array) -> None:
    _log_loss(sums, rows, truth, work, np.float64, np.int64, _FLOAT_64)


@compiled("void(f8[::1], u2[::1], f8[::1], f4[::1])")
def squared_error_32(sums: Array, rows: Array, truth: Array, _: Array) -> None:
    _squared_error(sums, rows, truth, np.float32)


@compiled("void(f8[::1], u2[::1], f8[::1], f8[::1])")
def squared_error_64(sums: Array, rows: Array, truth: Array, _: Array) -> None:
    _squared_error(sums, rows, truth, np.float64)


_LOOPS = {
    ("logistic", "log_loss", "float32"): log_loss_32,
    ("logistic", "log_loss", "float64"): log_loss_64,
    ("identity", "mean_squared_error", "float32"): squared_error_32,
    ("identity", "mean_squared_error", "float64"): squared_error_64,
}
