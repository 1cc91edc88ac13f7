"""`leanon explain`: the report on held-out rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from leanon.api.analyze import analyze
from leanon.api.explain import explain as explain_model
from leanon.api.importance_by import importance_by
from leanon.cli.chosen_features import feature_names
from leanon.cli.chosen_values import for_the_model
from leanon.cli.dataset import Roles
from leanon.cli.file_axes import FileAxes, file_axes
from leanon.cli.file_terms import file_terms
from leanon.cli.flags import Clusters, MethodName, Out, Scoring, Source, Target, Within, flag
from leanon.cli.help_panels import Panel
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.prepared import ModelAndData
from leanon.cli.report_terms import Translation
from leanon.cli.reporting import reporting_errors, save_all
from leanon.cli.scores import check_score, is_ndcg, usual_score, with_positive_class
from leanon.cli.segments import Cuts, segment_keywords
from leanon.cli.steps import (
    check_flags,
    check_gives_importances,
    check_no_such_option,
    model_and_data,
    read_files,
    takes_every_row,
    with_notes,
)
from leanon.errors import InputError
from leanon.extension.registry import default_registry
from leanon.jobs.added_answers import Unasked, checked_budget, checked_examples
from leanon.jobs.arguments import checked_method
from leanon.jobs.background import FEWEST_AS_OWN_BACKGROUND
from leanon.jobs.method import Method, declared, option_names
from leanon.render.text import as_text
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.results.interactions import Interactions
from leanon.results.result import Result

_OWN_FLAGS = ("clusters", "bands", "period", "donors", "budget")


class Donors(StrEnum):
    all = "all"
    segment = "segment"


def explain(
    source: Source,
    target: Target = None,
    out: Out = None,
    method: MethodName = "permutation",
    scoring: Scoring = None,
    within: Within = None,
    effects: Annotated[
        bool,
        flag("--effects", None, "Add each feature's direction to a saved table.", Panel.output),
    ] = False,
    clusters: Clusters = None,
    by: Annotated[
        str | None,
        flag(
            "--by",
            "COLUMN",
            "Give each segment's importances. The target gives each class's.",
            Panel.segments,
        ),
    ] = None,
    bands: Annotated[
        str | None,
        flag("--bands", "N|A,B", "Cut --by into N bands, or at these values.", Panel.segments),
    ] = None,
    period: Annotated[
        str | None,
        flag("--period", "Y|Q|M|W|D", "Cut the dates in --by into periods.", Panel.segments),
    ] = None,
    donors: Annotated[
        Donors | None,
        flag(
            "--donors",
            None,
            "Whose values a segment's rows take in a shuffle. By default all.",
            Panel.segments,
        ),
    ] = None,
    unit: Annotated[
        str | None, flag("--unit", "TEXT", "The target's unit, such as $ or days.", Panel.output)
    ] = None,
    examples: Annotated[
        int | None,
        flag("--examples", "N", "Put so many rows on the page, with their reasons.", Panel.output),
    ] = None,
    section: Annotated[
        list[str] | None,
        flag("--section", "METHOD", "Add its answer to the page. May be repeated.", Panel.output),
    ] = None,
    budget: Annotated[
        float | None,
        flag("--budget", "N", "The most rows to predict for curves, partners and examples."),
    ] = None,
) -> None:
    """Show what a model leans on: one fitted to DATA, or a saved one."""
    with reporting_errors():
        kind, keywords = check_flags(source, method, out or ())
    own_flags = [name for name in _OWN_FLAGS if name not in option_names(kind)]
    with reporting_errors(own_flags):
        for_segments = {"bands": bands, "period": period, "donors": donors}
        check_no_such_option(kind, {"clusters": clusters, "by": by, **for_segments})
        _check_by(by, for_segments, kind, keywords, effects=effects)
        cuts = Cuts(bands, period)
        returns = declared(kind, "returns")
        if effects and (not issubclass(returns, Result) or "effects" in option_names(kind)):
            raise InputError(
                f"--effects does not go with --method {method}. Leave it out, and run "
                "`leanon effects` for the curves."
            )
        given = {"unit": unit, "examples": examples, "sections": section, "budget": budget}
        of_report = _checked_for_report(kind, given)
        check_score(scoring, default_registry(), has_within=within is not None)
        every_row = takes_every_row(source, target, kind)
        roles = Roles(target, within=within, by=by, clusters=clusters, every_row=every_row)
        dataset = read_files(source, roles)
        prepared, keywords = model_and_data(source, dataset, keywords, ranks=is_ndcg(scoring))
        has_rows = examples or section or issubclass(returns, Contributions)
        has_axes = issubclass(returns, Result | Effects | Interactions)
        translate = Translation(
            file_axes(dataset, prepared) if has_axes else None,
            file_terms(dataset, prepared) if has_rows else None,
            prepared.X.index,
        )
        by_segment = None
        if (column := dataset.by) is not None:
            by_segment = segment_keywords(dataset, prepared.places, cuts)
            by_segment["donors"] = (donors or Donors.all).value
        target = dataset.target
        del dataset  # the file's text is larger than anything that follows

        scorer, on_score = with_positive_class(
            scoring or usual_score(prepared, kind), prepared.classes
        )
        arguments = _arguments(prepared, target, kind) | keywords
        arguments["scoring"] = scorer

        def finished(answer: Any) -> Any:
            return with_notes(translate(answer), source, [*prepared.notes, *on_score], own_flags)

        def report(**parts: Any) -> Any:
            assert translate.axes is not None
            curves = _curves(prepared, keywords, translate.axes, kind, is_asked=effects)
            return finished(explain_model(**arguments, **of_report, **curves, **parts))

        if by_segment is not None:
            segments = importance_by(**arguments, **by_segment)
            segments = replace(segments, _title=f"Importance by segment of {column!r}")
            answer = page = finished(segments)
            if any(map(_is_page, out or ())):
                page = report(by=with_notes(segments, source, [], own_flags))
        else:
            answer = page = (
                report() if issubclass(returns, Result) else finished(analyze(**arguments))
            )
        raise_if_interrupted()
    print(as_text(answer._table(), rest="a file saved with --out"))
    save_all(out or (), lambda path: page if _is_page(path) else answer)


def _is_page(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _checked_for_report(method: type[Method], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the report's keywords that were given. Bad ones are refused before any fit."""
    given = {name: value for name, value in flags.items() if value is not None}
    check_no_such_option(method, given)
    for name in given:
        check_gives_importances(method, f"--{name}".replace("sections", "section"))
    checked_examples(given.get("examples"))
    checked_budget(given.get("budget"))
    for name in given.get("sections", ()):
        checked_method(name, {}, default_registry())
    return given


