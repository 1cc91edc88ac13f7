"""Notes on scores that mislead."""

import numpy as np

from leanon.arrays import Array
from leanon.scoring.losses import own_class
from leanon.scoring.scorer import Scorer


def no_better_than_a_constant(scorer: Scorer, predictions: Array) -> list[str]:
    """A note if the model beats the best constant by less than two standard errors."""
    assert scorer.loss is not None
    target, shares, rows = scorer.target, scorer.shares, np.arange(len(predictions))
    if target.classes:
        columns = (scorer.truth + target.starts[:-1]).T
        constant = sum(np.bincount(each, shares, target.starts[-1]) for each in columns)
        if scorer.response == "predict":
            constant = target.most_probable(np.asarray(constant))
    else:
        constant = shares @ scorer.truth
    constants = np.tile(constant, (len(rows), 1))
    gains = scorer.losses(constants, rows) - scorer.losses(predictions, rows)
    gain = shares @ gains
    if gain > 2 * np.linalg.norm(shares * (gains - gain)):
        return []
    remedy = " Try scoring='neg_log_loss' or 'roc_auc'." if scorer.loss.best else ""
    return [
        f"By {scorer.name}, the baseline is no better than a constant prediction "
        f"({scorer.of_predictions(constants):.4g}), within noise. The importances then show what "
        f"the model leans on, not what predicts y.{remedy}"
    ]


def driven_by_clipping(scorer: Scorer, untouched: Array, shuffled: Array) -> list[str]:
    """A note if clipped probabilities make up much of the log loss, or of a shuffle's rise."""
    rows, eps = np.arange(len(untouched)), np.finfo(untouched.dtype).eps
    before, after = (
        (own_class(each, scorer.truth, scorer.target) <= eps).any(axis=1)
        for each in (untouched, shuffled)
    )
    losses = scorer.losses(untouched, rows) * scorer.shares
    rises = np.abs(scorer.losses(shuffled, rows) * scorer.shares - losses)
    if (
        losses[before].sum() <= 0.1 * losses.sum()
        and rises[before | after].sum() <= rises.sum() / 4
    ):
        return []
    return [
        f"The model gives some rows' true class a probability of 0, which log loss clips at "
        f"{eps:.2g}. Those clipped rows drive this result. Try scoring='neg_brier_score'."
    ]
