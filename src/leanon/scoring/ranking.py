"""Normalised discounted cumulative gain, over queries of any size."""

import numpy as np

from leanon.arrays import Array


def ndcg(y: Array, scores: Array, *, queries: Array, sample_weight: Array | None = None) -> float:
    """The mean of scikit-learn's `ndcg_score` over queries, each weighing as its rows' mean."""
    if np.ndim(scores) != 1 or np.min(y) < 0:
        raise ValueError("ndcg needs one score for each row, and relevances of 0 or more")
    queries = np.unique(queries, return_inverse=True)[1]
    gained, ideal = _dcg(y, scores, queries), _dcg(y, y, queries)
    ratios = np.divide(gained, ideal, out=np.zeros(len(ideal)), where=ideal > 0)
    if sample_weight is None:
        return float(ratios.mean())
    weights = np.bincount(queries, sample_weight) / np.bincount(queries)
    return float(np.average(ratios, weights=weights))


def _dcg(gains: Array, scores: Array, queries: Array) -> Array:
    order = np.lexsort((-scores.astype(float), queries))
    gains, scores, queries = gains[order], scores[order], queries[order]
    discounts = 1 / np.log2(np.arange(len(order)) - np.searchsorted(queries, queries) + 2)
    # Tied rows share their places.
    ties = np.cumsum(np.append(0, (scores[1:] != scores[:-1]) | (queries[1:] != queries[:-1])))
    return np.bincount(queries, gains * (np.bincount(ties, discounts) / np.bincount(ties))[ties])
