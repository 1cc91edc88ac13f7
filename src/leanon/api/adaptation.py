"""From the object that the user passed to its adapters."""

from typing import Any

import numpy as np

from leanon.adapter import ModelAdapter
from leanon.data.rows import Rows
from leanon.data.steps import is_skipped
from leanon.errors import InputError, PluginError
from leanon.fallback import fallback_adapter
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
    encoders: list[Any] = [] if encoder is None else [encoder]

    def adapter_of(model: Any) -> ModelAdapter:
        def sample() -> Any:
            assert rows is not None
            table = aligned(rows.table, input_adapter(encoders, ModelAdapter(model)))
            return run_encoders(encoders, table.copy())

        adapter = registry.adapter(model)
        adapter = adapter or fallback_adapter(model, rows and sample, rows and rows.y)
        _validate(adapter)
        return adapter

    outer = inner = adapter_of(model)
    wrapped = Subject(outer, tuple(encoders), outer)
    for _ in range(_DEEPEST_WRAPPING):
        if (parts := inner.unwrap()) is None:
            subject = Subject(outer, tuple(encoders), inner)
            return subject if inner is outer or _agree(subject, wrapped, rows) else wrapped
        encoders += [] if is_skipped(parts[0]) else [parts[0]]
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


def _agree(parts: Subject, whole: Subject, rows: Rows | None) -> bool:
    """Whether the wrapper gives what its parts give, wherever it gives a usable answer."""
    if rows is None:
        return True
    table = aligned(rows.table, input_adapter(parts.encoders, parts.inner))
    some = np.random.default_rng(0).permutation(table.n_rows)[:_CHECKED_ROWS]
    for response in set(whole.inner.responses) & set(parts.inner.responses):
        try:
            theirs = np.asarray(getattr(whole.inner, response)(whole.encode(table.mix(some, {}))))
        except Exception:  # a pipeline cannot call a model that only its adapter knows how to call
            continue
        try:
            ours = np.asarray(getattr(parts.adapter, response)(table.mix(some, {})))
        except Exception:
            return False
        if ours.size != theirs.size:  # the inner adapter mends the model's own shape
            continue
        ours, floats = ours.reshape(theirs.shape), ours.dtype.kind == theirs.dtype.kind == "f"
        if not (np.allclose(ours, theirs, 1e-9, 1e-12) if floats else np.array_equal(ours, theirs)):
            return False
    return True
