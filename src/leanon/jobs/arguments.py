"""Checking the arguments that the public functions share, and making a request of them."""

import dataclasses
from numbers import Integral
from typing import Any, Protocol

import numpy as np
import pandas as pd

from leanon.data.table import as_table
from leanon.data.tensors import is_dict_of_arrays
from leanon.data.types import Encoder, FeatureGroups, Model, NativeTable, RowValues, Scoring, Seed
from leanon.errors import InputError, listed, suggestion, unknown
from leanon.jobs.method import (
    RESERVED,
    Method,
    declared,
    option_names,
    validate_method,
)
from leanon.jobs.request import MethodSpec, Request
from leanon.models.adapter import ModelAdapter, ModelLookup
from leanon.models.unwrapped import input_adapter
from leanon.results.answer import Answer
from leanon.results.result import Result
from leanon.runtime.parallel import configured_jobs
from leanon.scoring.custom_loss import Loss
from leanon.scoring.names import resolve, score_names
from leanon.scoring.parametric import EXAMPLES, is_parametric

# What to do with an argument of another function.
_ELSEWHERE = {
    "groups": "To move columns together, pass feature_groups. To keep donors in a row's group, "
    "pass within. To keep a group's rows in one fold, call cross_importance.",
    "clusters": "To keep a cluster's rows in one fold, pass groups.",
    "by": "For each segment's importance, call importance_by.",
    "cv": "To refit on folds, call cross_importance.",
    "estimator": "Pass the model as the first argument.",
    "level": "Set the intervals' level in result.to_frame(level=...).",
    "task": "The model tells its task. For a function, pass a scoring that suits its task.",
    "engine": "leanon chooses it. To use the model's own predictions, pass a function of X.",
    "train_sample_weight": "It goes with train, in importance, importance_by and explain.",
    "train_within": "It goes with train, in importance, importance_by and explain.",
}


class _NotGiven:
    def __repr__(self) -> str:
        return "<not given>"


NOT_GIVEN: Any = _NotGiven()
"""The default of a keyword that is younger than some methods' options."""


class PluginLookup(ModelLookup, Protocol):
    """What a request asks of the registry."""

    def methods(self) -> dict[str, type[Method]]: ...

    def method(self, name: str) -> type[Method]: ...

    def _source_of(self, method: type[Method]) -> str: ...

    def _losses(self) -> dict[str, Loss]: ...


def checked_request(
    model: Model,
    method: Method,
    registry: PluginLookup,
    *,
    scoring: Scoring,
    feature_groups: FeatureGroups,
    features: Any,
    encoder: Encoder,
    random_state: Seed,
    n_jobs: Any,
    progress: Any,
) -> Request:
    others = registry.methods().items()
    return Request(
        model=model,
        method=method_spec(method, registry),
        scoring=checked_scoring(scoring, registry),
        feature_groups=feature_groups,
        chosen_features=features,
        encoder=encoder,
        random_state=checked_seed(random_state),
        n_jobs=checked_jobs(n_jobs),
        progress=checked_progress(progress),
        registry=registry,
        methods_without_trees=[name for name, kind in others if "trees" not in kind.needs],
        methods_without_labels=[
            name
            for name, kind in others
            if set(kind.needs) == {"rows"} and issubclass(declared(kind, "returns"), Result)
        ],
    )


def method_spec(method: Method, registry: PluginLookup) -> MethodSpec:
    uses = declared(method, "uses")
    return MethodSpec(
        name=method.name,
        options={name: getattr(method, name) for name in option_names(type(method))},
        compute=method.compute,
        prepare=declared(method, "prepare"),
        needs=frozenset(method.needs),
        returns=declared(method, "returns"),
        uses=None if uses is None else frozenset(uses),
        description=declared(method, "description"),
        unit=declared(method, "unit"),
        gives_shares=bool(declared(method, "gives_shares")),
        runs_on_partitions=bool(declared(method, "runs_on_partitions")),
        judges_correlation=declared(method, "judges_correlation"),
        scores_change=declared(method, "scores_change"),
        removal=declared(method, "removal"),
        kind=type(method),
        source=registry._source_of(type(method)),
    )


