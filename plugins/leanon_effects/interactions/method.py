"""The method behind `leanon.interactions`."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import leanon
from leanon_effects.curves import check_count, check_scale
from leanon_effects.grid import Grid, feature_named, features_with_axes, make_grid
from leanon_effects.interactions.linear import LinearSolver
from leanon_effects.interactions.sampled import MOST_ROWS, SampledSolver
from leanon_effects.interactions.strengths import MismatchError, Pair, Solver, Strengths
from leanon_effects.mixes import described, unseen_mixes
from leanon_effects.rows import Array, Rows, summed

_JOINT_POINTS, _JOINT_LEVELS = 24, 60
# Of the standard deviation of the predictions. A smaller strength is the rounding of a true 0.
_NOISE = 1e-10
_PAIRS_CHECKED_FOR_MIXES, _FEW_LEAVES = 10, 200_000


@dataclass(frozen=True)
class PairInteractions(leanon.Method):
    """How far each pair's partial dependence is from the sum of its features' own."""

    name = "interactions"
    needs = frozenset({"rows"})
    returns = leanon.Interactions
    uses = frozenset({"sample_weight"})
    runs_on_partitions = True
    judges_correlation = True

    scale: str = "margin"
    """"margin" or "response"."""
    pairs: Iterable[Sequence[Hashable]] | None = None
    """The only pairs of features to compute, by name."""
    max_rows: int | None = None
    """For a model with neither trees nor coefficients, the size of the sample."""
    max_features: int = 10
    """For such a model, how many of the features that interact most are paired."""
    max_predictions: int | None = None
    """For such a model, a smaller sample, fewer pairs and no joint effects keep to this. Trees with
    more leaves than that, and than 200,000, then count as such a model too."""

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_count("max_features", self.max_features, 2)
        if self.max_predictions is not None:
            check_count("max_predictions", self.max_predictions, 1)
        if self.max_rows is not None:
            check_count("max_rows", self.max_rows, 2)
            if self.max_rows > MOST_ROWS:
                raise leanon.InputError(
                    f"max_rows is {self.max_rows:,}, but each pair takes its square in "
                    f"predictions. Pass at most {MOST_ROWS:,}."
                )

    def compute(self, job: leanon.Job) -> leanon.Interactions:
        position = {feature: k for k, feature in enumerate(job.all_features)}
        named = None if self.pairs is None else _checked_pairs(job, self.pairs)
        pairs = (
            None if named is None else sorted({_pair(position[a], position[b]) for a, b in named})
        )
        chosen = job.features if named is None else [each for pair in named for each in pair]
        features = sorted({position[feature] for feature in chosen})
        model = job.model.on_scale(self.scale)
        try:
            solver = self._solver(job, model)
            found = solver.strengths(features, pairs)
        except MismatchError as error:
            model = model.without_shortcuts(str(error))
            solver = self._solver(job, model)
            found = solver.strengths(features, pairs)

        floor = _NOISE**2 * found.prediction
        ranked = sorted(found.pairs, key=lambda pair: -found.pairs[pair][0].max())
        interacting = [pair for pair in ranked if (found.pairs[pair][0] > floor).any()]
        is_asked = pairs is not None and self.max_predictions is None
        drawn = ranked if is_asked else interacting[: solver.n_joint_effects]
        levels = features_with_axes(job, {model.features[k]: k for pair in drawn for k in pair})
        drawn = [pair for pair in drawn if all(model.features[k] in levels for k in pair)]
        values, effects, shares, notes = {}, {}, {}, []
        if drawn:
            grid = make_grid(job, levels, _JOINT_POINTS, _JOINT_LEVELS, {}).with_own_table(
                job.table
            )
            values = {feature.name: axis.values for feature, axis in grid.axes.items()}
            effects, notes = solver.joint_effects(drawn, grid), grid.notes
            shares = _joint_shares(job, drawn, grid)
        names = [feature.name for feature in model.features]
        return leanon.Interactions(
            pairs=_pairs_frame(found, floor, names, model.outputs),
            totals=_overall_frame(found, floor, names, model.outputs),
            values=values,
            joint_effects={(names[a], names[b]): effects[a, b] for a, b in drawn},
            joint_shares={(names[a], names[b]): shares[a, b] for a, b in drawn},
            feature_groups={names[k]: list(model.features[k].columns) for k in features},
            outputs=model.outputs,
            task=model.task,
            scale=model.scale,
            exact=found.exact,
            n_rows=found.n_rows,
            notes=(
                *model.notes,
                *found.notes,
                *notes,
                *_notes_on_scale(model, self.scale),
                *_notes_on_mixes(job, interacting[:_PAIRS_CHECKED_FOR_MIXES]),
            ),
        )

    def _solver(self, job: leanon.Job, model: leanon.ScaledModel) -> Solver:
        if model.is_linear:
            return LinearSolver(job, model)
        if model.trees is not None and not self._has_too_many_leaves(model.trees):
            from leanon_effects.interactions.trees import TreeSolver  # imports numba

            return TreeSolver(job, model)
        return SampledSolver(job, model, self.max_rows, self.max_features, self.max_predictions)

    def _has_too_many_leaves(self, trees: Sequence[leanon.FlatTrees]) -> bool:
        """A leaf takes about as long as a deep forest's prediction for a row."""
        n_leaves = sum(int((each.right < 0).sum()) for each in trees)
        budget = self.max_predictions
        return budget is not None and n_leaves > max(budget, _FEW_LEAVES)


