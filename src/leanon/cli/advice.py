"""Wording the remedies of notes and errors with the command's flags in place of keywords."""

import json
import shlex
from collections.abc import Collection, Iterable, Mapping

from leanon.cli.options import KEYWORDS, option_value
from leanon.errors import LeanonError
from leanon.jobs.method import RESERVED
from leanon.notes import Note, Remedy, Setting, as_keyword, as_note

_USE_PYTHON = "For a remedy that has no flag, use leanon from Python."
_FLAG_FOR_ANY_VALUE = {
    "scoring": "--scoring NAME",
    "method": "--method NAME",
    "within": "--within COLUMN",
    "sample_weight": "--weight COLUMN",
    "offset": "--offset COLUMN",
    "train": "--train FILE",
    "random_state": "--seed N",
    "feature_groups": "--group NAME=A,B",
}
_FLAG_FOR_A_VALUE = {"scoring": "--scoring", "method": "--method", "random_state": "--seed"}
_METAVARS = {"background": "FILE", "clusters": "COLUMN", "against": "TITLE"}
_FLAG_FOR_A_LIST = {
    "features": ("--features", "A,B"),
    "pairs": ("--pair", "A,B"),
    "values": ("--values", "FEATURE=A,B"),
}


def note_for_command(
    text: str, *, has_groups: bool = False, own_flags: Collection[str] = ()
) -> Note:
    """The same note, with its remedy in flags. `has_groups` is whether --group was passed."""
    note = as_note(text)
    if note.remedy is None:
        return note
    remedy = in_flags(note.remedy, has_groups=has_groups, own_flags=own_flags)
    return note._with_remedy(remedy)


def error_for_command(error: Exception, own_flags: Collection[str] = ()) -> str:
    """The error's message, with its remedy in flags."""
    if isinstance(error, LeanonError) and error.remedy is not None:
        return f"{error.finding} {in_flags(error.remedy, own_flags=own_flags)}"
    return str(error)


def in_flags(remedy: Remedy, *, has_groups: bool = False, own_flags: Collection[str] = ()) -> str:
    """The remedy with flags for its settings. It points to Python if flags are not enough.

    `own_flags` are the keywords for which the subcommand has a flag of the same name.
    """

    def as_flag(setting: Setting) -> str | None:
        is_own = setting[0] == "features" or setting[0] in own_flags
        return _own_flag(setting) if is_own else _as_flag(setting, has_groups)

    settings = [part for part in remedy.parts if not isinstance(part, str)]
    text = remedy.worded(lambda setting: as_flag(setting) or as_keyword(setting))
    if remedy.needs_python or not all(map(as_flag, settings)):
        return f"{text} {_USE_PYTHON}"
    return text


def shell_list(items: Iterable[object], start: str = "") -> str:
    """A flag's value of the form A,B, quoted so that the user can paste it into a shell."""
    return shlex.quote(start + ",".join(_as_item(str(item)) for item in items))


def _own_flag(setting: Setting) -> str:
    keyword, *values = setting
    if keyword in _FLAG_FOR_A_LIST:
        flag, form = _FLAG_FOR_A_LIST[keyword]
        if not values or keyword == "values":
            return f"{flag} {form}"
        lists = values[0] if keyword == "pairs" else values
        return " ".join(f"{flag} {shell_list(each)}" for each in lists)
    any_value = _METAVARS.get(keyword, "VALUE")
    return f"--{keyword} {shlex.quote(str(values[0])) if values else any_value}"


def _as_flag(setting: Setting, has_groups: bool) -> str | None:
    """The flag that makes this setting, or None if there is none."""
    keyword, *values = setting
    # Any name that the library does not reserve is an option of a method.
    is_option = keyword in KEYWORDS or keyword not in RESERVED
    if not values:
        return _FLAG_FOR_ANY_VALUE.get(keyword, f"--option {keyword}=VALUE" if is_option else None)
    value = values[0]
    if keyword in _FLAG_FOR_A_VALUE and isinstance(value, str | int):
        return f"{_FLAG_FOR_A_VALUE[keyword]} {shlex.quote(str(value))}"
    if keyword == "feature_groups" and isinstance(value, Mapping):
        return " ".join(f"--group {shell_list(each, f'{name}=')}" for name, each in value.items())
    if not is_option or (text := _option_text(value)) is None:
        return None
    flag = f"--option {shlex.quote(f'{keyword}={text}')}"
    if keyword == "feature_groups" and has_groups:  # the two cannot go together
        return f"{flag} in place of --group"
    return flag


def _option_text(value: object) -> str | None:
    """The text that --option reads as this value, or None if there is none."""
    if option_value(str(value)) == value:
        return str(value)
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError:
        return None


def _as_item(text: str) -> str:
    if "," in text or text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return text
