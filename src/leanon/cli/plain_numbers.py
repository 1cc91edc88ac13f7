"""The quick way from text to numbers, for a column in which no cell needs a closer look."""

import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from leanon.cli.file_table import Notation
from leanon.data.types import Array

WHOLE = "-?[0-9]{1,18}"
UNGROUPED, GROUPED = "-?[0-9]{1,3}", r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_MOST_DIGITS = 18
_FIRST_CELLS = 50
_FEWEST_FOR_A_THREAD = 20_000


def plain_numbers(
    cells: pd.Series, notation: Notation, missing: Collection[str]
) -> pd.Series | None:
    """The column by Arrow's cast, or None if its cells have to be looked at one by one.

    `missing` has the words for a missing value, in lower case.
    """
    text = pa.array(cells).cast(pa.large_string())
    head = text[:_FIRST_CELLS].drop_null().to_pylist()
    lengths = pc.min_max(pc.binary_length(text)).as_py()
    if marks := {cell for cell in head if cell and cell.lower() in missing}:
        text = pc.if_else(pc.is_in(text, pa.array(["", *marks], text.type)), None, text)
    elif lengths["min"] == 0:
        text = pc.if_else(pc.equal(text, ""), None, text)
    if text.null_count == len(text):
        return None
    # The first cells settle each question for most columns.
    head = [cell for cell in head if cell and cell not in marks]
    try:
        if _all_match(head, WHOLE) and _has_only_digits(text):
            if lengths["max"] > _MOST_DIGITS:
                return None
            return pd.Series(_cast(text, pa.int64()), cells.index, copy=False)
        if notation.decimal == "," or _may_be_grouped(head, text):
            return None
        text[:_FIRST_CELLS].cast(pa.float64())  # a cast goes on after a fault, and slowly
        numbers = _cast(text, pa.float64())
    except pa.ArrowInvalid:
        return None
    # The cast also takes words such as "-nan", and would make floats of the classes +1 and -1.
    if np.count_nonzero(np.isfinite(numbers)) < len(text) - text.null_count:
        return None
    if _all_match(head, r"[-+]?[0-9]+") and pc.any(pc.starts_with(text, "+")).as_py():
        return None
    return pd.Series(numbers, cells.index, copy=False)


def _all_match(cells: list[str], pattern: str) -> bool:
    return all(map(re.compile(pattern).fullmatch, cells))


def _has_only_digits(text: pa.Array) -> bool:
    """And minus signs, whose place the cast checks. It would also take 0x1F."""
    for chunk in getattr(text, "chunks", [text]):
        if not len(chunk):
            continue
        _, offsets, data = chunk.buffers()
        start, end = np.frombuffer(offsets, np.int64, chunk.offset + len(chunk) + 1)[
            [chunk.offset, -1]
        ]
        codes = np.frombuffer(data or b"", np.uint8)[start:end]
        if not (((codes >= ord("0")) & (codes <= ord("9"))) | (codes == ord("-"))).all():
            return False
    return True


def _may_be_grouped(head: list[str], text: pa.Array) -> bool:
    """Whether every point could also stand between thousands."""
    pattern = f"{UNGROUPED}|{GROUPED}"
    return _all_match(head, pattern) and bool(
        pc.all(pc.match_substring_regex(text, f"^(?:{pattern})$")).as_py()
    )


def _cast(text: pa.Array, kind: pa.DataType) -> Array:
    """On as many threads as Arrow may use. Missing cells make floats of whole numbers."""
    n_threads = min(pa.cpu_count(), len(text) // _FEWEST_FOR_A_THREAD)
    if n_threads < 2:
        return np.asarray(np.require(text.cast(kind), requirements="W"))
    size = -(-len(text) // n_threads)
    own, *others = (text[start : start + size] for start in range(0, len(text), size))
    with ThreadPoolExecutor(len(others)) as pool:
        parts = pool.map(lambda part: part.cast(kind), others)
        return np.concatenate([own.cast(kind), *parts])
