"""The predict engine for a linear model, whose score is updated and not computed anew."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from leanon.data.column import first_rows
from leanon.data.table import Sources, Table
from leanon.data.types import Array
from leanon.engines.caller import ModelCaller
from leanon.engines.engine import PairMeans
from leanon.engines.predict import PredictEngine
from leanon.errors import PluginError
from leanon.models.adapter import ModelAdapter
from leanon.models.overrides import find_override
from leanon.runtime.parallel import checkpoint
from leanon.runtime.progress import count_rows
from leanon.scoring.scorer import Scorer
from leanon.trees.links import logistic, softmax

_CHECKED_ROWS = 64
# The cost is in the count of calls to the model, so one call checks many features.
_MOST_FEATURES_AT_ONCE, _MOST_CHECKED_CELLS = 64, 2_000_000

_Terms = dict[tuple[int, ...], Array]


def trusted_coefficients(adapter: ModelAdapter, response: str, n_columns: int) -> Array | None:
    """Get an adapter's linear coefficients, if they can stand for one of its responses.

    An override can change the model where no checked row shows it, so any override rules them out.

    Parameters
    ----------
    adapter : ModelAdapter
        That of the inner model.
    response : str
        "predict" for a regressor, or "predict_proba".
    n_columns : int
        The count of the model's input columns.

    Returns
    -------
    array of shape (outputs, columns), or None
    """
    if (declared := adapter.linear_coefficients()) is None:
        return None
    needed = [response] if response == "predict" else [response, "decision_function"]
    for each in needed:
        if each not in adapter.responses or find_override(adapter, each, "linear_coefficients"):
            return None
    coefficients = np.atleast_2d(declared)
    if coefficients.ndim != 2 or coefficients.dtype.kind not in "biuf":
        raise PluginError(
            f"{type(adapter).__name__}.linear_coefficients() returned {declared!r:.100}. Return "
            "an array of numbers with a row for each output and a column for each input, or None."
        )
    # With another width, X is wrong or the model adds columns. Its own predictions tell which.
    return coefficients if coefficients.shape[1] == n_columns else None


class LinearEngine(PredictEngine):
    """Updates a row's linear score by the terms of the columns that change.

    It serves only smooth losses, since an update rounds differently from the model and breaks ties.

    Each feature's update is compared with the model first. They differ for float32 rows, and for a
    link other than the logistic function or softmax. The model then predicts that feature itself.
    """

    def __init__(
        self,
        caller: ModelCaller,
        table: Table,
        coefficients: Array,
        features: Sequence[Sequence[int]],
        offset: Array | None = None,
    ) -> None:
        """`features` are the sets of columns that are likely to be asked for."""
        super().__init__(caller, table, offset)
        self._coefficients = coefficients
        size = _MOST_CHECKED_CELLS // max(_CHECKED_ROWS * table.n_columns, table.n_rows)
        size = int(np.clip(size, 1, _MOST_FEATURES_AT_ONCE))
        known = [tuple(columns) for columns in features if len(columns)]
        batches = (tuple(known[k : k + size]) for k in range(0, len(known), size))
        self._batch_of = {columns: batch for batch in batches for columns in batch}
        self._checked = lru_cache(2)(self._check)

    def mixed(self, response: str, rows: Array, sources: Sources) -> Array:
        checkpoint()
        columns = tuple(sources)
        is_one_feature = len({id(donors) for donors in sources.values()}) == 1
        if is_one_feature and (terms := self._terms(response, columns)) is not None:
            count_rows(len(rows))
            return self._updated(response, terms, rows, sources[columns[0]])
        return super().mixed(response, rows, sources)

    def _terms(self, response: str, columns: tuple[int, ...]) -> Array | None:
        """What these columns add to each row's score, or None if the model disagrees."""
        return self._checked(response, self._batch_of.get(columns, (columns,))).get(columns)

    def _check(self, response: str, features: Sequence[tuple[int, ...]]) -> _Terms:
        """The terms of those features whose updates agree with the model, in one call to it."""
        scores = self.untouched("predict" if response == "predict" else "decision_function")
        if scores.shape[1] != len(self._coefficients):
            return {}
        found = {each: terms for each in features if (terms := self._terms_of(each)) is not None}
        if not found:
            return {}
        drawn = np.random.default_rng(0).integers(len(scores), size=(2, 1, _CHECKED_ROWS))
        rows, donors = drawn.repeat(len(found), axis=1)
        for k, terms in enumerate(found.values()):
            # The extremes, so that the rows of a rare flag are among them.
            rows[k, :2] = donors[k, 1::-1] = terms[:, 0].argmin(), terms[:, 0].argmax()
        sources: dict[int, Array] = {}
        for k, columns in enumerate(found):
            moved = rows.copy()
            moved[k] = donors[k]
            sources |= dict.fromkeys(columns, moved.ravel())
        answers = super().mixed(response, rows.ravel(), sources)
        if answers.dtype != np.float64:
            return {}
        tolerance, agreeing = 1e-10 * self.untouched(response).std(), {}
        for k, (columns, terms) in enumerate(found.items()):
            ours = self._updated(response, terms, rows[k], donors[k])
            theirs = answers[k * _CHECKED_ROWS : (k + 1) * _CHECKED_ROWS]
            if ours.shape == theirs.shape and np.abs(ours - theirs).max() <= tolerance:
                agreeing[columns] = terms
        return agreeing

    def _terms_of(self, columns: tuple[int, ...]) -> Array | None:
        """None unless the columns are all numbers."""
        terms = np.zeros((self._table.n_rows, len(self._coefficients)))
        for position in columns:
            column = self._table.column(position)
            if column.levels is not None or column.values.dtype.kind not in "biuf":
                return None
            terms += column.values[:, None] * self._coefficients[:, position]
        return terms

    def _updated(self, response: str, terms: Array, rows: Array, donors: Array) -> Array:
        changes, own = terms[donors] - terms[rows], self.untouched(response)[rows]
        if response == "predict":
            return np.asarray(own + changes)
        raw = self.untouched("decision_function")[rows] + changes
        linked = (logistic if raw.shape[1] == 1 else softmax)(raw)
        return np.where(changes.any(axis=1, keepdims=True), linked, own)