def _pair(a: int, b: int) -> Pair:
    return min(a, b), max(a, b)


def _checked_pairs(job: leanon.Job, given: Any) -> list[list[leanon.Feature]]:
    pairs = list(given) if isinstance(given, Iterable) else []
    if not pairs or not all(isinstance(p, tuple | list) and len(p) == 2 for p in pairs):
        raise leanon.InputError(
            f"pairs must be a list of pairs of features, such as [('age', 'income')], not "
            f"{given!r:.60}."
        )
    found = [[feature_named(job, name, "pairs") for name in pair] for pair in pairs]
    for first, second in found:
        if first == second:
            raise leanon.InputError(f"pairs has {first.name!r} with itself. Name two features.")
        for feature in {first, second}.difference(job.features):
            raise leanon.InputError(
                f"pairs names {feature.name!r}, which features leaves out. Drop features."
            )
    return found


def _columns(variances: Array, of_whole: Array, floor: Array) -> dict[str, Array]:
    """A row for each of the first axis and each output."""
    variances = np.where(variances > floor, variances, 0)
    h2 = np.divide(variances, of_whole, out=np.zeros_like(variances), where=of_whole > 0)
    return {"strength": np.sqrt(variances).ravel(), "h2": h2.ravel()}


def _labels(names: Sequence[Hashable], positions: Any) -> pd.Index:
    return pd.Index(list(names), tupleize_cols=False)[np.asarray(positions, np.intp).ravel()]


def _strongest_first(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[np.argsort(-frame["strength"].to_numpy(), kind="stable")]


def _pairs_frame(
    found: Strengths, floor: Array, names: Sequence[Hashable], outputs: Sequence[Hashable]
) -> pd.DataFrame:
    keys, width = sorted(found.pairs), len(outputs)
    variances = np.reshape([found.pairs[pair] for pair in keys], (-1, 2, width))
    first, second = np.reshape(keys, (-1, 2)).repeat(width, axis=0).T
    columns = {
        "feature": _labels(names, first),
        "partner": _labels(names, second),
        "output": _labels(outputs, np.tile(np.arange(width), len(keys))),
        **_columns(variances[:, 0], variances[:, 1], floor),
    }
    return _strongest_first(pd.DataFrame(columns)).reset_index(drop=True)


def _overall_frame(
    found: Strengths, floor: Array, names: Sequence[Hashable], outputs: Sequence[Hashable]
) -> pd.DataFrame:
    variances, width = np.array(list(found.overall.values())), len(outputs)
    columns = {
        "output": _labels(outputs, np.tile(np.arange(width), len(variances))),
        **_columns(variances, np.broadcast_to(found.prediction, variances.shape), floor),
    }
    index = _labels(names, np.repeat(list(found.overall), width)).rename("feature")
    return _strongest_first(pd.DataFrame(columns).set_axis(index))


def _joint_shares(job: leanon.Job, pairs: Sequence[Pair], grid: Grid) -> dict[Pair, Array]:
    features = job.all_features

    def weights_in_cells(rows: Rows) -> tuple[float, dict[Pair, Array]]:
        # Place 0 is for the rows at no point.
        places = {f: axis.nearest(axis.read(rows.table)) + 1 for f, axis in grid.axes.items()}
        found = {}
        for a, b in pairs:
            height, width = (len(grid.donors[features[k]]) + 1 for k in (a, b))
            cells = places[features[a]] * width + places[features[b]]
            weights = np.bincount(cells, rows.weights, height * width)
            found[a, b] = weights.reshape(height, width)[1:, 1:]
        return float(rows.weights.sum()), found

    total, weights = summed(job, weights_in_cells)
    return {pair: each / total for pair, each in weights.items()}


def _notes_on_scale(model: leanon.ScaledModel, asked: str) -> list[leanon.Note]:
    is_linked = model.task == "classification" and model.trees is None and not model.is_linear
    if not (is_linked and model.scale != asked):
        return []
    finding = (
        "The model shows no margin, so the strengths are in its probabilities. There, features "
        "can seem to interact only because probabilities end at 0 and 1."
    )
    meaning = (
        "Two features can seem to act together only because a probability cannot go below 0% or "
        "above 100%."
    )
    return [leanon.Note(finding, code="no_margin", meaning=meaning)]


def _notes_on_mixes(job: leanon.Job, pairs: Sequence[Pair]) -> list[leanon.Note]:
    """On the leading pairs whose two features mostly go together."""
    named = [[job.all_features[k] for k in pair] for pair in pairs]
    if not (mixes := [mix for pair in named for mix in unseen_mixes(job, pair[:1], pair)]):
        return []
    finding = (
        f"Some strengths rest on mixes of values that do not occur: {described(mixes)}. Such a "
        "pair can seem to interact only because its features go together."
    )
    names = dict.fromkeys(feature.name for mix in mixes for feature in mix[:2])
    meaning = "Some features can seem to act together only because their values go together."
    return [leanon.Note(finding, code="unseen_mixes", features=names, meaning=meaning)]
