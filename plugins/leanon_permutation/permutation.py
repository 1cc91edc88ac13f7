"""The permutation method."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

import leanon
from leanon_permutation.donors import AllRows, Draws, Strata

DEFAULT_SHUFFLES = 5
_CHEAP_STRATUM = 12


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


@dataclass(frozen=True)
class Permutation(leanon.Method):
    """The fall in score when a feature's values are taken from other rows."""

    name = "permutation"
    needs = frozenset({"rows", "labels"})
    uses = frozenset({"scoring", "sample_weight", "within"})
    description = (
        "Permutation importance is how much worse the model scores when a feature's values are "
        "taken from other rows."
    )
    removal = "when its values are shuffled among the rows"
    interval_option = "intervals"
    runs_on_partitions = True

    n_repeats: int | str = "auto"
    """A count of shuffles, "exact" for all pairs of rows, or "auto": exact where that is cheap."""
    max_samples: int | float | None = None
    """A count or a share of the rows, drawn once for the baseline and all features."""
    intervals: bool = True
    """False saves their time, which is felt only with a scorer whose rows must be resampled."""

    def __post_init__(self) -> None:
        if self.intervals not in (True, False):
            raise leanon.InputError(f"intervals must be True or False, not {self.intervals!r}.")
        if self.n_repeats not in ("auto", "exact") and not _is_count(self.n_repeats, 1):
            raise leanon.InputError(
                f"n_repeats must be 'auto', 'exact' or a count from 1, not {self.n_repeats!r}."
            )
        size = self.max_samples
        is_share = (
            isinstance(size, Real) and not isinstance(size, Integral) and 0 < float(size) <= 1
        )
        if not (size is None or is_share or _is_count(size, 2)):
            raise leanon.InputError(
                f"max_samples must be a count from 2, or a share up to 1.0, not {size!r}."
            )

    def compute(self, job: leanon.Job) -> leanon.Result:
        if job.partitions is not None:
            return job.result(self._estimates_on_partitions(job))
        job = self._sample(job)
        return job.result(self._estimates(job))

    def _estimates(self, job: leanon.Job) -> list[leanon.Estimate]:
        if not job.row_wise and self.n_repeats == "exact":
            raise leanon.InputError(
                "An exact estimate needs a score that is a mean over rows: log loss, the Brier "
                "score, accuracy, or squared or absolute error.",
                remedy=leanon.Remedy(
                    "Pass one as ",
                    ("scoring",),
                    ", or a count of shuffles, as in ",
                    ("n_repeats", 5),
                    ".",
                ),
            )
        _ = job.features, job.baseline  # bad input shows here, before any long work
        within, weights = job.within, job.sample_weight
        all_rows = AllRows(job.n_rows, weights)
        strata = None if within is None else Strata(within, weights)
        count = DEFAULT_SHUFFLES if isinstance(self.n_repeats, str) else self.n_repeats

        def estimate(feature: leanon.Feature) -> leanon.Estimate:
            donors, codes = None, strata.codes if strata else None
            if not self._is_exact(job, feature, strata):
                donors = Draws(strata or all_rows, job.rng(feature), count)
            return job.estimate(feature, donors, blocks=codes, interval=self.intervals)

        return job.map(estimate)

    def _estimates_on_partitions(self, job: leanon.Job) -> list[leanon.Estimate]:
        partitions, is_count = job.partitions, not isinstance(self.n_repeats, str)
        assert partitions is not None
        if self.max_samples is not None:
            raise leanon.InputError(
                "A Dask X does not take max_samples. Pass rows that fit in memory, such as "
                "X.sample(frac=0.01).compute()."
            )
        # One shuffle of the job's sample shows bad input before any long work, and gives the notes
        # on the model and its engines.
        is_refused = self.n_repeats == "exact" and not job.row_wise
        replace(self, n_repeats="exact" if is_refused else 1, intervals=False)._estimates(job)
        found = {}
        if job.row_wise and not is_count:
            only_cheap, interval = self.n_repeats == "auto", self.intervals
            found = partitions.pair_estimates(
                job.features, only_cheap=only_cheap, interval=interval
            )
        if rest := [feature for feature in job.features if feature.name not in found]:
            shuffling = self if is_count else replace(self, n_repeats=DEFAULT_SHUFFLES)
            found |= partitions.sampled_estimates(rest, shuffling._estimates)
        return [found[feature.name] for feature in job.features]

    def _sample(self, job: leanon.Job) -> leanon.Job:
        size, n = self.max_samples, job.n_rows
        if size is not None and not isinstance(size, Integral):
            size = max(2, int(size * n))
        if size is None or size >= n:
            return job
        within = job.within
        if within is None:
            return job.subset(np.sort(job.rng().choice(n, int(size), replace=False)))
        # Whole groups, since part of a query is another query.
        order = job.rng().permutation(within.max() + 1)
        enough = np.searchsorted(np.cumsum(np.bincount(within)[order]), size) + 1
        return job.subset(np.flatnonzero(np.isin(within, order[:enough])))

    def _is_exact(self, job: leanon.Job, feature: leanon.Feature, strata: Strata | None) -> bool:
        if self.n_repeats != "auto":
            return self.n_repeats == "exact"
        if strata:
            return job.row_wise and strata.largest <= _CHEAP_STRATUM
        return job.pairs_are_cheap(feature)