class SquaredErrorEngine(LinearEngine):
    """For a regressor under squared error, where the mean over all pairs has a closed form.

    With r a row's residual and t its term, the donor j raises the loss of the row i by
    2 r_i (t_j - t_i) + (t_j - t_i)². Its means over i and over j need only a few sums.
    """

    def pairs_are_cheap(
        self, response: str, columns: Sequence[int], n_rows: int | None = None
    ) -> bool:
        """For a part of a larger table, every distinct value would have to be sent to each part."""
        if n_rows is None and self._has_terms(response, columns):
            return True
        return super().pairs_are_cheap(response, columns, n_rows)

    def pair_means(
        self,
        scorer: Scorer,
        columns: Sequence[int],
        shares: Array,
        donor_shares: Array | None = None,
        segments: Array | None = None,
    ) -> PairMeans:
        if donor_shares is not None or not self._has_terms("predict", columns):
            return super().pair_means(scorer, columns, shares, donor_shares, segments)
        terms, n = self._terms("predict", tuple(columns)), len(shares)
        assert terms is not None
        terms = terms - terms[0]  # so that a constant gives exactly 0
        terms -= scorer.truth.mean(terms)
        residuals, squares = self.untouched("predict") - scorer.truth.values, np.square(terms)
        own = squares - 2 * residuals * terms
        received = (own + scorer.truth.mean(squares)).mean(axis=1)
        segments = np.zeros(n, np.intp) if segments is None else segments
        # With many segments, donors of one value share their column of `caused`.
        codes = self.codes(columns) if segments.any() else np.arange(n)
        donors = terms[first_rows(codes)] if segments.any() else terms
        caused = np.zeros((segments.max() + 1, len(donors)))
        for k, term in enumerate(donors.T):
            factors = own[:, k], 2 * (residuals - terms)[:, k], 1.0
            sums = [np.bincount(segments, shares * each)[:, None] for each in factors]
            caused += (sums[0] + term * (sums[1] + term * sums[2])) / terms.shape[1]
        count_rows(n)
        return PairMeans(received, caused, codes)

    def _has_terms(self, response: str, columns: Sequence[int]) -> bool:
        return self.row_by_row(response) and self._terms(response, tuple(columns)) is not None
