"""Notes on scores that mislead."""

from dataclasses import replace

import numpy as np

from leanon.data.types import Array
from leanon.errors import InputError, LeanonError
from leanon.notes import Note, Remedy
from leanon.scoring.losses import own_class
from leanon.scoring.scored_tables import ScoredPredictions, ScoredTables
from leanon.scoring.scorer import Scorer

_CHANCE_PAIRINGS, _FEWEST_ROWS = 5, 30
# A mean is called shifted if it is this many standard errors off, and also by a size that matters.
_SURE_SHIFT, _LARGE_SHIFT_IN_DEVIATIONS, _LARGE_RATIO, _LARGE_RATIO_OF_CLASSES = 4, 0.25, 1.25, 1.5
_MOST_GUESSES = 20
_LARGE_PART_OF_TIES = 0.02
_WHAT_IS_SHOWN = "The importances then show what the model leans on, not what predicts y."
# The metrics that the mean of y minimises. A model may rightly miss the mean under any other.
_MEAN_METRICS = frozenset(
    {"mean_squared_error", "root_mean_squared_error", "r2_score"}
    | {"mean_poisson_deviance", "mean_gamma_deviance", "mean_tweedie_deviance", "d2_tweedie_score"}
)
_CHECKS = (
    "Check that y is coded and scaled as at training, and that X has the same columns, units and "
    "order of rows."
)
_DIRECTION = Remedy(
    "Check the direction: ",
    ("scoring", "concordance@risk"),
    " is for a model that predicts a risk, and ",
    ("scoring", "concordance@time"),
    " for a time. Check too that y marks an event by 1.",
)


def notes_on_predictions(scorer: Scorer, predictions: Array) -> list[Note]:
    """All that y and the untouched predictions alone can show."""
    scored = ScoredPredictions(scorer, predictions[None])
    if scored.row_scores is None:
        notes = _below_a_constant(scorer, scored) or against_chance(scorer, scored)
    else:
        notes = _against_a_constant(scorer, predictions, scored.row_scores[0])
    if scorer.metric == "ndcg":
        return notes + _broken_ties(scorer, predictions)
    if not scorer.metric or scorer.metric == "concordance":
        return notes
    if not scorer.target.classes:
        return notes + (_margins(scorer, predictions) or _shifted_mean(scorer, predictions))
    if scorer.response == "predict_proba" and scorer.loss and not scorer.is_fitted_with_weights:
        return notes + _shifted_frequency(scorer, predictions)
    return notes


def against_chance(scorer: Scorer, scored: ScoredTables) -> list[Note]:
    """For a score without influence values: a note unless it beats X and y paired at random."""
    rng, baseline = np.random.default_rng(0), float(scored.scores[0])
    orders = (rng.permutation(len(scorer.shares)) for _ in range(_CHANCE_PAIRINGS))
    try:
        scores = np.array([scored.by_chance(order) for order in orders])
    except LeanonError:
        return []
    chance, noise = float(scores.mean()), 2 * float(scores.std(ddof=1))
    ignores_pairing = np.allclose(scores, baseline, rtol=1e-9, atol=0)
    if ignores_pairing or baseline > chance + noise:
        return []
    return [_comparison(scorer, "chance", chance, baseline - chance, noise)]


def gain_over_a_constant(
    scorer: Scorer, predictions: Array, row_scores: Array | None, *, search: bool = False
) -> tuple[float, Array | None] | None:
    """The best constant's score and each row's gain over it, as far as they are defined.

    Without `search` that is the mean, a quantile or the commonest class, whatever the score.
    """
    if scorer.ndcg_convention.ties != "average":  # a constant would score by the rule for ties
        scorer = scorer.with_ties_averaged()
        row_scores = scorer.with_row_scores(predictions)[1]
    constants = _best_constant(scorer)[:, : predictions.shape[1]]
    try:
        if search:
            constants = _searched_constant(scorer, constants)
        score, of_constant = scorer.with_row_scores(constants, defer=False)
    except InputError:  # as for the deviance from a mean of 0
        return None
    if not np.isfinite(score):
        return None
    return score, None if row_scores is None or of_constant is None else row_scores - of_constant


