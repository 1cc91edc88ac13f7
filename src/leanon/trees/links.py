"""Links: from the sum of the trees, one column per output, to the model's prediction.

They keep the dtype of their input. A float32 model rounds probabilities near 1 coarsely, and log
loss feels that.
"""

from collections.abc import Callable, Sequence

import numpy as np

from leanon.arrays import Array

Link = Callable[[Array], Array]


def identity(raw: Array) -> Array:
    return raw


def sigmoid(raw: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-raw)))


def logistic(raw: Array) -> Array:
    """Two probabilities for each margin: of the first class, and of the second."""
    second = sigmoid(raw.T)
    both = np.empty((2 * len(second), len(raw)), raw.dtype)
    np.subtract(1, second, out=both[::2])
    both[1::2] = second
    return both.T


def softmax(raw: Array) -> Array:
    powers = np.exp(raw - raw.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def side_by_side(links: Sequence[Link], starts: Sequence[int], raw: Array) -> Array:
    """Each link on its own outputs, which run from its start to the next."""
    spans = zip(links, starts, starts[1:], strict=False)
    return np.column_stack([link(raw[:, start:stop]) for link, start, stop in spans])


LINKS: dict[str, Link] = {
    "identity": identity,
    "exp": np.exp,
    "sigmoid": sigmoid,
    "logistic": logistic,
    "softmax": softmax,
}
