"""`leanon compare`: whether two models, two tables or two saved results differ."""

from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from leanon.api.analyze import analyze
from leanon.api.compare import compare as compare_results
from leanon.api.importance_by import importance_by
from leanon.api.read_json import read_json
from leanon.cli.dataset import Dataset, Roles
from leanon.cli.destinations import check_destinations
from leanon.cli.difference_tables import printed
from leanon.cli.flags import MODEL, Clusters, MethodName, Out, Scoring, Source, Target, Within, flag
from leanon.cli.interrupts import raise_if_interrupted
from leanon.cli.prepared import ModelAndData
from leanon.cli.reading import check_file
from leanon.cli.reason_tables import for_file
from leanon.cli.reporting import reporting_errors, save_all
from leanon.cli.scores import check_score, is_ndcg, usual_score, with_positive_class
from leanon.cli.steps import (
    check_flags,
    check_gives_importances,
    check_no_such_option,
    model_and_data,
    read_files,
    takes_every_row,
    with_notes,
)
from leanon.errors import InputError, unknown
from leanon.extension.registry import default_registry
from leanon.results.answer import Answer
from leanon.results.comparison import Comparison
from leanon.results.explanation import Explanation
from leanon.results.result import Result
from leanon.runtime.files import checked_path

_OWN_FLAGS = ("clusters", "against")
_FORMS = (
    "Pass one table and --model twice, two tables and at most one --model, or two saved results "
    "as .json files."
)


def compare(
    source: Source,
    second: Annotated[
        Path | None,
        typer.Argument(
            metavar="SECOND", parser=checked_path, help="A second table, or saved result."
        ),
    ] = None,
    target: Target = None,
    model: Annotated[list[Path] | None, MODEL] = None,
    out: Out = None,
    method: MethodName = "permutation",
    scoring: Scoring = None,
    within: Within = None,
    clusters: Clusters = None,
    against: Annotated[
        str | None, flag("--against", "TITLE", "Compare each other result with this one alone.")
    ] = None,
) -> None:
    """Tell whether importances differ by more than chance.

    It compares two models on DATA (pass --model twice), one model on DATA and SECOND, or two
    results saved as .json. One .json file of `leanon explain --by` gives the differences between
    its segments. With --out, .csv and .parquet get the differences.
    """
    paths, models = out or [], model or []
    files = [source.data] if second is None else [source.data, second]
    with reporting_errors(_OWN_FLAGS):
        if any(path.suffix.lower() == ".json" for path in files):
            given = {"target": target, "model": model, "scoring": scoring, "within": within}
            given |= {"clusters": clusters, "method": None if method == "permutation" else method}
            _refuse_with_saved_results(source, [name for name in given if given[name]])
            answer = _saved_results(files, paths)
        else:
            if not (len(models) == 2 if second is None else len(models) < 2):
                raise InputError(f"There must be two things to compare. {_FORMS}")
            sources = [replace(source, model=path) for path in models] or [source]
            for each in sources:
                kind, keywords = check_flags(each, method, paths, second=second)
            check_gives_importances(kind, "`leanon compare`")
            check_no_such_option(kind, {"clusters": clusters})
            check_score(scoring, default_registry(), has_within=within is not None)
            roles = Roles(target, within=within, clusters=clusters, second=second)
            roles = replace(roles, every_row=takes_every_row(sources[0], target, kind))
            keywords |= {"method": method, "scoring": scoring}
            if second is None:
                answer = _two_models(sources, _titles(models), roles, keywords)
            else:
                if taken := keywords.keys() & {"by", "donors", "bands", "period"}:
                    raise InputError(f"--option {min(taken)} does not go with two tables.")
                answer = _two_tables(sources[0], _titles(files), roles, keywords)
        answer = with_notes(answer, source, [], _OWN_FLAGS)
        table = answer.differences(against=_title(answer, against))
        text = printed(answer, table)
        raise_if_interrupted()

    def answer_for(path: Path) -> Answer:
        suffix = path.suffix.lower()
        if suffix in (".csv", ".parquet"):
            return for_file(table, suffix, has_values=False)
        return answer

    print(text)
    save_all(paths, answer_for)