def _against_a_constant(scorer: Scorer, predictions: Array, row_scores: Array) -> list[Note]:
    """A note unless the model beats the best constant by two standard errors."""
    score, gains = gain_over_a_constant(scorer, predictions, row_scores) or (np.nan, None)
    if gains is None:
        return []
    gain = float(scorer.truth.mean(gains))
    noise = 2 * float(np.linalg.norm(scorer.truth.shares * (gains - gain)))
    if not gain <= noise:
        return []
    return [_comparison(scorer, "a constant prediction", score, gain, noise)]


def _below_a_constant(scorer: Scorer, scored: ScoredTables) -> list[Note]:
    """For a regression metric without influence values, such as the median error."""
    if scorer.target.classes or not scorer.metric:
        return []
    try:
        score = scorer.of_predictions(_best_constant(scorer))
    except InputError:
        return []
    gain = float(scored.scores[0]) - score
    return [_comparison(scorer, "a constant prediction", score, gain, 0.0)] if gain < 0 else []


def _best_constant(scorer: Scorer) -> Array:
    assert scorer.response is not None
    truth = scorer.truth
    if scorer.class_weights is not None:
        shares = truth.shares * scorer.class_weights
        truth = replace(truth, shares=shares / shares.sum())
    return truth.constant(scorer.response, scorer.loss.quantile if scorer.loss else None)


def _searched_constant(scorer: Scorer, usual: Array) -> Array:
    """For the scores whose best constant is another than `usual`."""
    truth = scorer.truth
    if scorer.response != "predict" or usual.shape[1] != 1:
        return usual

    def score(value: float) -> float:
        found = scorer.with_row_scores(np.full_like(usual, value), defer=False)[0]
        return found if np.isfinite(found) else -np.inf

    if truth.target.classes:  # F1 gains from guessing the rarer class
        codes = range(truth.n_classes if truth.n_classes <= _MOST_GUESSES else 0)
        return np.full_like(usual, max([usual[0, 0], *codes], key=score))
    if not any(word in scorer.name for word in ("percentage", "log_error", "median", "max_error")):
        return usual
    grid = np.unique(np.quantile(truth.values, np.linspace(0, 1, _MOST_GUESSES + 1)))
    best = usual[0, 0]
    for _ in range(3):
        place = int(np.argmax([score(value) for value in grid]))
        best = max(best, grid[place], key=score)
        grid = np.linspace(grid[max(place - 1, 0)], grid[min(place + 1, len(grid) - 1)], 11)
    return np.full_like(usual, best)


def _comparison(scorer: Scorer, reference: str, score: float, gain: float, noise: float) -> Note:
    finding = (
        f"By {scorer.name}, the baseline is no better than {reference} ({round(score, 12) + 0:.4g})"
    )
    rounding, remedy = 1e-12 * abs(score), None
    if scorer.response == "predict" and scorer.target.classes:
        remedy = Remedy("Try ", ("scoring", "neg_log_loss"), " or ", ("scoring", "roc_auc"), ".")
    if gain < -noise - rounding:
        finding, remedy = f"{finding}. It is clearly worse than {reference}.", Remedy(_CHECKS)
        if scorer.metric == "concordance":
            remedy = _DIRECTION
    elif gain < -rounding:
        finding += ", and on these rows it is worse."
    else:
        finding += ", within noise."
    return Note(f"{finding} {_WHAT_IS_SHOWN}", remedy, code="weak_baseline")


def _broken_ties(scorer: Scorer, predictions: Array) -> list[Note]:
    """A note if the library's rule for ties moves NDCG, as when the rows are sorted by y."""
    if scorer.ndcg_convention.ties == "average":
        return []
    own, averaged = (s.of_predictions(predictions) for s in (scorer, scorer.with_ties_averaged()))
    if abs(own - averaged) <= _LARGE_PART_OF_TIES:
        return []
    finding = (
        f"Many rows tie in their query, and the library's rule for ties makes {scorer.name} "
        f"{own:.4g}, where shared places would give {averaged:.4g}. The importances depend on that "
        "rule too."
    )
    remedy = Remedy("With ", ("scoring", "ndcg"), ", tied rows share their places.")
    return [Note(finding, remedy, code="ndcg_ties")]


