"""Sampled values for any model, from antithetic orders of the features.

A *draw* takes one donor from the background and one random order. It changes the donor into the
row a feature at a time, in that order and in its reverse, and gives each feature the mean of its
two steps. That is unbiased, and exact for that donor if features interact at most in pairs.

Most of a draw's noise is the donor's own. So each donor b has a control variate c(b): its own
values against a few fixed rows, centred over the background. For an additive model a draw plus
c(b) is exact. And since c(b) adds up to the donor's prediction less the base, every such sum adds
up to the row's prediction less the base.
"""

import numpy as np

import leanon
from leanon_shapley.background import (
    Array,
    Background,
    Predicted,
    Values,
    batches,
    inputs_of,
    require_match,
)
from leanon_shapley.enumeration import rows_at_once
from leanon_shapley.mixing_check import notes_on_mixing

_REFERENCE_ROWS = 4
_FEWEST_DONORS = 2048
# For how many draws the usual variance counts, beside a row's own.
_USUAL_DEGREES = 32


def predictions_in_a_draw(n_players: int) -> int:
    return max(1, 2 * (n_players - 1))


def shares_of_total(parts: Array) -> Array:
    """Each part's slope on the total, over the first axis. The parts are on the second.

    The slopes add up to 1. They tell where a known error of the total most likely lies. If the
    total never varies, the parts' own variances do, and if none varies, all parts are alike.
    """
    centred = parts - parts.mean(axis=0)
    slopes = (centred * centred.sum(axis=1, keepdims=True)).sum(axis=0)
    variances = np.square(centred).sum(axis=0)
    slopes = np.where(slopes.sum(axis=0) > 1e-12 * variances.sum(axis=0), slopes, variances)
    slopes = np.where(slopes.any(axis=0), slopes, 1.0)
    return np.asarray(slopes / slopes.sum(axis=0))


def draws(
    model: leanon.ScaledModel,
    own: Predicted,
    pool: Predicted,
    rows: Array,
    donors: Array,
    rng: np.random.Generator,
) -> Array:
    """A draw for each of `donors`, which has a line for each of some consecutive `rows`.

    The answer has two more axes, for the players and the outputs.
    """
    n_players = len(model.used_features)
    shape, receivers, donors = donors.shape, rows.repeat(donors.shape[1]), donors.ravel()
    forward = rng.permuted(np.tile(np.arange(n_players), (len(donors), 1)), axis=1)
    # Each feature's place in the order, and in its reverse.
    places = np.stack([forward, n_players - 1 - forward], axis=1)
    paths = np.empty((len(donors), 2, n_players + 1, len(model.outputs)))
    paths[:, :, 0] = pool.predictions[donors, None]
    paths[:, :, -1] = own.predictions[receivers, None]
    inputs, n_between = own.inputs.take(rows), 2 * (n_players - 1)
    in_inputs, step = receivers - rows[0], rows_at_once(inputs)
    for first in range(0, len(donors) * n_between, step):
        cells = np.arange(first, min(first + step, len(donors) * n_between))
        draw, way, done = np.unravel_index(cells, (len(donors), 2, n_players - 1))
        needed, in_donors = np.unique(donors[draw], return_inverse=True)
        is_taken = np.zeros((len(model.features), len(cells)), bool)
        is_taken[model.used_features] = done < places[draw, way].T
        paths[draw, way, done + 1] = model.predict_mixed(
            inputs, pool.inputs.take(needed), in_inputs[draw], in_donors, is_taken
        )
    steps = np.take_along_axis(np.diff(paths, axis=2), places[..., None], axis=2)
    return np.asarray(steps.mean(axis=1).reshape(*shape, n_players, -1))


