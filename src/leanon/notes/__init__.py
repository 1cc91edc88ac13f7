"""Notes and remedies: text for the user, with data from which the command rewords it."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from leanon.notes.meanings import MEANINGS

_MOST_NAMED = 8

Setting = tuple[str] | tuple[str, Any]
"""A keyword of leanon's functions or an option of a method, alone or with a value."""


def as_keyword(setting: Setting) -> str:
    """How Python spells a setting, such as `scoring='r2'` or `within=`."""
    keyword, *values = setting
    return f"{keyword}={values[0]!r}" if values else f"{keyword}="


@dataclass(frozen=True, init=False)
class Remedy:
    """What to do about a note or an error, with its settings kept apart from its words.

    Each front end spells a setting in its own way: Python as a keyword, the command as a flag.

    Parameters
    ----------
    *parts : str or tuple
        Pieces of text, and settings: `(keyword, value)`, or `(keyword,)` for any value.
    needs_python : bool, default False
        Whether following it takes code, such as a function or an adapter.

    Examples
    --------
    >>> str(Remedy("Try ", ("scoring", "roc_auc"), "."))
    "Try scoring='roc_auc'."
    """

    parts: tuple[str | Setting, ...]
    """The pieces of text and the settings, in their order."""

    needs_python: bool

    def __init__(self, *parts: str | Setting, needs_python: bool = False) -> None:
        object.__setattr__(self, "parts", parts)
        object.__setattr__(self, "needs_python", needs_python)

    def worded(self, spell: Callable[[Setting], str] = as_keyword) -> str:
        """Join the parts into a text.

        Parameters
        ----------
        spell : callable, optional
            From a setting to its text. By default as a Python keyword.

        Returns
        -------
        str
        """
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)

    def __str__(self) -> str:
        return self.worded()


class Note(str):
    """What to know before trusting an answer. As a string, it is the finding and then the remedy.

    Parameters
    ----------
    finding : str
        What was seen, and its likely cause.
    remedy : Remedy or str, optional
        What to do about it.
    code : str, optional
        A fixed name for this kind of note, for programs to test. Its wording may change.
    features : iterable, optional
        The names of the features that it is about.
    meaning : str, optional
        What it means for someone who does not program. A page shows that among its cautions, or
        else the finding. "" keeps the note to the page's last section.

    Examples
    --------
    >>> note = Note("'age' has few values.", "Pass more rows.", code="coarse", features=["age"])
    >>> note, note.code, note.features
    ("'age' has few values. Pass more rows.", 'coarse', ('age',))
    """

    finding: str
    remedy: Remedy | None
    code: str
    features: tuple[Hashable, ...]
    meaning: str | None = None

    def __new__(
        cls,
        finding: str,
        remedy: Remedy | str | None = None,
        *,
        code: str = "",
        features: Iterable[Hashable] = (),
        meaning: str | None = None,
    ) -> Self:
        if isinstance(remedy, str):
            remedy = Remedy(remedy)
        note = super().__new__(cls, finding if remedy is None else f"{finding} {remedy}")
        note.finding, note.remedy = str(finding), remedy
        note.code, note.features, note.meaning = code, tuple(features), meaning
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.finding, self.remedy), self._keywords()

    def _keywords(self) -> dict[str, Any]:
        return {"code": self.code, "features": self.features, "meaning": self.meaning}

    def _with_remedy(self, remedy: Remedy | str | None) -> "Note":
        return Note(self.finding, remedy, **self._keywords())


def as_note(text: str) -> Note:
    """A plain string becomes a note without a code or a remedy."""
    return text if isinstance(text, Note) else Note(text)


def prefixed(prefix: str, text: str) -> Note:
    """The same note, after words that say where it holds."""
    note = as_note(text)
    keywords = note._keywords() | {"meaning": caution(note) and prefix + caution(note)}
    return Note(prefix + note.finding, note.remedy, **keywords)


def caution(text: str) -> str:
    """A note in the words of someone who does not program, or "" if it does not concern them."""
    note = as_note(text)
    if note.meaning is not None:
        return note.meaning
    if note.code not in MEANINGS:
        return note.finding
    names = [f"\u201c{name}\u201d" for name in note.features[:_MOST_NAMED]]
    if len(note.features) > _MOST_NAMED:
        names.append(f"{len(note.features) - _MOST_NAMED:,} more")
    return MEANINGS[note.code].format(in_a_row(names) or "some features")


def in_a_row(texts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def unique_notes(texts: Iterable[str]) -> tuple[Note, ...]:
    """Each text once, in the order of first appearance."""
    return tuple(map(as_note, dict.fromkeys(texts)))
