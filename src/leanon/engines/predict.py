"""The predict engine: asks the model itself, so it serves any model."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from leanon.arrays import Array
from leanon.data.column import first_rows, joint
from leanon.data.table import Sources, Table
from leanon.engines.engine import RowLoss
from leanon.engines.responses import Responder
from leanon.errors import LeanonError, ModelError

_CELLS_AT_ONCE = 4_000_000
# Encoders and models widen rows in ways that we cannot see, as a kernel matrix does.
_ROWS_AT_ONCE = 32_768
_CHEAP_CODES = 12
_CHECKED_ROWS = 200


class PredictEngine:
    name = "predict"

    def __init__(self, responder: Responder, table: Table) -> None:
        self._respond, self._table = responder, table
        self._batch = max(1, min(_ROWS_AT_ONCE, int(_CELLS_AT_ONCE / table.row_cells)))
        self._untouched = cache(lambda response: responder(response, table.copy()))
        self.row_by_row = cache(self._row_by_row)

    def untouched(self, response: str) -> Array:
        return self._untouched(response)

    def mixed(self, response: str, rows: Array, sources: Sources) -> Array:
        parts = []
        for start in range(0, len(rows), self._batch):
            part = slice(start, start + self._batch)
            X = self._table.mix(rows[part], {j: donors[part] for j, donors in sources.items()})
            parts.append(self._respond(response, X))
        return np.concatenate(parts)

    def swapped(self, response: str, columns: Sequence[int], donors: Array) -> Array:
        if not self.row_by_row():
            rows = np.arange(self._table.n_rows)
            tables = (self._table.mix(rows, dict.fromkeys(columns, each)) for each in donors)
            return np.stack([self._respond(response, X) for X in tables])
        predictions, codes = (
            self.untouched(response)[None].repeat(len(donors), 0),
            self._codes(columns),
        )
        shuffles, rows = np.nonzero(codes[donors] != codes)
        if len(rows):
            sources = dict.fromkeys(columns, donors[shuffles, rows])
            predictions[shuffles, rows] = self.mixed(response, rows, sources)
        return predictions

    def pair_means(
        self, response: str, columns: Sequence[int], loss: RowLoss, shares: Array
    ) -> tuple[Array, Array]:
        if not self.row_by_row():
            raise ModelError(
                "The model's answer for a row depends on the other rows, or on chance, so there "
                "is no exact mean over pairs of rows. Pass a count of shuffles as n_repeats."
            )
        codes, n = self._codes(columns), len(shares)
        examples, code_shares = first_rows(codes), np.bincount(codes, shares)
        own = loss(self.untouched(response), np.arange(n))
        receiver, donor = np.zeros(n), np.zeros(len(examples))
        at_once = max(1, self._batch // n)
        for start in range(0, len(examples), at_once):
            some = np.arange(start, min(start + at_once, len(examples)))
            code, rows = np.nonzero(some[:, None] != codes)
            if len(rows):
                sources = dict.fromkeys(columns, examples[start + code])
                rises = loss(self.mixed(response, rows, sources), rows) - own[rows]
                receiver += np.bincount(rows, rises * code_shares[start + code], n)
                donor[some] = np.bincount(code, rises * shares[rows], len(some))
        return receiver, donor[codes]

    def pairs_are_cheap(self, columns: Sequence[int]) -> bool:
        return self.row_by_row() and int(self._codes(columns).max()) < _CHEAP_CODES

    def _codes(self, columns: Sequence[int]) -> Array:
        if not len(columns):
            return np.zeros(self._table.n_rows, np.intp)
        return joint(self._table.codes(position) for position in columns)

    def _row_by_row(self) -> bool:
        """Whether a row gets the same answer in any company. If so, rows can be stacked."""
        responses, n = self._respond.adapter.responses, self._table.n_rows
        response = next(
            r for r in ("decision_function", "predict_proba", "predict") if r in responses
        )
        whole = self.untouched(response)
        rows = np.random.default_rng(0).integers(n, size=min(n + 1, _CHECKED_ROWS))
        # Matrix products round differently in batches of another size.
        tolerance = 1e-5 * whole.std() + 8 * np.spacing(np.abs(whole).max())
        for some in (rows, rows[:1]):
            try:
                part = self.mixed(response, some, {})
            except LeanonError:  # as when get_dummies misses a level
                return False
            if part.shape != whole[some].shape or np.abs(part - whole[some]).max() > tolerance:
                return False
        return True
