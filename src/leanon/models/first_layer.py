"""`FirstLayer`: a model that sees a row only through products with fixed vectors."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from leanon.data.types import Array


@dataclass(frozen=True)
class FirstLayer:
    """One response of a kernel machine, a neighbour search or a dense network.

    With x a row less `origin`, the response must be a function of the products `x @ weights + bias`
    and of `x @ x`. When a feature is swapped, leanon then updates those by the feature's terms.

    Parameters
    ----------
    weights : ndarray of shape (columns, units)
        Such as a layer's weights, or the support vectors as columns.
    finish : callable
        From the products, of shape (rows, units), and the rows' squared lengths to the response.
        For a classifier's `predict`, that is the position of each row's class. It may overwrite its
        arguments, and runs on several threads at once. It gives NaN for a row whose answer turns on
        rounding, as at a tie, and the model then answers for that row.
    bias : ndarray of shape (units,), or float, default 0
    origin : ndarray of shape (columns,), or float, default 0
        A point near the rows keeps the digits of distances.

    Examples
    --------
    >>> import numpy as np
    >>> centres = np.array([[0.0, 1.0], [2.0, 2.0]])
    >>> def nearest(products, squares):
    ...     return ((centres**2).sum(axis=1) - 2 * products + squares[:, None]).min(axis=1)
    >>> layer = FirstLayer(centres.T, nearest)
    """

    weights: Array
    finish: Callable[[Array, Array], Array]
    _: KW_ONLY
    bias: Array | float = 0.0
    origin: Array | float = 0.0
