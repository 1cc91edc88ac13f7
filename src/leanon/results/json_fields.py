"""The fields of any answer as JSON: containers, arrays, pandas objects and nested answers.

docs/answers.md lists the tags, which can never change. A value that would not come back
as it was is refused. Only labels, of an index or a dict, may become text, as features' names do.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype
from pandas.api.types import pandas_dtype

from leanon.data.feature import Feature
from leanon.data.types import Array
from leanon.notes import Note
from leanon.results.json_format import Record, entry
from leanon.results.json_notes import read_notes, write_notes
from leanon.results.json_values import Json, read_number, read_value, write_number, write_value

AnswerReader = Callable[[Record], object]
"""From a record that names its kind to the answer."""

_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class UnsavableError(Exception):
    """Its message names a value that has no form in JSON."""


@runtime_checkable
class _Answer(Protocol):
    def _record_with_kind(self) -> Record: ...


def write_field(value: object) -> Json:
    if isinstance(value, list):
        return [write_field(each) for each in value]
    if isinstance(value, Note):
        return _tagged("note", write_notes([value]))
    if isinstance(value, Mapping):
        keys = _labels(value)
        items = [[key, write_field(each)] for key, each in zip(keys, value.values(), strict=True)]
        return _tagged("dict", items)
    if isinstance(value, tuple):
        return _tagged("tuple", write_field(list(value)))
    if isinstance(value, set | frozenset):
        members = sorted(write_field(list(value)), key=repr)
        return _tagged("set" if isinstance(value, set) else "frozenset", members)
    if isinstance(value, Feature):
        return _tagged("feature", write_value([value.name, value.columns, value.positions]))
    if isinstance(value, np.ndarray | ExtensionArray):
        return _tagged("array", _write_array(value))
    if isinstance(value, pd.Index):
        return _tagged("index", _write_index(value))
    if isinstance(value, pd.Series):
        labels = {"name": write_value(value.name), "index": _write_index(value.index)}
        return _tagged("series", labels | {"data": _write_column(value)})
    if isinstance(value, pd.DataFrame):
        labels = {"index": _write_index(value.index), "columns": _write_index(value.columns)}
        return _tagged("frame", labels | {"data": [_write_column(c) for _, c in value.items()]})
    written = write_value(value)
    if not (isinstance(written, dict) and written["type"] == "text"):
        return written
    if isinstance(value, _Answer):
        return _tagged("answer", value._record_with_kind())
    raise UnsavableError(f"a {type(value).__name__}")


def read_field(data: Json, read_answer: AnswerReader) -> Any:
    """A damaged value raises an ordinary error."""
    if isinstance(data, list):
        return [read_field(each, read_answer) for each in data]
    if not isinstance(data, dict):
        return data
    tag, value = entry(data, "type", str), data["value"]
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](read_field(entry(data, "value", list), read_answer))
    match tag:
        case "dict":
            return dict(read_field(value, read_answer))
        case "note":
            return read_notes(value)[0]
        case "feature":
            return Feature(*read_value(value))
        case "answer":
            return read_answer(value)
        case "array":
            return _read_array(value, read_answer)
        case "index":
            return _read_index(value, read_answer)
        case "series":
            column = _read_column(value["data"], read_answer).rename(read_value(value["name"]))
            return column.set_axis(_read_index(value["index"], read_answer))
        case "frame":
            index, columns = (_read_index(value[key], read_answer) for key in ("index", "columns"))
            by_position = {j: _read_column(c, read_answer) for j, c in enumerate(value["data"])}
            frame = pd.DataFrame(by_position) if by_position else pd.DataFrame(index=index)
            return frame.set_axis(index).set_axis(columns, axis=1)
    return read_value(data)


def _tagged(tag: str, value: Json) -> Record:
    return {"type": tag, "value": value}


def _labels(labels: Iterable[Hashable]) -> list[Json]:
    given = list(labels)
    written = [write_field(x) if isinstance(x, Feature) else write_value(x) for x in given]
    # Every NaN is another object, but the same label.
    distinct = {label for label in given if not (isinstance(label, float) and np.isnan(label))}
    if len(set(map(repr, written))) < len(distinct):
        raise UnsavableError("labels that differ though their texts are alike")
    return written


def _write_column(column: pd.Series | pd.Index) -> Record:
    is_numpy = isinstance(column.dtype, np.dtype)
    return _write_array(column.to_numpy() if is_numpy else column.array)


def _read_column(record: Record, read_answer: AnswerReader) -> pd.Series:
    values = _read_array(record, read_answer)
    return pd.Series(values, dtype=values.dtype)


def _write_array(array: Array | ExtensionArray) -> Record:
    if isinstance(array, pd.Categorical):
        return {
            "categories": _write_index(array.categories),
            "ordered": bool(array.ordered),
            "codes": array.codes.tolist(),
        }
    if not isinstance(array, np.ndarray):
        try:
            pandas_dtype(str(array.dtype))
        except (TypeError, NotImplementedError) as error:
            raise UnsavableError(f"a column of the type {array.dtype}") from error
        return {"pandas_dtype": str(array.dtype), "values": write_field(list(array))}
    if isinstance(array, np.ma.MaskedArray) or array.dtype.kind not in "biufcmMOSU":
        raise UnsavableError("a masked or structured array")
    flat = np.asarray(array).ravel()
    values: list[Json]
    if flat.dtype.kind == "f":
        values = [write_number(number) for number in flat.tolist()]
    elif flat.dtype.kind in "mM":
        values = flat.astype(np.int64).tolist()
    elif flat.dtype.kind in "biuU":
        values = flat.tolist()
    else:
        values = write_field(flat.tolist())
    return {"dtype": str(array.dtype), "shape": list(array.shape), "values": values}


def _read_array(record: Record, read_answer: AnswerReader) -> Array | ExtensionArray:
    if "categories" in record:
        categories = _read_index(record["categories"], read_answer)
        return pd.Categorical.from_codes(record["codes"], categories, record["ordered"])
    saved = entry(record, "values", list)
    if "pandas_dtype" in record:
        dtype = pandas_dtype(entry(record, "pandas_dtype", str))
        if isinstance(dtype, ExtensionDtype):
            return pd.array(read_field(saved, read_answer), dtype)
        dtype, shape = np.dtype(object), [len(saved)]  # pandas 2 has no extension type "str"
    else:
        dtype, shape = np.dtype(entry(record, "dtype", str)), entry(record, "shape", list)
    if dtype.kind == "f":
        flat = np.array([read_number(each) for each in saved], dtype)
    elif dtype.kind in "mM":
        flat = np.array(saved, np.int64).astype(dtype)
    else:  # unlike np.array, this keeps a tuple as one element
        flat = np.fromiter(read_field(saved, read_answer), dtype, len(saved))
    return flat.reshape(shape)


def _write_index(index: pd.Index) -> Record:
    names = write_value(list(index.names))
    if isinstance(index, pd.RangeIndex):
        return {"names": names, "range": [index.start, index.stop, index.step]}
    if isinstance(index, pd.MultiIndex):
        levels = [_write_index(index.get_level_values(k)) for k in range(index.nlevels)]
        return {"names": names, "levels": levels}
    if index.dtype == object:
        labels = {"dtype": "object", "shape": [len(index)], "values": _labels(index)}
        return {"names": names, "labels": labels}
    has_steps = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    frequency = index.freqstr if has_steps else None
    return {"names": names, "labels": _write_column(index), "frequency": frequency}


def _read_index(record: Record, read_answer: AnswerReader) -> pd.Index:
    names = read_value(entry(record, "names", list))
    if "range" in record:
        return pd.RangeIndex(*record["range"], name=names[0])
    if "levels" in record:
        levels = [_read_index(level, read_answer) for level in record["levels"]]
        return pd.MultiIndex.from_arrays(levels, names=names)
    labels = _read_array(record["labels"], read_answer)
    index = pd.Index(labels, labels.dtype, name=names[0], tupleize_cols=False)
    if record.get("frequency"):
        return type(index)(index, freq=record["frequency"])
    return index
