"""Converting a column's cells to numbers, booleans, dates or text."""

import re
import unicodedata
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from leanon.cli.file_table import TEXT, FileTable, Notation, first
from leanon.cli.limits import MOST_LEVELS
from leanon.cli.plain_numbers import GROUPED, UNGROUPED, WHOLE, plain_numbers
from leanon.errors import InputError

_MISSING = ("", "n/a", "na", "nan", "null", "#n/a", "<na>")
# Among text these are levels like any other: "None" is a kind of garage, and "-" a sign.
_MISSING_NUMBER = ("none", "n.a.", "?", ".", "-", "--", "\u2013", "\u2014", "\\n")
_DIGITS = "[-+(\u2212]?[0-9][0-9.,' \u00a0\u202f]*(?:e[-+]?[0-9]+)?[-)]?"
_CURRENCY = "(?:[$€£¥₹]|r\\$|usd|eur|gbp|chf)"
_AMOUNT = f"[-+(]?{_CURRENCY}[ \u00a0]?{_DIGITS}|{_DIGITS}(?:%|{_CURRENCY})"
_MEASURE = f"{_DIGITS}[a-z°µ²³/]{{1,8}}"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = rf"(?:{_DAY})(?:[ t]\d\d?:\d\d.*)?"
_FEW_LEVELS = 20


def present(cells: pd.Series, keep: Collection[str] = ()) -> pd.Series:
    """The cells as trimmed text, with NA for each way to write "missing" that is not in `keep`."""
    return _present(cells, keep)[0]


def labels(table: FileTable, name: str, keep: Collection[str] = ()) -> pd.Series:
    """A column as the levels of a category, whatever it holds."""
    text, levels = _present(table.cells[name], keep)
    if (count := len(levels)) > MOST_LEVELS:
        raise InputError(
            f"The category {name!r} has {count:,} levels, and the limit is {MOST_LEVELS:,}. "
            "Leave it out with --drop, or call leanon.explain from Python."
        )
    return text


def values(table: FileTable, name: str) -> pd.Series:
    """A column as numbers, booleans or text. A mix of numbers and text is an error."""
    cells = table.cells[name]
    if types.is_numeric_dtype(cells) or cells.dtype.kind in "mM":
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return present(cells)
    if cells.dtype == object and types.infer_dtype(cells) in ("decimal", "mixed-integer-float"):
        return cells.astype(float)
    if is_text(cells) and (plain := plain_numbers(cells, table.notation, _MISSING)) is not None:
        return plain
    text, levels = _present(cells)
    if _are_words(levels, table.notation):
        return text
    lower = text.str.lower()
    filled = lower.notna() & ~lower.isin(_MISSING_NUMBER)
    if not filled.any():
        return pd.Series(np.nan, cells.index) if text.nunique() < 2 else text
    if lower[filled].isin(("true", "false")).all():
        is_true = lower.eq("true").fillna(False).astype(bool)
        return is_true if filled.all() else is_true.astype(float).where(filled)
    is_number = _matches(lower, _number(table.notation))
    if is_number.sum() < filled.sum():
        _check_is_text(name, text[filled], is_number[filled], table.notation)
        return text
    _check_marks(name, text[filled], table.notation)
    return _numbers(lower.where(filled), table.notation)


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def numbers_among(text: pd.Series, notation: Notation) -> pd.Series:
    """The cells of a column of text that are numbers."""
    levels = _distinct(text)
    numbers = levels[_matches(levels.str.lower(), _number(notation))]
    return text[text.isin(numbers)] if len(numbers) else text.iloc[:0]


def level_key(label: object, notation: Notation) -> str:
    """Equal for the spellings of one level or class, such as 4 and "4.0", or True and "TRUE"."""
    text = unicodedata.normalize("NFC", str(label).strip())
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    plain = text.replace(notation.decimal or ".", ".")
    number = re.fullmatch(r"([-+]?)0*([0-9]+)(?:\.([0-9]*?)0*)?", plain)
    return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}" if number else text


def dates(name: str, column: pd.Series) -> pd.Series | None:
    """The column as days since 1970, if it holds dates."""
    if column.dtype.kind == "M":
        return _days(pd.to_datetime(column, utc=True))
    if not is_text(column) or not _matches(_distinct(column).str.lower(), _DATE).any():
        return None
    text = column.mask(column.str.lower().isin(_MISSING_NUMBER))
    filled = text.dropna()
    is_date = _matches(filled.str.lower(), _DATE)
    if 2 * is_date.sum() <= len(filled):
        return None
    readings = [
        _days(pd.to_datetime(text, format=form, errors="coerce", utc=True))
        for form in _date_formats(filled[is_date].iloc[0])
    ]
    readings.sort(key=pd.Series.count, reverse=True)
    remedy = "Write its dates as 2024-01-31, or name it in --drop or --category."
    if (unread := text[text.notna() & readings[0].isna()]).size:
        raise InputError(f"The column {name!r} holds dates, but not {first(unread)}. {remedy}")
    for other in readings[1:]:
        if other.count() == len(filled) and not other.equals(readings[0]):
            unclear = text[text.notna() & other.ne(readings[0])]
            raise InputError(
                f"The column {name!r} holds dates in which the day or the month may come first, "
                f"such as {first(unclear)}. {remedy}"
            )
    return readings[0]


def _distinct(text: pd.Series) -> pd.Series:
    return pd.Series(text.unique()).dropna()


