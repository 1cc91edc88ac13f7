"""The search for each row's nearest points. Importing this module imports numba."""

from typing import Any

import numpy as np

import leanon

_GROUP = 32


@leanon.jit
def find_nearest(distances: Any, nearest: Any, found: Any) -> None:
    """Fill each row of `nearest` with its nearest points in order, and `found` with the distances.

    A row is mostly the one before with one other value. So the farthest of that one's neighbours is
    a close bound, and few points get past it.
    """
    last = nearest.shape[1] - 1
    for row in range(len(distances)):
        own, points, least = distances[row], nearest[row], found[row]
        bound = -np.inf if row else np.inf
        for k in range(last + 1 if row else 0):
            if own[nearest[row - 1, k]] > bound:
                bound = own[nearest[row - 1, k]]
        count = 0
        for start in range(0, len(own), _GROUP):
            group, n_within = own[start : start + _GROUP], 0
            for i in range(len(group)):  # this loop compiles to vector instructions
                n_within += group[i] <= bound
            for i in range(len(group) if n_within else 0):
                if group[i] > bound:
                    continue
                k = count if count < last else last
                while k and least[k - 1] > group[i]:
                    points[k], least[k] = points[k - 1], least[k - 1]
                    k -= 1
                points[k], least[k] = start + i, group[i]
                count += 1
                if count > last:
                    bound = least[last]
