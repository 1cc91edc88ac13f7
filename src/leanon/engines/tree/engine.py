"""The tree engine: answers from the neutral trees, without calling the model."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from leanon.data.table import Sources, Table
from leanon.data.target import Target
from leanon.data.types import Array
from leanon.engines.engine import PairMeans
from leanon.engines.tree.compiled_losses import CurveLoss, find_curve_loss
from leanon.engines.tree.curve_sums import CurveSums
from leanon.engines.tree.kernels.arrays import RowChunk
from leanon.engines.tree.kernels.rises import PairTotals, add_rises, add_rises_by_segment
from leanon.engines.tree.traversal import BinnedFeature, Traversal
from leanon.runtime.parallel import on_threads, thread_count
from leanon.runtime.progress import count_rows, expect_rows
from leanon.scoring.scorer import Scorer
from leanon.trees.ensemble import TreeEnsemble
from leanon.trees.links import LINKS

# In a forest, or for a group of continuous columns, the mean over all pairs counts as cheap up to
# so many codes, or so many codes times rows.
_CHEAP_CODES, _CHEAP_PAIRS = 32, 1_000_000
_FEWEST_SHUFFLES_LOOKED_UP = 3


class TreeEngine:
    """An `Engine`, whose docstrings say what each method answers."""

    name = "tree"

    def __init__(
        self,
        ensemble: TreeEnsemble,
        table: Table,
        target: Target,
        n_jobs: int | None,
        added: Array | None = None,
    ) -> None:
        """`added` is what each row adds to the sums, of shape (rows, outputs)."""
        self._ensemble, self._target, self._divisor = ensemble, target, ensemble._divisor
        self._traversal = traversal = Traversal(ensemble, table, n_jobs, added)
        self._feature = lru_cache(2 * thread_count(n_jobs))(traversal.feature)
        self._untouched = cache(lambda response: self._respond(response, self.sums))
        self._losses = cache(self._find_losses)
        self._curves = traversal.curves

    @property
    def largest_sum(self) -> float:
        """The size of the numbers that the model adds up, and so of its rounding."""
        return float(self._traversal.largest_sum) / self._divisor

    def untouched(self, response: str) -> Array:
        return self._untouched(response)

    def mixed(self, response: str, rows: Array, sources: Sources) -> Array:
        sums = self._traversal.mixed(rows, sources)
        count_rows(len(rows))
        return self._respond(response, sums * self._traversal.unit)

    def swapped(self, response: str, columns: Sequence[int], donors: Array) -> Array:
        if not self._feature(tuple(columns)).slots:
            return self.untouched(response)[None].repeat(len(donors), axis=0)
        sums = self.swapped_sums(columns, donors)
        return self._respond(response, sums.reshape(len(sums), -1)).reshape(*donors.shape, -1)

    @property
    def sums(self) -> Array:
        """Each row's sums of leaves, of shape (outputs, rows), before any division or link."""
        return np.asarray(self._traversal.sums * self._traversal.unit)

    def swapped_sums(self, columns: Sequence[int], donors: Array) -> Array:
        """The same for each shuffle, of shape (outputs, shuffles, rows)."""
        traversal, feature = self._traversal, self._feature(tuple(columns))
        if not feature.slots:
            return self.sums[:, None].repeat(len(donors), axis=1)
        if traversal.is_in_numpy and traversal.has_small_table(feature):
            codes = feature.codes_of(donors) - feature.code_range.start
            count_rows(donors.size)
            table = traversal.table_of_curves(feature)
            return np.asarray(table[:, codes, np.arange(donors.shape[1])] * traversal.unit)
        by_curves = len(donors) >= _FEWEST_SHUFFLES_LOOKED_UP and self._has_few_steps(feature)
        sums_of = traversal.swapped_by_curves if by_curves else traversal.swapped_by_traversal
        sums = np.empty((len(traversal.sums), *donors.shape))

        def fill(chunk: RowChunk) -> None:
            part = sums_of(chunk, feature, donors[:, chunk.rows])
            np.multiply(part, traversal.unit, out=sums[:, :, chunk.rows])
            count_rows(part[0].size)

        on_threads(fill, traversal.chunks, traversal.n_jobs)
        return sums

    def curve_sums(
        self, outputs_of: Callable[[Array], Array], shares: Array, kept: Array
    ) -> CurveSums:
        """Start to sum the rows' curves, also those that `pair_means` passes through."""
        sums = CurveSums(self._traversal, outputs_of, shares, kept)
        self._curves = sums.curves
        return sums

    def binned_feature(self, columns: Sequence[int]) -> BinnedFeature:
        return self._feature(tuple(columns))

    def pair_means(
        self,
        scorer: Scorer,
        columns: Sequence[int],
        shares: Array,
        donor_shares: Array | None = None,
        segments: Array | None = None,
    ) -> PairMeans:
        feature, receiver = self._feature(tuple(columns)), np.zeros(len(shares))
        n_segments = 1 if segments is None else int(segments.max()) + 1
        if not feature.slots:
            return PairMeans(receiver, np.zeros((n_segments, 1)), np.zeros(len(shares), np.intp))
        codes = feature.codes
        code_shares = np.bincount(codes, shares if donor_shares is None else donor_shares)
        if self._traversal.has_small_table(feature):
            return self._from_table(scorer, feature, shares, code_shares, segments)
        tails = np.cumsum(code_shares[::-1])[::-1].copy()
        donor_steps = np.zeros((len(code_shares), n_segments))
        loss, own = self._losses(scorer)
        expect_rows(len(shares))
        for chunk in self._traversal.chunks:
            totals = PairTotals(
                shares=shares[chunk.rows].copy(),
                tails=tails,
                last_loss=own[chunk.rows].copy(),
                receiver=receiver[chunk.rows],
                donor_steps=donor_steps.ravel(),
            )
            for rows, sums, ends in self._curves(chunk, feature):
                losses = loss(sums, rows, chunk.first)
                if segments is None:
                    add_rises(rows, losses, ends, totals)
                else:
                    own_segments = segments[chunk.rows].astype(np.uint16)
                    add_rises_by_segment(rows, losses, ends, totals, own_segments)
            count_rows(len(totals.shares))
        return PairMeans(receiver, np.cumsum(donor_steps, axis=0).T, codes)

    def codes(self, columns: Sequence[int]) -> Array:
        feature = self._feature(tuple(columns))
        return feature.codes if feature.slots else np.zeros(self._traversal.sums.shape[1], np.intp)

    def pairs_are_cheap(
        self, response: str, columns: Sequence[int], n_rows: int | None = None
    ) -> bool:
        feature = self._feature(tuple(columns))
        if not feature.slots or self._has_few_steps(feature):
            return True
        return len(feature.code_range) * (n_rows or self._traversal.sums.shape[1]) <= _CHEAP_PAIRS

    def _from_table(
        self,
        scorer: Scorer,
        feature: BinnedFeature,
        shares: Array,
        code_shares: Array,
        segments: Array | None,
    ) -> PairMeans:
        """`pair_means` from the whole `table_of_curves`, with the losses in numpy."""
        assert scorer.response is not None
        table, first = self._traversal.table_of_curves(feature), feature.code_range.start
        rows, (n_outputs, n_codes, n) = np.arange(len(shares)), table.shape
        sums = table.reshape(n_outputs, -1) * self._traversal.unit
        losses = scorer.losses(self._respond(scorer.response, sums), np.tile(rows, n_codes))
        rises = losses.reshape(n_codes, n)
        rises -= rises[feature.codes - first, rows]
        received = np.einsum("cr,c->r", rises, code_shares[first:])
        segments = np.zeros(n, np.intp) if segments is None else segments
        caused = np.zeros((segments.max() + 1, first + n_codes))
        rises *= shares
        caused[:, first:] = np.transpose([np.bincount(segments, each) for each in rises])
        expect_rows(n)
        count_rows(n)
        return PairMeans(received, caused, feature.codes)

    def _has_few_steps(self, feature: BinnedFeature) -> bool:
        """Whether the feature's curves are cheap to list.

        They are with few codes. Boosted trees are shallow, so for them they also are with many,
        unless the feature has more combinations of bins than its columns have bins in all.
        """
        count, counts = len(feature.code_range), self._traversal.binned.counts
        is_boosted = not self._ensemble.average
        return count <= _CHEAP_CODES or bool(is_boosted and count <= counts[feature.slots].sum())

    def _find_losses(self, scorer: Scorer) -> tuple[CurveLoss, Array]:
        """The loss as a function of sums, and each unchanged row's loss.

        The latter come from that same function, so an unchanged sum gives a rise of exactly 0.
        """

        def in_numpy(sums: Array, rows: Array, first: int) -> Array:
            assert scorer.response is not None
            places = np.add(rows, first, dtype=np.intp)
            return scorer.losses(self._respond(scorer.response, sums), places)

        traversal, loss = self._traversal, find_curve_loss(self._ensemble, scorer) or in_numpy
        parts = [traversal.sums[:, chunk.rows] * traversal.unit for chunk in traversal.chunks]
        own = [
            loss(sums, np.arange(sums.shape[1], dtype=np.uint16), chunk.first)
            for chunk, sums in zip(traversal.chunks, parts, strict=True)
        ]
        return loss, np.concatenate(own)

    def _respond(self, response: str, sums: Array) -> Array:
        """From sums of shape (outputs, rows) to the model's response, in its own precision."""
        raw = (sums / self._divisor if self._divisor > 1 else sums).T
        raw = raw.astype(self._ensemble.dtype, copy=False)
        if response == "decision_function":
            return raw
        link = self._ensemble.link
        assert link is not None
        linked = np.asarray((LINKS[link] if isinstance(link, str) else link)(raw))
        linked = linked.reshape(len(raw), -1)
        wants_labels = response == "predict" and self._target.classes
        return self._target.most_probable(linked) if wants_labels else linked