def _two_models(
    sources: Sequence[Source], titles: Sequence[str], roles: Roles, keywords: dict[str, Any]
) -> Comparison:
    dataset, results = read_files(sources[0], roles), {}
    for title, source in zip(titles, sources, strict=True):
        prepared, arguments = _arguments(source, dataset, keywords)
        result = analyze(prepared.model, prepared.X, prepared.y, **arguments)
        assert isinstance(result, Result)
        results[title] = replace(result, notes=(*prepared.notes, *result.notes))
    return compare_results(**results)


def _two_tables(
    source: Source, titles: Sequence[str], roles: Roles, keywords: dict[str, Any]
) -> Comparison:
    """As two segments, so that both are read alike and have the same features."""
    prepared, arguments = _arguments(source, read_files(source, roles), keywords)
    is_second = prepared.places.get_level_values("file") != str(source.data)
    by = pd.Categorical.from_codes(is_second.astype(int), titles)
    found = importance_by(
        prepared.model, prepared.X, prepared.y, by=by, donors="segment", **arguments
    )
    if len(found.results) < 2:
        raise InputError(f"{found.notes[0]} Pass tables with more rows, or another --scoring.")
    return Comparison(results=found.results, notes=(*prepared.notes, *found.notes))


def _arguments(
    source: Source, dataset: Dataset, keywords: dict[str, Any]
) -> tuple[ModelAndData, dict[str, Any]]:
    scoring = keywords["scoring"]
    prepared, keywords = model_and_data(source, dataset, keywords, ranks=is_ndcg(scoring))
    scoring = scoring or usual_score(prepared, default_registry().method(keywords["method"]))
    scorer, on_score = with_positive_class(scoring, prepared.classes)
    keywords |= {"scoring": scorer, "train": prepared.train, "within": prepared.within}
    keywords["train_within"] = prepared.train_within
    return replace(prepared, notes=[*prepared.notes, *on_score]), keywords


def _refuse_with_saved_results(source: Source, given: list[str]) -> None:
    changed = (each.name for each in fields(source) if getattr(source, each.name) != each.default)
    if flags := [name for name in (*given, *changed) if name != "data"]:
        raise InputError(
            f"--{flags[0].replace('_', '-')} cannot change a saved result. Leave it out. "
            "A saved model goes after --model."
        )


def _saved_results(files: Sequence[Path], outputs: Sequence[Path]) -> Comparison:
    for path in files:
        check_file(path)
        if path.suffix.lower() != ".json":
            raise InputError(f"{path} is no saved result, as the other file is. {_FORMS}")
    check_destinations(outputs, dict(zip(("DATA", "SECOND"), files, strict=False)))
    answers = [read_json(path) for path in files]
    if len(answers) == 1:
        if not isinstance(answers[0], Comparison):
            raise InputError(f"There must be two things to compare. {_FORMS}")
        return answers[0]
    results = {}
    for title, path, answer in zip(_titles(files), files, answers, strict=True):
        if isinstance(answer, Explanation):
            answer = answer.importance
        if not isinstance(answer, Result):
            raise InputError(
                f"{path} holds the kind {answer.kind!r}, and not one importance for each feature. "
                "Pass a file of `leanon explain` without --by, or a saved Result."
            )
        results[title] = answer
    return compare_results(**results)


def _titles(paths: Sequence[Path]) -> list[str]:
    """As little of two paths as tells them apart."""
    one, other = paths
    if one.samefile(other):
        raise InputError(f"{one} and {other} are the same file. Pass two different ones.")
    forms = ([one.stem, other.stem], [one.name, other.name], [str(one), str(other)])
    return next(titles for titles in forms if titles[0] != titles[1])


def _title(answer: Comparison, given: str | None) -> Hashable:
    """The title that --against names, as it is printed."""
    if given is None:
        return None
    titles = dict(zip(answer._labels, answer.results, strict=True))
    if given not in titles:
        raise unknown("result in --against:", given, titles)
    title: Hashable = titles[given]
    return title
