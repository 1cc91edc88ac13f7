"""The search for each row's nearest points. Importing this module imports numba."""

from typing import Any

import numpy as np

import leanon

_GROUPS_A_NEIGHBOUR, _FEWEST_GROUPS = 3, 48


def nearest_points(distances: Any, count: int) -> tuple[Any, Any]:
    """So many for each row, in order, and their distances. Those are NaN if very many tie."""
    shape, n_points = (len(distances), count), distances.shape[1]
    nearest, found = np.zeros(shape, np.int64), np.full(shape, np.nan)
    minima = np.empty(max(_FEWEST_GROUPS, _GROUPS_A_NEIGHBOUR * count))
    _search(distances, nearest, found, minima, np.empty(n_points, np.int64), np.empty(n_points))
    return nearest, found


@leanon.jit
def _search(distances: Any, nearest: Any, found: Any, minima: Any, points: Any, near: Any) -> None:
    """The k-th least of some groups' minima bounds the k nearest, and lets few others through.

    Ranks are found by counting, which takes vector instructions and no branch that could be
    mispredicted.
    """
    k, n_points, n_groups = nearest.shape[1], distances.shape[1], len(minima)
    for row in range(len(distances)):
        own = distances[row]
        for group in range(n_groups):
            minima[group] = np.inf
        for start in range(0, n_points, n_groups):
            part = own[start : start + n_groups]
            for group in range(len(part)):
                minima[group] = part[group] if part[group] < minima[group] else minima[group]
        bound = np.inf
        for group in range(n_groups):
            value, n_within = minima[group], 0
            for other in range(n_groups):
                n_within += minima[other] <= value
            bound = value if n_within >= k and value < bound else bound
        count = 0
        for group in range(n_groups):
            for point in range(group, n_points if minima[group] <= bound else 0, n_groups):
                points[np.uint64(count)], near[np.uint64(count)] = point, own[np.uint64(point)]
                count += own[np.uint64(point)] <= bound
        for i in range(count if count <= 4 * n_groups else 0):
            rank = 0
            for j in range(count):
                rank += (near[j] < near[i]) | ((near[j] == near[i]) & (j < i))
            if rank < k:
                nearest[row, rank], found[row, rank] = points[i], near[i]
