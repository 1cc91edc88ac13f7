"""What a report tells of each feature, and of its example rows."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from leanon.data.types import Array
from leanon.render.amounts import Unit
from leanon.render.names import printable, quoted
from leanon.render.report_view import Bars, Example, Figure
from leanon.render.value_axis import value_text
from leanon.render.view import Series
from leanon.results.comparison import Comparison
from leanon.results.contributions import Contributions
from leanon.results.direction import size
from leanon.results.effects import Effects
from leanon.results.interactions import Interactions
from leanon.results.report.measure import Measure
from leanon.results.report.tendency import FEWEST_NAMED_ROWS, Outcome, is_named

_PARTNERS, _SEGMENTS, _REASONS, _OUTPUTS = 3, 10, 6, 4


def figure(effects: Effects, name: Hashable, n_rows: int, plain: Outcome) -> Figure | None:
    """Of the outputs that the feature moves most, and without rare levels."""
    shares, captions = effects.shares[name], []
    sizes = np.array([size(each, shares) for each in effects.effects[name].T.copy()])
    positions = sorted(np.argsort(-sizes, kind="stable")[:_OUTPUTS].tolist())
    if len(positions) < len(sizes):
        captions.append(f"These are the {_OUTPUTS} of {len(sizes):,} outputs that it moves most.")
    curve, outputs = effects._curve(name, positions), [effects.outputs[k] for k in positions]
    kept = np.flatnonzero(is_named(curve.values, shares, n_rows))
    if not len(kept):
        return None
    if len(kept) < len(shares):
        captions.append(f"Levels with under {FEWEST_NAMED_ROWS} rows are not shown.")
    outcome = Outcome.of(effects.task, effects.scale, None if outputs[1:] else outputs[0], plain)
    factor, noun = outcome.unit.factor, outcome.noun
    curve = replace(
        curve,
        values=curve.values.iloc[kept].reset_index(drop=True),
        effect=factor * curve.effect[kept],
        margin=factor * curve.margin[kept],
        shares=shares[kept],
    )
    label, units = f"Change in {noun}", outcome.unit.of_differences
    if not effects.is_centred:
        label = f"Average {noun.removeprefix('the ')} if all rows had this value"
        units = "%" if outcome.unit.is_percent else units
    return Figure(curve, outputs, f"{label}, in {units}" if units else label, " ".join(captions))


def partners(answer: Interactions, plain: Outcome) -> dict[Hashable, Bars]:
    """Each feature's strongest, by their strongest output."""
    found: dict[Hashable, dict[Hashable, float]] = {}
    pairs = answer.pairs[answer.pairs["strength"] > 0]
    for a, b, strength in zip(pairs["feature"], pairs["partner"], pairs["strength"], strict=True):
        for name, partner in ((a, b), (b, a)):
            if len(own := found.setdefault(name, {})) < _PARTNERS:
                own.setdefault(partner, strength)
    outcome = Outcome.of(answer.task, answer.scale, None, plain)
    caption = f"How far the pair typically moves {outcome.noun} beyond the two single effects."
    if answer.scale == "margin":
        caption += " The margin is what the model adds up, such as log-odds."
    title = _titled("strength", outcome.unit)
    return {
        name: Bars(
            "partner",
            list(map(printable, own)),
            _series(title, outcome.unit.factor * np.array(list(own.values()))),
            caption,
        )
        for name, own in found.items()
    }


def segments(answer: Comparison, names: list[Hashable], unit: Unit) -> dict[Hashable, Bars]:
    """Each feature's figure in each segment, or in those where it is highest and lowest."""
    shown = [
        (f"{label} ({result.n_rows or 0:,} rows)", Measure.of(result, unit))
        for label, result in zip(answer._labels, answer.results.values(), strict=True)
        if (result.n_rows or 0) >= FEWEST_NAMED_ROWS
    ]
    if not shown:
        return {}
    columns = [measure.series(measure.result._series(names)) for _, measure in shown]
    figures = np.array([[each.values, each.low, each.high] for each in columns])
    caption = "Where two intervals overlap, the difference may be chance."
    if len(shown) < len(answer.results):
        caption += f" Segments with under {FEWEST_NAMED_ROWS} rows are not shown."
    if len(shown) > _SEGMENTS:
        caption += f" These are the highest and the lowest of {len(shown):,} segments."
    found = {}
    for k, name in enumerate(names):
        rows = np.arange(len(shown))
        if len(rows) > _SEGMENTS:
            order = np.argsort(-figures[:, 0, k], kind="stable")
            rows = np.append(order[: _SEGMENTS // 2], order[-_SEGMENTS // 2 :])
        series = _series(columns[0].unit, *figures[rows, :, k].T)
        found[name] = Bars("segment", [shown[row][0] for row in rows], series, caption)
    return found


def examples(answer: Contributions, plain: Outcome) -> Iterator[Example]:
    """With several outputs, a row's reasons are for its highest."""
    names = list(answer.feature_groups)
    for row, label in enumerate(answer.rows.index):
        output = int(answer.predictions[row].argmax())
        outcome = Outcome.of(answer.task, answer.scale, answer.outputs[output], plain)
        own, base = answer.predictions[row, output], answer.base_values[output]
        values = answer.values[row, :, output]
        order = [k for k in np.argsort(-np.abs(values), kind="stable")[:_REASONS] if values[k]]
        cells = [answer._own_values(names[k], np.array([row])).tolist()[0] for k in order]
        labels = [
            f"{printable(names[k])}: {value_text(cell)}"
            for k, cell in zip(order, cells, strict=True)
        ]
        steps = values[order]
        margins = np.full(len(order), np.nan)
        if answer.errors is not None:
            margins = 2 * answer.errors[row, order, output]
        rest = own - base - steps.sum()
        if abs(rest) > 1e-6 * np.abs(steps).max(initial=0):
            labels.append("all other features")
            steps, margins = np.append(steps, rest), np.append(margins, np.nan)
        figures = outcome.unit.factor * np.array([steps, steps - margins, steps + margins])
        texts = outcome.unit.pair(own, base)
        sentence = f"For this row, {outcome.noun} is {texts[0]}. The average is {texts[1]}."
        reasons = Bars("reason", labels, _series(_titled("adds", outcome.unit), *figures))
        name = label if isinstance(label, int | np.integer) else quoted(label)
        yield Example(f"Row {name}", sentence, reasons)


def _titled(word: str, unit: Unit) -> str:
    return f"{word}, in {unit.of_differences}" if unit.of_differences else word


def _series(title: str, values: Array, *ends: Array) -> Series:
    low, high = ends or np.full((2, len(values)), np.nan)
    return Series(title, title, title, values, low, high)