def checked_importance_method(
    method: Any, options: dict[str, Any], registry: PluginLookup
) -> Method:
    """A method that gives one number for each feature."""
    chosen = checked_method(method, options, registry)
    if "folds" in chosen.needs:
        raise InputError(
            f"The method {chosen.name!r} fits its own models. Call leanon.select or leanon.analyze."
        )
    if not issubclass(kind := declared(chosen, "returns"), Result):
        raise InputError(
            f"The method {chosen.name!r} returns a {kind.__name__}, and not one importance for "
            "each feature. Call leanon.analyze."
        )
    return chosen


def checked_method_of_kind(
    wanted: type[Answer], method: Any, options: dict[str, Any], registry: PluginLookup
) -> Method:
    """A method that returns this kind of answer."""
    methods = registry.methods().items()
    fitting = [name for name, each in methods if issubclass(declared(each, "returns"), wanted)]
    if isinstance(method, str) and fitting and method not in fitting:
        raise unknown(f"method of {wanted.__name__.lower()}", method, fitting)
    chosen = checked_method(method, options, registry)
    if not issubclass(kind := declared(chosen, "returns"), wanted):
        raise InputError(
            f"The method {chosen.name!r} returns a {kind.__name__}, and no {wanted.__name__}. "
            "Call leanon.analyze."
        )
    return chosen


def checked_method(method: Any, options: dict[str, Any], registry: PluginLookup) -> Method:
    if not isinstance(method, str | Method):
        raise InputError(f"method must be a name or an instance of leanon.Method, not {method!r}.")
    kind = registry.method(method) if isinstance(method, str) else type(method)
    validate_method(kind)
    known = option_names(kind)
    arguments = [*known, *sorted(RESERVED - _ELSEWHERE.keys() - options.keys())]
    if unknown_options := options.keys() - known:
        name = min(unknown_options)
        if name in _ELSEWHERE:
            raise InputError(f"This function has no argument {name!r}. {_ELSEWHERE[name]}")
        raise InputError(
            f"Unknown option {name!r}.{suggestion(name, arguments)} "
            f"The method {kind.name!r} takes {listed(known) or 'no options'}."
        )
    if isinstance(method, Method):
        return dataclasses.replace(method, **options) if options else method
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if field.init and required and field.name not in options:
            raise InputError(f"The method {kind.name!r} needs the option {field.name}. Pass it.")
    return kind(**options)


def unless_an_option(
    name: str, value: Any, method: Any, options: dict[str, Any], registry: PluginLookup
) -> Any:
    """The value of our keyword, or None. If the method has such an option, it goes to `options`."""
    if value is NOT_GIVEN:
        return None
    kind = registry.method(method) if isinstance(method, str) else type(method)
    if issubclass(kind, Method) and name in option_names(kind):
        options[name] = value
        return None
    return value


def not_options(
    method: Any, options: dict[str, Any], registry: PluginLookup, **keywords: Any
) -> dict[str, Any]:
    """Those of our younger keywords that were given, but for the method's own `options`."""
    ours = {k: unless_an_option(k, each, method, options, registry) for k, each in keywords.items()}
    return {name: value for name, value in ours.items() if value is not None}


def takes_folds(method: Any, registry: PluginLookup) -> bool:
    """Whether `cv=` and `groups=` are keywords of this method's call."""
    kind = registry.method(method) if isinstance(method, str) else type(method)
    return issubclass(kind, Method) and "folds" in kind.needs


def takes_background(method: Any, registry: PluginLookup) -> bool:
    """Whether `background=` is our keyword. A method's own option of that name wins."""
    kind = registry.method(method) if isinstance(method, str) else type(method)
    is_method = issubclass(kind, Method)
    return is_method and "background" in kind.needs and "background" not in option_names(kind)


def checked_scoring(scoring: Scoring, registry: PluginLookup) -> Any:
    """The same, but a plugin's `Loss` for its name. A method that uses no score checks it too."""
    if isinstance(scoring, str) and scoring not in score_names():
        losses = registry._losses()
        if scoring in losses:
            return losses[scoring]
        if not is_parametric(scoring):
            raise unknown("scorer", scoring, [*score_names(), *EXAMPLES, *losses])
    if scoring is not None:
        resolve(scoring, np.zeros(1))
    return scoring


