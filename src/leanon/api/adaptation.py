"""From the object that the user passed to its adapters."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from leanon.adapter import ModelAdapter
from leanon.arrays import Array
from leanon.data.rows import Rows
from leanon.data.steps import flattened, is_plain_pipeline
from leanon.errors import InputError, LeanonError, PluginError
from leanon.fallback import fallback_adapter, with_classes
from leanon.registry import Registry
from leanon.subject import Subject, aligned, input_adapter, run_encoders

_DEEPEST_WRAPPING = 50
_CHECKED_ROWS = 500


def adapt(model: Any, encoder: Any, rows: Rows | None, registry: Registry) -> Subject:
    """Take wrappers apart for as long as that leaves the answer as it was."""
    if not (encoder is None or hasattr(encoder, "transform") or callable(encoder)):
        raise InputError(
            f"encoder must be a fitted transformer or a function, not a {type(encoder).__name__}."
        )
    if isinstance(encoder, type):
        raise InputError(
            f"The encoder {encoder.__name__} is a class. Pass a fitted instance of it."
        )
    encoders = flattened(encoder)

    def adapter_of(model: Any) -> ModelAdapter:
        def sample() -> Any:
            assert rows is not None
            table = aligned(rows.table, input_adapter(encoders, ModelAdapter(model)))
            return run_encoders(encoders, table.copy())

        adapter = registry.adapter(model)
        adapter = adapter or fallback_adapter(model, rows and sample, rows and rows.y)
        _validate(adapter)
        return with_classes(adapter, rows and rows.y)

    outer = inner = adapter_of(model)
    wrapped = Subject(outer, tuple(encoders), outer, encoder_apart=bool(encoders))
    proven = True
    for _ in range(_DEEPEST_WRAPPING):
        if (parts := inner.unwrap()) is None:
            subject = replace(wrapped, encoders=tuple(encoders), inner=inner)
            return subject if proven or _agree(subject, wrapped, rows) else wrapped
        steps = flattened(parts[0])
        proven = proven and _runs_exactly(inner.model, steps, parts[1])
        encoders += steps
        inner = adapter_of(parts[1])
    raise PluginError(
        f"{type(inner).__name__}.unwrap() never ends. Return the model inside, or None."
    )


def _validate(adapter: ModelAdapter) -> None:
    task = getattr(adapter, "task", None)
    if task not in ("regression", "classification") and adapter.unwrap() is None:
        raise PluginError(
            f"{type(adapter).__name__}.task is {task!r}. "
            "Set it to 'regression' or 'classification'."
        )
    if not adapter.responses and adapter.unwrap() is None and adapter.trees() is None:
        raise PluginError(
            f"{type(adapter).__name__} gives no response. "
            "Define predict, predict_proba or decision_function."
        )


def _runs_exactly(wrapper: Any, steps: list[Any], model: Any) -> bool:
    """Whether the wrapper is a pipeline of these very objects, which no rows could disprove."""
    if not is_plain_pipeline(wrapper):
        return False
    own = [each for _, step in wrapper.steps[:-1] for each in flattened(step)]
    return list(map(id, [*own, wrapper.steps[-1][1]])) == list(map(id, [*steps, model]))


def _agree(parts: Subject, whole: Subject, rows: Rows | None) -> bool:
    """Whether the wrapper gives what its parts give, wherever it gives a usable answer."""
    if rows is None:
        return True
    table = aligned(rows.table, input_adapter(parts.encoders, parts.inner))
    some = table.take(np.random.default_rng(0).permutation(table.n_rows)[:_CHECKED_ROWS])
    try:
        encoded = parts.encode(some.copy())
    except LeanonError:  # as when get_dummies misses a level
        some = table
        try:
            encoded = parts.encode(some.copy())
        except LeanonError:
            return False
    for response in set(whole.inner.responses) & set(parts.inner.responses):
        try:
            theirs = np.asarray(getattr(whole.inner, response)(whole.encode(some.copy())))
        except Exception:  # a wrapper cannot call a model that only its adapter knows how to call
            continue
        # The wrapper calls the model, and the model's adapter may answer otherwise by design.
        inside = parts.inner, parts.inner.model
        if not any(_gives(each, response, deepcopy(encoded), theirs) for each in inside):
            return False
    return True


def _gives(model: Any, response: str, X: Any, theirs: Array) -> bool:
    try:
        ours = np.asarray(getattr(model, response)(X))
    except Exception:
        return False
    if ours.size != theirs.size:
        return False
    ours, floats = ours.reshape(theirs.shape), ours.dtype.kind == theirs.dtype.kind == "f"
    return np.allclose(ours, theirs, 1e-9, 1e-12) if floats else np.array_equal(ours, theirs)
