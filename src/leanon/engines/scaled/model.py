"""`ScaledModel`, and the choice of its scale and of the shortcuts that pass their checks."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from leanon.data.feature import Feature
from leanon.data.hard_rows import hard_rows
from leanon.data.rows import Rows, taken
from leanon.data.stacking import concatenated
from leanon.data.table import Table, as_table
from leanon.data.tensors import row_count
from leanon.data.types import Array, NativeTable
from leanon.engines.linear import trusted_coefficients
from leanon.engines.router import Router
from leanon.engines.scaled.batches import predict_beside, rows_for_every_batch, same_answers
from leanon.engines.scaled.curves import Curves
from leanon.engines.scaled.linear import LinearTerms
from leanon.engines.scaled.responses import Predict, Responses
from leanon.engines.scaled.shortcuts import LinearSource, TreeSource
from leanon.errors import ModelError, unknown
from leanon.models.overrides import find_override
from leanon.models.unwrapped import UnwrappedModel
from leanon.notes import Note
from leanon.runtime.parallel import checkpoint, on_threads_with_progress
from leanon.runtime.progress import count_rows
from leanon.trees.flat import FlatTrees

if TYPE_CHECKING:
    from leanon.engines.scaled.trees import TreeSums
    from leanon.engines.tree.engine import TreeEngine

Item = TypeVar("Item")
Output = TypeVar("Output")

SCALES = ("margin", "response")
_REAL_ROWS_CHECKED = 256
_ANSWERS_VARY = Note(
    "The model's answer for a row changes by chance, or with the rows beside it, so the numbers "
    "are not exact.",
    "Turn off dropout, and use statistics of the training rows in place of the batch's.",
    code="answers_vary",
)


class ScaledModel:
    """A model's outputs on one scale, for any rows. `job.model.on_scale` makes it, and it pickles.

    It hides the model's encoders: `inputs` turns the user's rows into those that all other members
    take. Its trees and its linear terms have been checked against the model on mixed rows.

    Attributes
    ----------
    features : tuple of Feature
        All of the job's.
    scale : {"margin", "response"}
        "response" also if the margin was asked for, and the model shows no link.
    task : {"regression", "classification"}
        The model's.
    outputs : tuple
        The class or target of each column of `predict`. Of two classes there is only the second,
        and a regressor's only output is None.
    trees : tuple of FlatTrees, or None
        For each output, the trees that it is the sum of, if it is one.
    is_linear : bool
        Whether each output is a constant plus the features' `terms`.
    used_features : ndarray of int
        The positions in `features` of those that may change an output.
    is_repeatable : bool
        Whether a row was seen to get the same outputs every time, and in any company.
    notes : list of Note
        On shortcuts that failed their checks.
    """

    trees: tuple[FlatTrees, ...] | None

    def __init__(
        self,
        unwrapped: UnwrappedModel,
        features: Sequence[Feature],
        sample: Table,
        scale: str,
        n_jobs: int | None,
        router: Router | None = None,
    ) -> None:
        """`router` is one on the sample, whose checks of the encoders and the trees then count."""
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        self._unwrapped, self._n_jobs, self._asked_scale = unwrapped, n_jobs, scale
        self.features, self.task = tuple(features), unwrapped.adapter.task
        self._responses = Responses(unwrapped.adapter, sample)
        self._start_plain()
        self.notes: list[Note] = []
        self._in_every_batch: Table | None = None
        self._choose(sample, router)
        if not (self._is_encoded_first and (unwrapped.encoders or self._curve_source)):
            self._in_every_batch = rows_for_every_batch(self._answer, sample)
        self.is_repeatable = self.trees is not None or self.is_linear or self._repeats(sample)
        if not self.is_repeatable:
            self._in_every_batch = None
            self.notes.append(_ANSWERS_VARY)

    def predicts_curve(self, feature: Feature) -> bool:
        """Tell whether a feature's curves take the model's own predictions.

        Parameters
        ----------
        feature : Feature

        Returns
        -------
        bool
            False if trees or linear terms give them, or if the model does not use it.
        """
        k, source = self.features.index(feature), self._curve_source
        return k in self.used_features and (source is None or source.columns[k] is None)

    def inputs(self, table: Table) -> Table:
        """Encode rows, as far as that keeps the features apart.

        Parameters
        ----------
        table : Table
            With the columns of `job.X`.

        Returns
        -------
        Table
        """
        if self._is_encoded_first and self._unwrapped.encoders:
            return as_table(self._unwrapped.encode(table.copy()))
        return table

    def predict(self, inputs: Table, offset: Array | None = None) -> Array:
        """Compute the outputs.

        Parameters
        ----------
        inputs : Table
        offset : ndarray, optional
            Each row's.

        Returns
        -------
        ndarray of shape (rows, outputs)
        """
        return self._answer(inputs.copy(), offset)

    def predict_mixed(
        self, inputs: Table, others: Table, rows: Array, donors: Array, is_taken: Array
    ) -> Array:
        """Compute the outputs for new rows, each a mix of a row and a donor from another table.

        Parameters
        ----------
        inputs, others : Table
            Both from `inputs`.
        rows, donors : ndarray of int
            For each new row, its row in `inputs` and its donor in `others`.
        is_taken : ndarray of bool, of shape (features, new rows)
            Whether the feature comes from the donor.

        Returns
        -------
        ndarray of shape (new rows, outputs)
        """
        both, donors = concatenated(inputs, others), donors + inputs.n_rows
        sources: dict[int, Array] = {}
        for columns, is_moved in zip(self._columns, is_taken, strict=True):
            if is_moved.any():
                sources |= dict.fromkeys(columns, np.where(is_moved, donors, rows))
        return self._answer(both.mix(rows, sources))

    def curves(
        self,
        table: Table,
        weights: Array | None = None,
        donors: Table | None = None,
        offset: Array | None = None,
    ) -> Curves:
        """Prepare to ask for some rows' outputs as a function of one feature.

        Parameters
        ----------
        table : Table
            The rows, with the columns of `job.X`.
        weights : ndarray, optional
            Theirs.
        donors : Table, optional
            The rows that give the values, in the same form. By default `table` itself.
        offset : ndarray, optional
            That of each row of `table`.

        Returns
        -------
        Curves
        """
        shares = Rows(table, weights=weights).shares
        both = table if donors is None else concatenated(table, donors)
        if offset is not None:
            offset = _padded(offset, both.n_rows)
        if self._curve_source is None:
            return Curves(self, both, shares, None, offset)
        shortcut = self._curve_source.checked_on(both, shares, offset)
        if isinstance(shortcut, str):
            return Curves(self.without_shortcuts(shortcut), both, shares, None, offset)
        return Curves(self, both, shares, shortcut, offset)

    def bins(self, inputs: Table) -> Array:
        """Bin rows for `trees`. The bins follow from the trees alone, and not from the rows.

        Parameters
        ----------
        inputs : Table

        Returns
        -------
        ndarray of uint16, of shape (slots, rows)
        """
        assert self.trees is not None
        assert self._sums is not None
        return self._sums.bins(inputs)

    def sums(self, bins: Array) -> Array:
        """Add up `trees` for binned rows.

        Parameters
        ----------
        bins : ndarray
            From `bins`.

        Returns
        -------
        ndarray of shape (rows, outputs)
        """
        assert self._sums is not None
        return self._sums.of_bins(bins)

    def terms(self, inputs: Table) -> Array:
        """Compute what each feature adds, if the model `is_linear`.

        Parameters
        ----------
        inputs : Table

        Returns
        -------
        ndarray of shape (outputs, features, rows)
        """
        assert isinstance(self._shortcut, LinearTerms)
        return self._shortcut(inputs)

    def mismatch(self, inputs: Table, values: Array, offset: Array | None = None) -> str | None:
        """Compare outputs that came from the trees or the terms with the model's own response.

        Parameters
        ----------
        inputs : Table
        values : ndarray of shape (rows, outputs)
        offset : ndarray, optional
            Each row's, if the values include one.

        Returns
        -------
        str or None
            How they differ by more than the model's rounding, if they do.
        """
        if self._shortcut is None:
            return None
        if not self._is_encoded_first:
            inputs = as_table(self._unwrapped.encode(inputs.copy()))
        return self._shortcut.mismatch(inputs, values, offset)

    def without_shortcuts(self, reason: str) -> ScaledModel:
        """Make the same model with neither trees nor terms, after a `mismatch`.

        Parameters
        ----------
        reason : str
            For its note.

        Returns
        -------
        ScaledModel
            It gives the model's own response, and has `inputs` of its own.
        """
        plain = copy.copy(self)
        plain._responses, plain.notes = copy.copy(self._responses), list(self.notes)
        plain._responses.through(self._unwrapped.adapter)
        plain._start_plain()
        plain._note(reason)
        return plain

    def map(
        self, function: Callable[[Item], Output], items: Sequence[Item], *, threads: bool = True
    ) -> list[Output]:
        """Call a function for each item, in this process and with the job's progress bar.

        Parameters
        ----------
        function : callable
        items : sequence
        threads : bool, default True
            Whether to use the job's threads. Pass False if the function calls the model.

        Returns
        -------
        list
            Its answers, in order.
        """
        return on_threads_with_progress(function, items, self._n_jobs if threads else 1)

    def _share_curves(self, router: Router, rows: Rows) -> None:
        """Let the router's tree engine sum these rows' curves, also when it works for others."""
        engine = router.checked_tree_engine(self._responses.name)
        if engine is not None and isinstance(self._curve_source, TreeSource):
            self._curve_source.share(rows, engine)

    def _predict_swapped(
        self, inputs: Table, k: int, rows: Array, donors: Array, offset: Array | None
    ) -> Array:
        X = inputs.mix(rows, dict.fromkeys(self._columns[k], donors))
        return self._answer(X, taken(offset, rows))

    def _choose(self, sample: Table, given: Router | None) -> None:
        unwrapped, responses, features = self._unwrapped, self._responses, self.features
        if responses.name in unwrapped.doubts:
            self._note(unwrapped.doubts[responses.name].reason)
            return
        router = given or Router(unwrapped, sample, features, responses.target)
        encoded = sample if router.lineage is None else router.lineage.encoded
        if unwrapped.encoders and router.lineage is None:  # the encoder gives no table
            return
        owners = np.full(encoded.n_columns, -1)
        self._encoded_columns = [router.encoded_columns(feature) for feature in features]
        columns = [each or [] for each in self._encoded_columns]
        for k, own in enumerate(columns):
            owners[own] = k
        responses.through(unwrapped.inner)
        groups = router.lineage.blocks() if router.lineage else [f.positions for f in features]
        checked = None if given is None else given.checked_tree_engine(responses.name)
        needed = self._find_shortcut(encoded, groups, owners, checked)
        # Otherwise an encoder mixes features, so that rows must be mixed before they are encoded.
        if (owners[needed] >= 0).all():
            self._is_encoded_first, self.used_features = True, np.unique(owners[needed])
            self._columns = columns
        elif self._shortcut is not None:
            self._note("its encoder is not known to keep the features apart")
            self.trees, self.is_linear = None, False

    def _repeats(self, sample: Table) -> bool:
        """Whether some rows get the same answers in another order, and in other company."""
        rows = np.arange(min(sample.n_rows, _REAL_ROWS_CHECKED))
        inputs, others = self.inputs(sample.take(rows)), np.append(rows[::-2], rows[-1])
        first, second = self.predict(inputs), self.predict(inputs.take(others))
        return same_answers(first[others], second, first)

    def _start_plain(self) -> None:
        self.scale = "response"
        self._predict: Predict = self._responses.__call__
        self.outputs: tuple[Hashable, ...] = self._responses.outputs
        self.trees = None
        self.is_linear = self._is_encoded_first = False
        self.used_features = np.arange(len(self.features))
        self._columns = [list(feature.positions) for feature in self.features]
        self._shortcut: TreeSums | LinearTerms | None = None
        self._sums: TreeSums | None = None
        # It also serves through a link, and beside an encoder that mixes some features.
        self._curve_source: TreeSource | LinearSource | None = None

    def _answer(self, X: NativeTable, offset: Array | None = None) -> Array:
        checkpoint()
        count_rows(row_count(X))
        if self._in_every_batch is None:
            return self._answer_batch(X, offset)
        if offset is not None:
            offset = _padded(offset, len(offset) + self._in_every_batch.n_rows)
        return predict_beside(partial(self._answer_batch, offset=offset), X, self._in_every_batch)

    def _answer_batch(self, X: NativeTable, offset: Array | None) -> Array:
        is_inner = self._responses.caller.adapter is not self._unwrapped.adapter
        if is_inner and not self._is_encoded_first:
            X = self._unwrapped.encode(X)
        return self._predict(X, offset)

    def _offers(self, response: str) -> bool:
        """Whether the inner model gives this response for the whole model."""
        unwrapped = self._unwrapped
        return response in unwrapped.inner.responses and response not in unwrapped.doubts

    def _note(self, reason: str) -> None:
        finding = (
            "The model's own predictions were used in place of its trees, coefficients or parts, "
            f"which is slower and may need sampling. The reason: {reason.rstrip('.')}."
        )
        self.notes.append(Note(finding, code="slower_engine"))

    def _find_shortcut(
        self,
        encoded: Table,
        groups: Sequence[Sequence[int]],
        owners: Array,
        checked: TreeEngine | None,
    ) -> Array:
        """Set the scale and its shortcut, and return the encoded columns that can matter."""
        unwrapped, everything = self._unwrapped, np.arange(encoded.n_columns)

        @cache
        def with_mixed_rows() -> Table:
            mixed = as_table(encoded.mix(*hard_rows(encoded, groups)))
            real = np.linspace(0, encoded.n_rows - 1, min(encoded.n_rows, _REAL_ROWS_CHECKED))
            return concatenated(encoded.take(real.astype(np.intp)), mixed)

        if unwrapped.has_trees:
            try:
                _ = unwrapped.trees
            except ModelError as error:
                self._note(str(error))
            else:
                try:
                    if self._use_trees(with_mixed_rows, owners, checked):
                        return np.array(list(unwrapped.trees._layout.splits), np.intp)
                except ModelError as error:  # then no margin can be trusted either
                    self._responses(encoded.copy())  # the model explains bad input best
                    self._note(str(error))
                    return everything
        self._use_own_margin(with_mixed_rows, owners)
        return everything

    def _use_trees(
        self, checked_rows: Callable[[], Table], owners: Array, checked: TreeEngine | None
    ) -> bool:
        """Whether the trees are the model."""
        from leanon.engines.scaled.trees import TreeSums  # imports numba

        unwrapped, responses = self._unwrapped, self._responses
        response = "decision_function" if responses.are_labels else responses.name
        if unwrapped.trees.link is None or not self._offers(response):
            return False
        if override := find_override(unwrapped.inner, response, "trees"):
            raise ModelError(override)
        if unwrapped.trees.n_columns != len(owners):
            raise ModelError(f"the trees take {unwrapped.trees.n_columns} columns")
        sums = TreeSums(unwrapped, responses, owners)
        if checked is not None:
            sums.trust(checked.largest_sum)
        elif mismatch := sums.first_mismatch(checked_rows()):
            raise ModelError(mismatch)
        is_linked = sums.are_margins and self._asked_scale == "response"
        if not (is_linked and responses.are_labels):
            columns, n_jobs = self._encoded_columns, self._n_jobs
            self._curve_source = TreeSource(unwrapped, columns, sums, is_linked, n_jobs)
        if is_linked:
            return True
        self._shortcut = self._sums = sums
        self.trees, self.outputs = sums.trees, sums.outputs
        if sums.are_margins:
            self.scale, self._predict = "margin", sums.predict
        return True

    def _use_own_margin(self, checked_rows: Callable[[], Table], owners: Array) -> None:
        """Take the model's own margins, and its linear coefficients, where they hold."""
        responses, inner = self._responses, self._unwrapped.inner
        wants_margin = self._asked_scale == "margin"
        response = "decision_function" if responses.target.classes else "predict"
        coefficients = trusted_coefficients(inner, response, len(owners))
        if not wants_margin and coefficients is None:
            return
        has_margins = responses.find_margins(checked_rows, self._offers("decision_function"))
        if has_margins and wants_margin:
            self.scale, self._predict = "margin", responses.margins
        if coefficients is None or (responses.target.classes and not has_margins):
            return
        rows = checked_rows()
        candidates: dict[str, Predict] = {"margin": responses.margins}
        if not has_margins:
            candidates = {"response": self._predict}
            if (responses(rows.copy()) > 0).all():
                candidates["margin"] = responses.logarithms  # as of a Poisson model
        is_coarse = responses.caller(responses.name, rows.take(np.arange(2)).native).itemsize < 8
        is_coarse |= coefficients.dtype == np.float32
        reasons = []
        for scale, predict in candidates.items():
            terms = LinearTerms(coefficients, owners, len(self.features), predict, is_coarse)
            if reason := terms.first_mismatch(rows):
                reasons.append(reason)
                continue
            link = None
            if scale == "response" or wants_margin:
                self.scale, self._predict = scale, predict
                self._shortcut, self.is_linear = terms, True
            elif (link := responses.find_link(rows, terms.by_feature(rows)[0])) is None:
                return
            columns = self._encoded_columns
            self._curve_source = LinearSource(self._unwrapped, columns, terms, link, self._predict)
            return
        self._note(reasons[0])


def _padded(offset: Array, n_rows: int) -> Array:
    """With zeros for the further rows, whose answers are not used."""
    return np.concatenate([offset, np.zeros((n_rows - len(offset), *offset.shape[1:]))])
