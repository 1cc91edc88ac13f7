"""The steps from a subcommand's flags to a model and its rows: check, read, then fit or load."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from leanon.cli import options
from leanon.cli.advice import note_for_command
from leanon.cli.chosen_features import feature_names, with_features
from leanon.cli.dataset import Dataset, Roles, cluster_codes, read_dataset, split
from leanon.cli.destinations import check_destinations
from leanon.cli.fitting import Task, with_fitted_model
from leanon.cli.flags import Source
from leanon.cli.learners import Library, Objective, require
from leanon.cli.loading import load_model
from leanon.cli.prepared import ModelAndData
from leanon.cli.reading import Dialect, check_file
from leanon.cli.saved import ModelFlags, check_log_link, with_saved_model
from leanon.errors import InputError
from leanon.extension.registry import default_registry
from leanon.jobs.method import Method, declared, option_names
from leanon.results.answer import Answer
from leanon.results.result import Result
from leanon.runtime.files import checked_path

Kind = TypeVar("Kind", bound=Answer)


def check_flags(
    source: Source,
    method: str,
    outputs: Sequence[Path],
    *,
    background: Path | None = None,
    second: Path | None = None,
    settings: Mapping[str, object] | None = None,
    fits: bool = False,
) -> tuple[type[Method], dict[str, Any]]:
    """Refuse what is wrong before anything is read, and return the method and its keywords.

    `settings` are the method's options that have a flag of their own, and None if it was not given.
    `fits` is whether the subcommand runs methods that fit their own models.
    """
    if source.model:
        for_new = {"--fit": source.fit, "--task": source.task, "--objective": source.objective}
        _refuse(for_new, "fits a new model, so it cannot go with")
    else:
        for_saved = {
            "--allow-pickle": source.allow_pickle,
            "--trust-type": source.trust_type,
            "--columns": source.columns,
            "--classes": source.classes,
            "--returns": source.returns,
            "--levels": source.levels,
        }
        _refuse(for_saved, "describes a saved model, so it needs")
        require(source.fit or Library.sklearn)
        _check_objective(source)
    registry = default_registry()
    kind = registry.method(method)
    if "folds" in kind.needs and not fits:
        raise InputError(f"{method!r} fits its own models. Run `leanon select --goal {method}`.")
    check_no_such_option(kind, {"offset": source.offset or source.exposure})
    keywords = options.method_options(kind, source.option or ())
    inputs = {"DATA": source.data, "--train": source.train, "--model": source.model}
    _check_files(outputs, inputs | {"--background": background, "SECOND": second}, keywords)
    for name, value in (settings or {}).items():
        if value is not None and keywords.setdefault(name, value) != value:
            raise InputError(f"--option {name} would undo --{name}. Pass one of them.")
    options.check_choices(
        kind, keywords, registry, has_train=bool(source.train or not source.model)
    )
    return kind, keywords


def _check_objective(source: Source) -> None:
    if source.objective is None:
        if source.exposure is not None:
            raise InputError(
                "--exposure needs a model with a log link. Pass --objective poisson, gamma or "
                "tweedie."
            )
        return
    if source.task is Task.classification:
        raise InputError("--objective fits amounts or counts. Leave out --task.")
    Objective.named(source.objective).settings(source.fit or Library.sklearn)


def check_gives_importances(method: type[Method], asker: str) -> None:
    if not issubclass(declared(method, "returns"), Result):
        raise InputError(
            f"{asker} needs one importance for each feature, which --method {method.name} does "
            "not give. Pass another method."
        )


def check_no_such_option(method: type[Method], given: Mapping[str, object]) -> None:
    """Refuse a flag whose keyword the method would take for an option of its own."""
    for name, value in given.items():
        if value is not None and name in option_names(method):
            raise InputError(
                f"--method {method.name} has an option {name!r} of its own, so it does not go "
                f"with --{name}. Pass another method."
            )


def takes_every_row(source: Source, target: str | None, method: type[Method]) -> bool:
    """Whether rows count also without a target. Otherwise --target is required."""
    if declared(method, "scores_change") and source.model and not source.train:
        return True
    if target is None:
        methods = default_registry().methods().items()
        others = " or ".join(name for name, kind in methods if declared(kind, "scores_change"))
        remedy = f" If there is none, pass --model and --method {others}, and no --train."
        raise InputError(
            f"Name the column to predict with --target COLUMN.{remedy if others else ''}"
        )
    return False


def read_files(source: Source, roles: Roles) -> Dataset:
    if roles.target is None and not source.model:
        raise InputError(
            "There is no model. Pass a saved one as --model PATH, or --target COLUMN to fit one."
        )
    sep = "\t" if source.sep in ("tab", r"\t") else source.sep
    dialect = Dialect(
        sep, source.decimal, source.thousands, source.encoding, source.skip_rows, source.sheet
    )
    return read_dataset(
        source.data,
        source.train,
        dialect,
        roles,
        drop=source.drop or (),
        categories=source.category or (),
        fits=not source.model,
        number_flags={
            "--weight": source.weight,
            "--offset": source.offset,
            "--exposure": source.exposure,
        },
    )


def model_and_data(
    source: Source,
    dataset: Dataset,
    keywords: dict[str, Any],
    *,
    ranks: bool = False,
    with_background: bool = False,
) -> tuple[ModelAndData, dict[str, Any]]:
    """The model with its rows, and `keywords` with the features, the rows' numbers and the seed.

    `with_background` makes the weights those of the background.
    """
    groups, registry = options.named_groups(source.group or (), dataset.table), default_registry()
    if source.model:
        types = [name for text in source.trust_type or () for name in split(text)]
        model = load_model(
            source.model, registry, allow_pickle=source.allow_pickle, trusted_types=types
        )
        levels = options.pairs(source.levels or (), "--levels", "COLUMN=A,B", bare=True)
        flags = ModelFlags(source.columns, source.classes, levels, source.returns)
        prepared = with_saved_model(dataset, source.model, model, flags, registry)
        if source.exposure is not None:
            check_log_link(prepared, registry)
    else:
        library = source.fit or Library.sklearn
        objective = None if source.objective is None else Objective.named(source.objective)
        prepared = with_fitted_model(
            dataset, library, source.task, objective, source.seed, ranks=ranks
        )
    keywords = options.with_groups(keywords, groups, prepared.members)
    if source.features:
        keywords = with_features(keywords, source.features, feature_names(prepared, keywords))
    if dataset.clusters is not None:
        keywords = keywords | {"clusters": cluster_codes(dataset, prepared.places)}
    numbers = dataset.numbers
    keywords = keywords | numbers.offsets(prepared.places)
    weighted = prepared.places
    if with_background and prepared.background_places is not None:
        weighted = prepared.background_places
    keywords |= numbers.weights(weighted)
    if prepared.train_places is not None:
        of_fit = numbers.keywords(prepared.train_places)
        keywords |= {f"train_{name}": values for name, values in of_fit.items()}
    return prepared, keywords | {"random_state": source.seed}


def with_notes(
    answer: Kind, source: Source, first: Sequence[str], own_flags: Collection[str] = ()
) -> Kind:
    """The answer with the command's notes first, and with flags in the remedies of its own."""
    reworded = [
        note_for_command(note, has_groups=bool(source.group), own_flags=own_flags)
        for note in answer.notes
    ]
    return replace(answer, notes=(*first, *reworded))


def _check_files(
    outputs: Sequence[Path], given: dict[str, Path | None], options: dict[str, Any]
) -> None:
    inputs = {flag: path for flag, path in given.items() if path is not None}
    for flag, path in inputs.items():
        if not (flag == "--model" and path.is_dir()):
            check_file(path)
    for name, value in options.items():  # a plugin's method may read a file
        if isinstance(value, str) and os.path.isfile(os.path.expanduser(value)):
            inputs[f"--option {name}"] = checked_path(value)
    check_destinations(outputs, inputs)


def _refuse(given: Mapping[str, object], reason: str) -> None:
    for name, value in given.items():
        if value:
            raise InputError(f"{name} {reason} --model.")
