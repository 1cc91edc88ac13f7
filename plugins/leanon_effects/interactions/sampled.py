"""Interactions of any model by their definition, on a sample and the leading features."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, isqrt

import numpy as np

import leanon
from leanon_effects.grid import Grid, listed
from leanon_effects.interactions.strengths import Pair, Strengths
from leanon_effects.rows import Array, Rows, Spread, count_rows

_USUAL_PREDICTIONS, _FEWEST_ROWS, MOST_ROWS = 5_000_000, 100, 10_000
_USUAL_FEATURES, _FEW_FEATURES, _FEWEST_IN_A_BUDGET = 10, 5, 20
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 100_000, 4_000_000


class SampledSolver:
    """See `Solver`. A feature or a pair takes a prediction for every two rows of the sample."""

    def __init__(
        self,
        job: leanon.Job,
        model: leanon.ScaledModel,
        max_rows: int | None,
        max_features: int,
        max_predictions: int | None,
    ) -> None:
        n_used = len(model.used_features)
        n_tables = n_used + comb(min(n_used, _USUAL_FEATURES), 2)
        size = max_rows or max(_FEWEST_ROWS, isqrt(_USUAL_PREDICTIONS // max(n_tables, 1)))
        self.n_joint_effects = 6 if max_predictions is None else 0
        if max_predictions is not None:
            size, max_features = _within_budget(job, size, max_features, max_predictions)
        sample = Rows.of(job).sample(size, job.rng())[1]
        self._model, self._inputs = model, model.inputs(sample.table)
        self._shares = sample.weights / sample.weights.sum()
        self._max_features, self._n_all_rows = max_features, count_rows(job)

    def strengths(self, features: Sequence[int], pairs: Sequence[Pair] | None) -> Strengths:
        model, n_rows = self._model, self._inputs.n_rows
        own = model.predict(self._inputs)
        found = model.map(lambda k: self._dependence([k]), features, threads=False)
        alone = {k: on_it for k, (on_it, _) in zip(features, found, strict=True)}
        overall = {
            k: self._variance(own - on_it - on_others)
            for k, (on_it, on_others) in zip(features, found, strict=True)
        }
        notes, used = [], [k for k in features if k in model.used_features]
        if n_rows < self._n_all_rows:
            notes.append(_note_on_rows(n_rows, self._n_all_rows))
        is_complete = pairs is not None or len(used) <= self._max_features
        if pairs is None:
            leading = sorted(used, key=lambda k: -overall[k].sum())[: self._max_features]
            pairs = list(combinations(sorted(leading), 2))
            if not is_complete:
                notes.append(
                    _note_on_features([model.features[k].name for k in leading], len(used))
                )

        def variances(pair: Pair) -> Array:
            joint = self._dependence(pair)[0]
            together = joint - alone[pair[0]] - alone[pair[1]]
            return np.array([self._variance(together), self._variance(joint)])

        of_pairs = dict(zip(pairs, model.map(variances, pairs, threads=False), strict=True))
        exact = is_complete and n_rows == self._n_all_rows and model.is_repeatable
        return Strengths(of_pairs, overall, self._variance(own), n_rows, exact, notes)

    def joint_effects(self, pairs: Sequence[Pair], grid: Grid) -> dict[Pair, Array]:
        table, features, found = grid.table, self._model.features, {}
        assert table is not None
        for a, b in pairs:
            rows, others = np.meshgrid(*(grid.donors[features[k]] for k in (a, b)), indexing="ij")
            cells = table.mix(rows.ravel(), dict.fromkeys(features[b].positions, others.ravel()))
            donors = self._model.inputs(leanon.Table.of(cells))
            found[a, b] = self._dependence([a, b], donors)[0].reshape(*rows.shape, -1)
        return found

    def _dependence(
        self, features: Sequence[int], donors: leanon.Table | None = None
    ) -> tuple[Array, Array]:
        """PD(features) at each donor, and if those are the rows, PD(all others) at each row."""
        model, inputs, shares = self._model, self._inputs, self._shares
        n_rows, others = inputs.n_rows, donors or inputs
        is_taken = np.isin(np.arange(len(model.features)), features)[:, None]
        step = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // inputs.row_size) // n_rows)
        on_features, on_others = [], np.zeros((n_rows, len(model.outputs)))
        for first in range(0, others.n_rows, step):
            some = np.arange(first, min(first + step, others.n_rows))
            rows = np.tile(np.arange(n_rows), len(some))
            taken = np.broadcast_to(is_taken, (len(is_taken), len(rows)))
            outputs = model.predict_mixed(inputs, others, rows, some.repeat(n_rows), taken)
            outputs = outputs.reshape(len(some), n_rows, -1)
            on_features.append(np.einsum("dro,r->do", outputs, shares))
            if donors is None:
                on_others += np.einsum("dro,d->ro", outputs, shares[some])
        return np.concatenate(on_features), on_others

    def _variance(self, values: Array) -> Array:
        return Spread.of(values.T, self._shares).variance


def _within_budget(job: leanon.Job, size: int, max_features: int, budget: int) -> tuple[int, int]:
    """The rows and the paired features. Pairs give way first, down to those of a few features."""
    n_features, size = len(job.features), min(size, job.n_rows)

    def rows_that_fit(paired: int) -> int:
        return isqrt(budget // (1 + n_features + comb(min(paired, n_features), 2)))

    while max_features > _FEW_FEATURES and rows_that_fit(max_features) < size:
        max_features -= 1
    if rows_that_fit(max_features) < min(size, _FEWEST_IN_A_BUDGET):
        raise leanon.InputError(
            f"{budget:,} predictions are too few for the pairs of {n_features:,} features.",
            remedy=leanon.Remedy("Allow more, or choose fewer ", ("features",), "."),
        )
    return min(size, rows_that_fit(max_features)), max_features


def _note_on_rows(n_rows: int, n_all: int) -> leanon.Note:
    return leanon.Note(
        f"The model is no sum of trees on this scale, or too large a one for the budget, so a "
        f"sample of {n_rows:,} of the {n_all:,} rows was used.",
        leanon.Remedy("For a larger one, pass ", ("max_rows",), "."),
        code="sample_only",
        meaning=f"The partners come from a sample of {n_rows:,} of the {n_all:,} rows, so their "
        "strengths and their order are rough.",
    )


def _note_on_features(names: Sequence[object], n_all: int) -> leanon.Note:
    return leanon.Note(
        f"Only the {len(names):,} of {n_all:,} features that interact most were paired: "
        f"{listed(names)}.",
        leanon.Remedy("For others, pass ", ("max_features",), " or ", ("pairs",), "."),
        code="leading_features",
        meaning=f"Partners were sought only among {listed(names)}.",
        features=names,
    )
