"""The main way in."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

from leanon.api.adaptation import adapt
from leanon.api.arguments import (
    checked_jobs,
    checked_method,
    checked_progress,
    checked_registry,
    checked_seed,
)
from leanon.api.grouping import resolve_features
from leanon.data.rows import Rows, checked_rows
from leanon.errors import InputError, ModelError, PluginError, listed
from leanon.job import Job, Request
from leanon.method import Method, option_names
from leanon.registry import Registry
from leanon.result import Result
from leanon.subject import Subject, aligned, input_adapter


def importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    method: str | Method = "permutation",
    scoring: Any = None,
    feature_groups: Any = "auto",
    features: Any = None,
    encoder: Any = None,
    train: tuple[Any, Any] | None = None,
    within: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    registry: Registry | None = None,
    **options: Any,
) -> Result:
    """How much a fitted model leans on each feature. The model and the data are left as they were.

    Parameters
    ----------
    model
        A fitted model or pipeline, a function of X, or a `ModelAdapter`.
    X, y
        Rows and their targets, best held out from training. They pair up by position.
    method
        A registered name, or a `Method` instance. `options` set its fields.
    scoring
        A scikit-learn scorer or its name. By default squared error, log loss, or the Brier score
        for models that vote.
    feature_groups
        "auto" joins one-hot blocks. None takes every column alone. A dict from names to columns
        makes those groups, and is "auto" for the rest.
    features
        Compute only the features with these names.
    encoder
        A fitted transformer or a function that turns X into the model's input.
    train
        The X and y that the model was fitted on, for methods that need them.
    within
        A label for each row. A donor is then another row with the same label.
    sample_weight
        A weight for each row, as a receiver and as a donor.
    random_state
        The seed of the shuffles.
    n_jobs
        The tree engine's threads; by default one for each core. It never changes the result.
    progress
        "auto" shows a bar on long work in a terminal.
    registry
        A `Registry` to use in place of the default one.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.array([[0.0, 5.0], [1.0, 3.0], [0.0, 4.0], [1.0, 8.0]])
    >>> importance(lambda X: 2 * X[:, 0], X, 2 * X[:, 0]).to_frame()["importance"].to_dict()
    {0: 2.0, 1: 0.0}
    """
    registry = checked_registry(registry)
    chosen = checked_method(method, options, registry)
    _require_data(chosen, X, y, train)
    rows, notes = None, []
    if X is not None:
        rows = checked_rows(X, y, sample_weight, within)
    subject = adapt(model, encoder, rows, registry)
    if "trees" in chosen.needs:
        _require_trees(chosen, subject, registry)
    if "rows" not in chosen.needs and "labels" not in chosen.needs and "trees" in chosen.needs:
        given = {"scoring": scoring, "sample_weight": sample_weight, "within": within}
        if unused := [name for name, value in given.items() if value is not None]:
            notes.append(
                f"The method {chosen.name!r} reads the trees, and ignores {listed(unused)}."
            )

    given_names = _input_names(subject) if rows is None else rows.table.names
    if rows is not None:
        rows = _in_training_order(rows, subject)
    found, doubts = resolve_features(feature_groups, given_names, rows.table if rows else None)
    if rows is not None:
        rows, left_out = rows.counted()
        notes += left_out

    request = Request(
        subject=subject,
        rows=rows,
        features=found,
        wanted=features,
        method=chosen.name,
        options={name: getattr(chosen, name) for name in option_names(type(chosen))},
        by_trees="trees" in chosen.needs,
        scoring=scoring,
        train=None if train is None else _in_training_order(checked_rows(*train), subject),
        random_state=checked_seed(random_state),
        n_jobs=checked_jobs(n_jobs),
        progress=checked_progress(progress),
        notes=notes + doubts,
        model=model,
        encoder=encoder,
        adapt=partial(adapt, registry=registry),
    )
    result = chosen.compute(Job(request))
    if not isinstance(result, Result):
        raise PluginError(
            f"{type(chosen).__name__}.compute returned a {type(result).__name__}. "
            "Return job.result(values)."
        )
    return result


def _require_data(method: Method, X: Any, y: Any, train: Any) -> None:
    if X is None and ("rows" in method.needs or "labels" in method.needs or y is not None):
        wanted = "X and y" if "labels" in method.needs else "X"
        raise InputError(f"The method {method.name!r} needs rows. Pass {wanted}.")
    if y is None and "labels" in method.needs:
        raise InputError(f"The method {method.name!r} needs labels. Pass y.")
    if train is None and "train" in method.needs:
        raise InputError(f"The method {method.name!r} needs the training rows. Pass train=(X, y).")
    if train is not None and not (isinstance(train, tuple | list) and len(train) == 2):
        raise InputError(f"train must be the pair (X, y), not a {type(train).__name__}.")


def _require_trees(method: Method, subject: Subject, registry: Registry) -> None:
    try:
        _ = subject.trees
    except ModelError as error:
        others = [name for name, kind in registry.methods().items() if "trees" not in kind.needs]
        raise ModelError(
            f"The method {method.name!r} needs the model's trees. {error} "
            f"The methods that do apply are {listed(others)}."
        ) from error


def _in_training_order(rows: Rows, subject: Subject) -> Rows:
    return replace(rows, table=aligned(rows.table, input_adapter(subject.encoders, subject.inner)))


def _input_names(subject: Subject) -> tuple[Hashable, ...]:
    """The columns of an X that was not given."""
    if subject.adapter.feature_names is not None:
        return tuple(subject.adapter.feature_names)
    first = subject.encoders[0] if subject.encoders else subject.inner.model
    if hasattr(first, "n_features_in_"):
        return tuple(range(first.n_features_in_))
    if subject.has_trees and not subject.encoders:
        return tuple(range(subject.trees.n_columns))
    raise InputError("The model does not say which columns it takes. Pass X.")
