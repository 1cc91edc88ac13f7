"""Whether neighbouring units' terms are correlated, as in a time series or with repeated rows.

For independent units, the products of neighbours' centred terms have the mean 0 and are
uncorrelated, so the root of their squares is the standard error of their sum.
"""

import numpy as np

from leanon.data.types import Array
from leanon.inference.reductions import inner, largest_size

_LEAST_CORRELATION, _LEAST_ERRORS = 0.1, 4.0
# Sums of this size beside their terms are rounding, which the terms' cancelling has left.
_CANCELLED = 1e-10


def is_serial(terms: Array) -> bool:
    scaled = terms / (largest_size(terms) or 1.0)
    total, squares = inner(scaled[1:], scaled[:-1]), inner(scaled, scaled)
    if not total > _LEAST_CORRELATION * squares:  # as is usual, which spares the last sum
        return False
    products = scaled[1:] * scaled[:-1]
    return _decide(total, inner(products, products), squares)


def serial_moments(shares: Array, values: Array) -> Array:
    """Sums that add over partitions, for the terms shares * (values - their mean over all)."""
    powers = np.array([np.ones(len(values)), values, values**2])
    links = shares[1:] * shares[:-1]
    moments = [
        np.einsum("ar,br,r->ab", powers[:, 1:], powers[:, :-1], w) for w in (links, links**2)
    ]
    return np.array([*moments, np.diag((powers * shares**2).sum(axis=1))])


def is_serial_by_moments(moments: Array, mean: float) -> bool:
    centred, squared = np.array([-mean, 1, 0]), np.array([mean**2, -2 * mean, 1])
    squares, size = squared @ moments[2].diagonal(), moments[2, 2, 2]
    sums = centred @ moments[0] @ centred, max(squared @ moments[1] @ squared, 0)
    return bool(squares > _CANCELLED * size) and _decide(*sums, squares)


def _decide(products: float, squared_products: float, squares: float) -> bool:
    return bool(
        products > max(_LEAST_ERRORS * np.sqrt(squared_products), _LEAST_CORRELATION * squares)
    )
