"""What a method is given: the model, the rows, and answers about swapped features."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from leanon.adapter import ModelAdapter
from leanon.arrays import Array
from leanon.attribution import Attribution
from leanon.data.features import Feature, choose_features
from leanon.data.rows import Rows
from leanon.data.target import Target
from leanon.engines.engine import Engine
from leanon.engines.router import Router
from leanon.errors import InputError, ModelError, PluginError, listed
from leanon.parallel import spread
from leanon.result import Result
from leanon.scoring.caveats import driven_by_clipping, no_better_than_a_constant
from leanon.scoring.scorer import Scorer
from leanon.subject import Subject
from leanon.trees.ensemble import TreeEnsemble

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """One call's arguments, checked."""

    subject: Subject
    rows: Rows | None
    features: Sequence[Feature]
    """All of them, asked for or not."""
    wanted: Any
    method: str
    options: dict[str, Any]
    by_trees: bool
    scoring: Any
    train: Rows | None
    random_state: int
    n_jobs: int | None
    progress: bool | None
    notes: list[str] = field(default_factory=list)


class Job:
    """The argument of `Method.compute`.

    `donors` are row positions, of shape (rows,) or (shuffles, rows): row i takes the feature from
    row `donors[..., i]`. Answers have the same leading shape. The job picks the engine.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._engines: dict[Hashable, str] = {}
        self._is_random = False

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The features to compute, in the order that `result` expects."""
        request = self._request
        shared = self._attribution.shared if request.by_trees else []
        return tuple(choose_features([*request.features, *shared], request.wanted))

    @property
    def adapter(self) -> ModelAdapter:
        """The whole model, encoders included."""
        return self._request.subject.adapter

    @property
    def X(self) -> Any:
        """A new copy of the rows, in the user's type, without those of weight 0."""
        return self._rows.table.copy()

    @property
    def n_rows(self) -> int:
        return self._rows.table.n_rows

    @property
    def y(self) -> Array | None:
        return copy.copy(self._rows.y)

    @property
    def sample_weight(self) -> Array | None:
        """Positive weights, or None if all rows count alike."""
        return copy.copy(self._rows.weights)

    @property
    def within(self) -> Array | None:
        """A code from 0 for each row's query, panel or period. Each has at least two rows."""
        codes = self._rows.within
        return None if codes is None else np.unique(codes, return_inverse=True)[1]

    @property
    def train(self) -> tuple[Any, Array | None] | None:
        """A new copy of the X and y that the model was fitted on, if the user gave them."""
        train = self._request.train
        return None if train is None else (train.table.copy(), copy.copy(train.y))

    def trees(self) -> TreeEnsemble:
        """The model's trees. If there are rows, the trees were checked against it on them."""
        return self._checked_trees

    def tree_columns(self, feature: Feature) -> list[int]:
        """The columns that the trees split on, among those that this feature alone feeds."""
        return list(self._attribution.columns[feature.name])

    def rng(self, feature: Feature | None = None) -> np.random.Generator:
        """A new generator that depends on `random_state` and the feature's columns alone."""
        self._is_random = True
        key = () if feature is None else feature.positions
        return np.random.default_rng(
            np.random.SeedSequence(self._request.random_state, spawn_key=key)
        )

    def subset(self, rows: ArrayLike) -> Job:
        """The same job on some of its rows, baseline included. Return that job's result."""
        request = self._request
        some, notes = self._rows.take(np.asarray(rows)).counted()
        job = Job(replace(request, rows=some, notes=request.notes + notes))
        job._is_random = self._is_random
        return job

    def map(self, function: Callable[[Feature], T]) -> list[T]:
        """`function` of each feature, with a progress bar, and on threads where that pays."""
        request, features = self._request, self.features
        n_jobs = request.n_jobs if self._scores_by_trees() else 1
        return spread(function, features, n_jobs, request.method, request.progress)

    @cached_property
    def baseline(self) -> float:
        """The untouched model's score."""
        scorer = self._scorer
        if scorer.response is None:
            return scorer.of_model(self._router.responder, self.X)
        return scorer.of_predictions(self._router.untouched(scorer.response))

    @property
    def row_wise(self) -> bool:
        """Whether the score is a mean over rows, which `loss_rises` and `pair_means` need."""
        return self._scorer.loss is not None

    def predict(self, feature: Feature, donors: ArrayLike, response: str = "predict") -> Any:
        """The model's `predict`, `predict_proba` or `decision_function` on the swapped rows."""
        if response not in self.adapter.responses:
            raise ModelError(
                f"The method {self._request.method!r} needs the model's {response}, but it gives "
                f"only {listed(self.adapter.responses)}. Choose another method."
            )
        stack, shape = self._donors(donors)
        engine, columns = self._route(feature, response, None)
        values = engine.swapped(response, columns, stack)
        return self._target.decode(response, values.reshape(*shape, -1))

    def score_drops(self, feature: Feature, donors: ArrayLike) -> Array:
        """How far the score falls, for each shuffle."""
        scorer, (stack, shape) = self._scorer, self._donors(donors)
        if scorer.loss is not None:
            return np.asarray(self.loss_rises(feature, donors) @ scorer.shares)
        if scorer.response is None:
            self._engines[feature.name] = "predict"
            rows, table = np.arange(self.n_rows), self._rows.table
            tables = (table.mix(rows, dict.fromkeys(feature.positions, each)) for each in stack)
            drops = [self.baseline - scorer.of_model(self._router.responder, X) for X in tables]
        else:
            engine, columns = self._route(feature, scorer.response, scorer)
            own = scorer.of_predictions(engine.untouched(scorer.response))
            swapped = engine.swapped(scorer.response, columns, stack)
            drops = [own - scorer.of_predictions(each) for each in swapped]
        return np.reshape(drops, shape[:-1])

    def loss_rises(self, feature: Feature, donors: ArrayLike) -> Array:
        """How far each row's loss rises."""
        (stack, shape), rows = self._donors(donors), np.arange(self.n_rows)
        engine, columns, response = self._route_losses(feature)
        own = self._scorer.losses(engine.untouched(response), rows)
        swapped = engine.swapped(response, columns, stack)
        return np.reshape([self._scorer.losses(each, rows) - own for each in swapped], shape)

    def pair_means(self, feature: Feature) -> tuple[Array, Array]:
        """Each row's mean rise in loss over all donors, and the mean rise that it causes as one.

        Both are weighted, and the weighted mean of either is the exact permutation importance.
        """
        engine, columns, response = self._route_losses(feature)
        return engine.pair_means(response, columns, self._scorer.losses, self._scorer.shares)

    def pairs_are_cheap(self, feature: Feature) -> bool:
        """Whether `pair_means` works and costs about as much as a few shuffles."""
        if not self.row_wise:
            return False
        engine, columns, _ = self._route_losses(feature)
        return engine.pairs_are_cheap(columns)

    def result(
        self,
        values: ArrayLike,
        std_error: ArrayLike | None = None,
        notes: Iterable[str] = (),
        *,
        dof: float = np.inf,
        repeats: Sequence[ArrayLike] | None = None,
        exact: bool | None = None,
    ) -> Result:
        """The result, from one value for each feature. Higher must mean more important.

        Intervals use Student's t with `dof` degrees of freedom. `repeats` has each feature's
        importance in each shuffle. `exact` is by default whether `rng` was never called.
        """
        request, scored = self._request, "_scorer" in vars(self)
        importances = self._per_feature("values", values)
        if not np.isfinite(importances).all():
            raise PluginError(f"The method {request.method!r} gave NaN or infinity. Give numbers.")
        ours = [*request.notes, *(self._attribution.notes if request.by_trees else [])]
        ours += self._caveats(self.features[importances.argmax()]) if scored else []
        ours += self._router.notes if "_router" in vars(self) else []
        return Result(
            method=request.method,
            options=request.options,
            feature_groups={feature.name: list(feature.columns) for feature in self.features},
            scoring=self._scorer.name if scored else None,
            baseline=self.baseline if scored else None,
            exact=not self._is_random if exact is None else bool(exact),
            notes=tuple(dict.fromkeys([*ours, *notes])),
            n_rows=None if request.rows is None else self.n_rows,
            random_state=request.random_state,
            engines={
                f.name: self._engines[f.name] for f in self.features if f.name in self._engines
            },
            _importance=importances,
            _std_error=None if std_error is None else self._per_feature("std_error", std_error),
            _dof=float(dof),
            _repeats=tuple(np.asarray(each, float) for each in repeats or ()),
        )

    @property
    def _rows(self) -> Rows:
        if self._request.rows is None:
            raise InputError(f"The method {self._request.method!r} needs rows. Pass X.")
        return self._request.rows

    @cached_property
    def _target(self) -> Target:
        adapter, y = self.adapter, self._rows.y
        if adapter.task == "regression":
            return Target()
        if adapter.classes is None and y is None:
            raise InputError("The model does not name its classes. Pass y, to take them from it.")
        return Target.of_classifier(adapter.classes, y)

    @cached_property
    def _router(self) -> Router:
        request = self._request
        return Router(request.subject, self._rows.table, request.features, self._target)

    @cached_property
    def _scorer(self) -> Scorer:
        if self._rows.y is None:
            raise InputError(f"The method {self._request.method!r} needs labels. Pass y.")
        return Scorer(self._request.scoring, self.adapter, self._target, self._rows)

    @cached_property
    def _checked_trees(self) -> TreeEnsemble:
        trees = self._request.subject.trees
        if self._request.rows is not None:
            self._router.check_trees()
        return trees

    @cached_property
    def _attribution(self) -> Attribution:
        request = self._request
        self.trees()
        lineage = None if request.rows is None else self._router.lineage
        return Attribution(request.subject, request.features, lineage)

    def _scores_by_trees(self) -> bool:
        """Only the tree engine leaves cores idle: a model's own predict has its own threads."""
        scorer = vars(self).get("_scorer")
        if scorer is None or scorer.response is None:
            return False
        routes = (self._router.route(feature, scorer.response, scorer) for feature in self.features)
        return any(engine.name == "tree" for engine, _ in routes)

    def _route(
        self, feature: Feature, response: str, scorer: Scorer | None
    ) -> tuple[Engine, Sequence[int]]:
        engine, columns = self._router.route(feature, response, scorer)
        self._engines[feature.name] = engine.name
        return engine, columns

    def _route_losses(self, feature: Feature) -> tuple[Engine, Sequence[int], str]:
        scorer = self._scorer
        if scorer.loss is None:
            raise InputError(
                f"This needs a score that is a mean over rows, and {scorer.name} is none. Use log "
                "loss, the Brier score, accuracy, or squared or absolute error."
            )
        return *self._route(feature, scorer.loss.response, scorer), scorer.loss.response

    def _donors(self, donors: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        given, n = np.asarray(donors), self.n_rows
        fits = given.dtype.kind in "iu" and given.ndim in (1, 2) and given.shape[-1] == n
        if not fits or not given.size or given.min() < 0 or given.max() >= n:
            raise PluginError(
                f"Donors must be whole numbers from 0 to {n - 1}, of shape ({n},) or (shuffles, "
                f"{n}). These are {given.dtype} of shape {given.shape}."
            )
        return given.reshape(-1, n).astype(np.intp, copy=False), given.shape

    def _per_feature(self, title: str, values: ArrayLike) -> Array:
        array = np.array(values, float)
        if array.shape != (len(self.features),):
            raise PluginError(
                f"The method {self._request.method!r} gave {title} of shape {array.shape}. "
                f"Give one number for each of the {len(self.features)} in job.features."
            )
        return array

    def _caveats(self, leader: Feature) -> list[str]:
        scorer = self._scorer
        if scorer.loss is None:
            return []
        response = scorer.loss.response
        untouched = self._router.untouched(response)
        notes = no_better_than_a_constant(scorer, untouched)
        if scorer.loss.metric == "log_loss":
            engine, columns = self._router.route(leader, response, scorer)
            donors = np.random.default_rng(0).permutation(self.n_rows)
            notes += driven_by_clipping(
                scorer, untouched, engine.swapped(response, columns, donors[None])[0]
            )
        return notes
