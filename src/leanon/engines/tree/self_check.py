"""The self-check: the trees are compared with the model itself before they are trusted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from leanon.data.hard_rows import hard_rows
from leanon.data.table import Sources, Table
from leanon.data.types import Array
from leanon.engines.predict import PredictEngine
from leanon.scoring.scorer import Scorer
from leanon.trees.ensemble import TreeEnsemble

if TYPE_CHECKING:
    from leanon.engines.tree.engine import TreeEngine

# Rounding in the model may be this much of the predictions' standard deviation, and no more.
_HARMLESS_ROUNDING = 1e-4


class SelfCheck:
    """Both engines on every real row, and on the mixed rows of `hard_rows`."""

    def __init__(
        self,
        ensemble: TreeEnsemble,
        trees: TreeEngine,
        model: PredictEngine,
        features: Sequence[Sequence[int]],
        table: Table,
    ) -> None:
        self._ensemble, self._trees, self._model, self._table = ensemble, trees, model, table
        self._features, self._n_rows = features, table.n_rows
        self._on_hard_rows = cache(
            lambda engine, response: engine.mixed(response, *self._hard_rows)
        )
        self.mismatch: Callable[[str], str | None] = cache(self._mismatch)

    def _mismatch(self, response: str) -> str | None:
        """How the trees differ from the model by more than its rounding, if they do."""
        ours, theirs = self._answers(response)
        if ours.shape != theirs.shape:
            widths = f"{ours.shape[1]} columns, and the model's {theirs.shape[1]}"
            return f"the trees' {response} has {widths}"
        ensemble, error = self._ensemble, np.abs(ours.astype(float) - theirs)
        is_linked = ensemble.link != "identity" and response != "decision_function"
        tolerance = ensemble._rounding(self._trees.largest_sum, theirs if is_linked else None)
        if theirs.dtype.kind == "i":  # labels
            tolerance = 0
        if (error <= tolerance).all():
            return None
        return f"the trees as read differ from the model's {response} by up to {error.max():.3g}"

    def is_precise(self, response: str) -> bool:
        """Whether the model's own rounding is too small to show in a result."""
        ours, theirs = self._answers(response)
        error = np.sqrt(np.mean(np.square(ours.astype(float) - theirs)))
        deviation = theirs.astype(float).std(axis=0).max()
        return bool(error <= _HARMLESS_ROUNDING * deviation or deviation == 0)

    def scores_agree(self, scorer: Scorer) -> bool:
        """Whether a score that depends on ties is the same in both engines."""
        assert scorer.response is not None
        rows, response = np.arange(self._n_rows), scorer.response
        sources = self._swaps_by_halves(np.random.default_rng(1), self._n_rows)[0]
        pairs = [
            (engine.untouched(response), engine.mixed(response, rows, sources))
            for engine in (self._trees, self._model)
        ]
        ours, theirs = ([scorer.of_predictions(each) for each in pair] for pair in pairs)
        return bool(np.allclose(ours, theirs, rtol=1e-6, atol=1e-6))

    def _swaps_by_halves(self, rng: np.random.Generator, size: int) -> list[Sources]:
        """Half of the features from random donors, and then the other half."""
        order, donors = rng.permutation(len(self._features)), rng.integers(self._n_rows, size=size)
        return [{j: donors for k in order[half::2] for j in self._features[k]} for half in (0, 1)]

    def _answers(self, response: str) -> tuple[Array, Array]:
        ours, theirs = (
            np.concatenate([engine.untouched(response), self._on_hard_rows(engine, response)])
            for engine in (self._trees, self._model)
        )
        return ours, theirs

    @cached_property
    def _hard_rows(self) -> tuple[Array, Sources]:
        features = self._features
        if self._table.is_sparse:  # of its many columns, these are the ones worth reading
            used = self._ensemble._layout.splits.keys()
            features = [columns for columns in features if not used.isdisjoint(columns)]
        return hard_rows(self._table, features)
