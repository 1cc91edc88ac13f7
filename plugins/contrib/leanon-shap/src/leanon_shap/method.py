"""From SHAP values of columns to the importance of features."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

import leanon
from leanon_shap.explainers import by_permutations, by_trees

_EXPLAINERS = ("permutation", "tree")


@dataclass(frozen=True)
class Shap(leanon.Method):
    """The mean absolute SHAP value, summed over a feature's columns before the absolute value."""

    name = "shap"
    needs = frozenset({"rows"})

    explainer: str = "permutation"
    """"permutation" explains any model's prediction, and "tree" a tree model's raw output."""
    max_samples: int = 200
    """The most rows to explain."""
    n_background: int = 50
    """For "permutation", how many of those rows stand in for an absent column."""
    n_permutations: int = 2
    """For "permutation", the orders of the columns that each row tries, both ways."""

    def __post_init__(self) -> None:
        if self.explainer not in _EXPLAINERS:
            raise leanon.InputError(
                f"explainer must be 'permutation' or 'tree', not {self.explainer!r}."
            )
        for option, least in (("max_samples", 2), ("n_background", 1), ("n_permutations", 1)):
            value = getattr(self, option)
            if not isinstance(value, Integral) or int(value) < least:
                raise leanon.InputError(f"{option} must be a count from {least}, not {value!r}.")

    def compute(self, job: leanon.Job) -> leanon.Result:
        if job.n_rows > self.max_samples:
            job = job.subset(np.sort(job.rng().choice(job.n_rows, self.max_samples, replace=False)))
        features = job.features  # an unknown feature shows here, before the long work
        if self.explainer == "tree":
            values = by_trees(job)
        else:
            values = by_permutations(job, self.n_background, self.n_permutations)
        values = values.reshape(*values.shape[:2], -1)  # rows, columns, outputs
        is_binary = job.adapter.task == "classification" and values.shape[2] == 2
        if is_binary and np.allclose(values[..., 0], -values[..., 1], atol=1e-6):
            values = values[..., 1:]  # the first class only mirrors the second
        sizes = [
            np.abs(values[:, list(each.positions)].sum(axis=1)).sum(axis=1) for each in features
        ]
        return job.result(np.average(sizes, axis=1, weights=job.sample_weight))