def named_columns(
    X: NativeTable, y: RowValues, sample_weight: RowValues = None
) -> tuple[Any, Any, Any]:
    """The same three, but where y or the weights name a column, it is taken out of X."""
    X, given = taken_out(X, y=y, sample_weight=sample_weight)
    return X, given["y"], given["sample_weight"]


def taken_out(X: NativeTable, **given: RowValues) -> tuple[Any, dict[str, Any]]:
    """X without the columns that some of these name, and the same with those columns' values."""
    names = {title: name for title, name in given.items() if isinstance(name, str)}
    if not names or not _has_names(X):
        return X, given
    is_pandas_like = isinstance(X, pd.DataFrame) or hasattr(X, "__dask_graph__")
    columns = _column_names(X)
    for title, name in names.items():
        if name not in columns:
            raise InputError(
                f"{title} names the column {name!r}, which X lacks.{suggestion(name, columns)} "
                "Name a column of X, or pass the values themselves."
            )
        given[title] = X[name]
    kept = [j for j, name in enumerate(columns) if name not in names.values()]
    X = X[[columns[j] for j in kept]] if is_pandas_like else as_table(X).select(kept).native
    return X, given


def named_labels(request: Request, X: NativeTable, **given: RowValues) -> tuple[Any, list[Any]]:
    """X and the rows' labels, any of which may name a column.

    Such a column stays in X, unless the model is known not to take it.
    """
    names = {title: name for title, name in given.items() if isinstance(name, str)}
    if not names:
        return X, list(given.values())
    if not _has_names(X):
        title, name = next(iter(names.items()))
        raise InputError(
            f"{title} is {name!r}, but X has no named columns. Pass a label for each row."
        )
    adapter = _input_adapter(request)
    kept = X
    for title, name in names.items():
        columns = _column_names(X)
        if name not in columns:
            raise InputError(
                f"{title} names the column {name!r}, which X lacks.{suggestion(name, columns)} "
                "Name a column of X, or pass a label for each row."
            )
        given[title] = X[name]
        known = adapter.feature_names
        if known is not None and adapter.training_name(name) not in list(known):
            kept = named_columns(kept, name)[0] if name in _column_names(kept) else kept
    return kept, list(given.values())


def names_a_column(name: RowValues, X: NativeTable) -> bool:
    columns = X if is_dict_of_arrays(X) else getattr(X, "columns", ())
    return isinstance(name, str) and name in columns


def _has_names(X: NativeTable) -> bool:
    return hasattr(X, "columns") or is_dict_of_arrays(X)


def _column_names(X: NativeTable) -> list[Any]:
    is_pandas_like = isinstance(X, pd.DataFrame) or hasattr(X, "__dask_graph__")
    return list(X.columns) if is_pandas_like else list(as_table(X).names)


def _input_adapter(request: Request) -> ModelAdapter:
    """It knows the names of the columns that the model takes, if anything does."""
    model = request.model
    adapter = model if isinstance(model, ModelAdapter) else request.registry.adapter(model)
    if adapter is None or request.encoder is not None:
        first = model if request.encoder is None else request.encoder
        return input_adapter([first], ModelAdapter(model))
    return adapter if adapter.feature_names is not None else input_adapter([model], adapter)


def checked_seed(random_state: Seed) -> int:
    """A whole number that reproduces the result, drawn afresh if there is none."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if not isinstance(random_state, Integral) or int(random_state) < 0:
        raise InputError(
            f"random_state must be a whole number from 0, or None, not {random_state!r}."
        )
    return int(random_state)


def checked_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(
            f"n_jobs must be a count of threads, or -1 or None for all, not {n_jobs!r}."
        )
    return configured_jobs(None if n_jobs is None else int(n_jobs))


def checked_progress(progress: Any) -> bool | None:
    if progress not in ("auto", True, False):
        raise InputError(f"progress must be 'auto', True or False, not {progress!r}.")
    return None if progress == "auto" else bool(progress)
