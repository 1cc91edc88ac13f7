"""The plot of a selection: the score against the number of features."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from leanon.render.canvas import LITERAL, axes_for
from leanon.render.colours import colour


def draw_path(path: pd.DataFrame, n_kept: int, scoring: str, rows: str, ax: Axes | None) -> Axes:
    ax, path = axes_for(ax, (7, 4)), path.sort_values("n_features")
    counts, scores = path["n_features"], path["score"]
    ax.axhline(scores.iloc[-1], color="0.5", linestyle=":", label="with all features")
    ax.errorbar(
        counts,
        scores,
        path["std_error"].fillna(0),
        color=colour(0),
        marker="o",
        markersize=4,
        capsize=2,
        label="\N{PLUS-MINUS SIGN} 1 standard error of the difference from all",
    )
    ax.axvline(n_kept, color=colour(1), linestyle="--", label=f"kept: {n_kept:,}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlim(left=-0.02 * counts.max())
    ax.set_xlabel("number of features")
    ax.set_ylabel(scoring, **LITERAL)
    ax.set_title(f"Scores on {rows}", size=9, loc="right", **LITERAL)
    ax.legend(edgecolor="none", framealpha=1, fontsize=9, loc="best")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