class SampledValues:
    """`n_rows` is about how many rows will be explained, with `n_draws` each."""

    def __init__(
        self,
        model: leanon.ScaledModel,
        background: Background,
        n_draws: int,
        n_rows: int,
        seed: int,
    ) -> None:
        self._model, self._n_draws, self._seed = model, n_draws, seed
        rng, table = np.random.default_rng([seed, 0]), background.table
        self._base = background.mean(model, lambda inputs: self._checked(inputs).predictions.T)
        self._shares = background.weights / background.weights.sum()
        # The control variates take at most half as many predictions as the draws.
        most = max(_FEWEST_DONORS, n_rows * n_draws // (2 * _REFERENCE_ROWS))
        # By how much the donors' mean varies about the background's, as a share of their variance.
        chance = 0.0 if background.is_in_memory else float(self._shares @ self._shares)
        if table.n_rows > most:
            table = table.take(np.sort(rng.choice(table.n_rows, most, p=self._shares)))
            self._shares, chance = np.full(most, 1 / most), chance + 1 / most
        inputs = model.inputs(table)
        self._donors = Predicted(inputs, model.predict(inputs))
        self._controls, variances, self._usual_variances = self._control_variates(rng)
        self._variance_of_donors = chance * variances

    def __call__(self, table: leanon.Table) -> Values:
        model, rng = self._model, np.random.default_rng([self._seed, 1])
        shape = len(model.outputs), len(model.features), table.n_rows
        values, errors, predictions = np.zeros(shape), np.zeros(shape), np.empty(shape[::-2])
        step, notes = self._rows_in_a_step(self._n_draws), {self._note(): None}

        def fill(rows: slice) -> None:
            own = self._checked(inputs_of(model, table, rows))
            predictions[rows] = own.predictions
            notes.update(dict.fromkeys(notes_on_mixing(model, own, self._donors)))

            def fill_some(first: int) -> None:
                some = np.arange(first, min(first + step, own.inputs.n_rows))
                donors = rng.choice(len(self._shares), (len(some), self._n_draws), p=self._shares)
                found = draws(model, own, self._donors, some, donors, rng) + self._controls[donors]
                variances = self._variances_of_means(found)
                places = np.s_[:, model.used_features[:, None], rows.start + some]
                values[places], errors[places] = found.mean(axis=1).T, np.sqrt(variances).T

            model.map(fill_some, range(0, own.inputs.n_rows, step), threads=False)

        model.map(fill, batches(table), threads=False)
        return Values(values, self._base, predictions, errors, list(notes))

    def _variances_of_means(self, found: Array) -> Array:
        """A row's few draws may all miss the rare donors that matter, and then hardly vary.

        So their variance is pooled with the usual one, which has met every donor.
        """
        degrees = self._n_draws - 1
        squares = degrees * found.var(axis=1, ddof=1) + _USUAL_DEGREES * self._usual_variances
        of_a_draw = squares / (degrees + _USUAL_DEGREES)
        return np.asarray(of_a_draw / self._n_draws + self._variance_of_donors)

    def _checked(self, inputs: leanon.Table) -> Predicted:
        predictions = self._model.predict(inputs)
        require_match(self._model, inputs, predictions)
        return Predicted(inputs, predictions)

    def _rows_in_a_step(self, n_draws: int) -> int:
        each = n_draws * predictions_in_a_draw(len(self._model.used_features))
        return max(1, rows_at_once(self._donors.inputs) // each)

    def _control_variates(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Those of shape (donors, players, outputs), and the variance that their total leaves.

        The third array is the variance that they leave in a draw for a usual row.
        """
        n_donors, step = len(self._shares), self._rows_in_a_step(_REFERENCE_ROWS)
        references, parts = rng.choice(n_donors, _REFERENCE_ROWS, p=self._shares), []
        shape = len(self._model.used_features), len(self._model.outputs)
        moments, origin = np.zeros((2, _REFERENCE_ROWS, *shape)), None
        for first in range(0, n_donors, step):
            rows = np.arange(first, min(first + step, n_donors))
            donors = np.tile(references, (len(rows), 1))
            found = draws(self._model, self._donors, self._donors, rows, donors, rng)
            parts.append(found.mean(axis=1))
            rest = found - parts[-1][:, None]
            # Less the first donor's, so that an additive model leaves 0 up to rounding.
            origin = rest[0] if origin is None else origin
            moments += [np.tensordot(self._shares[rows], (rest - origin) ** k, 1) for k in (1, 2)]
        # A row's draw is no part of the control variate, as these are, and so varies more.
        usual = np.maximum(moments[1] - moments[0] ** 2, 0).mean(axis=0)
        usual *= (_REFERENCE_ROWS + 1) / (_REFERENCE_ROWS - 1)
        controls = np.concatenate(parts)
        controls -= np.tensordot(self._shares, controls, 1)
        slopes = shares_of_total(controls)
        unexplained = controls - slopes * controls.sum(axis=1, keepdims=True)
        # Donors that are only a sample of the background miss its mean by a known amount.
        controls += slopes * (self._shares @ self._donors.predictions - self._base)
        return controls, np.tensordot(self._shares, np.square(unexplained), 1), usual

    def _note(self) -> leanon.Note:
        budget = self._n_draws * predictions_in_a_draw(len(self._model.used_features))
        return leanon.Note(
            f"The values were sampled, with {self._n_draws:,} antithetic pairs of orders and a "
            f"budget of {budget:,} predictions for each row. They still add up.",
            leanon.Remedy("To halve their standard errors, pass ", ("budget", 4 * budget), "."),
            code="sampled",
            meaning="The reasons for single rows were estimated by sampling, and are approximate.",
        )
