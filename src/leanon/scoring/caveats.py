"""Notes on scores that mislead."""

import numpy as np

from leanon.arrays import Array
from leanon.errors import InputError
from leanon.scoring.losses import own_class
from leanon.scoring.scorer import Scorer


def no_better_than_a_constant(scorer: Scorer, predictions: Array, parts: Array) -> list[str]:
    """A note if the model beats the best constant by less than two standard errors."""
    assert scorer.response is not None
    truth = scorer.truth
    constants = truth.constant(scorer.response, scorer.loss.quantile if scorer.loss else None)
    try:
        score, constant_parts = scorer.with_parts(constants[:, : predictions.shape[1]], defer=False)
    except InputError:  # as for the deviance from a mean of 0
        return []
    gains = parts - np.asarray(constant_parts)
    gain = truth.mean(gains)
    if not np.isfinite(score) or not gain <= 2 * np.linalg.norm(truth.shares * (gains - gain)):
        return []
    by_labels = scorer.response == "predict" and truth.target.classes
    remedy = " Try scoring='neg_log_loss' or 'roc_auc'." if by_labels else ""
    return [
        f"By {scorer.name}, the baseline is no better than a constant prediction "
        f"({round(score, 12) + 0:.4g}), within noise. The importances then show what the model "
        f"leans on, not what predicts y.{remedy}"
    ]


def driven_by_clipping(scorer: Scorer, untouched: Array, changed: Array) -> list[str]:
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
    return [
        f"The model gives some rows' true class a probability of 0, which log loss clips at "
        f"{eps:.2g}. Those clipped rows drive this result. Try scoring='neg_brier_score'."
    ]
