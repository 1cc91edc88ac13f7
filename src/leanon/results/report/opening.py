"""The sentences that open a report. docs/reports.md has their rules."""

from collections.abc import Hashable, Mapping
from itertools import pairwise

import numpy as np

from leanon.notes import in_a_row
from leanon.render.names import printable, quoted
from leanon.render.report_view import Opening
from leanon.results.effects import Effects
from leanon.results.intervals import holm
from leanon.results.report.measure import Measure
from leanon.results.report.tendency import Tendency
from leanon.results.result import Result
from leanon.results.skill import Skill

_LEADERS = 3
_ON_PREDICTIONS = {
    "class": "It gives no probabilities, so each of its answers counts as 0% or 100%.",
    "risk score": "It gives a risk score, and a higher one means an earlier event.",
    "ranking score": "It gives a ranking score, and a higher one puts a row nearer the top.",
    "normality score": "It gives a normality score, and a lower one means a more unusual row.",
}


def opening(
    measure: Measure,
    skill: Skill | None,
    effects: Effects | None,
    tendencies: Mapping[Hashable, Tendency],
    *,
    is_held_out: bool,
    has_unit: bool,
) -> Opening:
    result = measure.result
    target = quoted(result._context.target) if result._context.target else "the target"
    first = [_on_the_task(result, skill, effects, is_held_out), _on_skill(measure, skill)]
    prediction = printable(result._context.prediction)
    if skill is not None and result._context.offset not in ("", "none"):
        first.append("Unlike the guess, the model is given each row's offset, such as an exposure.")
    if prediction and effects is not None:
        first.append(_ON_PREDICTIONS.get(prediction, ""))
    has_amounts = measure.is_in_target_units or (
        effects and effects.task == "regression" and not prediction
    )
    if has_amounts and not has_unit and result.baseline is not None:
        first.append(f"Amounts are in the units of {target}.")
    leaders, ranking = _leaders(result)
    if (count := len(result.feature_groups)) < (n_all := result._context.n_features):
        ranking = (
            f"Only {count:,} of the {n_all:,} features {'was' if count == 1 else 'were'} examined, "
            f"and it may lean more on the others. Among those examined, {ranking[0].lower()}"
            f"{ranking[1:]}"
        )
    lines = {}
    for name in leaders:
        direction = tendencies[name].sentences if name in tendencies else ""
        lines[name] = f"{direction} {on_importance(measure, name)}".strip()
    closing = f"This describes the model. It does not show what causes {target}."
    return Opening(" ".join(filter(None, first)), ranking, lines, closing)


def on_importance(measure: Measure, name: Hashable) -> str:
    """The fall in score with its interval, or "" for a method whose numbers are something else."""
    if not measure.removal:
        return ""
    series, unit = measure.result._series([name]), measure.unit
    value, low, high = measure.falls(np.concatenate([series.values, series.low, series.high]))
    when = measure.removal[0].upper() + measure.removal[1:]
    if value == 0 and not (low < 0 or high > 0):
        return f"{when}, the {measure.noun} does not change on these rows."
    verb = "rises" if (value > 0) == measure.is_error else "falls"
    text = f"{when}, the {measure.noun} {verb} by {unit.difference(abs(value))}"
    if np.isnan(low):
        return f"{text} on these rows. That figure has no interval."
    if low <= 0 <= high:
        return f"{text} on these rows, which may be chance."
    ends = (unit.difference(end, brief=True) for end in sorted([abs(low), abs(high)]))
    return f"{text} (95% interval {' to '.join(ends)})."


def _on_the_task(
    result: Result, skill: Skill | None, effects: Effects | None, is_held_out: bool
) -> str:
    name = result._context.target
    what = quoted(name) if name else ""
    if effects is not None and effects.task == "classification" and len(effects.outputs) == 1:
        what = f"whether {what or 'the target'} is {quoted(effects.outputs[0])}"
    count = result.n_rows or 0
    n_all = max(count, int(skill.n_rows)) if skill and result.options.get("max_samples") else count
    rows = f"{n_all:,} {'rows that it did not learn from' if is_held_out else 'rows'}"
    if count < n_all:
        rows += f", and its features were ranked on a sample of {count:,}"
    if not what:
        return f"The model was examined on {rows}."
    return f"The model predicts {what}. It was examined on {rows}."


def _on_skill(measure: Measure, skill: Skill | None) -> str:
    if measure.result.baseline is None:
        return "Its accuracy was not measured."
    if skill is None:
        score = measure.unit.amount(measure.score(measure.result.baseline))
        return f"Its {measure.noun} is {score}."
    own, constant = measure.unit.pair(measure.score(skill.score), measure.score(skill.constant))
    text = f"Its {measure.noun} is {own}, against {constant} for the same guess for every row"
    if np.isnan(skill.gain_low):
        return f"{text}. There is no interval for that difference."
    if skill.gain_low > 0:
        return f"{text}, so it is better than guessing."
    if skill.gain_high < 0:
        return f"{text}, so it is worse than guessing."
    return f"{text}. These rows do not show that it is better than guessing."


def _leaders(result: Result) -> tuple[list[Hashable], str]:
    """The leading features that the rows show a gain from, and a sentence on their order."""
    names, (low, high) = list(result.feature_groups), result._interval(0.95)
    is_shown = result._importance > 0
    has_intervals = result._std_error is not None and not np.isnan(low[result._order[0]])
    if has_intervals:
        is_shown &= (low > 0) & (holm(result._p_values()) < 0.05)
    order = [k for k in result._order if is_shown[k]][:_LEADERS]
    leaders = [names[k] for k in order]
    texts = list(map(quoted, leaders))
    if not order:
        return [], "These rows do not clearly show a gain from any feature."
    if not has_intervals:
        return leaders, (
            f"The highest {'figures are' if order[1:] else 'figure is'} for {in_a_row(texts)}. "
            "There are no intervals, so it is unknown how far that could be chance."
        )

    def stands_above(count: int) -> bool:
        """Whether the first so many leaders' intervals lie above those of all other features."""
        return bool(low[order[:count]].min() > np.delete(high, order[:count]).max(initial=-np.inf))

    cuts = [count for count in range(1, len(order) + 1) if stands_above(count)]
    tiers = [texts[start:stop] for start, stop in pairwise([0, *cuts])]
    told = ", then on ".join(
        in_a_row(tier) + (" in no certain order" if tier[1:] else "") for tier in tiers
    )
    if not (rest := in_a_row(texts[max(cuts, default=0) :])):
        return leaders, f"It leans most on {told}."
    if not told:
        return leaders, f"It leans on {rest}, though others may rank as high."
    also = f"It also leans on {rest}, though others may rank as high."
    return leaders, f"It leans most on {told}. {also}"
