"""A view as a page that stands alone, or as a notebook's output."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import jinja2

from leanon.notes import caution
from leanon.render.colours import colour, line_style
from leanon.render.curve_chart import common_scale, curve_chart
from leanon.render.frames import TextColumn, as_bars, text_columns
from leanon.render.names import printable
from leanon.render.report_view import Report
from leanon.render.scale import Scale
from leanon.render.view import AnyView, FrameView

_CHART_ROWS, _NOTEBOOK_ROWS, _SECTION_ROWS, _PAGE_ROWS, _MOST_COLUMNS = 30, 50, 100, 2000, 50


@dataclass(frozen=True)
class _Frame:
    """What a template shows of a `FrameView`."""

    columns: list[TextColumn]
    excerpt: str
    picture: str
    """An SVG file in base 64, or ""."""


def page(view: AnyView | Report) -> str:
    """A whole document, which loads nothing else."""
    if isinstance(view, Report):
        return _report(view)
    if isinstance(view, FrameView):
        if view.page_frame is not None:
            view = replace(view, frame=view.page_frame)
        return _rendered("frame_page.html", view=view, frame=_frame(view, _PAGE_ROWS))
    return _rendered("page.html", view=view, top=view.head(_CHART_ROWS))


def fragment(view: AnyView) -> str:
    """A notebook's output, which has no script."""
    if isinstance(view, FrameView):
        return _rendered("frame_notebook.html", view=view, frame=_frame(view, _NOTEBOOK_ROWS))
    return _rendered("notebook.html", view=view.head(_NOTEBOOK_ROWS))


def _report(view: Report) -> str:
    scale = common_scale(each.figure.curve for each in view.details.values() if each.figure)
    sections = [
        (each, _frame(each, _SECTION_ROWS))
        if isinstance(each, FrameView)
        else (each.head(_SECTION_ROWS), None)
        for each in view.sections
    ]
    values = {"curve_scale": scale, "curve_chart": curve_chart, "sections": sections}
    return _rendered("report.html", view=view, **values)


def _frame(view: FrameView, most_rows: int) -> _Frame:
    from leanon.render.picture import picture  # matplotlib is slow to import

    shown, excerpt, svg = view.frame.iloc[:most_rows, :_MOST_COLUMNS], "", b""
    if shown.shape != view.frame.shape:
        excerpt = (
            f"The first {len(shown):,} of {len(view.frame):,} rows, and {shown.shape[1]:,} of "
            f"{view.frame.shape[1]:,} columns."
        )
    if view.draw is not None or as_bars(view) is not None:
        svg = picture(view, "svg", titled=False)
    return _Frame(text_columns(shown), excerpt, base64.b64encode(svg).decode())


def _rendered(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def _cautions(notes: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(caution, notes))))


def _settings(view: AnyView) -> dict[str, list[str]]:
    """Under each heading, its one text, or else each text with the sources that have it."""
    sources: dict[str, dict[str, list[str]]] = {}
    for title, source in view.sources.items():
        for heading, text in source.settings.items():
            by_text = sources.setdefault(heading, {})
            if text:
                by_text.setdefault(text, []).append(title)
    return {heading: _told(by_text) for heading, by_text in sources.items() if by_text}


def _told(sources_by_text: dict[str, list[str]]) -> list[str]:
    if len(sources_by_text) == 1:
        return list(sources_by_text)
    return [f"{text} (for {', '.join(titles)})" for text, titles in sources_by_text.items()]


def _descriptions(view: AnyView) -> list[str]:
    texts = (source.description for source in view.sources.values())
    return list(dict.fromkeys(text for text in texts if text))


def _versions(view: AnyView) -> list[str]:
    each = (source.versions.items() for source in view.sources.values())
    return list(dict.fromkeys(f"{name} {version}" for items in each for name, version in items))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("leanon.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = printable
    templates.globals.update(colour=colour, scale_of=Scale.of, cautions=_cautions)
    templates.globals.update(text_columns=text_columns)
    templates.globals.update(is_dashed=lambda number: line_style(number)["linestyle"] != "-")
    templates.globals.update(settings=_settings, descriptions=_descriptions, versions=_versions)
    return templates
