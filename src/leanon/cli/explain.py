"""`leanon explain`: the report on held-out rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import typer

from leanon.api.analyze import analyze
from leanon.api.explain import explain as explain_model
from leanon.api.importance_by import importance_by
from leanon.cli.advice import note_for_command
from leanon.cli.chosen_features import feature_names
from leanon.cli.chosen_values import for_the_model
from leanon.cli.curve_terms import effects_in_file_terms, interactions_in_file_terms
from leanon.cli.dataset import Roles
from leanon.cli.file_axes import FileAxes, file_axes
from leanon.cli.file_terms import file_terms, in_file_terms
from leanon.cli.flags import Clusters, MethodName, Out, Scoring, Source, Target, Within, flag
from leanon.cli.help_panels import Panel
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.prepared import ModelAndData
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
from leanon.jobs.background import FEWEST_AS_OWN_BACKGROUND
from leanon.jobs.method import Method, declared, option_names
from leanon.notes import Note, Remedy, as_note
from leanon.render.text import as_text
from leanon.results.contributions import Contributions
from leanon.results.effects import Effects
from leanon.results.explanation import Explanation
from leanon.results.interactions import Interactions
from leanon.results.result import Result

_OWN_FLAGS = ("clusters", "bands", "period", "donors")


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
        bool, typer.Option("--effects", help="Also show which way each feature acts.")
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
        check_score(scoring, default_registry(), has_within=within is not None)
        every_row = takes_every_row(source, target, kind)
        roles = Roles(target, within=within, by=by, clusters=clusters, every_row=every_row)
        dataset = read_files(source, roles)
        prepared, keywords = model_and_data(source, dataset, keywords, ranks=is_ndcg(scoring))
        terms = file_terms(dataset, prepared) if issubclass(returns, Contributions) else None
        has_axes = effects or issubclass(returns, Effects | Interactions)
        axes = file_axes(dataset, prepared) if has_axes else None
        if (column := dataset.by) is not None:
            keywords |= segment_keywords(dataset, prepared.places, cuts)
            keywords["donors"] = (donors or Donors.all).value
        del dataset  # the file's text is larger than anything that follows

        if effects and axes is not None:
            points, _ = for_the_model({}, feature_names(prepared, keywords), axes)
            curves: Any = default_registry().method("partial_dependence")
            keywords["effects"] = curves(values=points or None)
        scorer, on_score = with_positive_class(
            scoring or usual_score(prepared, kind), prepared.classes
        )
        report = _answer(prepared, kind, keywords | {"scoring": scorer}, column)
        if terms is not None:
            report = in_file_terms(report, terms)
        if axes is not None:
            report = _with_file_axes(report, axes)
        report = with_notes(report, source, [*prepared.notes, *on_score], own_flags)
        raise_if_interrupted()
    print(as_text(report._view(), rest="a file saved with --out"))
    save_all(out or (), lambda _: report)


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


def _answer(
    prepared: ModelAndData, method: type[Method], keywords: dict[str, Any], by: str | None
) -> Any:
    """The report of `leanon.explain` for a method that gives importances, else its own answer."""
    if "background" in method.needs and len(prepared.X) < FEWEST_AS_OWN_BACKGROUND:
        raise InputError(
            f"The {len(prepared.X)} held-out rows are too few to be their own background. Pass "
            "more, or use `leanon reasons` with --background FILE."
        )
    arguments = (prepared.model, prepared.X, prepared.y)
    shared = {"method": method.name, "train": prepared.train, "within": prepared.within, **keywords}
    shared["train_within"] = prepared.train_within
    if by is not None:
        return replace(
            importance_by(*arguments, **shared), _title=f"Importance by segment of {by!r}"
        )
    if issubclass(declared(method, "returns"), Result):
        return explain_model(*arguments, **shared)
    return analyze(*arguments, **shared)


def _with_file_axes(report: Explanation | Effects | Interactions, axes: FileAxes) -> Any:
    if isinstance(report, Effects):
        return effects_in_file_terms(report, axes)
    if isinstance(report, Interactions):
        return interactions_in_file_terms(report, axes)
    assert report.effects is not None
    curves = effects_in_file_terms(report.effects, axes, renames=False)
    reworded = {note: _for_effects(as_note(note)) for note in curves.notes}
    notes = {note: note for note in report.notes} | reworded
    curves = replace(curves, notes=tuple(map(note_for_command, reworded.values())))
    return replace(report, effects=curves, notes=tuple(notes.values()))


def _for_effects(note: Note) -> Note:
    """Here --method chooses the importance, so a method of the curves needs their subcommand."""
    if note.remedy is None:
        return note
    parts: list[Any] = []
    for part in note.remedy.parts:
        parts.append(part)
        if not isinstance(part, str) and part[0] == "method":
            parts.append(" to `leanon effects`")
    remedy = Remedy(*parts, needs_python=note.remedy.needs_python)
    return Note(note.finding, remedy, code=note.code, features=note.features)
