"""One tree as a picture."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

from leanon.api.adaptation import adapt
from leanon.api.arguments import checked_registry
from leanon.errors import InputError
from leanon.registry import Registry

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_tree(
    model: Any,
    tree: int = 0,
    *,
    max_depth: int | None = 3,
    ax: Axes | None = None,
    registry: Registry | None = None,
) -> Axes:
    """Draw one tree with each node's rows, impurity and importance, and return the axes.

    The nodes and their figures are those of `leanon.nodes`. A darker split is more important.

    Parameters
    ----------
    tree
        Its number, from 0.
    max_depth
        How many levels to draw below the root, or None for all.
    ax
        By default, those of a new figure that fits the tree.
    """
    from leanon.report.diagram import draw_tree

    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise InputError(f"max_depth must be a count from 0, or None, not {max_depth!r}.")
    subject = adapt(model, None, None, checked_registry(registry))
    ensemble = subject.trees
    if not (isinstance(tree, Integral) and 0 <= tree < len(ensemble.trees)):
        raise InputError(
            f"tree must be a number from 0 to {len(ensemble.trees) - 1}, not {tree!r}."
        )
    table = ensemble.nodes()
    names = subject.output_names(ensemble.n_columns)
    return draw_tree(table[table["tree"] == tree], names, ensemble.strict, max_depth, ax)
