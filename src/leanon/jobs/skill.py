"""Scoring a constant guess beside the model."""

import numpy as np

from leanon.jobs.evaluator import Evaluator
from leanon.results.intervals import interval
from leanon.results.skill import Skill
from leanon.scoring.caveats import gain_over_a_constant


def skill_of(evaluator: Evaluator) -> Skill | None:
    """None for a score that a constant does not have, or that calls the model itself."""
    scorer = evaluator.scorer
    if scorer.response is None or not (scorer.metric or scorer.loss):
        return None
    if scorer.name == "recall":  # to flag every row is perfect by it, so it has no bar to clear
        return None
    predictions = evaluator.router.untouched(scorer.response)
    score, row_scores = scorer.with_row_scores(predictions)
    if (found := gain_over_a_constant(scorer, predictions, row_scores, search=True)) is None:
        return None
    (constant, gains), n_rows = found, len(predictions)
    if gains is None:
        return Skill(score, constant, np.nan, np.nan, n_rows)
    units = evaluator.units(scorer.class_weights)
    gain = float(units.mean(gains))
    estimate = units.estimate(gain, units.shares * (gains - gain))
    low, high = interval(np.array(gain), estimate.std_error, estimate.dof, 0.0, 0.95)
    return Skill(score, constant, float(low), float(high), n_rows)
