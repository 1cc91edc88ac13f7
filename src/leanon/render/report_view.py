"""The neutral view of an explanation's page. All its text is `printable` already."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from leanon.render.curve import Curve
from leanon.render.view import AnyView, ImportanceView, Series


@dataclass(frozen=True)
class Opening:
    summary: str
    """What the model predicts, and how well."""
    ranking: str
    leaders: Mapping[Hashable, str]
    """Sentences on each leading feature."""
    closing: str


@dataclass(frozen=True)
class Bars:
    """A few labelled numbers. `series.title` stands above them."""

    heading: str
    """Above the labels."""
    labels: Sequence[str]
    series: Series
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    """A feature's curve, in the unit of `label`."""

    curve: Curve
    outputs: Sequence[Hashable]
    label: str
    caption: str


@dataclass(frozen=True)
class Details:
    """What a feature's row opens to."""

    sentences: str
    figure: Figure | None
    partners: Bars | str
    """Or why there are none."""
    segments: Bars | None
    figures: Mapping[str, str]


@dataclass(frozen=True)
class Example:
    title: str
    sentence: str
    reasons: Bars


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    opening: Opening
    on_rows: str
    """Whether the page holds rows of the data."""
    ranking: ImportanceView
    """Its first series ranks the features."""
    on_ranking: str
    details: Mapping[Hashable, Details]
    examples: Sequence[Example]
    sections: Sequence[AnyView]
    notes: Sequence[str]
    """Those of all its parts."""
    exact_figures: ImportanceView
    """As in the answer's frame, with how they were computed."""
    on_added: Mapping[str, str]
    """How the curves and the other added answers were computed."""
