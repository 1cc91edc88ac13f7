"""What a method is given: the model, the rows, and answers about swapped features."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from operator import length_hint
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from leanon.data.feature import Feature
from leanon.data.table import Table
from leanon.data.types import Array, NativeTable
from leanon.errors import LeanonError, PluginError
from leanon.features.groups import choose_features
from leanon.features.levels import block_levels
from leanon.inference.estimate import Estimate
from leanon.inference.influence import Units
from leanon.jobs.access import ModelAccess, ScorerAccess
from leanon.jobs.activity import Activity
from leanon.jobs.assembly import checked_numbers, new_result
from leanon.jobs.diagnosis import notes_on_model, notes_on_rows
from leanon.jobs.evaluator import Evaluator
from leanon.jobs.method_output import checked_subset
from leanon.jobs.refits import Edit, Refits
from leanon.jobs.request import BoundRequest
from leanon.jobs.tree_columns import TreeColumns
from leanon.models.adapter import ModelAdapter
from leanon.notes import Note
from leanon.results.result import Result
from leanon.runtime.parallel import map_with_progress
from leanon.runtime.progress import expect_rows
from leanon.scoring.names import counts_lone_rows
from leanon.trees.ensemble import TreeEnsemble

T = TypeVar("T")


class Partitions(Protocol):
    """A Dask table, for a method that `runs_on_partitions`. The job itself holds a sample of it."""

    _activity: Activity
    _was_read: bool
    _was_sampled: bool

    @property
    def n_rows(self) -> int:
        """The count of the table's rows, without those of weight 0."""

    def reduce(self, function: Callable[[Job], T], merge: Callable[[Sequence[T]], T]) -> T:
        """Run a function on every partition, and merge what it returns.

        Parameters
        ----------
        function : callable
            From a job on one partition's rows, with the same features, to a value.
        merge : callable
            From several such values, or merged ones, to one.

        Returns
        -------
        object
        """

    def pair_estimates(
        self, features: Sequence[Feature], *, only_cheap: bool = False, interval: bool = True
    ) -> dict[Hashable, Estimate]:
        """Compute what `Job.estimate` does without donors, over all pairs of the table's rows.

        Parameters
        ----------
        features : sequence of Feature
            All are served by the same two passes, so no two may share a column.
        only_cheap : bool, default False
            Leave out the features whose pairs are not cheap, in place of raising for one that
            cannot be exact.
        interval : bool, default True
            False leaves out the standard errors.

        Returns
        -------
        dict
            The estimates, by the features' names.
        """

    def sampled_estimates(
        self, features: Sequence[Feature], function: Callable[[Job], Sequence[Estimate]]
    ) -> dict[Hashable, Estimate]:
        """Average estimates over random parts of the table, in which any row is a fair donor.

        Parameters
        ----------
        features : sequence of Feature
            The `features` of each part's job.
        function : callable
            From a part's job to an estimate for each of its features.

        Returns
        -------
        dict
            The estimates, by the features' names.
        """

    def _baseline(self) -> float: ...

    def _notes_on_rows(self, suspects: Sequence[Feature]) -> list[Note]: ...