def _present(cells: pd.Series, keep: Collection[str] = ()) -> tuple[pd.Series, pd.Series]:
    """As `present`, and its distinct values. Each spelling is looked at once."""
    text = cells.astype(TEXT)
    spellings = _distinct(text)
    levels = spellings.str.strip()
    is_missing = levels.str.lower().isin(_MISSING) & ~levels.isin(list(keep))
    if not levels.equals(spellings):
        text = text.str.strip()
    if is_missing.any():
        text = text.mask(text.isin(levels[is_missing]))
    return text, levels[~is_missing].drop_duplicates()


def _are_words(levels: pd.Series, notation: Notation) -> bool:
    """Whether these values are text however often each occurs: none resembles a number."""
    lower = levels.str.lower()
    if lower.isin((*_MISSING_NUMBER, "true", "false")).all():
        return False
    return not _matches(lower, f"{_number(notation)}|{_DIGITS}|{_AMOUNT}|{_MEASURE}").any()


def _date_formats(example: str) -> list[str]:
    if re.match(r"\d{4}\D", example):
        return ["ISO8601"]
    if short := re.fullmatch(r"\d\d?([-/.])\d\d?[-/.]\d\d", example):
        return [form.replace("/", short[1]) for form in ("%d/%m/%y", "%m/%d/%y")]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the example allows only one order
        guesses = [guess_datetime_format(example, dayfirst=each) for each in (True, False)]
    forms = [form for form in guesses if form] or ["%d-%b-%y"]
    return list(
        dict.fromkeys(forms + [form.replace("%B", "%b") for form in forms])
    )  # "May" is a full and a short name


def _days(times: pd.Series) -> pd.Series:
    seconds = times.dt.tz_localize(None).to_numpy("datetime64[s]") - np.datetime64(0, "s")
    return pd.Series(seconds / np.timedelta64(1, "D"), times.index)


def _matches(text: pd.Series, pattern: str) -> pd.Series:
    found = pc.match_substring_regex(pa.array(text, pa.large_string()), f"^(?:{pattern})$")
    return pd.Series(np.array(found.fill_null(False), bool), text.index)


def _group_mark(notation: Notation) -> str:
    marks = {" ": "[ \u00a0\u202f]", "'": "['\u2019]"}
    return marks.get(notation.thousands or "", f"[{notation.thousands}]")


def _number(notation: Notation) -> str:
    point = f"[{notation.decimal or '.'}]"
    whole = "[0-9]+"
    if notation.thousands:
        whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{_group_mark(notation)}[0-9]{{3}})+)"
    return (
        f"[-+\u2212]?(?:(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?)"
    )


def _numbers(text: pd.Series, notation: Notation) -> pd.Series:
    if notation.thousands:
        text = text.str.replace(_group_mark(notation), "", regex=True)
    text = text.str.replace(",", ".").str.replace("\u2212", "-").str.lstrip("+")
    kind = pa.int64() if _matches(text, WHOLE).all() else pa.float64()
    return pd.Series(np.array(pa.array(text).cast(kind)), text.index)


def _check_marks(name: str, text: pd.Series, notation: Notation) -> None:
    """Refuse a column such as 850, 1.200, 2.450, where the point most likely groups thousands."""
    if notation != Notation():
        return
    plain = _matches(text, UNGROUPED)
    if 0 < plain.sum() < len(text) and _matches(text[~plain], GROUPED).all():
        raise InputError(
            f"In the column {name!r}, the point in {first(text[~plain])} may mark decimals or "
            "thousands. Pass --decimal '.' for decimals, or --decimal ',' --thousands '.'."
        )


def _check_is_text(name: str, text: pd.Series, is_number: pd.Series, notation: Notation) -> None:
    """Refuse a column that is mostly numbers, in our notation or in another."""
    lower, others = text.str.lower(), text[~is_number]
    numeric = is_number | _matches(lower, f"{_DIGITS}|{_AMOUNT}")
    if text.nunique() > _FEW_LEVELS:  # "36 months" or "60 months" makes a fine category
        numeric |= _matches(lower, _MEASURE)
    if 2 * (numeric & ~_matches(lower, _DATE)).sum() < len(text):
        return
    start = f"The column {name!r} holds numbers"
    if flags := _notation_flags(lower, notation):
        raise InputError(f"{start} written as {first(others)}. Pass {flags}.")
    if (repeated := others[others.eq(name).to_numpy(bool)]).size:
        raise InputError(f"The header stands a second time: {first(repeated)}. Delete that line.")
    raise InputError(
        f"{start}, but {len(others):,} of its {len(text):,} values are no plain numbers, first "
        f"{first(others)}. Write them as numbers or leave them empty. Or take the column as a "
        "category with --category, or leave it out with --drop."
    )


def _notation_flags(lower: pd.Series, given: Notation) -> str:
    """The flags under which every cell is a number."""
    found: dict[str, str] = {}
    for thousands in (None, ",", ".", " ", "'"):
        for decimal in ".,":
            notation = Notation(decimal, thousands)
            if thousands != decimal and _matches(lower, _number(notation)).all():
                flags = []
                if decimal != (given.decimal or "."):
                    flags.append(f"--decimal {decimal!r}")
                if thousands is not None:
                    flags.append(f"--thousands {thousands!r}")
                found.setdefault(decimal, " ".join(flags))
    choices = " or ".join(filter(None, found.values()))
    return f"{choices}, whichever is meant" if len(found) > 1 else choices
