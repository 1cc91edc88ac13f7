"""The conditional method."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import leanon
from leanon_permutation.donors import Draws, Strata
from leanon_permutation.excess import Excess
from leanon_permutation.leaves import Leaves
from leanon_permutation.permutation import DEFAULT_SHUFFLES, Permutation

_SMALLEST_LEAF = 6
_FEWEST_LEAVES = 8
# A 95% interval reaches 1.96 standard errors. With 1.5 left beside the excess, it covers over 92%.
_REACH, _LEAST_REACH = 1.96, 1.5
_NOTED_WIDENING, _MOST_NAMES = 1.25, 8


@dataclass(frozen=True)
class Conditional(Permutation):
    """The fall in score when a feature comes from rows that are alike in the other features."""

    name = "conditional"
    removal = "when its values are shuffled among similar rows"
    description = (
        "Conditional importance is how much worse the model scores when a feature's values are "
        "taken from rows that are alike in the other features."
    )
    runs_on_partitions = False

    leaf_size: int = 30
    """About how many rows count as alike: those in one leaf of a tree that predicts the feature."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.leaf_size, Integral) or self.leaf_size < _SMALLEST_LEAF:
            raise leanon.InputError(
                f"leaf_size must be a count of rows from {_SMALLEST_LEAF}, not {self.leaf_size!r}."
            )

    def compute(self, job: leanon.Job) -> leanon.Result:
        if job.within is not None:
            raise leanon.InputError(
                "The method 'conditional' chooses the donors itself, so it cannot keep them "
                "within groups.",
                remedy=leanon.Remedy(
                    "Leave out ", ("within",), ", or use ", ("method", "permutation"), "."
                ),
            )
        if any(map(job.table.column_shape, range(job.table.n_columns))):
            raise leanon.InputError(
                "The method 'conditional' finds rows that are alike by single values, but X holds "
                "an array for a feature in each row.",
                remedy=leanon.Remedy(
                    "Use ",
                    ("method", "permutation"),
                    ", with your own strata as ",
                    ("within",),
                    ".",
                ),
            )
        job = self._sample(job)
        estimates, widenings = zip(*self._estimates_and_widenings(job), strict=True)
        pairs = zip(job.features, widenings, strict=True)
        widened = [feature.name for feature, factor in pairs if factor > _NOTED_WIDENING]
        result = job.result(estimates, notes=[_note_on_excess(widened)] if widened else [])
        if job.n_rows >= _FEWEST_LEAVES * self.leaf_size:
            return result
        note = leanon.Note(
            f"{job.n_rows} rows fill few leaves of about {self.leaf_size}, so donors are only "
            "roughly alike, and even a copy of another feature keeps some importance.",
            leanon.Remedy("Pass more rows, or a smaller ", ("leaf_size",), "."),
            code="few_leaves",
            meaning="There are few rows, so even a copy of another feature can seem to matter.",
        )
        return replace(result, notes=(*result.notes, note))

    def _estimates_and_widenings(self, job: leanon.Job) -> list[tuple[leanon.Estimate, float]]:
        if not job.row_wise and self.n_repeats == "exact":
            self._estimates(job)  # which refuses that
        _ = job.features, job.baseline  # bad input shows here, before any long work
        leaves, weights = Leaves(job, self.leaf_size), job.sample_weight
        excess = Excess(job, leaves) if self.intervals else None
        count = DEFAULT_SHUFFLES if isinstance(self.n_repeats, str) else self.n_repeats

        def estimate(feature: leanon.Feature) -> tuple[leanon.Estimate, float]:
            sorting = leaves.of(feature)
            strata, donors = Strata(sorting.codes, weights), None
            if not self._is_exact(job, feature, strata):
                donors = Draws(strata, job.rng(feature), count)
            found = job.estimate(feature, donors, blocks=strata.codes, interval=self.intervals)
            if excess is None or not found.std_error > 0:
                return found, 1.0
            factor = _widening(found, excess.share(feature, sorting))
            if factor <= 1:
                return found, 1.0
            return replace(found, std_error=found.std_error * factor), factor

        return job.map(estimate)


def _widening(estimate: leanon.Estimate, share: float) -> float:
    """The factor for the standard error that makes room for the excess.

    Under squared error, a linear model's excess is `share` of its importance. Where that is large,
    the regressions may have missed more, so it is taken as its odds: all of it, from a half on.
    """
    excess = abs(estimate.value) * share / max(1 - share, share)
    return (_LEAST_REACH + excess / estimate.std_error) / _REACH


def _note_on_excess(names: Sequence[Hashable]) -> leanon.Note:
    shown = ", ".join(map(repr, names[:_MOST_NAMES]))
    if len(names) > _MOST_NAMES:
        shown += f" and {len(names) - _MOST_NAMES} more"
    return leanon.Note(
        f"The other features tell more about {shown} than the leaves hold equal, as with a "
        "near-copy or a sum of many columns. Such an importance is likely too high, and its "
        "interval was widened for that.",
        leanon.Remedy(
            "To learn what a new model would lose without it, use ", ("method", "drop_column"), "."
        ),
        code="conditional_excess",
        meaning=f"The figures for {shown} are probably too high, since other features carry nearly "
        "the same information.",
        features=names,
    )