class Job:
    """The argument of `Method.compute`.

    `donors` are row positions, of shape (rows,) or (shuffles, rows): row i takes the feature from
    row `donors[..., i]`. Answers have the same leading shape. The job picks the engine. A `feature`
    may also be a new `Feature` with the columns of several, which then move together.
    """

    def __init__(self, request: BoundRequest, partitions: Partitions | None = None) -> None:
        self._request, self._partitions = request, partitions
        self._evaluator, self._activity = Evaluator(request), Activity()
        self._on_random_rows = False
        """Whether its rows are a random subset, on which nothing is exact."""

    # The data

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The features to compute, in the order that `result` expects."""
        return tuple(choose_features(self.all_features, self._request.chosen_features))

    @cached_property
    def all_features(self) -> tuple[Feature, ...]:
        """Every feature, whatever the argument `features` chose."""
        mixed = self._tree_columns.shared if "trees" in self._request.method.needs else []
        return (*self._request.features, *mixed)

    @property
    def adapter(self) -> ModelAdapter:
        """The whole model, encoders included."""
        return self._request.unwrapped.adapter

    @property
    def encoder(self) -> Any:
        """What the user passed as `encoder=`, or None. `adapter` already runs it."""
        return self._request.encoder

    @property
    def X(self) -> NativeTable:
        """A new copy of the rows, in the user's type, without those of weight 0."""
        return self._evaluator.rows.table.copy()

    @property
    def table(self) -> Table:
        """The same rows without a copy, to read and to take rows from."""
        return self._evaluator.rows.table

    @property
    def explained(self) -> Table | None:
        """For a method that needs a background: the user's X. The job's rows are the background.

        It is `table` itself if X is the whole background, and None in `prepare`.
        """
        return self._request.explained

    def levels(self, feature: Feature) -> tuple[str, ...] | None:
        """Name the levels of a one-hot block.

        Parameters
        ----------
        feature : Feature

        Returns
        -------
        tuple of str, or None
            Its columns' names without their prefix. A row has the level whose column is above 0.
            None for a single column, and for a group of other columns.
        """
        return block_levels(feature, self._evaluator.sample)

    @property
    def n_rows(self) -> int:
        """The count of the job's rows."""
        return self._evaluator.rows.table.n_rows

    @property
    def row_labels(self) -> pd.Index:
        """Each row's label in the index of the user's X, or else its position there."""
        return self._evaluator.rows.labels

    @property
    def y(self) -> Array | None:
        """A new copy of their labels, or None."""
        return copy.copy(self._evaluator.rows.y)

    @property
    def sample_weight(self) -> Array | None:
        """Positive weights, or None if all rows count alike."""
        self._count_as_used("sample_weight")
        return copy.copy(self._evaluator.rows.weights)

    @property
    def within(self) -> Array | None:
        """A code from 0 for each row's query, panel or period. Each has at least two rows."""
        self._count_as_used("within")
        return copy.copy(self._evaluator.within)

    @property
    def clusters(self) -> Array | None:
        """A code from 0 for each set of rows that depend on each other, or None."""
        self._count_as_used("clusters")
        codes = self._evaluator.rows.clusters
        return None if codes is None else np.unique(codes, return_inverse=True)[1]

    @property
    def offset(self) -> Array | None:
        """What each row adds to the margin, or None. With a background, each row of `explained`.

        The job's predictions include it. Those of `adapter` and of a `ScaledModel` do only if they
        are given it.
        """
        self._activity.arguments_read.add("offset")
        return copy.copy(self._request.offset)

    @property
    def train(self) -> tuple[Any, Array | None] | None:
        """A new copy of the X and y that the model was fitted on, if the user gave them."""
        train = self._request.train
        return None if train is None else (train.rows.table.copy(), copy.copy(train.rows.y))

    @property
    def model(self) -> ModelAccess:
        """The model behind its encoders, and its answers for several swapped features."""
        return ModelAccess(self._evaluator, self._activity)

    @property
    def scorer(self) -> ScorerAccess:
        """The score and the row-wise losses of the method's own predictions."""
        return ScorerAccess(self._evaluator, self._activity)

    @property
    def partitions(self) -> Partitions | None:
        """The whole Dask table, of which the job's rows are a sample. In memory, None."""
        return self._partitions

    def trees(self) -> TreeEnsemble:
        """Get the model's trees.

        Returns
        -------
        TreeEnsemble
            Checked against the model if there are rows, unless the trees have no link or a
            sparse X would take over 40 million dense cells.
        """
        return self._checked_trees

    def tree_columns(self, feature: Feature) -> list[int]:
        """Find a feature's columns in the trees.

        Parameters
        ----------
        feature : Feature
            One of `all_features`, or a union of several.

        Returns
        -------
        list of int
            The columns that the trees split on, among those that this feature alone feeds.
        """
        if self._feature_of_name.get(feature.name) == feature:
            return list(self._tree_columns.columns[feature.name])
        parts = [f for f in self._request.features if set(f.positions) <= set(feature.positions)]
        return [column for part in parts for column in self._tree_columns.columns[part.name]]

    # Running

    def rng(self, feature: Feature | None = None) -> np.random.Generator:
        """Make a random generator. A result of plain numbers is then not exact by default.

        Parameters
        ----------
        feature : Feature, optional
            Each feature has a stream of its own.

        Returns
        -------
        numpy.random.Generator
            A new one, which depends on `random_state` and the feature's columns alone.
        """
        self._activity.drew_random_numbers = True
        key = () if feature is None else feature.positions
        seed = np.random.SeedSequence(self._request.random_state, spawn_key=key)
        return np.random.default_rng(seed)

    def subset(self, rows: ArrayLike) -> Job:
        """Make the same job on some of the rows, baseline included. Return that job's result.

        Parameters
        ----------
        rows : array-like
            Row positions, or a mask: a boolean, or a 0 or 1, for each row.

        Returns
        -------
        Job
        """
        request, own = self._request, self._evaluator.rows
        positions = checked_subset(request.method.title_with_source, rows, own.table)
        some, notes = own.take(positions).counted(keep_lone=counts_lone_rows(request.scoring))
        if self._partitions is not None:
            notes.append(self._sample_note(len(positions)))
        job = Job(replace(request, rows=some, notes=[*request.notes, *notes]))
        if "trees" not in request.method.needs:  # the trees' mixed outputs depend on the rows
            job.features = self.features
        job._activity.include(self._activity)
        is_all = np.array_equal(np.sort(positions), np.arange(self.n_rows))
        is_drawn = self._activity.drew_random_numbers and not is_all
        job._on_random_rows = self._on_random_rows or is_drawn or self._partitions is not None
        self._activity.of_subsets.append(job._activity)
        return job

    def map(self, function: Callable[[Feature], T]) -> list[T]:
        """Call a function for each feature, with a progress bar, and in parallel where that pays.

        Parameters
        ----------
        function : callable
            Of a feature. It may run in another process, so it must return all that it finds.

        Returns
        -------
        list
            Its answers, in the order of `features`.
        """
        request, evaluator, features = self._request, self._evaluator, self.features
        task, answers = partial(self._call_and_report, function), []
        scored, refits = self._is_scored(), self._activity.refitted
        with evaluator.default_threads(features, scored=scored, refits=refits) as threads:
            reports = map_with_progress(
                task, features, request.n_jobs, request.method.name, request.progress, threads
            )
        for feature, (answer, engine, activity) in zip(features, reports, strict=True):
            answers.append(answer)
            self._activity.include(activity)
            if engine is not None:
                evaluator.engines[feature.name] = engine
        return answers

    # The model's answers

    @property
    def baseline(self) -> float:
        """The untouched model's score."""
        baseline = float(self._evaluator.untouched.scores[0])
        self._count_as_used("scoring")
        return baseline

    @property
    def row_wise(self) -> bool:
        """Whether the score is a mean over rows, which `loss_rises` and `pair_means` need."""
        is_row_wise = self._evaluator.scorer.loss is not None
        self._count_as_used("scoring")
        return is_row_wise

    def predict(self, feature: Feature, donors: ArrayLike, response: str = "predict") -> Any:
        """Predict for the rows with one feature swapped.

        Parameters
        ----------
        feature : Feature
        donors : array-like of int
        response : {"predict", "predict_proba", "decision_function"}, default "predict"

        Returns
        -------
        ndarray
            The model's response, after the axes of `donors`.
        """
        self._evaluator.require(response)
        self._activity.arguments_read.add("offset")
        engine, columns = self._evaluator.route(feature, response, None)
        values = engine.swapped(response, columns, self._stack(donors))
        return self._evaluator.target.decode(response, values.reshape(*np.shape(donors), -1))

    def predict_mixed(self, sources: ArrayLike, response: str = "predict") -> Any:
        """Predict for new rows that are mixed column by column.

        Parameters
        ----------
        sources : array-like of int, of shape (new rows, columns)
            Column j of the new row i comes from the row `sources[i, j]` of X.
        response : {"predict", "predict_proba", "decision_function"}, default "predict"

        Returns
        -------
        ndarray
            The model's response for each new row.
        """
        table = self._evaluator.rows.table
        given = self._evaluator.positions("Sources", sources, (2,), table.n_columns, "rows")
        donors: dict[Feature, ArrayLike] = {}
        for feature in self._request.features:
            own = given[:, feature.positions]
            if (own == own[:, :1]).all():
                donors[feature] = own[:, 0]
            else:
                donors |= {
                    Feature(j, (table.names[j],), (j,)): given[:, j] for j in feature.positions
                }
        return self.model.predict(donors, given[:, 0], response)

    def score_drops(self, feature: Feature, donors: ArrayLike) -> Array:
        """Compute how far the score falls when a feature is swapped.

        Parameters
        ----------
        feature : Feature
        donors : array-like of int

        Returns
        -------
        ndarray
            The drop in each shuffle.
        """
        estimate = self.estimate(feature, self._stack(donors), interval=False)
        return estimate.repeats.reshape(np.shape(donors)[:-1])

    def loss_rises(self, feature: Feature, donors: ArrayLike) -> Array:
        """Compute how far each row's loss rises when a feature is swapped.

        Parameters
        ----------
        feature : Feature
        donors : array-like of int

        Returns
        -------
        ndarray
            Of the shape of `donors`.
        """
        evaluator = self._scoring()
        stack, rows, scorer = self._stack(donors), np.arange(self.n_rows), evaluator.scorer
        engine, columns, response = evaluator.route_losses(feature)
        own = scorer.losses(engine.untouched(response), rows)
        swapped = engine.swapped(response, columns, stack)
        return np.reshape([scorer.losses(each, rows) - own for each in swapped], np.shape(donors))

    def pair_means(self, feature: Feature) -> tuple[Array, Array]:
        """Compute each row's mean rise in loss over all pairs of rows.

        Both means are weighted, and the weighted mean of either is the exact permutation
        importance.

        Parameters
        ----------
        feature : Feature

        Returns
        -------
        as_receiver : ndarray
            The mean rise in the row's own loss, over all donors.
        as_donor : ndarray
            The mean rise that it causes as a donor, over all receivers.
        """
        received, caused, codes = self._scoring().pair_means(feature)
        return received, caused[0][codes]

    def pairs_are_cheap(self, feature: Feature) -> bool:
        """Tell whether `pair_means` works, and costs about as much as a few shuffles.

        Parameters
        ----------
        feature : Feature

        Returns
        -------
        bool
        """
        evaluator = self._scoring()
        if not self.row_wise:
            return False
        engine, columns, response = evaluator.route_losses(feature)
        return engine.pairs_are_cheap(response, columns)

    # Estimates and the result

    def estimate(
        self,
        feature: Feature,
        donors: Iterable[ArrayLike] | None = None,
        *,
        blocks: ArrayLike | None = None,
        interval: bool = True,
    ) -> Estimate:
        """Estimate the mean drop in score with its standard error, for any scorer.

        Parameters
        ----------
        feature : Feature
        donors : iterable of array-like of int, optional
            A shuffle in each item; it may be a generator. None means all pairs of rows, for a
            `row_wise` score.
        blocks : array-like, optional
            If a donor is always another row of the same stratum, each row's stratum. By default
            the `within` groups.
        interval : bool, default True
            False leaves out the standard error.

        Returns
        -------
        Estimate
        """
        evaluator = self._scoring()
        estimator, strata = evaluator.estimator(feature), evaluator.within
        self._activity.arguments_read.add("clusters")
        if blocks is not None:
            codes = np.unique(blocks, return_inverse=True)[1]
            strata = evaluator.positions("Blocks", codes, (1,), self.n_rows)
        if donors is not None:
            expect_rows(length_hint(donors) * self.n_rows)
            # Copied, since a generator may fill one buffer again and again.
            shuffles = (each.copy() for item in donors for each in self._stack(item))
            score = partial(evaluator.swapped, feature)
            estimate = estimator.over_shuffles(score, shuffles, strata, interval)
        elif strata is None:
            estimate = estimator.over_all_pairs(
                *evaluator.pair_means(feature, evaluator.rows.segments)
            )
        else:
            expect_rows(int((np.bincount(strata) ** 2).sum()) - self.n_rows)
            shuffle_rises = partial(self.loss_rises, feature)
            estimate = estimator.over_strata(shuffle_rises, evaluator.pair_rises(feature), strata)
        return estimate._with_tail(evaluator.tail) if interval else estimate._without_interval()

    def estimate_from(self, value: float, influences: ArrayLike) -> Estimate:
        """Give the method's own statistic an interval that honours weights and `clusters`.

        Two results with such estimates on the same rows are also paired in a comparison.

        Parameters
        ----------
        value : float
            The statistic.
        influences : array-like
            Each row's influence value. For a mean, that is its own value less the whole mean.

        Returns
        -------
        Estimate
        """
        terms, units = np.asarray(influences, float), self._units
        if terms.shape != units.shares.shape:
            raise PluginError(
                f"{self._request.method.title_with_source} gave influences of shape {terms.shape}. "
                f"Give one for each of the {self.n_rows} rows."
            )
        self._count_as_used("sample_weight")
        self._activity.arguments_read.add("clusters")
        return units.estimate(float(value), units.shares * terms)

    def refitter(self, *, interval: bool = True) -> Callable[[Edit], Estimate]:
        """Fit the model again on `train`, to compare other refits with.

        Parameters
        ----------
        interval : bool, default True
            False leaves out the standard errors.

        Returns
        -------
        callable
            It takes an edit, which is a function from a table to a table. It fits a model on the
            edited training rows, scores it on the edited X, and returns the `Estimate` of the drop
            in score, with its paired error.
        """
        refits = Refits(self._scoring(), interval)
        self._activity.refitted = True
        self._activity.arguments_read.add("clusters")
        self._count_as_used("within")
        self._activity.notes.update(dict.fromkeys(refits.notes))

        def compare(edit: Edit) -> Estimate:
            estimate, notes = refits.estimate(edit)
            self._activity.notes.update(dict.fromkeys(notes))
            return estimate

        return compare

    def result(
        self,
        values: ArrayLike | Sequence[Estimate] | Mapping[Any, float | Estimate],
        std_error: ArrayLike | Mapping[Any, float] | None = None,
        notes: Iterable[str] = (),
        *,
        dof: ArrayLike = np.inf,
        repeats: Sequence[ArrayLike] | None = None,
        exact: bool | None = None,
    ) -> Result:
        """Make the result, with one number for each feature.

        A dict or a Series goes by the features' names, and all else by their order.

        Parameters
        ----------
        values : array-like or dict
            A finite number or an `Estimate` for each of `features`. Higher is more important.
            Estimates bring `std_error`, `dof`, `repeats` and `exact` with them.
        std_error : array-like or dict, optional
            NaN for a feature without one.
        notes : str or iterable of str, optional
            The method's own. Each may be a `Note`.
        dof : float or array-like, default infinity
            The degrees of freedom of Student's t, for the intervals.
        repeats : sequence of array-like, optional
            Each feature's value in each shuffle.
        exact : bool, optional
            By default whether `rng` was never called.

        Returns
        -------
        Result
        """
        self._include_parts()
        activity, whole = self._activity, self._whole
        is_sampled = self._on_random_rows or (whole is not None and whole._was_sampled)
        is_sampled |= self._partitions is not None and whole is None
        numbers = checked_numbers(self._request, self.features, values, std_error, dof, repeats)
        if exact is None and numbers.are_estimates:
            exact = not is_sampled and not any(map(len, numbers.repeats))
        elif exact is None:
            exact = not is_sampled and not activity.drew_random_numbers
        baseline, n_rows = None, None
        if self._is_scored() and not self._request.method.scores_change:
            baseline = self.baseline if whole is None else whole._baseline()
        if self._request.rows is not None:
            n_rows = self.n_rows if whole is None else whole.n_rows
        return new_result(
            self._evaluator,
            self.features,
            numbers,
            ours=self._notes(numbers.values),
            theirs=notes,
            baseline=baseline,
            n_rows=n_rows,
            exact=bool(exact),
        )

    @cached_property
    def _feature_of_name(self) -> dict[Hashable, Feature]:
        return {feature.name: feature for feature in self.all_features}

    @cached_property
    def _units(self) -> Units:
        return self._evaluator.units()

    @cached_property
    def _checked_trees(self) -> TreeEnsemble:
        trees = self._request.unwrapped.trees
        if self._request.rows is not None:
            self._evaluator.router.check_trees()
        return trees

    @cached_property
    def _tree_columns(self) -> TreeColumns:
        request = self._request
        self.trees()
        lineage = None if request.rows is None else self._evaluator.router.lineage
        return TreeColumns(request.unwrapped, request.features, lineage)

    def _stack(self, donors: ArrayLike) -> Array:
        n = self.n_rows
        return self._evaluator.positions("Donors", donors, (1, 2), n, "shuffles").reshape(-1, n)

    @property
    def _whole(self) -> Partitions | None:
        """The Dask table, unless the method has left it alone and so answers for the sample."""
        partitions = self._partitions
        if partitions is None or self._request.method.reads_only_trees or partitions._was_read:
            return partitions
        return None

    @property
    def _uses(self) -> frozenset[str]:
        declared = self._request.method.uses
        return frozenset(self._activity.arguments_read) if declared is None else declared

    def _count_as_used(self, argument: str) -> None:
        if self._request.method.uses is None:
            self._activity.arguments_read.add(argument)

    def _include_parts(self) -> None:
        """What the method did through subsets and partitions counts as this job's."""
        self._activity.include_subsets()
        if self._partitions is not None:
            self._activity.include(self._partitions._activity)

    def _scoring(self) -> Evaluator:
        """The evaluator, for a call that scores."""
        _ = self._evaluator.scorer
        self._activity.scored = True
        self._activity.arguments_read.add("offset")
        return self._evaluator

    def _is_scored(self) -> bool:
        """Whether the method has scored, or uses the score and there is one."""
        if self._activity.scored or "scoring" not in self._uses:
            return self._activity.scored
        try:
            _ = self._evaluator.scorer
        except LeanonError:  # the method has this error too, if it needs the score
            return False
        return True

    def _call_and_report(
        self, function: Callable[[Feature], T], feature: Feature
    ) -> tuple[T, str | None, Activity]:
        """With the engine and the activity, as this may be a copy of the job in another process."""
        answer = function(feature)
        self._include_parts()
        evaluator, activity = self._evaluator, Activity()
        activity.notes.update(dict.fromkeys(evaluator.engine_notes))
        activity.include(self._activity)
        activity.may_have_clipped |= activity.scored and evaluator.scorer.may_have_clipped
        return answer, evaluator.engines.get(feature.name), activity

    def _notes(self, importances: Array | None = None) -> list[Note]:
        """All that leanon itself has to say on the answer."""
        self._include_parts()
        request, scored = self._request, self._is_scored()
        notes = list(request.notes)
        if self._partitions is not None and self._whole is None:
            notes.append(self._sample_note(self.n_rows))
        if "trees" in request.method.needs:
            notes += self._tree_columns.notes
        if scored:
            notes += self._diagnosis(importances)
        notes += [*self._evaluator.engine_notes, *self._activity.notes]
        if request.rows is None or request.method.reads_only_trees:  # that has its own note
            return notes
        rows = request.rows
        given = {"sample_weight": rows.weights, "within": rows.within, "clusters": rows.clusters}
        given["offset"] = request.offset
        used = self._uses | ({"sample_weight"} if scored else set())
        if request.method.scores_change:
            given, used = given | {"scoring": request.scoring}, used - {"scoring"}
        used |= self._activity.arguments_read & {"clusters", "offset"}  # by the job's own answers
        for name, values in given.items():
            if values is not None and name not in used:
                finding = f"{request.method.title} ignores `{name}`."
                notes.append(Note(finding, code="ignored_argument"))
        return notes

    def _sample_note(self, n_rows: int) -> Note:
        finding = f"{self._request.method.title} looked only at a sample of {n_rows:,} rows."
        return Note(finding, code="sample_only")

    def _diagnosis(self, importances: Array | None) -> list[Note]:
        features, activity = self.features, self._activity
        # A dead feature has the importance 0, unless the model is fitted again without it.
        suspects, leader = features, features[0]
        if importances is not None:
            leader = features[importances.argmax()]
        if importances is not None and not activity.refitted:
            suspects = tuple(features[k] for k in np.flatnonzero(importances == 0))
        notes = []
        if self._whole is not None:
            notes = self._whole._notes_on_rows(suspects)
        elif self._partitions is not None or not self._request.is_part:
            notes = notes_on_rows(self._evaluator, suspects)
        clipped = activity.may_have_clipped
        return notes + notes_on_model(self._evaluator, leader, clipped_elsewhere=clipped)
