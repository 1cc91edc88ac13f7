"""From the losses along the rows' curves to the mean rises over all pairs of rows."""

from typing import NamedTuple

from numba import f8, i8, u2, void

from leanon.data.types import Array
from leanon.engines.tree.jit import compiled, jit, tuple_type
from leanon.engines.tree.kernels.arrays import unsigned
from leanon.engines.tree.kernels.sweep import CODE, END


class PairTotals(NamedTuple):
    """What `add_rises` reads and accumulates for one chunk."""

    shares: Array
    """Each row's weight as a receiver."""
    tails: Array
    """For each code, the weight of the donors with that code or a later one."""
    last_loss: Array
    """Each row's loss at the last code so far. It starts as the loss with the row's own value."""
    receiver: Array
    """Each row's mean rise in loss over donors."""
    donor_steps: Array
    """For each code, the change from the code before in the mean rise over receivers."""


_TOTALS = tuple_type(PairTotals, f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])


@compiled(void(u2[::1], f8[::1], i8[:, ::1], _TOTALS))
def add_rises(rows: Array, losses: Array, ends: Array, totals: PairTotals) -> None:
    """Add the losses at some `CurvePoints` to the mean rises over donors and over receivers.

    A row's rise at code c is the sum of its changes in loss at the codes up to c. So, by summation
    by parts, its mean over donors is the sum of each change times the weight of the donors from
    that code on. The mean over receivers is the cumulative sum of `donor_steps`.
    """
    shares, tails, last_loss, receiver, donor_steps = totals
    begin = unsigned(0)
    for k in range(len(ends)):
        code, end = ends[k, CODE], unsigned(ends[k, END])
        tail, total, other_total = tails[code], 0.0, 0.0
        for i in range(begin, end):
            row = unsigned(rows[i])
            change = losses[i] - last_loss[row]
            last_loss[row] = losses[i]
            receiver[row] += change * tail
            # Two sums take turns, so that an addition need not wait for the one before.
            total, other_total = other_total, total + change * shares[row]
        donor_steps[code] += total + other_total
        begin = end


@jit
def add_rises_by_segment(
    rows: Array, losses: Array, ends: Array, totals: PairTotals, segments: Array
) -> None:
    """`add_rises`, where `donor_steps` has each code's changes for one segment after another."""
    shares, tails, last_loss, receiver, donor_steps = totals
    begin, n_segments = unsigned(0), len(donor_steps) // len(tails)
    for k in range(len(ends)):
        code, end = ends[k, CODE], unsigned(ends[k, END])
        tail, steps = tails[code], donor_steps[code * n_segments : (code + 1) * n_segments]
        for i in range(begin, end):
            row = unsigned(rows[i])
            change = losses[i] - last_loss[row]
            last_loss[row] = losses[i]
            receiver[row] += change * tail
            steps[segments[row]] += change * shares[row]
        begin = end
