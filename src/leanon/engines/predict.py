"""The predict engine: asks the model itself, so it serves any model."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from leanon.data.column import first_rows
from leanon.data.rows import taken
from leanon.data.table import Sources, Table
from leanon.data.tensors import row_count
from leanon.data.types import Array, NativeTable
from leanon.engines.caller import ModelCaller
from leanon.engines.engine import PairMeans
from leanon.engines.processes import Processes
from leanon.errors import LeanonError, ModelError
from leanon.notes import Remedy
from leanon.runtime.parallel import checkpoint
from leanon.runtime.progress import count_rows, expect_rows
from leanon.scoring.scorer import Scorer

_CELLS_AT_ONCE = 4_000_000
# Encoders and models widen rows in ways that we cannot see, as a kernel matrix does.
_ROWS_AT_ONCE = 32_768
_CHEAP_CODES = 12
_CHECKED_ROWS, _CHECKED_CODES, _KNOWN_ROWS = 200, 3, 32
# Of the mixed rows that other processes have predicted.
_ROWS_FOR_ONE_COMPARED, _FEWEST_COMPARED, _MOST_COMPARED = 50, 16, 256


class PredictEngine:
    """An `Engine` that builds the mixed rows and has the model predict them.

    Parameters
    ----------
    caller : ModelCaller
        The model.
    table : Table
        Its input.
    offset : array, optional
        Each row's. It stays with the receiver.
    processes : Processes, optional
        Where a slow model's shuffled rows may go.
    """

    name = "predict"

    def __init__(
        self,
        caller: ModelCaller,
        table: Table,
        offset: Array | None = None,
        processes: Processes | None = None,
    ) -> None:
        self._caller, self._table, self._offset = caller, table, offset
        self._processes, self._processes_agree = processes, cache(self._check_processes)
        self._batch = max(1, min(_ROWS_AT_ONCE, int(_CELLS_AT_ONCE / table._row_cells)))
        self._untouched = cache(self._predict_untouched)
        self._codes = lru_cache(2)(table._joint_codes)
        self.row_by_row: Callable[[str], bool] = cache(self._row_by_row)
        self._code_by_code = cache(self._answers_each_code_alone)

    def untouched(self, response: str) -> Array:
        return self._untouched(response)

    def mixed(self, response: str, rows: Array, sources: Sources) -> Array:
        parts = []
        for start in range(0, len(rows), self._batch):
            checkpoint()
            part = slice(start, start + self._batch)
            X = self._table.mix(rows[part], {j: donors[part] for j, donors in sources.items()})
            parts.append(self._predict(response, X, rows[part]))
        return np.concatenate(parts)

    def swapped(self, response: str, columns: Sequence[int], donors: Array) -> Array:
        if not self.row_by_row(response):
            rows = np.arange(self._table.n_rows)
            tables = (self._table.mix(rows, dict.fromkeys(columns, each)) for each in donors)
            return np.stack([self._predict(response, X) for X in tables])
        codes = self.codes(columns)
        predictions = self.untouched(response)[None].repeat(len(donors), axis=0)
        shuffles, rows = np.nonzero(codes[donors] != codes)
        if len(rows):
            sources = dict.fromkeys(columns, donors[shuffles, rows])
            predictions[shuffles, rows] = self._in_any_batches(response, rows, sources)
        return predictions

    def pair_means(
        self,
        scorer: Scorer,
        columns: Sequence[int],
        shares: Array,
        donor_shares: Array | None = None,
        segments: Array | None = None,
    ) -> PairMeans:
        assert scorer.response is not None
        if not (self.row_by_row(scorer.response) and self._code_by_code(tuple(columns))):
            raise ModelError(
                "The model's answer for a row depends on the other rows, or on chance, so there "
                "is no exact mean over pairs of rows.",
                remedy=Remedy("Pass a count of shuffles, as in ", ("n_repeats", 5), "."),
            )
        response, loss = scorer.response, scorer.losses
        codes, n = self.codes(columns), len(shares)
        examples = first_rows(codes)
        code_shares = np.bincount(codes, shares if donor_shares is None else donor_shares)
        own = loss(self.untouched(response), np.arange(n))
        segments = np.zeros(n, np.intp) if segments is None else segments
        receiver, caused = np.zeros(n), np.zeros((segments.max() + 1, len(examples)))
        at_once = max(1, self._batch // n)
        expect_rows((len(examples) - 1) * n)
        for start in range(0, len(examples), at_once):
            some = np.arange(start, min(start + at_once, len(examples)))
            code, rows = np.nonzero(some[:, None] != codes)
            if len(rows):
                sources = dict.fromkeys(columns, examples[start + code])
                rises = loss(self._in_any_batches(response, rows, sources), rows) - own[rows]
                receiver += np.bincount(rows, rises * code_shares[start + code], n)
                cells, count = segments[rows] * len(some) + code, len(caused) * len(some)
                caused[:, some] = np.bincount(cells, rises * shares[rows], count).reshape(
                    -1, len(some)
                )
        return PairMeans(receiver, caused, codes)

    def codes(self, columns: Sequence[int]) -> Array:
        return self._codes(tuple(columns))

    def pairs_are_cheap(
        self, response: str, columns: Sequence[int], n_rows: int | None = None
    ) -> bool:
        few = self.row_by_row(response) and int(self.codes(columns).max()) < _CHEAP_CODES
        return few and self._code_by_code(tuple(columns))

    def _predict(self, response: str, X: NativeTable, rows: Array | slice = slice(None)) -> Array:
        with self._processes.timing(row_count(X)) if self._processes else nullcontext():
            answers = self._caller(response, X, taken(self._offset, rows))
        count_rows(len(answers))
        return answers

    def _in_any_batches(self, response: str, rows: Array, sources: Sources) -> Array:
        """`mixed`, for a model that answers row by row."""
        processes = self._processes
        if processes and processes.would_pay(len(rows)) and self._processes_agree(response):
            answers = self._in_processes(response, rows, sources)
            if answers is not None and self._some_agree(response, rows, sources, answers):
                count_rows(len(rows))
                return answers
            self._processes = None
        return self._stacked(response, rows, sources)

    def _stacked(self, response: str, rows: Array, sources: Sources) -> Array:
        """`mixed`, but in batches no longer than the table if longer ones change the answers.

        `row_by_row` tries none that long, and a search for neighbours may break ties otherwise in
        them. So some unchanged rows go along, whose answers are known.
        """
        n = self._table.n_rows
        if min(len(rows), self._batch) <= n:
            return self.mixed(response, rows, sources)
        known = np.random.default_rng(0).permutation(n)[:_KNOWN_ROWS]
        # The columns are one feature's. Subclasses tell that by their sharing one array of donors.
        donors = next(iter(sources.values()))
        longer = dict.fromkeys(sources, np.append(known, donors))
        answers = self.mixed(response, np.append(known, rows), longer)
        whole = self.untouched(response)
        if np.abs(answers[: len(known)] - whole[known]).max() <= _rounding(whole):
            return answers[len(known) :]
        parts = [slice(start, start + n) for start in range(0, len(rows), n)]
        batches = ((rows[part], dict.fromkeys(sources, donors[part])) for part in parts)
        return np.concatenate([self.mixed(response, *batch) for batch in batches])

    def _in_processes(self, response: str, rows: Array, sources: Sources) -> Array | None:
        if (processes := self._processes) is None:
            return None
        n_rounds, parts = -(-len(rows) // (self._batch * processes.n_workers)), []
        for some in np.array_split(np.arange(len(rows)), n_rounds):
            checkpoint()
            batches = [
                (
                    self._table.mix(rows[part], {j: each[part] for j, each in sources.items()}),
                    taken(self._offset, rows[part]),
                )
                for part in np.array_split(some, min(processes.n_workers, len(some)))
            ]
            if (answers := processes.answers(response, batches)) is None:
                return None
            parts.append(answers)
        return np.concatenate(parts)

    def _check_processes(self, response: str) -> bool:
        """Whether every real row gets its answer there too. A module's state is not pickled."""
        here = self.untouched(response)
        there = self._in_processes(response, np.arange(self._table.n_rows), {})
        if there is None or there.shape != here.shape:
            return False
        return bool(np.abs(there - here).max() <= 8 * np.spacing(np.abs(here).max()))

    def _some_agree(self, response: str, rows: Array, sources: Sources, there: Array) -> bool:
        """Whether a sample of mixed rows gets the same answers here.

        The state that the workers lack may matter only for rows unlike the real ones.
        """
        count = np.clip(len(rows) // _ROWS_FOR_ONE_COMPARED, _FEWEST_COMPARED, _MOST_COMPARED)
        some = np.random.default_rng(0).integers(len(rows), size=min(count, self._batch))
        X = self._table.mix(rows[some], {j: donors[some] for j, donors in sources.items()})
        here = self._caller(response, X, taken(self._offset, rows[some]))
        # Matrix products round differently in batches of another size.
        tolerance = 1e-9 * there.std() + 8 * np.spacing(np.abs(there).max())
        return bool(np.abs(here - there[some]).max() <= tolerance)

    def _predict_untouched(self, response: str) -> Array:
        n = self._table.n_rows
        if n > _ROWS_AT_ONCE and self.row_by_row(response):  # spares a copy of the whole table
            return self.mixed(response, np.arange(n), {})
        return self._predict(response, self._table.copy())

    @cached_property
    def _finest_response(self) -> str:
        order = ("predict_proba", "decision_function", "predict")
        return next(r for r in order if r in self._caller.adapter.responses)

    def _row_by_row(self, response: str) -> bool:
        """Whether a row gets the same answer in any batch. If so, shuffles can share a call.

        Labels hide small changes that probabilities show, and may have their own, as when a model
        flags the top tenth of its batch. So both are tried.
        """
        if response != self._finest_response and not self.row_by_row(self._finest_response):
            return False
        n = self._table.n_rows
        rng, rows = np.random.default_rng(0), np.arange(n)
        whole = None if n > _ROWS_AT_ONCE else self.untouched(response)
        if whole is None:
            rows = rng.integers(n, size=self._batch)
            try:
                whole = self.mixed(response, rows, {})
            except LeanonError:
                return False
        # A row comes twice, as in stacked calls: a join on the index would multiply it.
        picks = rng.integers(len(rows), size=min(n, _CHECKED_ROWS))
        alone = [[whole[:, 0].argmin()], [whole[:, 0].argmax()]]
        return self._repeats(response, whole, rows, [np.append(picks, picks[0]), *alone])

    def _answers_each_code_alone(self, columns: Sequence[int]) -> bool:
        """Whether a batch with one value of these columns gets the right answers.

        An exact pass over many rows makes such batches, and an encoder may drop a constant column.
        """
        examples, n = first_rows(self.codes(columns)), self._table.n_rows
        if len(examples) * n <= self._batch:
            return True
        response = self._finest_response
        return self._repeats(
            response, self.untouched(response), np.arange(n), examples[:_CHECKED_CODES, None]
        )

    def _repeats(self, response: str, whole: Array, rows: Array, batches: Iterable[Any]) -> bool:
        """Whether batches of places in `rows` get the answers that they have in `whole`."""
        tolerance = _rounding(whole)
        for some in batches:
            try:
                part = self.mixed(response, rows[some], {})
            except LeanonError:  # as when get_dummies misses a level
                return False
            if part.shape != whole[some].shape or np.abs(part - whole[some]).max() > tolerance:
                return False
        return True


def _rounding(answers: Array) -> float:
    """Matrix products round differently in batches of another size."""
    return float(1e-5 * answers.std() + 8 * np.spacing(np.abs(answers).max()))
