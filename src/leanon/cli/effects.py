"""`leanon effects`: which way each feature of a file moves the prediction."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from leanon.api.analyze import analyze
from leanon.cli.chosen_features import feature_names
from leanon.cli.chosen_output import check_output, effects_for_output
from leanon.cli.chosen_values import errors_in_file_terms, for_the_model, given_values, with_levels
from leanon.cli.curve_terms import effects_in_file_terms
from leanon.cli.dataset import Roles
from leanon.cli.file_axes import file_axes
from leanon.cli.flags import Many, MethodName, Out, Output, ScaleName, Source, Target, flag
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.reason_tables import for_file
from leanon.cli.reporting import reporting_errors, save_all
from leanon.cli.steps import check_flags, model_and_data, read_files, with_notes
from leanon.errors import InputError, unknown
from leanon.extension.registry import default_registry
from leanon.jobs.method import declared, option_names
from leanon.render.text import as_text
from leanon.render.value_axis import value_text
from leanon.render.view import FrameView
from leanon.results.answer import Answer
from leanon.results.effects import Effects

_OWN_FLAGS = ("scale", "values")
_REST = "a file saved with --out"


def effects(
    source: Source,
    target: Target = None,
    out: Out = None,
    method: MethodName = "partial_dependence",
    scale: ScaleName = None,
    values: Annotated[
        Many,
        flag("--values", "FEATURE=A,B", "Its numbers, dates or levels to show. May be repeated."),
    ] = None,
    output: Output = None,
) -> None:
    """Show which way each feature moves the prediction, and from where on.

    --method ale stays near the rows that exist.
    """
    with reporting_errors(_OWN_FLAGS):
        _check_method(method, {"scale": scale, "values": values})
        settings = {"scale": scale and scale.value}
        kind, keywords = check_flags(source, method, out or (), settings=settings)
        if "values" in keywords:
            raise InputError("Pass --values FEATURE=A,B in place of --option values.")
        dataset = read_files(source, Roles(target, every_row=True))
        prepared, keywords = model_and_data(source, dataset, keywords)
        axes, names = file_axes(dataset, prepared), feature_names(prepared, keywords)
        del dataset  # the file's text is larger than anything that follows

        check_output(output, prepared.labels)
        given = given_values(values or (), names)
        if source.features and (
            others := [name for name in given if name not in keywords["features"]]
        ):
            raise InputError(f"--values names {others[0]!r}. Add that to --features.")
        points, levels = for_the_model(given, names, axes)
        if points and "values" in option_names(kind):
            keywords["values"] = points
        chosen = {name: points[name] for name in given if name not in levels}
        with errors_in_file_terms(chosen, names, axes):
            answer = analyze(prepared.model, prepared.X, method=method, **keywords)
        assert isinstance(answer, Effects)
        renamed = effects_in_file_terms(answer, axes)
        in_file = dict(zip(answer.feature_groups, renamed.feature_groups, strict=True))
        answer = with_levels(renamed, {in_file.get(n, n): each for n, each in levels.items()})
        if output is not None:
            answer = effects_for_output(answer, output, axes.labels.values())
        curves = with_notes(answer, source, prepared.notes, _OWN_FLAGS)
        text = _printed(curves, [in_file.get(name, name) for name in given])
        raise_if_interrupted()

    def answer_for(path: Path) -> Answer:
        if (suffix := path.suffix.lower()) in (".csv", ".parquet"):
            return for_file(curves.to_frame(), suffix, has_values=True)
        return curves

    print(text)
    save_all(out or (), answer_for)


def _check_method(method: str, settings: dict[str, object]) -> None:
    methods = default_registry().methods()
    known = [
        name for name, kind in methods.items() if issubclass(declared(kind, "returns"), Effects)
    ]
    if method not in known:
        raise unknown("--method of effects:", method, known)
    for name, value in settings.items():
        if value and name not in option_names(methods[method]):
            raise InputError(f"The method {method!r} takes no --{name}. Leave that out.")


def _printed(answer: Effects, with_points: Collection[Hashable]) -> str:
    """The summary, the points that were asked for, and the notes."""
    view = answer._view()
    assert isinstance(view, FrameView)
    if not with_points:
        return as_text(view, rest=_REST)
    table = answer.to_frame()
    table = table[table["feature"].isin(list(with_points))].reset_index(drop=True)
    table["value"] = [value_text(value) for value in table["value"].tolist()]
    if len(answer.outputs) == 1:
        table = table.drop(columns="output")
    points = replace(view, title="At the values that you chose:", summary=[], frame=table)
    summary = replace(view, features={}, notes=())
    return "\n\n".join(as_text(each, rest=_REST) for each in (summary, points))
