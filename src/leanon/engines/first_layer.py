"""The predict engine for a model with a `FirstLayer`, whose products are updated."""

from collections.abc import Sequence

import numpy as np

from leanon.data.hard_rows import hard_rows
from leanon.data.table import Sources, Table
from leanon.data.types import Array
from leanon.engines.caller import ModelCaller
from leanon.engines.predict import PredictEngine
from leanon.errors import PluginError
from leanon.models.adapter import ModelAdapter
from leanon.models.first_layer import FirstLayer
from leanon.models.overrides import find_override
from leanon.runtime.parallel import checkpoint
from leanon.runtime.progress import count_rows

_CELLS_IN_CACHE, _MOST_KEPT_CELLS = 262_144, 16_000_000
_FEWEST_BLOCK_ROWS, _LONG_ROW = 8, 1000
# Of the standard deviation of the model's answers.
_TOLERANCE = 1e-9
# Of a row's sum of squares. One that shrinks more has lost too many digits to its old values.
_MOST_SHRINKING = 1e4


def trusted_layer(adapter: ModelAdapter, response: str, table: Table) -> FirstLayer | None:
    """The adapter's declaration, unless a subclass predicts in its own way or X does not suit."""
    if table.is_sparse or table.is_tensor or (layer := adapter.first_layer(response)) is None:
        return None
    if not (isinstance(layer, FirstLayer) and np.ndim(layer.weights) == 2):
        raise PluginError(
            f"{type(adapter).__name__}.first_layer() returned {layer!r:.100}. Return a "
            "leanon.FirstLayer whose weights have a row for each column, or None."
        )
    if find_override(adapter, response, "first_layer") or len(layer.weights) != table.n_columns:
        return None
    return layer


def as_matrix(table: Table) -> Array | None:
    """None unless all are finite numbers."""
    matrix = np.empty((table.n_rows, table.n_columns))
    for position in range(table.n_columns):
        column = table.column(position)
        if column.levels is not None or column.values.dtype.kind not in "biuf":
            return None
        matrix[:, position] = column.values
    return matrix if np.isfinite(matrix).all() else None


class FirstLayerEngine(PredictEngine):
    """It serves one response. `model` is the engine that asks the model itself.

    An update rounds differently from the model, and so could break ties between rows. Only if
    `mismatch` has found the two equal to the last bit is it `is_exact`, and serves scores on ranks.
    """

    def __init__(
        self,
        caller: ModelCaller,
        table: Table,
        model: PredictEngine,
        response: str,
        layer: FirstLayer,
        matrix: Array,
    ) -> None:
        super().__init__(caller, table)
        self._model, self._response, self._finish = model, response, layer.finish
        self._untouched, self.row_by_row = model._untouched, model.row_by_row
        self._rows = np.subtract(matrix, layer.origin, out=matrix)
        self._squares = np.einsum("rc,rc->r", self._rows, self._rows)
        self._weights = np.ascontiguousarray(layer.weights, float)
        self._bias = layer.bias
        width = self._weights.shape[1]
        self._block = max(_FEWEST_BLOCK_ROWS, _CELLS_IN_CACHE // max(width, 1))
        is_small = table.n_rows * width <= _MOST_KEPT_CELLS
        self._products = self._layer_of(self._rows) if is_small else None
        self.is_exact = False

    def mixed(self, response: str, rows: Array, sources: Sources) -> Array:
        if response != self._response:
            return self._model.mixed(response, rows, sources)
        values, own = self._updated(rows, sources), self.untouched(response)
        unsure = np.flatnonzero(np.isnan(values).any(axis=1))
        if len(unsure):
            theirs = {j: donors[unsure] for j, donors in sources.items()}
            values[unsure] = self._model.mixed(response, rows[unsure], theirs)
        count_rows(len(rows) - len(unsure))
        return values.astype(own.dtype, copy=False)

    def mismatch(self, features: Sequence[Sequence[int]]) -> str | None:
        """How the layer differs from the model, on the real rows or on mixed ones, if it does."""
        response, mixed = self._response, hard_rows(self._table, features)
        theirs = np.concatenate([self.untouched(response), self._model.mixed(response, *mixed)])
        real = self._updated(np.arange(self._table.n_rows), {})
        ours = np.concatenate([real, self._updated(*mixed)])
        if ours.shape != theirs.shape:
            return f"it gives {ours.shape[1]} columns, and the model {theirs.shape[1]}"
        errors = np.abs(ours - theirs)[~np.isnan(ours).any(axis=1)]
        if (error := errors.max(initial=0)) > _TOLERANCE * theirs.std():
            return f"it differs from the model's {response} by up to {error:.3g}"
        self.is_exact = bool(len(errors) and error == 0)
        return None

    def _updated(self, rows: Array, sources: Sources) -> Array:
        order = np.argsort(rows, kind="stable")  # a row's shuffles then share its products
        rows, columns = rows[order], list(sources)
        changes, squares = np.empty((len(rows), len(columns))), self._squares[rows]
        for k, column in enumerate(columns):
            old, new = self._rows[rows, column], self._rows[sources[column][order], column]
            changes[:, k] = new - old
            squares += (new - old) * (new + old)
        is_lost = self._squares[rows] / _MOST_SHRINKING > squares
        changes[is_lost], squares[is_lost] = 0.0, self._squares[rows[is_lost]]  # or it may overflow
        weights, parts = self._weights[columns], []
        # BLAS is slow for a single column.
        multiply = np.multiply if len(columns) == 1 else np.matmul
        room = np.empty((min(self._block, len(rows)), weights.shape[1]))
        for start in range(0, len(rows), self._block):
            checkpoint()
            block = slice(start, start + self._block)
            products = multiply(changes[block], weights, out=room[: len(rows[block])])
            self._add_own_products(rows[block], products)
            answers = np.array(self._finish(products, squares[block]), float)
            parts.append(answers.reshape(len(products), -1))
        values = np.empty((len(rows), parts[0].shape[1]))
        values[order] = np.concatenate(parts)
        values[order[is_lost]] = np.nan
        return values

    def _add_own_products(self, rows: Array, products: Array) -> None:
        """For sorted rows."""
        starts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
        own, places = self._products, rows[starts]
        if own is None:
            own, places = self._layer_of(self._rows[places]), np.arange(len(starts))
        stops = np.append(starts[1:], len(rows))
        if products.shape[1] < _LONG_ROW:
            products += own[np.repeat(places, stops - starts)]
            return
        for start, stop, place in zip(
            starts.tolist(), stops.tolist(), places.tolist(), strict=True
        ):
            products[start:stop] += own[place]  # without a copy, which would not stay in the cache

    def _layer_of(self, rows: Array) -> Array:
        products = rows @ self._weights
        products += self._bias
        return np.asarray(products)
