"""The keys of a `Result` in a JSON file."""

import base64
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from leanon.data.types import Array
from leanon.errors import InputError
from leanon.results.context import Context
from leanon.results.json_format import Record, entries, entry
from leanon.results.json_notes import read_notes, write_notes
from leanon.results.json_values import Json, read_number, read_value, write_number, write_value
from leanon.results.migration import missing_declarations


def result_record(fields: Mapping[str, Any]) -> Record:
    """From the fields of a `Result`. `result_fields` is its inverse."""
    names = [write_value(name) for name in fields["feature_groups"]]
    if len(set(map(read_value, names))) < len(names):
        raise InputError(
            "Some features have names that JSON can hold only as text, and their texts are "
            "alike. Name the columns with strings."
        )
    errors, dofs = fields["_std_error"], np.broadcast_to(fields["_dof"], len(names))
    skews, tails = (np.broadcast_to(fields[name], len(names)) for name in ("_skew", "_tail"))
    buckets = fields["_buckets"]
    features = [
        {
            "name": names[k],
            "columns": [write_value(column) for column in columns],
            "importance": write_number(fields["_importance"][k]),
            "std_error": None if errors is None else write_number(errors[k]),
            "dof": write_number(dofs[k]),
            "skew": write_number(skews[k]),
            "tail": write_number(tails[k]),
            "buckets": _write_buckets(buckets[k] if buckets else None),
            "engine": fields["engines"].get(name),
            "scores": [write_number(x) for x in fields["_repeats"][k]]
            if fields["_repeats"]
            else [],
        }
        for k, (name, columns) in enumerate(fields["feature_groups"].items())
    ]
    return {
        "method": fields["method"],
        "options": {name: write_value(value) for name, value in fields["options"].items()},
        "model": fields["_model"],
        **({} if fields["_context"] == Context() else {"context": fields["_context"].record()}),
        "scoring": fields["scoring"],
        "baseline": None if fields["baseline"] is None else write_number(fields["baseline"]),
        "exact": bool(fields["exact"]),
        "n_rows": write_value(fields["n_rows"]),
        "n_folds": write_value(fields["n_folds"]),
        "random_state": int(fields["random_state"]),
        "versions": fields["versions"],
        "description": fields["description"],
        "unit": fields["unit"],
        "fingerprint": fields["_fingerprint"],
        "are_shares": bool(fields["_are_shares"]),
        **write_notes(fields["notes"]),
        "features": features,
    }


def result_fields(record: Record) -> dict[str, Any]:
    """The arguments of `Result`. A damaged record raises an ordinary error."""
    features = entries(record, "features", dict)
    names: list[Hashable] = [read_value(feature["name"]) for feature in features]
    if not names or len(set(names)) < len(names):
        raise ValueError("it needs features, each with a name of its own")

    def each(key: str, read: Callable[[Json], object] = read_number) -> list[Any]:
        return [read(feature[key]) for feature in features]

    has_errors = any(feature["std_error"] is not None for feature in features)
    importance, dof = np.array(each("importance")), np.array(each("dof"))
    errors = np.array(each("std_error")) if has_errors else None
    if (dof <= 0).any() or (errors is not None and (errors < 0).any()):
        raise ValueError("a 'std_error' or a 'dof' is out of range")
    # Version 1 has no skewness, and its intervals are symmetric.
    skew, tail = (_numbers(feature.get(key, 0) for feature in features) for key in ("skew", "tail"))
    if not ((np.abs(skew) <= 1) & (tail >= 0) & (tail <= 1)).all():
        raise ValueError("a 'skew' or a 'tail' is out of range")
    engines = [entry(feature, "engine", str, None) for feature in features]
    columns = [read_value(entry(feature, "columns", list)) for feature in features]
    hash(tuple(map(tuple, columns)))  # raises for a column's name that is a list
    method = entry(record, "method", str)
    options = {key: read_value(value) for key, value in entry(record, "options", dict).items()}
    declarations = missing_declarations(method, options)
    if "description" in record:
        declarations = {
            "description": entry(record, "description", str, None),
            "unit": entry(record, "unit", str, None),
            "_are_shares": entry(record, "are_shares", bool),
        }
    return {
        **declarations,
        "method": method,
        "options": options,
        "feature_groups": dict(zip(names, columns, strict=True)),
        "scoring": entry(record, "scoring", str, None),
        "baseline": None if record["baseline"] is None else read_number(record["baseline"]),
        "exact": entry(record, "exact", bool),
        "notes": read_notes(record),
        "n_rows": entry(record, "n_rows", int, None),
        "n_folds": entry(record, "n_folds", int, None),
        "random_state": entry(record, "random_state", int),
        "engines": {name: e for name, e in zip(names, engines, strict=True) if e is not None},
        "versions": entry(record, "versions", dict),
        "_model": entry(record, "model", str, None),
        "_context": Context.of_record(entry({"context": {}} | record, "context", dict)),
        "_importance": importance,
        "_std_error": errors,
        "_dof": dof,
        "_skew": skew,
        "_tail": tail,
        "_buckets": tuple(_read_buckets(feature.get("buckets")) for feature in features),
        "_fingerprint": entry({"fingerprint": None} | record, "fingerprint", str, None),
        "_repeats": tuple(_numbers(entry(feature, "scores", list)) for feature in features),
    }


def _numbers(data: Iterable[Json]) -> Array:
    return np.array([read_number(each) for each in data])


def _write_buckets(buckets: Array | None) -> list[str] | None:
    """Each row as little-endian 64-bit floats, in base 64."""
    if buckets is None:
        return None
    return [base64.b64encode(row.astype("<f8").tobytes()).decode() for row in buckets]


def _read_buckets(data: Json) -> Array | None:
    if data is None:
        return None
    rows = [base64.b64decode(row, validate=True) for row in data]
    if len(rows) not in (1, 2):
        raise ValueError("'buckets' needs one or two rows")
    return np.array([np.frombuffer(row, "<f8") for row in rows])
