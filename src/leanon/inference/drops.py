"""Estimating the drop in a score, in the way that the kind of scorer allows."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from leanon.data.types import Array
from leanon.errors import PluginError
from leanon.inference.estimate import Estimate
from leanon.inference.influence import Units
from leanon.inference.jackknife import Jackknife
from leanon.inference.pairs import PairSums, Rotations
from leanon.inference.segments import Segments
from leanon.runtime.parallel import checkpoint
from leanon.scoring.scored_tables import ScoredTables, drops

T = TypeVar("T")

_DONORS_AT_ONCE = 1 << 19
_RESAMPLED_SHUFFLES = 5
# A rotation in which this share of the rows takes part is cheaper as a whole shuffle.
_FULL_ROTATION = 0.25
_EXTREME = "the largest error is that of one row, and new rows may hold a larger one"


class DropEstimator:
    """Estimates how far a score falls from that of `own`, the untouched rows."""

    def __init__(
        self, units: Units, own: ScoredTables, metric: str, segments: Segments | None
    ) -> None:
        self._units, self._own, self._metric, self._segments = units, own, metric, segments

    def over_shuffles(
        self,
        score: Callable[[Array], ScoredTables],
        donors: Iterable[Array],
        strata: Array | None,
        interval: bool,
    ) -> Estimate:
        """The mean over sampled shuffles. `score` scores a stack of them."""
        own, segments = self._own, self._segments
        sums, sums_by_segment = PairSums(self._units, strata), self._pair_sums_by_segment(strata)
        first, repeats, by_segment = None, [], []
        resampled = interval and own.row_scores is None
        for stack in map(np.stack, self._batches(donors, _RESAMPLED_SHUFFLES if resampled else 0)):
            other = score(stack)
            repeats.append(drops(own, other))
            if resampled:
                first = first or (other, stack)
            elif interval and own.row_scores and other.row_scores:
                for shuffle, parts in zip(stack, other.row_scores, strict=True):
                    sums.add_shuffle(shuffle, own.row_scores[0] - parts)
            if segments is not None:
                found, rises = segments.drops(other)
                by_segment.append(found)
                if interval and rises is not None:
                    for shuffle, each in zip(stack, rises, strict=True):
                        sums_by_segment.add_shuffle(shuffle, each)
        if not repeats:
            raise PluginError("donors is empty. Give at least one shuffle, or None for all pairs.")

        def estimate(each: Array, code: int | None) -> Estimate:
            if not interval:
                found = Estimate(0.0)
            elif first:
                found = self._resampled(*first, each, code)
            elif segments is None or code is None:
                found = sums.estimate()
            else:
                found = sums_by_segment.estimate_for(code, segments.rows[code])
            return found._with(value=float(each.mean()), repeats=each)

        of_segments = np.hstack(by_segment or [np.empty(0)])
        whole = estimate(np.concatenate(repeats), None)
        return self._with_segments(whole, lambda code, _: estimate(of_segments[code], code))

    def over_strata(
        self,
        shuffle_rises: Callable[[Array], Array],
        pair_rises: Callable[[Array, Array], Array] | None,
        strata: Array,
    ) -> Estimate:
        """The exact mean over all pairs of two rows in one stratum.

        Rotations with most of the rows go as whole shuffles, and the others as lists of pairs.
        """
        all_sums = [PairSums(self._units, strata)]
        if self._segments is not None:
            all_sums.append(self._pair_sums_by_segment(strata))
        rotations, n = Rotations(strata, self._units.shares), len(strata)
        least = 0 if pair_rises is None else _FULL_ROTATION * n
        n_full = sum(length >= least for length in rotations.lengths)
        for batch in self._batches(map(rotations.pairs, range(n_full))):
            shuffles = np.tile(np.arange(n), (len(batch), 1))
            for shuffle, (rows, donors, _) in zip(shuffles, batch, strict=True):
                shuffle[rows] = donors
            for rises, rotation in zip(shuffle_rises(shuffles), batch, strict=True):
                for sums in all_sums:
                    sums.add_pairs(*rotation, rises[rotation[0]])
        batch_numbers = np.cumsum(rotations.lengths[n_full:]) // _DONORS_AT_ONCE
        for number in np.unique(batch_numbers):
            assert pair_rises is not None
            checkpoint()
            some = map(rotations.pairs, (n_full + np.flatnonzero(batch_numbers == number)).tolist())
            rows, donors, chances = map(np.concatenate, zip(*some, strict=True))
            rises = pair_rises(rows, donors)
            for sums in all_sums:
                sums.add_pairs(rows, donors, chances, rises)
        return self._with_segments(all_sums[0].estimate(), all_sums[-1].estimate_for)

    def over_all_pairs(self, received: Array, caused: Array, codes: Array) -> Estimate:
        """From the fields of `PairMeans`; `inference.pairs` has the formula.

        A table may have millions of rows, so this works in place, and overwrites `received`.
        """
        segments = self._segments
        found = None if segments is None else segments.over_all_pairs(received, caused, codes)
        value, shares = float(self._units.mean(received)), self._units.shares
        received -= value
        received *= shares
        influences = (caused.sum(axis=0) - value).take(codes)
        influences *= shares
        influences += received
        # Rows are compared by the receivers' terms, which partitions can sum too.
        in_order = received if self._units.codes is None else None
        whole = self._units.estimate(value, influences, in_order=in_order)
        if segments is None or found is None:
            return whole
        return whole._with(_segments=segments.described(found))

    def between_models(self, other: ScoredTables, interval: bool) -> Estimate:
        """The paired difference from another model on the same rows."""

        def estimate(drop: Array, rises: Array | None, code: int | None, units: Units) -> Estimate:
            if not interval:
                return Estimate(float(drop[0]))._with()
            if rises is None:
                return self._resampled(other, None, drop, code)
            return units.estimate(float(drop[0]), units.shares * (rises[0] - units.mean(rises[0])))

        own, rises = self._own, None
        if own.row_scores is not None and other.row_scores is not None:
            rises = own.row_scores[0] - np.array(other.row_scores)
        whole = estimate(drops(own, other), rises, None, self._units)
        if self._segments is None:
            return whole
        found, rises = self._segments.drops(other)
        return self._with_segments(
            whole, lambda k, rows: estimate(found[k], rises, k, self._units.of_segment(rows))
        )

    def _with_segments(self, whole: Estimate, of: Callable[[int, Array], Estimate]) -> Estimate:
        """`of` takes a segment's code and its rows."""
        if self._segments is None:
            return whole
        found = {code: of(code, rows) for code, rows in self._segments.rows.items()}
        return whole._with(_segments=self._segments.described(found))

    def _pair_sums_by_segment(self, strata: Array | None) -> PairSums:
        return PairSums(
            self._units, strata, None if self._segments is None else self._segments.codes
        )

    def _resampled(
        self, other: ScoredTables, donors: Array | None, repeats: Array, code: int | None
    ) -> Estimate:
        """For one segment, or with None for all rows."""
        if self._metric == "max_error":
            return Estimate(float(repeats.mean()), _no_interval=_EXTREME)._with()
        if self._segments is None or code is None:
            return self._jackknife.estimate(other, donors, repeats)._with()
        units = self._units.of_segment(self._segments.rows[code])
        return Jackknife(units, self._own).estimate(other, donors, repeats)._with()

    @cached_property
    def _jackknife(self) -> Jackknife:
        return Jackknife(self._units, self._own)

    def _batches(self, items: Iterable[T], first: int = 0) -> Iterator[list[T]]:
        rest, size = iter(items), max(1, _DONORS_AT_ONCE // len(self._units.shares))
        batch = list(islice(rest, first or size))
        while batch:
            checkpoint()
            yield batch
            batch = list(islice(rest, size))
