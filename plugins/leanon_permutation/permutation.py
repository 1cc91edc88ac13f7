"""The permutation method."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real

import numpy as np

import leanon
from leanon_permutation.donors import Blocks, from_all_rows
from leanon_permutation.estimates import Estimate, Estimator

_DEFAULT_SHUFFLES = 5
_CHEAP_BLOCK = 12
_FEWEST_UNITS = 10


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


@dataclass(frozen=True)
class Permutation(leanon.Method):
    """The fall in score when a feature's values are taken from other rows."""

    name = "permutation"
    needs = frozenset({"rows", "labels"})

    n_repeats: int | str = "auto"
    """A count of shuffles, "exact" for all pairs of rows, or "auto": exact where that is cheap."""
    max_samples: int | float | None = None
    """A count or a share of the rows, drawn once for the baseline and all features."""

    def __post_init__(self) -> None:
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
        job = self._sample(job)
        if not job.row_wise and self.n_repeats == "exact":
            raise leanon.InputError(
                "n_repeats='exact' needs a score that is a mean over rows: log loss, the Brier "
                "score, accuracy, or squared or absolute error. Pass one, or a count of shuffles."
            )
        _ = job.features, job.baseline  # bad input shows here, before any long work
        estimator, within, weights = Estimator(job), job.within, job.sample_weight
        blocks = None if within is None else Blocks(within, weights)
        draw = blocks.draw if blocks else partial(from_all_rows, n_rows=job.n_rows, weights=weights)

        def estimate(feature: leanon.Feature) -> Estimate:
            if not self._is_exact(job, feature, blocks):
                count = _DEFAULT_SHUFFLES if isinstance(self.n_repeats, str) else self.n_repeats
                return estimator.over_shuffles(feature, draw, count)
            if blocks:
                return estimator.over_pairs_within(feature, blocks)
            return estimator.over_all_pairs(feature)

        estimates = job.map(estimate)
        errors, notes = np.sqrt([each.variance for each in estimates]), []
        too_few = estimator.n_units < _FEWEST_UNITS
        if job.row_wise and too_few:
            units = "`within` groups" if blocks else "rows"
            notes.append(
                f"There are no intervals, since they need {_FEWEST_UNITS} {units} or more."
            )
        return job.result(
            [each.value for each in estimates],
            errors if job.row_wise and not too_few else None,
            notes,
            dof=estimator.dof,
            repeats=[each.repeats for each in estimates],
            exact=not any(len(each.repeats) for each in estimates),
        )

    def _sample(self, job: leanon.Job) -> leanon.Job:
        size, n = self.max_samples, job.n_rows
        if size is not None and not isinstance(size, Integral):
            size = max(2, int(size * n))
        if size is None or size >= n:
            return job
        return job.subset(np.sort(job.rng().choice(n, int(size), replace=False)))

    def _is_exact(self, job: leanon.Job, feature: leanon.Feature, blocks: Blocks | None) -> bool:
        if self.n_repeats != "auto":
            return self.n_repeats == "exact"
        if blocks:
            return job.row_wise and blocks.largest <= _CHEAP_BLOCK
        return job.pairs_are_cheap(feature)
