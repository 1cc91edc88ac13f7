"""The base of every kind of answer: printing, plotting and saving."""

from __future__ import annotations

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from types import EllipsisType
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import pandas as pd

from leanon.errors import PluginError, listed
from leanon.notes import Note, as_note, unique_notes
from leanon.render.names import printable
from leanon.render.report_view import Report
from leanon.render.text import as_text
from leanon.render.view import AnyView, FrameView
from leanon.results.json_fields import AnswerReader, UnsavableError, read_field, write_field
from leanon.results.json_format import Record, document, entry
from leanon.results.json_notes import read_notes, write_notes
from leanon.runtime.files import FilePath, write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BUILT_IN_KINDS = ("result", "explanation", "comparison")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Answer(ABC):
    """What a method returns. A new kind subclasses it as a frozen, keyword-only dataclass.

    The subclass sets `kind` and defines `to_frame`. It then prints, shows in a notebook, plots and
    saves, and `leanon.read_json` rebuilds it from its fields. It may also define `plot`, and
    `summary()` for a shorter frame to show in place of `to_frame()`. `title`, `description` and
    `feature_groups` are optional too, each as a field, a property or a class attribute. So is
    `shows_rows`: whether its table or its plot has single rows of the data. A report that has the
    answer as a section says so, and without it says that it may.

    Parameters
    ----------
    notes : tuple of str, optional
        What to know before trusting the numbers. `leanon.analyze` puts the job's notes first, and
        makes a `Note` of each.

    Attributes
    ----------
    kind : str
        The name of this kind in saved files. Start it with the name of your package.

    Examples
    --------
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Ranges(Answer):
    ...     kind = "acme.ranges"
    ...     title = "Ranges of the features"
    ...     widths: dict
    ...     def to_frame(self):
    ...         return pd.Series(self.widths).rename_axis("feature").to_frame("width")
    >>> Ranges(widths={"age": 61.5})
    Ranges of the features
    <BLANKLINE>
    feature  width
    age      61.50
    """

    kind: ClassVar[str]

    notes: tuple[str, ...] = ()

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        # @dataclass generates these unless the class itself has them. Its __repr__ would hide the
        # table, and its __eq__ and __hash__ fail on arrays.
        for name in ("__repr__", "__eq__", "__hash__"):
            setattr(cls, name, getattr(cls, name))

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Give the answer as a table.

        Returns
        -------
        pandas.DataFrame
        """

    def plot(self, ax: Axes | None = None, *, max_features: int | None = 30) -> Axes:
        """Draw the numbers as bars, with their 95% intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure. Numbers in another unit than the first get a panel
            of their own, which takes its room from `ax`.
        max_features : int or None, default 30
            How many of the first rows to draw. None draws all.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from leanon.render.bars import bars_of, draw_bars

        return draw_bars(bars_of(self._view()), ax, max_features)

    @overload
    def to_html(self, path: FilePath) -> None: ...

    @overload
    def to_html(self) -> str: ...

    def to_html(self, path: FilePath | EllipsisType = ...) -> str | None:
        """Write one page that needs no network.

        Parameters
        ----------
        path : str or path-like, optional
            A failure leaves an earlier file there as it was.

        Returns
        -------
        str or None
            The page's text, if there is no path.
        """
        from leanon.render.html import page

        text = page(self._page())
        if isinstance(path, EllipsisType):
            return text
        write_atomically(path, text.encode())
        return None

    def to_json(self, path: FilePath) -> None:
        """Write a file for `leanon.read_json`.

        Parameters
        ----------
        path : str or path-like
            A failure leaves an earlier file there as it was.
        """
        write_atomically(path, document(self._record_with_kind()).encode())

    def __repr__(self) -> str:
        return as_text(self._table())

    def _repr_html_(self) -> str:
        from leanon.render.html import fragment

        return fragment(self._table())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The notes in a pickle of release 0.1.0 are plain strings."""
        vars(self).update(state, notes=tuple(map(as_note, state["notes"])))

    def _with_notes(self, first: Sequence[Note]) -> Self:
        """A copy with these notes before its own, and each of them a `Note`."""
        validate_kind(type(self))
        own = [self.notes] if isinstance(self.notes, str) else list(self.notes)
        if not all(isinstance(note, str) for note in own):
            raise PluginError(f"{type(self).__name__} has the notes {own!r:.200}. Give strings.")
        answer = copy.copy(self)  # dataclasses.replace would run __post_init__ again
        object.__setattr__(answer, "notes", unique_notes([*first, *own]))
        return answer

    def _page(self) -> AnyView | Report:
        return self._view()

    def _table(self) -> AnyView:
        """What a terminal and a notebook show."""
        return self._view()

    def _view(self) -> AnyView:
        name, summary = type(self).__name__, getattr(self, "summary", None)
        frame = summary() if inspect.ismethod(summary) else self.to_frame()
        if not isinstance(frame, pd.DataFrame):
            raise PluginError(
                f"{name} gave a {type(frame).__name__} as its table. Return a pandas DataFrame."
            )
        description, groups = getattr(self, "description", ""), getattr(self, "feature_groups", {})
        has_own_plot = type(self).plot is not Answer.plot
        return FrameView(
            title=printable(getattr(self, "title", "") or name),
            summary=[printable(description)] if description else [],
            notes=self.notes,
            features=groups if isinstance(groups, Mapping) else {},
            frame=frame,
            draw=(lambda ax: self.plot(ax=ax)) if has_own_plot else None,
        )

    def _record_with_kind(self) -> Record:
        validate_kind(type(self))
        return {"kind": self.kind, **self._record()}

    def _record(self) -> Record:
        written = {}
        for name in saved_fields(type(self)):
            try:
                written[name] = write_field(getattr(self, name))
            except UnsavableError as error:
                raise PluginError(
                    f"{type(self).__name__}.{name} holds {error}, which a JSON file cannot give "
                    "back. Keep plain values, arrays, pandas objects and answers in its fields."
                ) from error
        # Only for the reader's error, if the plugin is missing there.
        package = type(self).__module__.partition(".")[0]
        return {"package": package, **write_notes(self.notes), "fields": written}

    @classmethod
    def _from_record(cls, record: Record, read_answer: AnswerReader) -> Self:
        saved = entry(record, "fields", dict)
        names = [name for name in saved_fields(cls) if name in saved]
        values = {name: read_field(saved[name], read_answer) for name in names}
        return cls(notes=read_notes(record), **values)


def saved_fields(kind: type[Answer]) -> list[str]:
    """The arguments that rebuild an answer, other than its notes."""
    return [field.name for field in fields(kind) if field.init and field.name != "notes"]


def validate_kind(kind: type[Answer]) -> None:
    """Refuse a class whose answers could not be saved and read back."""
    title, name = kind.__name__, getattr(kind, "kind", None)
    if "kind" in saved_fields(kind):
        raise PluginError(f"{title} has an annotation on `kind`. Remove the annotation.")
    if not (isinstance(name, str) and name):
        raise PluginError(f'{title} has no kind. Add a line such as kind = "acme.{title.lower()}".')
    if name in BUILT_IN_KINDS and kind._record is Answer._record:
        raise PluginError(f"{title} has the kind {name!r}, which is leanon's own. Rename it.")
    annotations = inspect.get_annotations(kind)
    lost = [name for name, each in annotations.items() if "ClassVar" not in str(each)]
    if lost and "__dataclass_fields__" not in vars(kind):
        raise PluginError(
            f"{title} is no dataclass, so {listed(lost)} would not be saved. "
            "Put @dataclass(frozen=True, kw_only=True) above the class."
        )
