"""Choosing, for each feature, the fastest engine that is known to be right."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from leanon.data.feature import Feature
from leanon.data.rows import taken
from leanon.data.table import Table, as_table
from leanon.data.target import Target
from leanon.data.types import Array
from leanon.encoding.lineage import Lineage
from leanon.engines.caller import ModelCaller
from leanon.engines.concurrency import FEWEST_ROWS, ConcurrentCalls, concurrent_calls
from leanon.engines.engine import Engine
from leanon.engines.first_layer import FirstLayerEngine, as_matrix, trusted_layer
from leanon.engines.linear import LinearEngine, SquaredErrorEngine, trusted_coefficients
from leanon.engines.predict import PredictEngine
from leanon.engines.processes import Processes
from leanon.engines.tree.self_check import SelfCheck
from leanon.errors import InputError, ModelError
from leanon.models.overrides import find_override
from leanon.models.unwrapped import UnwrappedModel
from leanon.notes import Note, Remedy
from leanon.scoring.scorer import Scorer
from leanon.trees.ensemble import TreeEnsemble

if TYPE_CHECKING:
    from leanon.engines.tree.engine import TreeEngine

# The tree engine holds the used columns densely.
_MOST_DENSIFIED_CELLS = 40_000_000
_USUAL_SHUFFLES = 5
# With fewer rows times features, checking a first layer would take longer than the job.
_FEWEST_CELLS_FOR_A_LAYER = 1000
_SMOOTH_METRICS = ("r2_score", "root_mean_squared_error", "explained_variance_score")


class Router:
    """Builds the engines of one model and table, checks them, and picks one for each feature.

    Parameters
    ----------
    unwrapped : UnwrappedModel
        The model.
    table : Table
        The user's rows.
    features : list of Feature
        They cover every column.
    target : Target
        The model's classes and outputs.
    n_jobs : int, optional
        The threads of the tree engine.
    offset : array, optional
        Each row's.
    may_share : bool, default False
        Whether several threads may call the model at once, if its adapter allows that, and
        whether a slow one may move to other processes.
    """

    def __init__(
        self,
        unwrapped: UnwrappedModel,
        table: Table,
        features: Sequence[Feature],
        target: Target,
        n_jobs: int | None = None,
        offset: Array | None = None,
        *,
        may_share: bool = False,
    ) -> None:
        self._n_jobs, self._offset = n_jobs, offset
        self._unwrapped, self._table, self._features, self._target = (
            unwrapped,
            table,
            features,
            target,
        )
        self.notes: dict[Note, None] = {}
        self.caller = ModelCaller(unwrapped.adapter, target, notes=self.notes)
        self.shared: ConcurrentCalls | None = None
        """Set if the engines may call the model from several threads at once."""
        self._respond = whole = self.caller
        if may_share and len(features) > 1 and table.n_rows >= FEWEST_ROWS and not unwrapped.doubts:
            # The wrappers take no part in predicting, so the threads need no copies of them.
            called = replace(unwrapped, outer=unwrapped.inner, wrappers=()).adapter
            # Whatever `n_jobs` is: a model may round, or break ties, by its count of threads.
            threads = max(1, joblib.cpu_count() // len(features))
            shared = concurrent_calls(unwrapped, called, threads)
            # No adapter speaks for an encoder that came as `encoder=`. So no thread may call it.
            if shared and (not unwrapped.encoder_apart or self._is_encoded_once()):
                self.shared = shared
                self._respond = ModelCaller(called, target, shared, self.notes)
                whole = self.caller if unwrapped.encoder_apart else self._respond
        self._processes_for: Callable[[ModelCaller], Processes | None] = lambda _: None
        if may_share and not (self.shared or table.is_tensor):
            rows = _USUAL_SHUFFLES * table.n_rows * len(features)
            self._processes_for = partial(Processes.for_job, n_jobs=n_jobs, expected_rows=rows)
        self._whole = PredictEngine(whole, table, offset, self._processes_for(whole))
        self._lock = threading.RLock()
        self._engine_for = cache(self._choose)
        self._tree_override = cache(partial(find_override, unwrapped.inner, shortcut="trees"))
        self._routed: set[tuple[str, Engine]] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds and checks its own engines."""
        model_and_rows = self._unwrapped, self._table, self._features, self._target
        return Router, (*model_and_rows, self._n_jobs, self._offset)

    def route(
        self, feature: Feature, response: str, scorer: Scorer | None = None
    ) -> tuple[Engine, Sequence[int]]:
        """An engine, and the feature's columns in that engine's table."""
        with self._lock:
            engine, columns = self._route(feature, response, scorer)
            self._routed.add((response, engine))
            return engine, columns

    def untouched(self, response: str) -> Array:
        """The model's own prediction for every row as it is."""
        return self._own_engine(response).untouched(response)

    def inner_columns(self, feature: Feature) -> list[int] | None:
        """The inner model's columns through which alone this feature acts, if they are known."""
        unwrapped = self._unwrapped
        if unwrapped.doubts or (unwrapped.has_trees and self._is_subclassed):
            return None
        return self.encoded_columns(feature)

    def encoded_columns(self, feature: Feature) -> list[int] | None:
        """The encoded columns that a feature alone feeds, if it feeds no others.

        It may be a union of several of the request's features.
        """
        if not self._unwrapped.encoders:
            return list(feature.positions)
        parts = dict.fromkeys(self._feature_at[position] for position in feature.positions)
        is_union = sum(len(part.positions) for part in parts) == len(set(feature.positions))
        if not (is_union and self.lineage and all(p.name in self.lineage.separable for p in parts)):
            return None
        return [column for part in parts for column in self.lineage.separable[part.name]]

    def mixed(self, response: str, rows: Array, donors: Mapping[Feature, Array]) -> Array:
        """The answer for `rows`, with each of these features from its own donors."""
        if self._unwrapped.has_trees:
            routes = {feature: self.route(feature, response) for feature in donors}
            engines = {engine for engine, _ in routes.values()}
            if len(engines) == 1 and (engine := engines.pop()).name == "tree":
                sources = {j: donors[f] for f, (_, columns) in routes.items() for j in columns}
                return engine.mixed(response, rows, sources)
        sources = {j: each for feature, each in donors.items() for j in feature.positions}
        return self.caller(response, self._table.mix(rows, sources), taken(self._offset, rows))

    def is_known_to_repeat(self, response: str) -> bool:
        """Whether the engines' own checks rule out that the model answers by chance."""
        return all(
            not isinstance(engine, PredictEngine) or engine.row_by_row(response)
            for asked, engine in self._routed or {(response, self._own_engine(response))}
            if asked == response
        )

    def check_trees(self) -> None:
        """Raise unless the trees give the model's own predictions."""
        if mismatch := self.tree_mismatch():
            raise ModelError(
                f"The tree methods cannot be trusted for this model: {mismatch}.",
                remedy=Remedy(
                    "Use ", ("method", "permutation"), ", which can do without the trees."
                ),
            )

    def tree_mismatch(self) -> str | None:
        """How the trees differ from the model's own predictions, if a check shows that they do."""
        if self._unwrapped.trees.link is None or self._too_sparse():
            return None
        return self._tree_engine_and_check[1].mismatch(self._smooth_response)

    def checked_tree_engine(self, response: str) -> TreeEngine | None:
        """The tree engine, if it has passed its check for a response that is no label."""
        if not self._unwrapped.has_trees or self._gives_labels(response):
            return None
        with self._lock:
            is_usable = self._engine_for(response, None).name == "tree"
        return self._tree_engine_and_check[0] if is_usable else None

    @cached_property
    def lineage(self) -> Lineage | None:
        """None without an encoder, or if its output is no table."""
        unwrapped, table = self._unwrapped, self._table
        if not unwrapped.encoders:
            return None
        output = unwrapped.encode(table.copy())
        try:
            encoded = as_table(output)
        except InputError:
            return None
        if encoded.is_tensor:  # nothing says which of its axes hold the rows and the features
            return None
        if encoded.n_rows != table.n_rows or type(encoded.native) is not type(output):
            return None
        candidates = unwrapped.candidates(self._features, encoded.n_columns)
        return Lineage(unwrapped.encode, table, encoded, self._features, candidates)

    def _is_encoded_once(self) -> bool:
        """Whether every feature can be shuffled after encoding."""
        return all(self.encoded_columns(feature) is not None for feature in self._features)

    def _route(
        self, feature: Feature, response: str, scorer: Scorer | None
    ) -> tuple[Engine, Sequence[int]]:
        if response in self._unwrapped.doubts:
            return self._engine_for(response, None), feature.positions
        if not self._unwrapped.encoders:
            return self._engine_for(response, scorer), feature.positions
        if (columns := self.encoded_columns(feature)) is not None:
            return self._engine_for(response, scorer), columns
        return self._whole, feature.positions

    @cached_property
    def _is_subclassed(self) -> bool:
        return self._tree_override(self._smooth_response) is not None

    def _own_engine(self, response: str) -> PredictEngine:
        is_encoded_once = response not in self._unwrapped.doubts and self.lineage
        return self._inner if is_encoded_once else self._whole

    @cached_property
    def _feature_at(self) -> dict[int, Feature]:
        return {position: feature for feature in self._features for position in feature.positions}

    @property
    def _inputs(self) -> Table:
        """What the inner model is given."""
        return self.lineage.encoded if self.lineage else self._table

    @cached_property
    def _inner(self) -> PredictEngine:
        if not (self._unwrapped.encoders or self._unwrapped.doubts):
            return self._whole
        caller = self._respond.through(self._unwrapped.inner)
        return PredictEngine(caller, self._inputs, self._offset, self._processes_for(caller))

    @property
    def _smooth_response(self) -> str:
        return "predict_proba" if "predict_proba" in self._unwrapped.inner.responses else "predict"

    @cached_property
    def _tree_engine_and_check(self) -> tuple[TreeEngine, SelfCheck]:
        from leanon.engines.tree.engine import TreeEngine  # imports numba

        ensemble, inputs = self._unwrapped.trees, self._inputs
        self._inner.untouched(self._smooth_response)  # the model explains bad input best
        if ensemble.n_columns != inputs.n_columns:
            raise InputError(
                f"The trees take {ensemble.n_columns} columns, but are given {inputs.n_columns}. "
                "Pass the columns that the model was fitted on."
            )
        added = self._unwrapped.added_to_trees(self._offset)
        engine = TreeEngine(ensemble, inputs, self._target, self._n_jobs, added)
        return engine, SelfCheck(ensemble, engine, self._inner, self._blocks, inputs)

    def _gives_labels(self, response: str) -> bool:
        return response == "predict" and bool(self._target.classes)

    def _too_sparse(self) -> bool:
        cells = len(self._unwrapped.trees._layout.splits) * self._inputs.n_rows
        return self._inputs.is_sparse and cells > _MOST_DENSIFIED_CELLS

    def _choose(self, response: str, scorer: Scorer | None) -> Engine:
        if doubt := self._unwrapped.doubts.get(response):
            self._note("its parts", f"The reason: {doubt.reason}.")
            return self._whole
        if not self._unwrapped.has_trees:
            if scorer is None:
                return self._inner
            return self._linear(response, scorer) or self._layered(response, scorer) or self._inner
        self._inner.untouched(response)
        try:
            reason = self._reason_against_trees(self._unwrapped.trees, response, scorer)
        except ModelError as error:
            self._note("its trees", str(error))
            return self._inner
        if reason is None:
            return self._tree_engine_and_check[0]
        if reason:
            self._note("its trees", f"The reason: {reason}.")
        return self._inner

    @cached_property
    def _blocks(self) -> list[Sequence[int]]:
        """The inner model's columns, in the sets that move together."""
        if self.lineage:
            return self.lineage.blocks()
        return [feature.positions for feature in self._features]

    def _linear(self, response: str, scorer: Scorer) -> LinearEngine | None:
        if not scorer.loss or response != self._smooth_response or self._gives_labels(response):
            return None
        inner, inputs = self._unwrapped.inner, self._inputs
        if (coefficients := trusted_coefficients(inner, response, inputs.n_columns)) is None:
            return None
        kind = SquaredErrorEngine if scorer.loss.metric == "mean_squared_error" else LinearEngine
        return kind(self._respond.through(inner), inputs, coefficients, self._blocks, self._offset)

    def _layered(self, response: str, scorer: Scorer) -> FirstLayerEngine | None:
        inner, inputs = self._unwrapped.inner, self._inputs
        is_small = inputs.n_rows * len(self._features) < _FEWEST_CELLS_FOR_A_LAYER
        if is_small or self._offset is not None:
            return None
        own = self._inner.untouched(response)  # the model explains bad input best
        layer = trusted_layer(inner, response, inputs)
        if layer is None or own.dtype == np.float32 or (matrix := as_matrix(inputs)) is None:
            return None
        if not self._inner.row_by_row(response):
            return None
        caller = self._respond.through(inner)
        engine = FirstLayerEngine(caller, inputs, self._inner, response, layer, matrix)
        if mismatch := engine.mismatch(self._blocks):
            self._note("its first layer", f"The reason: {mismatch}.")
            return None
        is_smooth = scorer.loss is not None or scorer.metric in _SMOOTH_METRICS
        return engine if is_smooth or engine.is_exact else None

    def _note(self, shortcut: str, reason: str) -> None:
        finding = (
            f"The model's own predictions were used in place of {shortcut}, which is slower but "
            f"as right. {reason}"
        )
        self.notes[Note(finding, code="slower_engine")] = None

    def _reason_against_trees(
        self, ensemble: TreeEnsemble, response: str, scorer: Scorer | None
    ) -> str | None:
        """Why the tree engine must not be used: None if it may, and "" if no note is needed."""
        labels = self._gives_labels(response)
        ranks = scorer is not None and scorer.loss is None and not labels
        if ensemble.link is None or self._too_sparse() or (labels and not ensemble.argmax_labels):
            return ""
        if self._target.classes and (labels or ranks) and _votes_are_rounded(ensemble):
            return ""
        smooth = self._smooth_response if labels else response
        if override := self._tree_override(response):
            return override
        check = self._tree_engine_and_check[1]
        if mismatch := check.mismatch(smooth):
            return mismatch
        if not check.is_precise(smooth):
            return (
                f"the model sums in {np.dtype(ensemble.dtype).name}, and its rounding is large "
                "beside the spread of its predictions"
            )
        if labels and check.mismatch(response):
            return "its labels are not always the most probable class"
        return "" if ranks and scorer is not None and not check.scores_agree(scorer) else None


def _votes_are_rounded(ensemble: TreeEnsemble) -> bool:
    """Fractions such as 1/3 + 2/3 and 1/2 + 1/2 tie or not by the order of the model's own sum."""
    if not ensemble.average or len(ensemble.trees) == 1:
        return False
    return bool((np.ldexp(ensemble._layout.value, 30) % 1).any())
