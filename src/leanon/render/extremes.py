"""The view of more series in one unit than there are colours."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from leanon.render.names import short_names
from leanon.render.view import FrameView, ImportanceView

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def extremes_view(view: ImportanceView) -> FrameView:
    """Each feature's lowest and highest figure, and a heat map. A page also has the others."""

    def draw(ax: Axes) -> Axes:
        from leanon.render.bars import SAVED_ROWS  # matplotlib is slow to import
        from leanon.render.grid import draw_grid

        return draw_grid(view, ax, SAVED_ROWS)

    values = np.column_stack([series.values for series in view.series])
    titles = np.array(short_names([series.title for series in view.series], 24), object)
    index = pd.Index(list(view.features), object, name="feature", tupleize_cols=False)
    frame = pd.DataFrame(index=index)
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    for word, ends in (("lowest", lowest), ("highest", highest)):
        frame[word] = ends
        places = titles[(values == ends[:, None]).argmax(axis=1)]
        frame[f"{word}_in"] = np.where(highest > lowest, places, "")
    return FrameView(
        title=view.title,
        summary=view.summary,
        notes=view.notes,
        features=view.features,
        frame=frame,
        page_frame=pd.concat([frame, pd.DataFrame(values, index, titles)], axis=1),
        draw=draw,
        tables=view.tables,
        sources=view.sources,
    )