def _check_by(
    by: str | None,
    flags: Mapping[str, object],
    method: type[Method],
    options: Collection[str],
    *,
    effects: bool,
) -> None:
    """`flags` are those that describe the segments."""
    for name, value in flags.items():
        if by is None and value is not None:
            raise InputError(f"--{name} describes segments, so it needs --by COLUMN.")
        if by is not None and name in options:
            raise InputError(f"--option {name} does not go with --by. Leave one of them out.")
    if by is not None:
        check_gives_importances(method, "--by")
        if effects:
            raise InputError("--effects does not go with --by. Leave one of them out.")


def _arguments(prepared: ModelAndData, target: str | None, method: type[Method]) -> dict[str, Any]:
    """Those that `explain`, `importance_by` and `analyze` share."""
    if "background" in method.needs and len(prepared.X) < FEWEST_AS_OWN_BACKGROUND:
        raise InputError(
            f"The {len(prepared.X)} held-out rows are too few to be their own background. Pass "
            "more, or use `leanon reasons` with --background FILE."
        )
    y = prepared.y
    return {
        "model": prepared.model,
        "X": prepared.X,
        "y": y if y is None else pd.Series(y, prepared.X.index, y.dtype, name=target),
        "method": method.name,
        "train": prepared.train,
        "within": prepared.within,
        "train_within": prepared.train_within,
    }


def _curves(
    prepared: ModelAndData,
    keywords: dict[str, Any],
    axes: FileAxes,
    method: type[Method],
    *,
    is_asked: bool,
) -> dict[str, Any]:
    """The keyword `effects`, with a point for each level that the model takes as a number."""
    registry = default_registry()
    is_lacking = "partial_dependence" not in registry.methods() and not is_asked
    if is_lacking or "effects" in option_names(method):
        return {}
    points, _ = for_the_model({}, feature_names(prepared, keywords), axes)
    kind: Any = registry.method("partial_dependence")
    curves = kind(values=points or None)
    return {"effects": curves if is_asked else Unasked(curves)}