def _margins(scorer: Scorer, predictions: Array) -> list[Note]:
    y = scorer.truth.values
    is_far_outside = np.abs(predictions - 0.5) > 0.75
    if not ((y == 0) | (y == 1)).all() or y.min() == y.max() or is_far_outside.mean() < 0.1:
        return []
    note = Note(
        f"y holds 0 and 1, but the predictions run from {predictions.min():.3g} to "
        f"{predictions.max():.3g}. They may be raw margins, as from a model with a custom "
        "objective.",
        Remedy("Then pass a function that turns them into probabilities.", needs_python=True),
        code="raw_margins",
    )
    return [note]


def _shifted_mean(scorer: Scorer, predictions: Array) -> list[Note]:
    truth = scorer.truth
    if predictions.shape != truth.values.shape or scorer.metric not in _MEAN_METRICS:
        return []
    for predicted, y in zip(predictions.T.astype(float), truth.values.T, strict=True):
        ours, theirs = float(truth.mean(predicted)), float(truth.mean(y))
        deviation = float(np.sqrt(truth.mean(np.square(y - theirs))))
        is_large = abs(ours - theirs) > _LARGE_SHIFT_IN_DEVIATIONS * deviation
        # Counts and amounts vary so much that only the ratio shows a shift.
        is_large |= bool(y.min() >= 0 and _differ_by(ours, theirs, _LARGE_RATIO))
        if is_large and _is_surely_not_zero(scorer, predicted - y):
            finding = (
                f"The mean prediction is {ours:.4g}, but the mean of y is {theirs:.4g}. A shuffle "
                "can then lower the error by moving the mean. The model may have been fitted with "
                "an offset such as exposure, with weights, or on a transformed y."
            )
            advice = "If so, pass a function of X that gives predictions on the scale of y."
            return [Note(finding, Remedy(advice, needs_python=True), code="shifted_mean")]
    return []


def _shifted_frequency(scorer: Scorer, probabilities: Array) -> list[Note]:
    truth = scorer.truth
    if len(truth.target.classes) > 1 or scorer.class_weights is not None:
        return []
    labels = truth.target.classes[0].tolist()
    frequencies = np.bincount(truth.labels, truth.shares, len(labels))
    means = truth.mean(probabilities)
    for k in np.argsort(frequencies, kind="stable"):
        if not _differ_by(means[k], frequencies[k], _LARGE_RATIO_OF_CLASSES) or not frequencies[k]:
            continue
        if _is_surely_not_zero(scorer, probabilities[:, k] - (truth.labels == k)):
            finding = (
                f"The class {labels[k]!r} has a mean probability of {means[k]:.3g}, but a "
                f"frequency of {frequencies[k]:.3g}. A shuffle can then lower the loss by moving "
                "the mean. The model may have been fitted with class weights, on resampled rows or "
                "with an offset."
            )
            weighted = ("scoring", "neg_class_weighted_log_loss")
            remedy = Remedy("Try ", weighted, " or ", ("scoring", "roc_auc"), ".")
            return [Note(finding, remedy, code="shifted_mean")]
    return []


def _differ_by(one: float, other: float, ratio: float) -> bool:
    return bool(max(one, other) > ratio * min(one, other))


def _is_surely_not_zero(scorer: Scorer, residuals: Array) -> bool:
    mean = float(scorer.truth.mean(residuals))
    error = float(np.linalg.norm(scorer.shares * (residuals - mean)))
    return len(residuals) >= _FEWEST_ROWS and abs(mean) > _SURE_SHIFT * error


def driven_by_clipping(scorer: Scorer, untouched: Array, changed: Array) -> list[Note]:
    """A note if clipped probabilities make up much of the log loss, or of its rise."""
    rows, eps = np.arange(len(untouched)), np.finfo(untouched.dtype).eps
    before, after = (
        (own_class(each, scorer.truth.values, scorer.target) <= eps).any(axis=1)
        for each in (untouched, changed)
    )
    losses = scorer.losses(untouched, rows) * scorer.shares
    rises = np.abs(scorer.losses(changed, rows) * scorer.shares - losses)
    if (
        losses[before].sum() <= 0.1 * losses.sum()
        and rises[before | after].sum() <= rises.sum() / 4
    ):
        return []
    note = Note(
        f"The model gives some rows' true class a probability of 0, which log loss clips at "
        f"{eps:.2g}. Those clipped rows drive this result.",
        Remedy("Try ", ("scoring", "neg_brier_score"), "."),
        code="clipped",
    )
    return [note]
